/** Finding every repository below a folder, ignored or not. */

/** Enough to overlap the disk's waits, and few enough to need few descriptors. */
const FOLDERS_AT_ONCE = 8;

/** The repositories at and below a folder. Each list has a folder before those below it. */
export interface FoundRepositories {
  /** The folders that have a `.git`. */
  checkouts: string[];
  /** The folders that hold objects and refs, whatever their names. */
  stores: string[];
}

/**
 * Walks a tree without following links or blocking the event loop.
 * @throws When a folder cannot be read. That includes one that is not found, as a name that is not UTF-8 would be.
 */
export async function findRepositories(root: string): Promise<FoundRepositories> {
  const found: FoundRepositories = { checkouts: [], stores: [] };
  const waiting = [root];

  async function visit(folder: string): Promise<void> {
    const entries = await Array.fromAsync(Deno.readDir(folder));
    const has = (wanted: string) => entries.some(({ name }) => name === wanted);
    const isStore = has("HEAD") && has("objects") && has("refs");
    if (has(".git")) found.checkouts.push(folder);
    if (isStore) found.stores.push(folder);
    for (const { name, isDirectory } of entries) {
      if (isDirectory && !(isStore && ["objects", "refs", "logs"].includes(name))) {
        waiting.push(`${folder}/${name}`);
      }
    }
  }

  while (waiting.length > 0) await Promise.all(waiting.splice(-FOLDERS_AT_ONCE).map(visit));
  return found;
}
