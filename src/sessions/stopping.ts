/** Stopping a session's turn, and letting go of its agent. */
import { Failure } from "../protocol/failure.ts";
import { confirmUpTo } from "../store/outbox.ts";
import type { Change } from "./change.ts";
import { runOf } from "./life.ts";
import { cancelRequests } from "./waiting.ts";
import { abandonSteers } from "./steering.ts";
import { enqueue, finishTurn, outcomeOf } from "./turns.ts";

/** The failure that ends a cancelled turn. */
export function cancelledTurn(facts: { forced?: true } = {}): Failure {
  return new Failure("turn.cancelled", "the turn was cancelled", facts);
}

/** Tells the agent to stop its turn, and answers what it has asked. */
export function askToStop(change: Change, by: string): void {
  const { life } = change.state;
  if (life.phase === "working") {
    life.turn.cancelled = true;
    change.notify("session/cancel", { sessionId: life.conversationId });
  }
  cancelRequests(change, by);
}

/**
 * Stops the agent so that a denial can be explained. It must come before the denial: Gemini CLI would go on to call
 * its model, and when that call is cancelled it forgets the whole turn, the prompt included.
 */
export function stopForDenial(change: Change): void {
  const { life } = change.state;
  if (life.phase === "working" && life.turn.call !== null) {
    change.notify("session/cancel", { sessionId: life.conversationId });
  }
}

/**
 * Tells the agent why its request has been denied. ACP's denial carries no text, and some agents end their turn at one
 * while others go straight on. So each is stopped, by `stopForDenial`, and then given the reason as a prompt.
 */
export function explainDenial(change: Change, title: string, reason: string, by: string): void {
  const { life } = change.state;
  const text =
    `Your request (${title}) was denied, for this reason:\n\n${reason}\n\nCarry on with that in mind.`;
  if (life.phase !== "working" || life.turn.call === null) {
    return enqueue(change, { id: crypto.randomUUID(), content: [{ type: "text", text }] });
  }
  life.turn.followUp = text;
  cancelRequests(change, by);
}

/** Ends the turn with `why`, and forgets the agent's run if there is one. Its processes are ended afterwards. */
export function releaseAgent(change: Change, why: Failure, crashed: boolean): void {
  if (!runOf(change.state.life)) return;
  cancelRequests(change, "agent");
  abandonSteers(change);
  finishTurn(change, outcomeOf(why));
  confirmUpTo(change.tx, change.key);
  change.transition({ type: "agent ended", crashed });
}
