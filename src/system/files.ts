import { entryAt } from "./paths.ts";

/** The file's text, or null when there is no such file. */
export function readIfPresent(path: string): string | null {
  try {
    return Deno.readTextFileSync(path);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return null;
    throw error;
  }
}

/** The text of a file that the user has named. Anything but a plain file is refused, since reading a FIFO would block. */
export function readPlainFile(path: string): string {
  if (!Deno.statSync(path).isFile) throw new Error(`${path} is not a plain file`);
  return Deno.readTextFileSync(path);
}

/** Removes a file or a whole folder, if it is there. */
export function removeIfPresent(path: string): void {
  try {
    Deno.removeSync(path, { recursive: true });
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}

/** Removes a large folder without holding up other work. Some tools, such as Go, leave folders that are read-only. */
export async function removeTree(path: string): Promise<void> {
  try {
    await Deno.remove(path, { recursive: true });
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return;
    if (!(error instanceof Deno.errors.PermissionDenied)) throw error;
    await new Deno.Command("/bin/chmod", { args: ["-R", "u+rwX", path] }).output();
    await Deno.remove(path, { recursive: true });
  }
}

/** Removes a folder only if it is empty, and says whether it is gone. */
export function removeIfEmpty(path: string): boolean {
  try {
    Deno.removeSync(path);
    return true;
  } catch (error) {
    return error instanceof Deno.errors.NotFound;
  }
}

/** Removes the files in a folder that were last written before `cutoff`. */
export function removeOlderThan(folder: string, cutoff: number): void {
  for (const { name } of entryAt(folder) ? [...Deno.readDirSync(folder)] : []) {
    if (Number(entryAt(`${folder}/${name}`)?.mtime) <= cutoff) removeIfPresent(`${folder}/${name}`);
  }
}

/** Replaces an owner-only file, so that a crash leaves either the old text or the new. */
export function replaceFile(path: string, text: string): void {
  const staged = `${path}.new`;
  try {
    Deno.writeTextFileSync(staged, text, { mode: 0o600 });
    syncToDisk(staged);
    Deno.renameSync(staged, path);
  } catch (error) {
    if (entryAt(staged)?.isFile) Deno.removeSync(staged);
    throw error;
  }
}

/** Removes the drafts that `replaceFile` was writing in a folder when an earlier process was killed. */
export function removeDrafts(folder: string): void {
  for (const { name } of entryAt(folder) ? [...Deno.readDirSync(folder)] : []) {
    if (name.endsWith(".new")) removeIfPresent(`${folder}/${name}`);
  }
}

/** Moves a file, to another file system too, so that it appears there whole. */
export async function moveFile(from: string, to: string): Promise<void> {
  try {
    await Deno.rename(from, to);
  } catch (error) {
    if ((error as { code?: string }).code !== "EXDEV") throw error;
    const staged = `${to}.${crypto.randomUUID()}.tmp`;
    try {
      await Deno.copyFile(from, staged);
      syncToDisk(staged);
      await Deno.rename(staged, to);
    } finally {
      removeIfPresent(staged);
    }
    await Deno.remove(from);
  }
}

/** Puts a file, or the names in a folder, on the disk. */
export function syncToDisk(path: string): void {
  const file = Deno.openSync(path);
  try {
    file.syncSync();
  } finally {
    file.close();
  }
}

/** The last `bytes` of a file as text; empty when there is no such file. */
export function readTail(path: string, bytes: number): string {
  try {
    using file = Deno.openSync(path);
    file.seekSync(Math.max(0, file.statSync().size - bytes), Deno.SeekMode.Start);
    const buffer = new Uint8Array(bytes);
    return new TextDecoder().decode(buffer.subarray(0, file.readSync(buffer) ?? 0));
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return "";
    throw error;
  }
}
