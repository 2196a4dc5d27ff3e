/** Running a session's setup command. Like an agent it writes to a file, so it outlives the daemon. */
import { agentEnvironment, type Launch } from "../agents/environment.ts";
import { messageOf } from "../protocol/failure.ts";
import { readIfPresent, readTail, removeIfPresent } from "../system/files.ts";
import { entryAt, findProgram } from "../system/paths.ts";
import { identify, isAlive, processClock, type ProcessId } from "../system/processes.ts";
import { delay } from "../system/waiting.ts";
import { outputUpdate } from "../transcript/make_update.ts";
import { runOf } from "./life.ts";
import { failSetup, passSetup, setupCall } from "./setup_state.ts";
import type { StoredSession } from "./stored_session.ts";

const POLL_MS = 50;
/** Output goes into the transcript this often. Of more than so much in that time, only the end does. */
const FLUSH = { ms: 500, bytes: 256 << 10 };
const TERM_GRACE_MS = 1000;
/** The status is written under another name first, so that it is never read half written. */
const WRAPPER = '"$1" -c "$2" >"$0.out" 2>&1; echo $? >"$0.part" && mv "$0.part" "$0.exit"';

/** Starts the approved command. `dir` is the agent's own folder. */
export async function startSetup(
  session: StoredSession,
  dir: string,
  launching: Promise<Launch>,
): Promise<void> {
  try {
    const launch = await launching;
    if (session.state.setup?.phase !== "approved") return;
    for (const earlier of ["out", "exit"]) removeIfPresent(`${dir}/setup.${earlier}`);
    // It is noted first, so that no daemon runs it a second time.
    const { command } = session.commit(
      "synced",
      ({ state }) => {
        // What it leaves running keeps the agent awake.
        const run = runOf(state.life);
        if (run) run.firstTurnAt ??= processClock();
        return Object.assign(state.setup!, { phase: "running" });
      },
    );
    const env = agentEnvironment(launch, session.spec.id);
    Deno.mkdirSync(dir, { recursive: true, mode: 0o700 });
    const child = new Deno.Command("/bin/sh", {
      // The rules read a line as bash does.
      args: ["-c", WRAPPER, `${dir}/setup`, findProgram("bash", env.PATH ?? "") ?? "/bin/sh", command],
      cwd: launch.cwd,
      env,
      clearEnv: true,
      stdin: "null",
      stdout: "null",
      stderr: "null",
      detached: true,
    }).spawn();
    session.commit("unsynced", ({ state }) => state.setup!.process = identify(child.pid) ?? undefined);
  } catch (error) {
    if (session.state.setup) {
      session.commit("synced", (change) => failSetup(change, `could not be run: ${messageOf(error)}`));
    }
  }
}

/** Follows the running command to its end. If the session gives it up first, it is ended. */
export async function followSetup(session: StoredSession, dir: string): Promise<void> {
  const { process } = session.state.setup ?? {};
  for (let flushed = 0; session.state.setup?.phase === "running"; await delay(POLL_MS)) {
    const alive = process !== undefined && isAlive(process);
    const status = readIfPresent(`${dir}/setup.exit`);
    const ended = !alive || status !== null;
    if (!ended && performance.now() - flushed < FLUSH.ms) continue;
    flushed = performance.now();
    const { text, offset } = newOutput(`${dir}/setup.out`, session.state.setup.offset ?? 0, ended);
    if (text === "" && !ended) continue;
    session.commit(ended ? "synced" : "unsynced", (change) => {
      if (text !== "") change.append({ type: "update", update: outputUpdate(setupCall(change), text) });
      change.state.setup!.offset = offset;
      if (!ended) return;
      if (status === null) return failSetup(change, "was ended before it finished");
      if (Number(status) !== 0) {
        return failSetup(change, `exited with status ${Number(status)}`, Number(status));
      }
      passSetup(change);
    });
    if (ended) return;
  }
  if (process) await endGroup(process);
}

/** The output after `from`. Until the end it stops at a line's end, so that no character is cut in two. */
function newOutput(file: string, from: number, ended: boolean): { text: string; offset: number } {
  const size = entryAt(file)?.size ?? 0;
  if (size <= from) return { text: "", offset: from };
  if (size - from > FLUSH.bytes) {
    return {
      text: `[${size - from - FLUSH.bytes} bytes are left out]\n${readTail(file, FLUSH.bytes)}`,
      offset: size,
    };
  }
  using opened = Deno.openSync(file);
  opened.seekSync(from, Deno.SeekMode.Start);
  const buffer = new Uint8Array(size - from);
  const bytes = buffer.subarray(0, opened.readSync(buffer) ?? 0);
  const length = ended ? bytes.length : bytes.lastIndexOf(0x0a) + 1;
  return { text: new TextDecoder().decode(bytes.subarray(0, length)), offset: from + length };
}

async function endGroup(leader: ProcessId): Promise<void> {
  if (!isAlive(leader)) return;
  for (const signal of ["SIGTERM", "SIGKILL"] as const) {
    try {
      Deno.kill(-leader.pid, signal);
    } catch {
      return; // None of them is left.
    }
    if (signal === "SIGTERM") await delay(TERM_GRACE_MS);
  }
}
