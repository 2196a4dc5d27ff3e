import { findPrompt, queuedIds } from "../store/prompts.ts";
import { runOf } from "./life.ts";
import { awaitsSetup } from "./record.ts";
import { askToStop, cancelledTurn } from "./stopping.ts";
import type { StoredSession } from "./stored_session.ts";
import type { Supervisor } from "./supervisor.ts";
import { dropPrompt } from "./turns.ts";
import { callOffMove, checkSettled, isLeaving } from "./move_state.ts";
import { failSetup } from "./setup_state.ts";

/** How long `cancel` waits to see the turn end. */
const CANCEL_WAIT_MS = 3000;

/** What to cancel. With `force`, the agent is ended too. */
export interface Cancel {
  force?: boolean;
  promptId?: string;
}

/** Whether there was anything to cancel, and whether that has stopped. */
export interface Cancelled {
  cancelled: boolean;
  ended: boolean;
  agentEnded?: boolean;
}

/**
 * Cancels the prompt `promptId`, or else the running turn or the prompt that the agent is being started for.
 * The queue goes on.
 */
export async function cancelInSession(
  stored: StoredSession,
  supervisor: Supervisor,
  { force, promptId }: Cancel,
  by: string,
): Promise<Cancelled> {
  if (!force || promptId !== undefined || !isLeaving(stored.state)) {
    checkSettled(stored.spec.name, stored.state);
  }
  const { promptId: running, pending } = stored.summary;
  const named = promptId === undefined ? undefined : findPrompt(stored.db, stored.key, promptId);
  if (promptId !== undefined && named?.turnId !== running) {
    const waits = named?.state === "queued";
    if (waits) stored.commit("ending", (change) => dropPrompt(change, promptId, cancelledTurn()));
    return { cancelled: waits, ended: true };
  }
  if (force && isLeaving(stored.state)) {
    stored.commit("synced", callOffMove);
    supervisor.wake();
    if (running === null) return { cancelled: true, ended: true };
  }
  if (awaitsSetup(stored.state)) {
    stored.commit("ending", (change) => {
      askToStop(change, by);
      if (awaitsSetup(change.state)) failSetup(change, "was cancelled");
    });
    return { cancelled: true, ended: true };
  }
  if (force && stored.state.native) {
    await supervisor.takeBack(false);
    return { cancelled: false, ended: true, agentEnded: true };
  }
  const [next] = running === null ? queuedIds(stored.db, stored.key, 1) : [];
  stored.commit("ending", (change) => {
    if (next !== undefined) dropPrompt(change, next, cancelledTurn());
    askToStop(change, by);
  });
  const agentEnded = force && runOf(stored.life) !== null;
  if (agentEnded) await supervisor.stop(cancelledTurn({ forced: true }));
  const ended = await stored.changed.until(
    () => running === null || stored.summary.promptId !== running,
    CANCEL_WAIT_MS,
  );
  return { cancelled: running !== null || next !== undefined || pending.length > 0, ended, agentEnded };
}
