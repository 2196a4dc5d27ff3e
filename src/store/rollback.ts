/** Added to the database's path, it names the file from before a migration. The install script knows it too. */
export const ROLLBACK_SUFFIX = ".before-migration";
