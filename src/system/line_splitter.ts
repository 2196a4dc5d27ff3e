const NEWLINE = 10;
const decoder = new TextDecoder();

/** A line grew past the splitter's limit. */
export class LineTooLong extends Error {}

/** Cuts a byte stream into lines, holding at most `limit` bytes of an unfinished one. */
export class LineSplitter {
  #parts: Uint8Array[] = [];
  #held = 0;

  constructor(readonly limit: number) {}

  /** Bytes taken in that belong to no finished line yet. */
  get held(): number {
    return this.#held;
  }

  /** Returns the lines that `chunk` completes. The chunk's memory may be reused afterwards. */
  push(chunk: Uint8Array): string[] {
    const first = chunk.indexOf(NEWLINE);
    if (this.#held + (first < 0 ? chunk.length : first) > this.limit) throw new LineTooLong();
    const last = first < 0 ? -1 : chunk.lastIndexOf(NEWLINE);
    const lines = last < 0 ? [] : decoder.decode(this.#takeWith(chunk.subarray(0, last))).split("\n");
    if (last + 1 < chunk.length) {
      this.#parts.push(new Uint8Array(chunk.subarray(last + 1)));
      this.#held += chunk.length - last - 1;
    }
    return lines;
  }

  #takeWith(tail: Uint8Array): Uint8Array {
    if (this.#held === 0) return tail;
    const whole = new Uint8Array(this.#held + tail.length);
    let at = 0;
    for (const part of [...this.#parts, tail]) {
      whole.set(part, at);
      at += part.length;
    }
    this.#parts = [];
    this.#held = 0;
    return whole;
  }
}
