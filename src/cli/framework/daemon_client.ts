import { denoStream, lineChannel } from "../../protocol/channel.ts";
import { failedWith, Failure } from "../../protocol/failure.ts";
import { featuresUsed, withoutUnannounced } from "../../protocol/features.ts";
import { MAX_REPLY_BYTES } from "../../protocol/limits.ts";
import type { Api } from "../../protocol/methods.ts";
import { Rpc } from "../../protocol/rpc.ts";
import { connectToDaemon } from "../../system/home.ts";
import { buildId } from "../../system/self.ts";
import { delay } from "../../system/waiting.ts";
import type { Invocation } from "./invocation.ts";

/** After a daemon has said that it stops, whoever stopped it gets this long to start the next. */
const RESTART_GRACE_MS = 3000;
const SLOW_DAEMON_MS = 5000;

/** What the daemon says of itself. */
export interface Greeting {
  version: string;
  build: string;
  /** Absent from the first release. */
  features?: string[];
  /** Set when it has confirmed the caller as a person or an editor. */
  human?: "person" | "editor";
  /** Why its config file is not in force. */
  problem?: string;
}

/** How a client connects. */
export interface ClientOptions {
  /** Who the caller claims to be. The daemon checks. */
  human?: "person" | "editor";
  /** Fail with `daemon.not_running` rather than start one, and warn of nothing. */
  passive?: boolean;
}

interface Connection {
  rpc: Rpc;
  greeting: Promise<Greeting>;
}

/** Connects to the home's daemon, starting one if there is none. */
export async function connectOrStart(context: Invocation): Promise<Deno.UnixConn> {
  return await connectToDaemon(context.home) ??
    await (await import("./start_daemon.ts")).startDaemon(context);
}

/** Asks the daemon something without starting one; null when none runs. */
export async function ifRunning<T>(
  context: Invocation,
  ask: (daemon: DaemonClient) => Promise<T>,
): Promise<T | null> {
  using _wait = context.waitingFor(
    `the daemon at ${context.home.socket}; if it is stuck, acpmux daemon restart replaces it`,
    SLOW_DAEMON_MS,
  );
  try {
    return await ask(new DaemonClient(context, { passive: true }));
  } catch (error) {
    if (failedWith(error, "daemon.not_running", "daemon.disconnected")) return null;
    throw error;
  }
}

/** The client's connection to its own daemon. A call after the connection has dropped makes a new one. */
export class DaemonClient {
  #connection?: Promise<Connection>;
  #stoppedAt = -Infinity;
  #warned = false;

  constructor(private readonly context: Invocation, private readonly options: ClientOptions) {}

  /** Calls a method. The daemon is this same program, so its answers are taken as typed. */
  call: Api = async (method, params, signal) => {
    const { rpc, greeting } = await this.#connect();
    // Only a call with a newer parameter waits for the greeting.
    const sent = featuresUsed(method, params).length === 0
      ? params
      : withoutUnannounced(method, params, (await greeting).features);
    try {
      return await rpc.call(`_acpmux/${method}`, sent, signal) as never;
    } catch (error) {
      if (!failedWith(error, "rpc.method_not_found", "rpc.invalid_params")) throw error;
      const { build, version } = await greeting;
      if (build === buildId()) throw error;
      const message = `the daemon is another build of acpmux (${version}), and answered: ${error.message}`;
      throw new Failure("daemon.version_skew", message, { try: "acpmux daemon restart" });
    }
  };

  /** What the daemon says of itself and of this caller. */
  async greeting(): Promise<Greeting> {
    return await (await this.#connect()).greeting;
  }

  #connect(): Promise<Connection> {
    return this.#connection ??= this.#open().catch((error) => {
      this.#connection = undefined;
      throw error;
    });
  }

  async #open(): Promise<Connection> {
    const { context, options: { human, passive } } = this;
    const socket = await this.#reach();
    const rpc = new Rpc(lineChannel(denoStream(socket, socket, () => socket.close()), MAX_REPLY_BYTES), {
      role: "client",
      handle: (method) => void (method === "_acpmux/stopping" && (this.#stoppedAt = performance.now())),
      lost: () =>
        new Failure(
          "daemon.disconnected",
          "the daemon went away before it answered, so the request may have run",
          {
            try: "acpmux ls",
          },
        ),
    });
    rpc.closed.then(() => this.#connection = undefined);
    const slow = passive ? undefined : context.waitingFor(
      `the daemon at ${context.home.socket} to answer; if it is stuck, acpmux daemon restart replaces it`,
      SLOW_DAEMON_MS,
    );
    const acpmux = {
      human,
      cursors: true,
      sshAuthSock: human && context.io.env("SSH_AUTH_SOCK") || undefined,
    };
    // Not awaited: the first request goes out right behind it.
    const greeting = rpc.call("initialize", { protocolVersion: 1, _meta: { acpmux } })
      .then((answer) => (answer as { _meta: { acpmux: Greeting } })._meta.acpmux)
      .finally(() => slow?.[Symbol.dispose]());
    greeting.then((said) => passive || this.#warn(said), () => {});
    return { rpc, greeting };
  }

  async #reach(): Promise<Deno.UnixConn> {
    const { home } = this.context;
    while (performance.now() - this.#stoppedAt < RESTART_GRACE_MS) {
      await delay(50);
      const socket = await connectToDaemon(home);
      if (socket) return socket;
    }
    const socket = this.options.passive ? await connectToDaemon(home) : await connectOrStart(this.context);
    if (!socket) {
      throw new Failure("daemon.not_running", "the daemon is not running", { try: "acpmux daemon start" });
    }
    return socket;
  }

  #warn({ build, version, problem }: Greeting): void {
    if (this.#warned) return;
    this.#warned = true;
    if (problem) this.context.say(`acpmux: warning: the last good config stays in force: ${problem}`);
    if (build !== buildId()) {
      this.context.say(
        `acpmux: warning: the daemon is another build (${version}); acpmux daemon restart replaces it and keeps the agents`,
      );
    }
  }
}
