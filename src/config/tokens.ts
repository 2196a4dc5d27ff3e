import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import * as z from "zod";
import { Failure, messageOf } from "../protocol/failure.ts";
import { readIfPresent, replaceFile } from "../system/files.ts";

const hostTokens = z.object({
  url: z.string(),
  token: z.string().optional(),
  peerToken: z.string().optional(),
});
/** What this daemon shows to one host, and the URL that it may be shown to. */
export type HostTokens = z.infer<typeof hostTokens>;

const tokenFile = z.looseObject({
  token: z.string().optional(),
  peerTokenHash: z.string().regex(/^[\da-f]{64}$/).optional(),
  hosts: z.record(z.string(), hostTokens).default({}),
});
type TokenFile = z.infer<typeof tokenFile>;

const hash = (token: string) => createHash("sha256").update(token).digest("hex");
const newToken = () => randomBytes(32).toString("hex");

function matches(shown: string | undefined, expectedHash: string | undefined): boolean {
  if (shown === undefined || expectedHash === undefined) return false;
  const encoder = new TextEncoder();
  return timingSafeEqual(encoder.encode(hash(shown)), encoder.encode(expectedHash));
}

/** This daemon's own tokens and those of its hosts. They are kept apart from the config, which people share. */
export class Tokens {
  #file: TokenFile;

  constructor(private readonly path: string) {
    try {
      this.#file = tokenFile.parse(JSON.parse(readIfPresent(path) ?? "{}"));
    } catch (cause) {
      // The parser's own message could quote a token.
      throw new Failure(
        "config.unreadable",
        `cannot read ${path}: restore it, or move it away for new tokens`,
        {
          path,
        },
        { cause },
      );
    }
  }

  /** The listener's token, made on first use. */
  token(): string {
    return this.#file.token ?? this.rotate();
  }

  /** Replaces the listener's token. */
  rotate(): string {
    const token = newToken();
    this.#save({ token });
    return token;
  }

  /** Replaces the peer token. Only its hash is stored. */
  rotatePeer(): string {
    const token = newToken();
    this.#save({ peerTokenHash: hash(token) });
    return token;
  }

  /** Whether this is the listener's token, in constant time. */
  isToken(shown: string | undefined): boolean {
    return matches(shown, this.#file.token && hash(this.#file.token));
  }

  /** Whether this is the peer token, in constant time. */
  isPeerToken(shown: string | undefined): boolean {
    return matches(shown, this.#file.peerTokenHash);
  }

  /** A host's tokens, unless its URL has changed since they were given. */
  forHost(name: string, url: string): HostTokens {
    const stored = this.#file.hosts[name];
    return stored?.url === url ? stored : { url };
  }

  /** Stores a host's tokens, or forgets them. */
  setHost(name: string, tokens: HostTokens | undefined): void {
    const { [name]: _old, ...others } = this.#file.hosts;
    this.#save({ hosts: tokens ? { ...others, [name]: tokens } : others });
  }

  #save(change: Partial<TokenFile>): void {
    const file = { ...this.#file, ...change };
    try {
      replaceFile(this.path, JSON.stringify(file));
    } catch (cause) {
      throw new Failure("store.write_failed", `cannot write ${this.path}: ${messageOf(cause)}`, {}, {
        cause,
      });
    }
    this.#file = file;
  }
}
