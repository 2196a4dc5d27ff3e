import * as z from "zod";
import { failedWith, Failure } from "../protocol/failure.ts";
import { withoutUnannounced } from "../protocol/features.ts";
import { type Method, METHODS, type Params, type Result, type Start } from "../protocol/methods.ts";
import { Rpc } from "../protocol/rpc.ts";
import { describeIssue } from "../protocol/shapes.ts";
import { VERSION } from "../protocol/version.ts";
import { isObject } from "../protocol/vocabulary.ts";
import { clip, inert, inertQuote } from "../system/inert_text.ts";
import type { Transport } from "./transport.ts";

/** Silence is counted in ticks, not time, so that a stall of this daemon is not taken for the host's. */
const TICK_MS = 2000;
/** A dead link is noticed 6 to 8 s after its last byte; a live host sends one every 3 s. */
const DEAD_AFTER_TICKS = 3;
/** What the forwarder sets. A host's own are discarded. */
const FORWARDER_FACTS = ["try", "runOn", "then", "steps", "fix", "host"];

const short = z.string().regex(/^[!-~]{1,80}$/).nullable().catch(null);
const greeting = z.object({
  version: short,
  build: short,
  features: z.array(z.string()).catch([]),
  servedAs: z.enum(["peer", "remote"]).catch("remote"),
});

/** One live connection to a host. What it returns has been checked against the method's schema. */
export class Link {
  /** What the host said of itself. */
  greeting = greeting.parse({});
  readonly #rpc: Rpc;

  constructor(private readonly name: string, readonly transport: Transport) {
    this.#rpc = new Rpc(transport.channel, {
      role: "client",
      handle: () => {},
      lost: () => new Lost(name),
    });
  }

  get open(): boolean {
    return this.#rpc.open;
  }

  /** Resolves when the link has ended. */
  get closed(): Promise<void> {
    return this.#rpc.closed;
  }

  /** Exchanges greetings, and from then on notices a dead link. */
  async greet(): Promise<void> {
    const answer = await this.#raw("initialize", {
      protocolVersion: 1,
      clientCapabilities: {},
      clientInfo: { name: "acpmux", version: VERSION },
      _meta: { acpmux: { cursors: true, heartbeat: true } },
    });
    this.greeting = greeting.parse(ownMeta(answer));
    let [seen, silent] = [-1, 0];
    const timer = setInterval(() => {
      const received = this.transport.received();
      silent = received === seen ? silent + 1 : 0;
      seen = received;
      // For a host that sends no heartbeat. Any answer will do, an error too.
      if (silent === 1 && !this.greeting.build) this.#rpc.call("_acpmux/ping", {}).catch(() => {});
      if (silent >= DEAD_AFTER_TICKS) this.close();
    }, TICK_MS);
    this.closed.then(() => clearInterval(timer));
  }

  /** Calls a method on the host. */
  async call<M extends Method>(method: M, params: Params<M>, signal?: AbortSignal): Promise<Result<M>> {
    const sent = withoutUnannounced(method, params, this.greeting.features);
    const answer = method === "start"
      ? await this.#start(sent as Start, signal)
      : await this.#raw(`_acpmux/${method}`, sent, signal);
    const parsed = METHODS[method].result.safeParse(answer);
    if (parsed.success) return parsed.data as Result<M>;
    throw new Failure(
      "host.protocol",
      `its answer to ${method} is not understood: ${inert(describeIssue(parsed.error))}`,
    );
  }

  close(): Promise<void> {
    return this.#rpc.close();
  }

  /** A start travels as plain ACP, which every version of a host understands. */
  async #start(start: Start, signal?: AbortSignal): Promise<unknown> {
    const {
      cwd,
      mcpServers = [],
      additionalDirectories,
      shellEnv: _shell,
      meta: _meta,
      command: _command,
      ...acpmux
    } = start;
    const answer = await this.#raw("session/new", {
      cwd,
      mcpServers,
      additionalDirectories,
      _meta: { acpmux },
    }, signal);
    if (ownMeta(answer).session) return ownMeta(answer);
    throw new Failure(
      "host.version_skew",
      "it started the session, but its acpmux is too old to be driven from here",
    );
  }

  async #raw(method: string, params: unknown, signal?: AbortSignal): Promise<unknown> {
    try {
      return await this.#rpc.call(method, params, signal);
    } catch (error) {
      if (signal?.aborted || error instanceof Lost || !(error instanceof Failure)) throw error;
      if (failedWith(error, "rpc.method_not_found")) {
        const message = `${this.name} runs acpmux ${
          this.greeting.version ?? "of an older version"
        }, which lacks ${method}`;
        throw new Failure("host.version_skew", message, { host: this.name });
      }
      throw fromHost(error);
    }
  }
}

class Lost extends Failure {
  constructor(host: string) {
    super("host.link_lost", `the link to ${host} dropped before it answered, so the request may have run`, {
      host,
    });
  }
}

/** A host's failure as data: its text made inert, and no command of its own kept. */
export function fromHost(failure: Failure): Failure {
  const facts = Object.entries(failure.facts).filter(([key]) => !FORWARDER_FACTS.includes(key));
  // A host must not pass for a broken connection here, which callers would retry for ever.
  const believable = /^[a-z_.]{1,60}$/.test(failure.reason) &&
    !/^(ssh\.|daemon\.|host\.(?!error))/.test(failure.reason);
  const told = believable ? failure : new Failure("host.error", failure.message);
  return told.withFacts(Object.fromEntries(facts), inertQuote(clip(failure.message, 4000)));
}

function ownMeta(answer: unknown): Record<string, unknown> {
  return isObject(answer) && isObject(answer._meta) && isObject(answer._meta.acpmux)
    ? answer._meta.acpmux
    : {};
}
