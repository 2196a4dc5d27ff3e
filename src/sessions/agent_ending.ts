import type { KeeperFolder } from "../agents/keeper.ts";
import { Failure } from "../protocol/failure.ts";
import { inertQuote } from "../system/inert_text.ts";
import { bootId, identify, isAlive } from "../system/processes.ts";
import { type Life, readyAgent, runOf } from "./life.ts";

/** How long the keeper gets to write the exit status, and the last output, of an agent that is gone. */
export const EXIT_GRACE_MS = 1000;

/** The failure of a turn whose outcome cannot be known. */
export function interrupted(cause: string): Failure {
  return new Failure(
    "turn.interrupted",
    `the turn was interrupted because ${cause}; it will not be sent again`,
  );
}

/** The failure of a turn whose agent has had messages that the database, restored from a backup, knows nothing of. */
export function aheadOfDatabase(): Failure {
  return interrupted("the database is older than the running agent");
}

/** A failure of an agent's process, with the end of its stderr. */
export function processFailure(
  folder: KeeperFolder,
  harness: string,
  reason: "agent.crashed" | "agent.timeout" | "agent.message_too_large",
  what: string,
  facts = {},
): Failure {
  const stderr = folder.stderrTail();
  const message = `${harness} ${what}${stderr ? inertQuote(`. The end of its stderr:\n${stderr}`) : ""}`;
  return new Failure(reason, message, { harness, stderr, ...facts });
}

/**
 * Why a run cannot go on; null when it can. With `settled: false` the keeper may still have more to say.
 * @throws When the system cannot tell.
 */
export function findEnding(
  folder: KeeperFolder,
  harness: string,
  life: Life,
): { failure: Failure; settled: boolean } | null {
  const [run, process] = [runOf(life), readyAgent(life)?.process ?? null];
  if (!run) return null;
  const settled = (failure: Failure) => ({ failure, settled: true });
  const crashed = (what: string, facts = {}) => processFailure(folder, harness, "agent.crashed", what, facts);
  if (run.boot !== bootId()) return settled(interrupted("the machine restarted"));
  if (folder.stopped()) return settled(interrupted("the daemon was stopped with its agents"));
  // The keeper would drop the next messages as ones that it has seen, and the agent may be in a turn that is not stored.
  if (folder.lastPosted() > run.sent) return settled(aheadOfDatabase());
  if (folder.lostOutput()) {
    const message = `some of ${harness}'s output was lost because the disk is full or cannot be written, ` +
      "so the agent was ended; once there is room, the next prompt restarts it";
    return settled(new Failure("agent.output_lost", message, { harness }));
  }
  const running = process !== null && isAlive(process);
  const status = running ? null : folder.exitStatus();
  if (status !== null) {
    const signal = status > 128 ? ` (signal ${status - 128})` : "";
    const failure = crashed(`exited with status ${status}${signal}`, { exitStatus: status });
    return { failure, settled: folder.drained() };
  }
  if (folder.truncated()) return settled(crashed("lost its output file"));
  // An agent that is still being set up is known only by the pid that its keeper has written.
  const starting = process === null ? folder.pid() : null;
  const gone = process === null ? starting !== null && identify(starting) === null : !running;
  return gone ? { failure: crashed("was killed"), settled: false } : null;
}
