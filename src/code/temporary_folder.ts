import { removeIfPresent } from "../system/files.ts";
import type { Home } from "../system/home.ts";

/** A folder for one command's indexes and objects. If the daemon is killed, the next one removes it. */
export class TemporaryFolder implements Disposable {
  readonly #path: string;
  #count = 0;

  constructor({ transfers }: Home) {
    this.#path = `${transfers}/tmp-${crypto.randomUUID()}`;
    Deno.mkdirSync(this.#path, { recursive: true, mode: 0o700 });
  }

  /** A path in it that has not been used. */
  next(): string {
    return `${this.#path}/${this.#count++}`;
  }

  [Symbol.dispose](): void {
    removeIfPresent(this.#path);
  }
}
