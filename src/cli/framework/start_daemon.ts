import { Failure, messageOf } from "../../protocol/failure.ts";
import { readTail } from "../../system/files.ts";
import { connectToDaemon, lockFile, makeHome } from "../../system/home.ts";
import { setCloseOnExec } from "../../system/libc.ts";
import { entryAt } from "../../system/paths.ts";
import { runProgram } from "../../system/run_program.ts";
import { selfCommand } from "../../system/self.ts";
import { serviceFor } from "../../system/service.ts";
import { delay, within } from "../../system/waiting.ts";
import type { Invocation } from "./invocation.ts";

const START_TIMEOUT_MS = 30_000;
const SERVICE_TIMEOUT_MS = 5000;
/** A daemon may be killed, or stopped, between starting and being reached. */
const ATTEMPTS = 3;

/** Starts the home's daemon, unless another client does so first, and connects to it. */
export async function startDaemon(context: Invocation): Promise<Deno.UnixConn> {
  const { home } = context;
  using _wait = context.waitingFor("the daemon to start", 5000);
  let lock: Deno.FsFile;
  try {
    makeHome(home);
    lock = lockFile(home, "start");
  } catch (cause) {
    if (
      context.io.env("ACPMUX_SESSION") || context.io.env("CODEX_SANDBOX_NETWORK_DISABLED") ||
      context.io.env("CODEX_SANDBOX")
    ) throw sandboxed(cause);
    throw new Failure("daemon.start_failed", `cannot use ${home.path}: ${messageOf(cause)}`, {}, { cause });
  }
  using _lock = lock;
  // One client at a time, or twenty would start twenty daemons for nineteen to give up. One that is
  // stuck holding this lock only slows the others: the daemon's own lock keeps it to one.
  for (
    const deadline = performance.now() + START_TIMEOUT_MS;
    !lock.tryLockSync(true) && performance.now() < deadline;
    await delay(20)
  ) {
    const socket = await connectToDaemon(home);
    if (socket) return socket;
  }
  for (let attempt = 0;; attempt++) {
    const socket = await connectToDaemon(home);
    if (socket) return socket;
    if (attempt === ATTEMPTS) break;
    if (attempt === 0 && await startService(context)) continue;
    const failure = await spawnDaemon(context);
    if (failure && failure.reason !== "daemon.already_running") throw failure;
  }
  throw new Failure(
    "daemon.start_failed",
    `the daemon did not come up. The end of ${home.log}:\n${readTail(home.log, 1500)}`,
    {
      try: "acpmux daemon run",
    },
  );
}

function sandboxed(cause: unknown): Failure {
  const message =
    `the daemon cannot be reached from this agent's sandbox (${
      messageOf(cause)
    }). MCP servers run outside it, so ` +
    "use the tools of acpmux mcp, which a session has when it is started with --orchestrate";
  return new Failure("daemon.sandboxed", message, { try: "acpmux new --orchestrate" }, { cause });
}

/** Has the service manager start the daemon, where `daemon install` has set that up, and says whether it serves. */
async function startService({ home, io }: Invocation): Promise<boolean> {
  const service = serviceFor(home);
  if (!entryAt(service.file)) return false;
  setCloseOnExec();
  const started = await runProgram(service.start, { env: io.environment(), timeoutMs: SERVICE_TIMEOUT_MS })
    .catch(() => undefined);
  for (
    const end = performance.now() + SERVICE_TIMEOUT_MS;
    started?.code === 0 && performance.now() < end;
    await delay(20)
  ) {
    const socket = await connectToDaemon(home);
    socket?.close();
    if (socket) return true;
  }
  return false;
}

/** Spawns the daemon and waits for its one line: empty when it serves, and otherwise its error. */
async function spawnDaemon({ home, io }: Invocation): Promise<Failure | undefined> {
  setCloseOnExec();
  const { ACPMUX_SESSION: _inside, ...env } = io.environment();
  // Through a shell that exits at once, so that the daemon descends from no agent and no login.
  const child = new Deno.Command("/bin/sh", {
    args: ["-c", '"$@" 2>>"$0" &', home.log, ...selfCommand(), "daemon", "run", "--spawned"],
    env: { ...env, ACPMUX_HOME: home.path },
    clearEnv: true,
    cwd: "/",
    detached: true,
    stdin: "null",
    stdout: "piped",
    stderr: "null",
  }).spawn();
  const reader = child.stdout.getReader();
  const said = await within(START_TIMEOUT_MS, reader.read());
  await reader.cancel();
  if (!said) {
    return new Failure("daemon.start_failed", "the daemon did not start in time", {
      try: "acpmux daemon run",
    });
  }
  const line = new TextDecoder().decode(said.value).trim();
  return line === "" ? undefined : Failure.fromWire(JSON.parse(line), "daemon.start_failed");
}
