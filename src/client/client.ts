/** A typed client of a daemon, over any channel. Nothing in this folder uses a Deno API, so a browser can run it. */
import type { Channel } from "../protocol/channel.ts";
import { ADDED_VALUES } from "../protocol/client_tables.ts";
import { failedWith, Failure } from "../protocol/failure.ts";
import { featuresUsed, forAnnounced } from "../protocol/features.ts";
import type { Api } from "../protocol/methods.ts";
import { Rpc } from "../protocol/rpc.ts";
import type { Human } from "../protocol/vocabulary.ts";

/** What the daemon says of itself in `initialize`. */
export interface Greeting {
  version: string;
  build: string;
  /** Absent from the first release. */
  features?: string[];
  /** Set when it has confirmed the caller as a person or an editor. */
  human?: Human;
  /** Why its config file is not in force. */
  problem?: string;
}

/** How a client reaches its daemon, and who hears what becomes of that. */
export interface ClientOptions {
  /** Opens a channel to the daemon: for the first call, and for the next one after a channel has closed. */
  connect(): Promise<Channel>;
  /** The caller's own build. A call that a daemon of another build cannot read fails as `daemon.version_skew`. */
  build: string;
  /** What the caller says of itself in `initialize`. The daemon checks it. */
  claims?: { human?: Human; sshAuthSock?: string; heartbeat?: boolean };
  /** Called with each new connection's greeting, before that has arrived. */
  onConnect?(greeting: Promise<Greeting>): void;
  /** Called when the daemon says that it is about to stop. */
  onStopping?(): void;
}

interface Connection {
  rpc: Rpc;
  greeting: Promise<Greeting>;
}

/** A connection to a daemon that is made by the first call, and made again by a call after it has dropped. */
export class Client {
  #connection?: Promise<Connection>;
  #closed = false;

  constructor(private readonly options: ClientOptions) {}

  /** Calls a method once. The daemon is the caller's own, so its answers are taken as typed. */
  call: Api = async (method, params, signal) => {
    const { rpc, greeting } = await this.#connect();
    let sent = params;
    // Only a call with a newer parameter waits for the greeting.
    if (featuresUsed(method, params).length > 0) {
      const said = await greeting;
      const refuse = (names: string[]) => versionSkew(said, `lacks ${names.join(", ")}, so nothing was sent`);
      sent = forAnnounced(method, params, said.features, refuse);
    }
    try {
      return await rpc.call(`_acpmux/${method}`, sent, signal) as never;
    } catch (error) {
      if (!failedWith(error, "rpc.method_not_found", "rpc.invalid_params")) throw error;
      const said = await greeting;
      throw said.build === this.options.build ? error : versionSkew(said, `answered: ${error.message}`);
    }
  };

  /** What the daemon says of itself and of this caller. */
  async greeting(): Promise<Greeting> {
    return await (await this.#connect()).greeting;
  }

  /** Closes the client for good, which fails the calls that are under way and all later ones. */
  async close(): Promise<void> {
    this.#closed = true;
    await this.#connection?.then(({ rpc }) => rpc.close(), () => {});
  }

  #connect(): Promise<Connection> {
    if (this.#closed) return Promise.reject(new Failure("rpc.cancelled", "the client has been closed"));
    return this.#connection ??= this.#open().catch((error) => {
      this.#connection = undefined;
      throw error;
    });
  }

  async #open(): Promise<Connection> {
    const { options } = this;
    const rpc = new Rpc(await options.connect(), {
      role: "client",
      trusted: true,
      handle: (method) => void (method === "_acpmux/stopping" && options.onStopping?.()),
      lost: disconnected,
    });
    rpc.closed.then(() => this.#connection = undefined);
    const acpmux = { ...options.claims, cursors: true, understands: ADDED_VALUES };
    // It is not awaited, so that the first request goes out right behind it.
    const greeting = rpc.call("initialize", { protocolVersion: 1, _meta: { acpmux } })
      .then((answer) => (answer as { _meta: { acpmux: Greeting } })._meta.acpmux);
    greeting.catch(() => {}); // The calls on this connection report its failure.
    options.onConnect?.(greeting);
    return { rpc, greeting };
  }
}

function disconnected(): Failure {
  const message = "the daemon went away before it answered, so the request may have run";
  return new Failure("daemon.disconnected", message, { try: "acpmux ls" });
}

function versionSkew({ version }: Greeting, what: string): Failure {
  const message = `the daemon is another build of acpmux (${version}), and ${what}`;
  return new Failure("daemon.version_skew", message, { try: "acpmux daemon restart" });
}
