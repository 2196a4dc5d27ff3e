/** Seeded choices, for inputs that depend on earlier answers. `SEED` picks the seed, and `RUNS` scales the counts. */

export const SEED = Number(Deno.env.get("SEED") ?? 1);
const USUAL_RUNS = 2000;

/** `usual` when `RUNS` is unset, and otherwise more or fewer in proportion. */
export function runs(usual) {
  return Math.ceil(usual * Number(Deno.env.get("RUNS") ?? USUAL_RUNS) / USUAL_RUNS);
}

/** Pieces of text that parsers, terminals, shells and objects each take specially. None has a slash. */
const PIECES = [
  ...["a", "Z", "0", "-1", "1e309", " ", "-", "--", "=", ",", ":", "*", "?", "[", "]", "{", "}", "(", ")"],
  ...["'", '"', "\\", "$", "%", "%00", "#", "@", "~", "\n", "\r", "\t", "\0", "\x1b[2J", "\x7f", "\x9b"],
  ...["é", "e\u0301", "İ", "漢", "🙂", "\ud800", "\u202e", "\ufeff", "\u2028"],
  ...["__proto__", "constructor", "toString", "null", "true", "$&", ".git", "HEAD"],
];
const NUMBERS = [0, 1, -1, 2, 0.5, 255, 2 ** 31, 2 ** 32, 2 ** 53 - 1, 2 ** 53, 1e308, -1e308];

export class Random {
  #state = SEED * 0x9e3779b1;

  /** A number from 0 up to 1, by mulberry32. */
  next() {
    let mixed = this.#state = this.#state + 0x6d2b79f5 | 0;
    mixed = Math.imul(mixed ^ mixed >>> 15, mixed | 1);
    mixed ^= mixed + Math.imul(mixed ^ mixed >>> 7, mixed | 61);
    return ((mixed ^ mixed >>> 14) >>> 0) / 2 ** 32;
  }

  below = (count) => Math.floor(this.next() * count);
  chance = (share) => this.next() < share;
  pick = (values) => values[this.below(values.length)];
  /** Up to `most` results of `make`. */
  some = (most, make) => Array.from({ length: this.below(most + 1) }, make);
  number = () => this.pick(NUMBERS);

  shuffled(values) {
    return values.map((value) => [this.next(), value]).sort(([a], [b]) => a - b).map(([, value]) => value);
  }

  /** Awkward text with no slash in it, which is sometimes long. */
  text() {
    const text = this.some(4, () => this.pick(PIECES)).join("");
    return this.chance(0.04) ? text.repeat(this.pick([64, 300, 5000])) : text;
  }

  /** Any JSON. `text` makes its strings. */
  json(text = () => this.text(), depth = 2) {
    const inner = () => this.json(text, depth - 1);
    const makers = [() => null, () => this.chance(0.5), this.number, text, text];
    if (depth > 0) {
      makers.push(
        () => this.some(3, inner),
        () => Object.fromEntries(this.some(3, () => [this.text(), inner()])),
      );
    }
    return this.pick(makers)();
  }

  bytes(count) {
    return Uint8Array.from({ length: count }, () => this.below(256));
  }
}
