/** A process that holds a sleeping session's environment in its memory, so that it outlives the daemon and stays off the disk. */
import type { Home } from "../system/home.ts";
import { makeFifo } from "../system/libc.ts";
import { entryAt } from "../system/paths.ts";
import { allProcesses } from "../system/processes.ts";
import { runProgram } from "../system/run_program.ts";
import { endAgent, holderOf } from "./end_agent.ts";
import type { Environment } from "./environment.ts";

/** It takes one line, and gives it to each reader of the FIFO. */
const HOLDER =
  `trap '' PIPE; IFS= read -r _line || exit; while [ -p "$1" ]; do printf '%s\\n' "$_line" >"$1"; done`;
const READER = `IFS= read -r _line <"$0" && printf %s "$_line"`;
const RECALL_MS = 5000;

/** Starts a session's holder in place of the one in its folder, and says whether it gives the environment back. */
export async function holdEnvironment(
  home: Home,
  sessionId: string,
  env: Environment,
): Promise<boolean> {
  const dir = `${home.agents}/${holderOf(sessionId)}`;
  if (entryAt(dir)) await endAgent(dir, holderOf(sessionId));
  Deno.mkdirSync(dir, { recursive: true, mode: 0o700 });
  makeFifo(`${dir}/env`);
  // An agent is given until this file is there to leave by itself, which a holder never does.
  Deno.writeTextFileSync(`${dir}/exit`, "");
  const child = new Deno.Command("/bin/sh", {
    args: ["-c", HOLDER, "acpmux-keeper", `${dir}/env`],
    cwd: "/",
    env: { HOME: home.user, ACPMUX_HOME: home.path, ACPMUX_SESSION: holderOf(sessionId) },
    clearEnv: true,
    detached: true,
    stdin: "piped",
    stdout: "null",
    stderr: "null",
  }).spawn();
  await new Blob([JSON.stringify(env), "\n"]).stream().pipeTo(child.stdin);
  child.unref();
  return await readHolder(`${dir}/env`) !== null;
}

/** The environment that a session's holder has; null when there is no holder, as after a reboot. */
export async function recallEnvironment(agents: string, sessionId: string): Promise<Environment | null> {
  const fifo = `${agents}/${holderOf(sessionId)}/env`;
  if (!entryAt(fifo) || !allProcesses().some(({ session }) => session === holderOf(sessionId))) return null;
  return await readHolder(fifo);
}

async function readHolder(fifo: string): Promise<Environment | null> {
  const { code, stdout } = await runProgram(["/bin/sh", "-c", READER, fifo], {
    env: {},
    timeoutMs: RECALL_MS,
  });
  return code === 0 ? JSON.parse(stdout) : null;
}
