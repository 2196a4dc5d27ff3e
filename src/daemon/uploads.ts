/** Files that arrive in chunks, and wait in a folder until a later call uses them. */
import { Failure, messageOf } from "../protocol/failure.ts";
import { removeIfPresent } from "../system/files.ts";
import { entriesIn, statIfPresent } from "../system/strict_paths.ts";

/** What one folder of uploads may hold. */
export interface UploadLimits {
  bytes: number;
  files: number;
}

/** The uploads of one owner, such as a session. Each is named by an id that its sender chose. */
export class Uploads {
  /** An upload pushes out the oldest ones beyond four times `limits`, which senders have given up. */
  constructor(private readonly folder: string, private readonly limits: UploadLimits) {}

  /**
   * Writes a chunk, and returns the offset of the next. A chunk may be sent again, and one that would leave a gap
   * is not written, so a sender goes on from the answer whatever has been lost.
   */
  write(id: string, offset: number, bytes: Uint8Array): number {
    if (offset + bytes.length > this.limits.bytes) {
      throw new Failure("attachment.too_large", `an upload takes ${this.limits.bytes >> 20} MiB at most`);
    }
    const path = this.#pathOf(id);
    const size = statIfPresent(path)?.size;
    if (offset > (size ?? 0)) return size ?? 0;
    try {
      Deno.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      this.#makeRoom(id);
      Deno.writeFileSync(path, bytes.subarray((size ?? 0) - offset), { append: true, mode: 0o600 });
    } catch (cause) {
      this.remove(id);
      throw new Failure("store.write_failed", `cannot store the upload: ${messageOf(cause)}`, {}, { cause });
    }
    return offset + bytes.length;
  }

  /** The path of an upload that has arrived whole. */
  finished(id: string, size: number): string {
    const path = this.#pathOf(id);
    if (statIfPresent(path)?.size === size) return path;
    throw new Failure(
      "attachment.incomplete",
      "an attached file did not arrive whole, so the prompt was not stored",
    );
  }

  remove(id: string): void {
    removeIfPresent(this.#pathOf(id));
  }

  #pathOf(id: string): string {
    return `${this.folder}/${id}`;
  }

  #makeRoom(growing: string): void {
    const files = entriesIn(this.folder).filter(({ name }) => name !== growing).map(({ name }) => ({
      name,
      ...Deno.statSync(this.#pathOf(name)),
    }))
      .sort((a, b) => Number(b.mtime) - Number(a.mtime));
    let bytes = 0;
    for (const [index, { name, size }] of files.entries()) {
      if ((bytes += size) > 4 * this.limits.bytes || index >= 4 * this.limits.files) this.remove(name);
    }
  }
}
