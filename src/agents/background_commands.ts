/** Telling the commands that an agent has left running from the processes that are part of it. */
import { type ProcessInfo, startedAt } from "../system/processes.ts";

/** What is known of a running agent. */
export interface AgentProcess {
  sessionId: string;
  pid: number;
  /** The process clock as its first turn began. Whatever is older came up with it, as its servers do. */
  firstTurnAt: number;
  /** It runs each command in a process group of its own, so what shares its group is a server. */
  detachesCommands: boolean;
}

/** The processes inside a session that ending its agent would cut short. In doubt, a process counts. */
export function backgroundCommands(processes: ProcessInfo[], agent: AgentProcess): ProcessInfo[] {
  const byParent = Map.groupBy(processes, ({ parent }) => parent);
  const below = (roots: ProcessInfo[]) => {
    const found = new Set(roots);
    for (const { pid } of found) for (const child of byParent.get(pid) ?? []) found.add(child);
    return found;
  };
  const own = processes.find(({ pid }) => pid === agent.pid);
  if (!own) return [];
  const ofAgent = below([own]);
  // The keeper leads the agent's process group.
  const ofKeeper = below(processes.filter(({ pid }) => pid === own.group));
  const isNew = (process: ProcessInfo) => process !== own && startedAt(process) >= agent.firstTurnAt;
  const servers = new Set(
    [...ofAgent].filter((process) => !isNew(process) && process.group !== own.group).map(({ group }) =>
      group
    ),
  );
  if (agent.detachesCommands) servers.add(own.group);
  return [...below(processes.filter(({ session }) => session === agent.sessionId))].filter((process) =>
    isNew(process) && (ofAgent.has(process) ? !servers.has(process.group) : !ofKeeper.has(process))
  );
}
