import * as z from "zod";
import { ADDED_VALUES } from "../protocol/client_tables.ts";
import { failedWith, Failure } from "../protocol/failure.ts";
import { forAnnounced } from "../protocol/features.ts";
import { type Method, METHODS, type Params, type Result, SCHEMAS } from "../protocol/methods.ts";
import { Reader } from "../protocol/reader.ts";
import { Rpc } from "../protocol/rpc.ts";
import { describeIssue } from "../protocol/shapes.ts";
import { startOptionNamed } from "../protocol/start_options.ts";
import { VERSION } from "../protocol/version.ts";
import { isObject } from "../protocol/vocabulary.ts";
import { clip, inert, inertQuote } from "../system/inert_text.ts";
import type { Transport } from "./transport.ts";

/** Silence is counted in ticks, not time, so that a stall of this daemon is not taken for the host's. */
const TICK_MS = 2000;
/** A dead link is noticed 6 to 8 s after its last byte; a live host sends one every 3 s. */
const DEAD_AFTER_TICKS = 3;
/** The facts of a failure that this daemon sets. A host's own values for them are discarded. */
const FORWARDER_FACTS = ["try", "runOn", "then", "steps", "fix", "host", "trySync", "thenOn"];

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
      lost: () => new LinkLost(name),
    });
  }

  get open(): boolean {
    return this.#rpc.open;
  }

  /** Resolves when the link has ended. */
  get closed(): Promise<void> {
    return this.#rpc.closed;
  }

  /** Exchanges `initialize`, and from then on notices a dead link. */
  async greet(): Promise<void> {
    const answer = await this.#raw("initialize", {
      protocolVersion: 1,
      clientCapabilities: {},
      clientInfo: { name: "acpmux", version: VERSION },
      _meta: { acpmux: { cursors: true, heartbeat: true, understands: ADDED_VALUES } },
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

  /** Calls a method on the host. A value in its answer that this build does not know gets its stand-in. */
  async call<M extends Method>(method: M, params: Params<M>, signal?: AbortSignal): Promise<Result<M>> {
    const refuse = (names: string[]) =>
      this.#lacks(`${names.join(", ")}, so nothing was sent; it needs a newer acpmux`);
    const sent = forAnnounced(method, params, this.greeting.features, refuse);
    const answer = METHODS[method].travelsAs === "session/new"
      ? await this.#newSession(sent, signal)
      : await this.#raw(`_acpmux/${method}`, sent, signal);
    const parsed = SCHEMAS[method].result.safeParse(Reader.CURRENT.fit(method, answer));
    if (parsed.success) return parsed.data;
    throw new Failure(
      "host.protocol",
      `its answer to ${method} is not understood: ${inert(describeIssue(parsed.error))}`,
    );
  }

  close(): Promise<void> {
    return this.#rpc.close();
  }

  /** A start travels as plain ACP, which every version of a host understands. */
  async #newSession(start: Record<string, unknown>, signal?: AbortSignal): Promise<unknown> {
    const { cwd, mcpServers = [], additionalDirectories, ...acpmux } = Object.fromEntries(
      Object.entries(start).filter(([name]) => !startOptionNamed(name)?.staysHere),
    );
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
      if (signal?.aborted || error instanceof LinkLost || !(error instanceof Failure)) throw error;
      throw failedWith(error, "rpc.method_not_found") ? this.#lacks(method) : fromHost(error);
    }
  }

  #lacks(what: string): Failure {
    const version = this.greeting.version ?? "of an older version";
    return new Failure("host.version_skew", `${this.name} runs acpmux ${version}, which lacks ${what}`, {
      host: this.name,
    });
  }
}

class LinkLost extends Failure {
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
  const kept = believable ? failure : new Failure("host.error", failure.message);
  return kept.withFacts(Object.fromEntries(facts), inertQuote(clip(failure.message, 4000)));
}

function ownMeta(answer: unknown): Record<string, unknown> {
  return isObject(answer) && isObject(answer._meta) && isObject(answer._meta.acpmux)
    ? answer._meta.acpmux
    : {};
}
