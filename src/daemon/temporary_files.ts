/** Files that wait in the home for a later command, and are deleted if it never comes. */
import { removeIfEmpty, removeIfPresent, removeOlderThan } from "../system/files.ts";
import type { Home } from "../system/home.ts";
import { entryAt } from "../system/paths.ts";
import { entriesIn } from "../system/strict_paths.ts";

const KEPT_MS = 3_600_000;
/** How often the daemon looks for those that have expired. */
export const EXPIRY_CHECK_MS = 600_000;

/** Writes the secrets that a suggested command takes to a host, into an owner-only file. Returns its path. */
export function saveOutgoing({ outgoing }: Home, secrets: object): string {
  const file = `${outgoing}/${crypto.randomUUID()}.json`;
  Deno.mkdirSync(outgoing, { recursive: true, mode: 0o700 });
  Deno.writeTextFileSync(file, JSON.stringify(secrets), { mode: 0o600 });
  return file;
}

/** Deletes the outgoing secrets, uploads and parcels that nobody has used for an hour. */
export function removeExpired({ outgoing, uploads, transfers }: Home): void {
  const cutoff = Date.now() - KEPT_MS;
  removeOlderThan(outgoing, cutoff);
  // The rest of that folder belongs to work that is under way.
  for (
    const { name } of entriesIn(transfers).filter(({ name, isFile }) => isFile && /^[\da-f-]+$/.test(name))
  ) {
    if (Number(entryAt(`${transfers}/${name}`)?.mtime) <= cutoff) removeIfPresent(`${transfers}/${name}`);
  }
  for (const { name } of entriesIn(uploads)) {
    removeOlderThan(`${uploads}/${name}`, cutoff);
    removeIfEmpty(`${uploads}/${name}`);
  }
}
