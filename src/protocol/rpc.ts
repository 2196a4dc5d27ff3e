import { LineTooLong } from "../system/line_splitter.ts";
import type { Channel } from "./channel.ts";
import { Failure } from "./failure.ts";
import { nestsDeeperThan } from "./json_depth.ts";
import { MAX_CLIENT_DEPTH, MAX_MESSAGE_BYTES, MAX_OPEN_CALLS, MAX_REPLY_DEPTH } from "./limits.ts";
import { isObject } from "./vocabulary.ts";

type Id = string | number;

/** A result that is JSON text already, so that a stored page is not parsed only to be written again. */
export class Encoded<T> {
  /** `value` is the same result, where that is at hand. */
  constructor(readonly json: string, private readonly value?: T) {}

  /** The result as a value. */
  decode(): T {
    return this.value ?? JSON.parse(this.json);
  }
}

/** How one end of a connection behaves. */
export interface RpcOptions {
  /** A server answers bad messages and stops reading while its client does not read. */
  role: "server" | "client";
  /** The other end is the caller's own daemon, so its messages need not be searched for deep nesting. */
  trusted?: boolean;
  /** Handles a request or a notification. `signal` aborts when the caller cancels or leaves. */
  handle?(method: string, params: unknown, signal: AbortSignal): unknown;
  /** The failure of a call that the connection's end left unanswered. */
  lost(): Failure;
}

/** The failure for a message past the size limit. */
export function tooLarge(what = "the message"): Failure {
  return new Failure(
    "message.too_large",
    `${what} is larger than the limit of ${MAX_MESSAGE_BYTES >> 20} MiB`,
  );
}

/** Whether text is longer than `limit` once encoded. Most text is settled by its length alone. */
export function exceeds(text: string, limit: number): boolean {
  return text.length * 3 > limit && (text.length > limit || new TextEncoder().encode(text).length > limit);
}

/** One end of a JSON-RPC 2.0 connection, with `$/cancel_request` in both directions. */
export class Rpc {
  /** Resolves once the connection has ended and every call is settled. */
  readonly closed: Promise<void>;
  #calls = new Map<Id, { resolve(value: unknown): void; reject(error: unknown): void }>();
  #serving = new Map<AbortController, Id | undefined>();
  #nextId = 1;
  #open = true;
  #markClosed: () => void;

  constructor(readonly channel: Channel, private readonly options: RpcOptions) {
    ({ promise: this.closed, resolve: this.#markClosed } = Promise.withResolvers<void>());
    this.#read();
  }

  /** Whether calls can still be made. */
  get open(): boolean {
    return this.#open;
  }

  /** Calls a method. The result is unparsed. Aborting rejects with the signal's reason. */
  async call(method: string, params: unknown, signal?: AbortSignal): Promise<unknown> {
    signal?.throwIfAborted();
    if (!this.#open) throw this.options.lost();
    const id = this.#nextId++;
    const message = JSON.stringify({ jsonrpc: "2.0", id, method, params });
    if (this.options.role === "client" && exceeds(message, MAX_MESSAGE_BYTES)) throw tooLarge();
    const call = Promise.withResolvers<unknown>();
    const cancel = () => {
      this.notify("$/cancel_request", { requestId: id });
      call.reject(signal?.reason);
    };
    this.#calls.set(id, call);
    signal?.addEventListener("abort", cancel);
    this.channel.send(message);
    try {
      return await call.promise;
    } finally {
      this.#calls.delete(id);
      signal?.removeEventListener("abort", cancel);
    }
  }

  /** Sends a notification. */
  notify(method: string, params: unknown): void {
    if (this.#open) this.channel.send(JSON.stringify({ jsonrpc: "2.0", method, params }));
  }

  /** Ends the connection and settles every call. */
  close(): Promise<void> {
    if (this.#open) {
      this.#open = false;
      for (const call of this.#calls.values()) call.reject(this.options.lost());
      for (const request of this.#serving.keys()) request.abort(this.options.lost());
      this.channel.close().then(this.#markClosed, this.#markClosed);
    }
    return this.closed;
  }

  async #read(): Promise<void> {
    try {
      for await (const burst of this.channel.messages) {
        for (const message of burst) {
          const congestion = this.options.role === "server" && this.channel.congestion();
          if (congestion) await congestion;
          if (!this.#open) return;
          if (message.trim() !== "") this.#receive(message);
        }
      }
    } catch (error) {
      // Any other error is the transport breaking, which the pending calls report.
      if (error instanceof LineTooLong) this.#rejectMessage(null, tooLarge());
    }
    this.close();
  }

  #receive(text: string): void {
    const depth = this.options.role === "server" ? MAX_CLIENT_DEPTH : MAX_REPLY_DEPTH;
    if (!this.options.trusted && nestsDeeperThan(text, depth)) {
      const id = /^[^[]{0,64}?"id":\s*(\d{1,15}|"[\w-]{1,64}")/.exec(text)?.[1];
      const failure = new Failure("message.too_deep", `the message nests deeper than ${depth} levels`);
      return this.#rejectMessage(
        id === undefined ? null : id[0] === '"' ? id.slice(1, -1) : Number(id),
        failure,
      );
    }
    let message: unknown;
    try {
      message = JSON.parse(text);
    } catch {
      return this.#rejectMessage(null, new Failure("rpc.parse_error", "the message is not JSON"));
    }
    const fields = isObject(message) ? message : {};
    const id = typeof fields.id === "string" || typeof fields.id === "number" ? fields.id : undefined;
    if (fields.jsonrpc === "2.0" && typeof fields.method === "string" && id === fields.id) {
      this.#serve(id, fields.method, fields.params);
    } else if ("result" in fields || "error" in fields) {
      const call = id === undefined ? undefined : this.#calls.get(id);
      if (fields.error) call?.reject(Failure.fromWire(fields.error, "host.error"));
      else call?.resolve(fields.result);
    } else {
      this.#rejectMessage(
        id ?? null,
        new Failure("rpc.invalid_request", "the message is not one JSON-RPC 2.0 request"),
      );
    }
  }

  async #serve(id: Id | undefined, method: string, params: unknown): Promise<void> {
    if (method === "$/cancel_request") return this.#cancel(isObject(params) ? params.requestId : undefined);
    const request = new AbortController();
    try {
      if (!this.options.handle) throw new Failure("rpc.method_not_found", "this end serves no methods");
      if (this.#serving.size >= MAX_OPEN_CALLS) {
        throw new Failure("rpc.too_many_calls", `${MAX_OPEN_CALLS} calls on this connection are unanswered`);
      }
      this.#serving.set(request, id);
      const result = await this.options.handle(method, params, request.signal);
      if (id === undefined || !this.#open) return;
      const json = result instanceof Encoded ? result.json : JSON.stringify(result ?? {});
      this.channel.send(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${json}}`);
    } catch (error) {
      if (id !== undefined) this.#sendError(id, Failure.from(error));
    } finally {
      this.#serving.delete(request);
    }
  }

  #cancel(id: unknown): void {
    for (const [request, served] of this.#serving) {
      if (served !== undefined && served === id) {
        request.abort(new Failure("rpc.cancelled", "the request was cancelled"));
      }
    }
  }

  /** A server answers a bad message. A client closes, because it cannot tell which call the message was for. */
  #rejectMessage(id: Id | null, failure: Failure): void {
    if (this.options.role === "server") this.#sendError(id, failure);
    else this.close();
  }

  #sendError(id: Id | null, failure: Failure): void {
    if (this.#open) this.channel.send(JSON.stringify({ jsonrpc: "2.0", id, error: failure.toWire() }));
  }
}
