/** Putting a prompt into the running turn. */
import { isObject } from "../protocol/vocabulary.ts";
import { findPrompt, heldPrompt, insertPrompt, movePrompt, type Prompt } from "../store/prompts.ts";
import type { Change } from "./change.ts";
import type { Life, ReadyAgent, Turn } from "./life.ts";
import { newTurn } from "./turns.ts";

/** Whether a prompt can be offered to the running turn. */
export function takesSteering(life: Life): life is Life & { phase: "working" } {
  return life.phase === "working" && !life.turn.cancelled && !life.turn.followUp && !!life.run.steering;
}

/** Offers a new or a queued prompt to the running turn. It joins the queue if the agent does not take it. */
export function steer(change: Change, agent: ReadyAgent & { turn: Turn }, prompt: Prompt): void {
  const { tx, key, state } = change;
  const position = { state: "steering", turnId: agent.turn.promptId, since: state.lastSeq } as const;
  if (findPrompt(tx, key, prompt.id)) {
    state.queued--;
    movePrompt(tx, key, prompt.id, position);
  } else insertPrompt(tx, key, prompt, position, state.updatedAt);
  const call = change.request("_session/steering", {
    sessionId: agent.conversationId,
    prompt: prompt.content,
    // If its turn has just ended, the agent is to hand the prompt back rather than begin a turn with no announced end.
    _meta: { steering: { idleBehavior: "promptRequired" } },
  });
  agent.run.steers[call] = prompt.id;
}

/** Takes the agent's response to the steering request `call`. False when that was no steering request. */
export function settleSteer(change: Change, call: number, result: unknown): boolean {
  const { steers } = change.run;
  const promptId = steers[call];
  if (promptId === undefined) return false;
  delete steers[call];
  const outcome = isObject(result) ? result.outcome : undefined;
  if (outcome === "startedNewTurn") followOwnTurn(change, promptId);
  else if (outcome === "injected") join(change, promptId);
  else requeue(change, promptId);
  return true;
}

/** Settles the steered prompts of an agent that is going away. It may have had them, so they are not sent again. */
export function abandonSteers(change: Change): void {
  for (const promptId of Object.values(change.run.steers)) join(change, promptId);
  change.run.steers = {};
}

/** Records that a steered prompt has gone into the running turn, or into the one that has just ended. */
function join(change: Change, promptId: string): void {
  const prompt = heldPrompt(change.tx, change.key, promptId);
  if (change.turn) change.turn.deniedBy ??= prompt.deniedBy;
  change.append({ type: "prompt", prompt: prompt.content, steered: true });
  movePrompt(change.tx, change.key, promptId, { ...prompt, state: "taken" });
}

/** Follows the turn that the agent has begun for a steered prompt, as part of the running one if there is one. */
function followOwnTurn(change: Change, promptId: string): void {
  const prompt = heldPrompt(change.tx, change.key, promptId);
  const running = change.turn;
  const turn = running ?? newTurn(prompt, null, prompt.since);
  turn.endsWhenQuiet = true;
  turn.deniedBy ??= prompt.deniedBy;
  if (!running) change.transition({ type: "turn began", turn });
  change.append({ type: "prompt", prompt: prompt.content, steered: running !== null });
  movePrompt(change.tx, change.key, promptId, { state: "taken", turnId: turn.promptId, since: prompt.since });
}

function requeue(change: Change, promptId: string): void {
  change.state.queued++;
  movePrompt(change.tx, change.key, promptId, {
    state: "queued",
    turnId: promptId,
    since: change.state.lastSeq,
  });
}
