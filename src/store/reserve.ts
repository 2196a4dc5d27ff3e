import { freeSpace } from "../system/libc.ts";
import { entryAt, parentOf } from "../system/paths.ts";

const MAX_BYTES = 2 << 20;
const BLOCK_BYTES = 32 << 10;

/** Disk space that is kept back in a file, so that sessions can still be ended and deleted on a full disk. */
export class Reserve {
  /** How much it holds. */
  bytes: number;

  constructor(private readonly path: string) {
    this.bytes = entryAt(path)?.size ?? 0;
  }

  /** Grows to its full size, or to a quarter of the room on a disk that has little. */
  grow(): void {
    if (this.bytes >= MAX_BYTES) return;
    try {
      this.#fill(Math.min(MAX_BYTES, (freeSpace(parentOf(this.path)) + this.bytes) / 4));
    } catch {
      // The home is gone.
    }
  }

  /** Gives the space to `work`, and then takes back what it can. */
  lend<T>(work: () => T): T {
    const held = this.bytes;
    if (entryAt(this.path)) Deno.removeSync(this.path);
    this.bytes = 0;
    try {
      return work();
    } finally {
      this.#fill(held);
    }
  }

  #fill(target: number): void {
    if (this.bytes + BLOCK_BYTES > target) return;
    try {
      using file = Deno.openSync(this.path, { create: true, append: true, mode: 0o600 });
      // Random, because a file system that compresses would set no room aside for zeros.
      const block = crypto.getRandomValues(new Uint8Array(BLOCK_BYTES));
      while (this.bytes + BLOCK_BYTES <= target) this.bytes += file.writeSync(block);
    } catch {
      // The disk is full. `grow` tries again later.
    }
  }
}
