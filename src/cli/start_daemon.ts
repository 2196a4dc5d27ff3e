import { Failure, messageOf } from "../protocol/failure.ts";
import { readTail } from "../system/files.ts";
import { connectToDaemon, lockFile, makeHome } from "../system/home.ts";
import { withholdDescriptors } from "../system/libc.ts";
import { selfCommand } from "../system/self.ts";
import { delay, within } from "../system/waiting.ts";
import type { Context } from "./context.ts";

const START_TIMEOUT_MS = 30_000;
/** A daemon may be killed, or stopped, between starting and being reached. */
const ATTEMPTS = 3;

/** Starts the home's daemon, unless another client does so first, and connects to it. */
export async function startDaemon(context: Context): Promise<Deno.UnixConn> {
  const { home } = context;
  using _wait = context.waitingFor("the daemon to start", 5000);
  let lock: Deno.FsFile;
  try {
    makeHome(home);
    lock = lockFile(home, "start");
  } catch (cause) {
    throw new Failure("daemon.start_failed", `cannot use ${home.path}: ${messageOf(cause)}`, {}, { cause });
  }
  using _lock = lock;
  // One client at a time, or twenty would start twenty daemons for nineteen to give up. One that is
  // stuck holding this lock only slows the others: the daemon's own lock keeps it to one.
  for (
    const deadline = Date.now() + START_TIMEOUT_MS;
    !lock.tryLockSync(true) && Date.now() < deadline;
    await delay(20)
  ) {
    const socket = await connectToDaemon(home);
    if (socket) return socket;
  }
  for (let attempt = 0;; attempt++) {
    const socket = await connectToDaemon(home);
    if (socket) return socket;
    if (attempt === ATTEMPTS) break;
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

/** Spawns the daemon and waits for its one line: empty when it serves, and otherwise its error. */
async function spawnDaemon({ home, io }: Context): Promise<Failure | undefined> {
  withholdDescriptors();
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
