import { removeIfPresent } from "../system/files.ts";
import { entryAt } from "../system/paths.ts";
import { allProcesses, isAlive, type ProcessInfo, signalProcess } from "../system/processes.ts";
import { delay } from "../system/waiting.ts";
import { endInput, markStopped } from "./keeper.ts";

/** Codex, the slowest of the real agents, leaves 2 s after its input ends. */
const EXIT_GRACE_MS = 2500;
const TERM_GRACE_MS = 1000;
const KILL_ROUNDS = 20;
const POLL_MS = 10;

interface Table {
  bySession: Map<string | null, ProcessInfo[]>;
  byParent: Map<number, ProcessInfo[]>;
}

/** The mark of the process that holds a sleeping session's environment, and the name of its folder among the agents'. */
export const holderOf = (sessionId: string) => `${sessionId}.env`;

let nextScan: Promise<Table> | undefined;

/** One scan of the process table serves every agent that is being ended at the moment. */
function scan(): Promise<Table> {
  return nextScan ??= delay(1).then(() => {
    nextScan = undefined;
    const processes = allProcesses().filter(({ pid }) => pid !== Deno.pid);
    return {
      bySession: Map.groupBy(processes, ({ session }) => session),
      byParent: Map.groupBy(processes, ({ parent }) => parent),
    };
  });
}

/** Everything inside the agent. Those already `known` stay in, though their parents have died. */
async function inside(sessionId: string, known: ProcessInfo[]): Promise<ProcessInfo[]> {
  const { bySession, byParent } = await scan();
  const found = new Map([...known.filter(isAlive), ...bySession.get(sessionId) ?? []].map((p) => [p.pid, p]));
  for (const pid of found.keys()) {
    for (const child of byParent.get(pid) ?? []) found.set(child.pid, child);
  }
  return [...found.values()];
}

async function pollUntil(done: () => boolean, ms: number): Promise<void> {
  for (const deadline = performance.now() + ms; !done() && performance.now() < deadline;) {
    await delay(POLL_MS);
  }
}

/**
 * Ends the agent in `dir` and everything inside it, and says whether anything ran. Agents put their commands in
 * other process groups, so members are found by descent and by `ACPMUX_SESSION`. The folder need not be there.
 */
export async function endProcesses(dir: string, sessionId: string): Promise<boolean> {
  let members = await inside(sessionId, []);
  if (members.length === 0) return false;
  endInput(dir);
  await pollUntil(() => entryAt(`${dir}/exit`) !== null || !members.some(isAlive), EXIT_GRACE_MS);
  for (let round = 0; round <= KILL_ROUNDS; round++) {
    members = await inside(sessionId, members);
    if (members.length === 0) break;
    for (const member of members) signalProcess(member, round === 0 ? "SIGTERM" : "SIGKILL");
    await pollUntil(() => !members.some(isAlive), round === 0 ? TERM_GRACE_MS : 100);
  }
  return true;
}

/** Ends the agent in `dir`, and deletes the folder. */
export async function endAgent(dir: string, sessionId: string): Promise<void> {
  await endProcesses(dir, sessionId);
  removeIfPresent(dir);
}

/** Ends an agent whose end cannot be stored now. Its folder stays, so that the next daemon stores its last output. */
export function endAgentKeepingOutput(dir: string, sessionId: string): Promise<boolean> {
  markStopped(dir);
  return endProcesses(dir, sessionId);
}
