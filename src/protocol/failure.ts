import { type ErrorCode, type Reason, REASONS } from "./reasons.ts";
import { isObject } from "./vocabulary.ts";

/** The facts that go with a reason. `try` is a command line that helps, to be typed on `runOn` if that is set. */
export type Facts = { try?: string; runOn?: string } & Record<string, unknown>;

/** A JSON-RPC error object, which is also how a failure is stored. */
export interface WireError {
  code: number;
  message: string;
  data: Facts & { reason: string };
}

const INVALID_PARAMS = -32602;
const RPC_CODES: Record<string, number> = {
  "rpc.parse_error": -32700,
  "rpc.invalid_request": -32600,
  "rpc.method_not_found": -32601,
  "rpc.cancelled": -32800,
  "agent.auth_required": -32000,
  "session.not_found": -32002,
} satisfies Partial<Record<Reason, number>>;
const CATALOGUE = new Map<string, readonly [ErrorCode, string]>(Object.entries(REASONS));

/** An error that a user or a program can act on: a stable reason, a message and facts. */
export class Failure extends Error {
  /** The JSON-RPC code that it arrived with, if it came over the wire. */
  #rpcCode?: number;

  /** A newer daemon may send a reason that this catalogue lacks. */
  constructor(readonly reason: Reason, message: string, readonly facts: Facts = {}, options?: ErrorOptions) {
    super(message, options);
  }

  /** Reads a JSON-RPC error. One without a reason gets `fallback`. */
  static fromWire(error: unknown, fallback: Reason): Failure {
    const { code, message, data } = isObject(error) ? error : {} as Record<string, unknown>;
    const { reason, ...facts } = isObject(data) ? data : { reason: undefined };
    const named = typeof reason === "string"
      ? reason as Reason
      : code === -32601
      ? "rpc.method_not_found"
      : fallback;
    const failure = new Failure(
      named,
      typeof message === "string" ? message : "an error without a message",
      facts,
    );
    if (typeof code === "number") failure.#rpcCode = code;
    return failure;
  }

  /** Any thrown value as a failure. */
  static from(error: unknown): Failure {
    if (error instanceof Failure) return error;
    const message = error instanceof Error ? error.message : String(error);
    return new Failure(isOutOfRoom(error) ? "store.write_failed" : "internal", message, {}, { cause: error });
  }

  /** The class of error, which gives the exit status. */
  get code(): ErrorCode {
    const listed = this.reason === "host.error" ? undefined : CATALOGUE.get(this.reason)?.[0];
    return listed ?? (this.#rpcCode === INVALID_PARAMS ? "usage" : "runtime");
  }

  /** The same failure, with other facts or another message. */
  withFacts(facts: Facts, message = this.message): Failure {
    const failure = new Failure(this.reason, message, facts, { cause: this.cause });
    failure.#rpcCode = this.#rpcCode;
    return failure;
  }

  /** The JSON-RPC error object. */
  toWire(): WireError {
    const code = this.#rpcCode ?? RPC_CODES[this.reason] ?? (this.code === "usage" ? INVALID_PARAMS : -32603);
    return { code, message: this.message, data: { reason: this.reason, ...this.facts } };
  }
}

/** Whether a thrown value is a failure with one of these reasons. */
export function failedWith(error: unknown, ...reasons: Reason[]): error is Failure {
  return error instanceof Failure && reasons.includes(error.reason);
}

/** The message of any thrown value, without the error number and system call that Deno adds. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message.replace(/ \(os error \d+\).*/s, "") : String(error);
}

/** The failure of a daemon that can no longer load a part of itself. */
export function staleDaemon(): Failure {
  const message =
    "the daemon's unpacked files have been deleted, and the installed binary is no longer its build";
  return new Failure("daemon.version_skew", message, { try: "acpmux daemon restart" });
}

/** Whether an error of the system says that a disk, or the user's quota on it, is full. */
export function isOutOfRoom(error: unknown): boolean {
  return /\(os error (28|122|69)\)/.test(String(error));
}
