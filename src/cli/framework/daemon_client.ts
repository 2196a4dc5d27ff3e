/** The command line's client: it reaches the home's daemon by its socket, starts one if need be, and warns. */
import { Client, type Greeting } from "../../client/client.ts";
import { denoStream, lineChannel } from "../../protocol/channel.ts";
import { failedWith, Failure } from "../../protocol/failure.ts";
import { MAX_REPLY_BYTES } from "../../protocol/limits.ts";
import type { Human } from "../../protocol/vocabulary.ts";
import { connectToDaemon } from "../../system/home.ts";
import { buildId } from "../../system/self.ts";
import { delay } from "../../system/waiting.ts";
import type { Invocation } from "./invocation.ts";

/** After a daemon has said that it stops, whoever stopped it gets this long to start the next. */
const RESTART_GRACE_MS = 3000;
const SLOW_DAEMON_MS = 5000;

/** How a command connects. */
export interface DaemonClientOptions {
  /** Who the caller claims to be. The daemon checks. */
  human?: Human;
  /** Fail with `daemon.not_running` rather than start one, and warn of nothing. */
  passive?: boolean;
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

/** A client of the home's daemon. */
export class DaemonClient extends Client {
  constructor(context: Invocation, { human, passive }: DaemonClientOptions) {
    let stoppedAt = -Infinity;
    let warned = false;
    super({
      build: buildId(),
      claims: { human, sshAuthSock: human && context.io.env("SSH_AUTH_SOCK") || undefined },
      async connect() {
        const socket = await awaitRestart(context, stoppedAt) ??
          await (passive ? connectToDaemon(context.home) : connectOrStart(context));
        if (!socket) {
          throw new Failure("daemon.not_running", "the daemon is not running", {
            try: "acpmux daemon start",
          });
        }
        return lineChannel(denoStream(socket, socket, () => socket.close()), MAX_REPLY_BYTES);
      },
      onStopping: () => stoppedAt = performance.now(),
      onConnect(greeting) {
        if (passive) return;
        const slow = context.waitingFor(
          `the daemon at ${context.home.socket} to answer; if it is stuck, acpmux daemon restart replaces it`,
          SLOW_DAEMON_MS,
        );
        greeting.then((said) => {
          if (!warned) warn(context, said);
          warned = true;
        }, () => {}).finally(() => slow[Symbol.dispose]());
      },
    });
  }
}

/** Connects to the next daemon, if the last one has only just stopped and another comes in time. */
async function awaitRestart({ home }: Invocation, stoppedAt: number): Promise<Deno.UnixConn | undefined> {
  while (performance.now() - stoppedAt < RESTART_GRACE_MS) {
    await delay(50);
    const socket = await connectToDaemon(home);
    if (socket) return socket;
  }
}

function warn(context: Invocation, { build, version, problem }: Greeting): void {
  if (problem) context.say(`acpmux: warning: the last good config stays in force: ${problem}`);
  if (build !== buildId()) {
    context.say(
      `acpmux: warning: the daemon is another build (${version}); acpmux daemon restart replaces it and keeps the agents`,
    );
  }
}
