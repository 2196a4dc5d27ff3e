/** The codes that pair a device. They are kept in memory alone, so that no file lets its reader in. */
import { createHash, randomInt, timingSafeEqual } from "node:crypto";

/** Without 0, 1, I, L, O and U, which are misread. Eight of these are 39 bits. */
const ALPHABET = "23456789ABCDEFGHJKMNPQRSTVWXYZ";
const LENGTH = 8;
const LIFE_MS = 5 * 60_000;
const MAX_WRONG_TRIES = 5;
/** Each code that is out is one more that a guess could hit. */
const MAX_CODES = 8;

const digestOf = (code: string) =>
  createHash("sha256").update(code.toUpperCase().replace(/[\s-]/g, "")).digest();

export class PairingCodes {
  #codes: { digest: Uint8Array; madeAt: number; wrongTries: number }[] = [];

  /** `now` is the wall clock, which goes on while the machine sleeps. */
  constructor(private readonly now = Date.now) {}

  make(): { code: string; expiresAt: string } {
    const letters = Array.from({ length: LENGTH }, () => ALPHABET[randomInt(ALPHABET.length)]).join("");
    const madeAt = this.now();
    this.#codes = [...this.#codes.slice(1 - MAX_CODES), { digest: digestOf(letters), madeAt, wrongTries: 0 }];
    return { code: letters.replace(/^.{4}/, "$&-"), expiresAt: new Date(madeAt + LIFE_MS).toISOString() };
  }

  /** Uses a code up, and says whether it was good. A wrong one counts against every code that is out. */
  take(typed: string): boolean {
    const [digest, now] = [digestOf(typed), this.now()];
    const good = this.#codes.filter(({ madeAt, wrongTries }) =>
      Math.abs(now - madeAt) < LIFE_MS && wrongTries < MAX_WRONG_TRIES
    );
    this.#codes = good.filter((code) => !timingSafeEqual(code.digest, digest));
    if (this.#codes.length < good.length) return true;
    for (const code of good) code.wrongTries++;
    return false;
  }

  clear(): void {
    this.#codes = [];
  }
}
