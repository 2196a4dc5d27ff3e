/** Pairing a browser's key, and checking that a connection comes from one. */
import * as z from "zod";
import { Failure } from "../../protocol/failure.ts";
import { BASE64URL, DEVICE_KEY, loginText } from "../../protocol/page_login.ts";
import { parseParams } from "../../protocol/shapes.ts";
import type { Devices } from "./devices.ts";
import { PairingCodes } from "./pairing_codes.ts";

const CHALLENGE_MS = 30_000;
const MAX_CHALLENGES = 256;

/** An uncompressed point of P-256. */
const key = z.string().regex(/^[\w-]{87}$/);
const pairParams = z.object({ key, code: z.string().max(100), name: z.string().max(200) });

function importKey(key: string): Promise<CryptoKey> {
  return crypto.subtle.importKey("raw", Uint8Array.fromBase64(key, BASE64URL), DEVICE_KEY, false, ["verify"]);
}

export class Login {
  readonly codes = new PairingCodes();
  readonly #challenges = new Map<string, { key: string; madeAt: number }>();

  constructor(private readonly devices: Devices) {}

  /** Takes a key in exchange for a code. */
  async pair(body: unknown): Promise<{ name: string }> {
    const { key, code, name } = parseParams(pairParams, body);
    await Promise.try(importKey, key).catch(() => {
      throw new Failure("rpc.invalid_params", "the key is not one of P-256");
    });
    if (this.codes.take(code)) return { name: this.devices.add(key, name).name };
    throw new Failure("web.code_invalid", "that code is wrong, used, or more than five minutes old", {
      try: "acpmux web",
    });
  }

  /** Gives a paired key something to sign, once. */
  challenge(body: unknown): { challenge: string } {
    const device = this.devices.withKey(parseParams(z.object({ key }), body).key);
    if (!device) throw new Failure("web.device_unknown", "this browser is not paired", { try: "acpmux web" });
    const challenge = crypto.getRandomValues(new Uint8Array(24)).toBase64(BASE64URL);
    if (this.#challenges.size >= MAX_CHALLENGES) {
      this.#challenges.delete(this.#challenges.keys().next().value!);
    }
    this.#challenges.set(challenge, { key: device.key, madeAt: performance.now() });
    return { challenge };
  }

  /** The key that has made this `CHALLENGE.SIGNATURE` for this origin, if any has. */
  async verify(proof: string, origin: string): Promise<string | undefined> {
    const [challenge = "", signature = ""] = proof.split(".");
    const made = this.#challenges.get(challenge);
    this.#challenges.delete(challenge);
    if (!made || performance.now() - made.madeAt > CHALLENGE_MS) return undefined;
    try {
      const signed = Uint8Array.fromBase64(signature, BASE64URL);
      const holds = await crypto.subtle.verify(
        DEVICE_KEY,
        await importKey(made.key),
        signed,
        loginText(origin, challenge),
      );
      return holds ? made.key : undefined;
    } catch {
      return undefined; // It is no signature at all.
    }
  }
}
