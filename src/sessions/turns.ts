/** A session's queue and its running turn. */
import { agentFailure } from "../agents/agent_messages.ts";
import { Failure } from "../protocol/failure.ts";
import { MAX_QUEUED_PROMPTS } from "../protocol/limits.ts";
import type { Content, Outcome } from "../protocol/shapes.ts";
import { hasFailed, isObject } from "../protocol/vocabulary.ts";
import {
  findPrompt,
  heldIds,
  heldPrompt,
  insertPrompt,
  movePrompt,
  type Prompt,
  type PromptPosition,
} from "../store/prompts.ts";
import { clip } from "../system/inert_text.ts";
import { blockText } from "../transcript/content.ts";
import { processClock } from "../system/processes.ts";
import type { Change } from "./change.ts";
import type { ReadyAgent, Turn } from "./life.ts";
import { takesCheckpoints } from "./record.ts";

const STOP_REASONS: Record<string, string> = {
  "turn.interrupted": "interrupted",
  "prompt.dropped": "dropped",
};

/** The outcome of a turn that a failure ended. */
export function outcomeOf(failure: Failure): Outcome {
  if (failure.reason === "turn.cancelled") {
    return { stopReason: "cancelled", ...failure.facts.forced === true && { forced: true } };
  }
  return { stopReason: STOP_REASONS[failure.reason] ?? "error", error: failure.toWire() };
}

/** A turn that has just begun, whose events come after `since`. */
export function newTurn({ id: promptId, deniedBy }: Prompt, call: number | null, since: number): Turn {
  const flags = { cancelled: false, contextLost: false, maySwitchMode: false };
  return { promptId, call, since, deniedBy, asked: 0, denied: 0, ...flags };
}

/** Stores a prompt at the end of the queue. */
export function enqueue(change: Change, prompt: Prompt): void {
  const { tx, key, spec, state } = change;
  if (state.queued >= MAX_QUEUED_PROMPTS) {
    throw new Failure("queue.full", `${spec.name} already has ${MAX_QUEUED_PROMPTS} prompts waiting`);
  }
  state.queued++;
  insertPrompt(tx, key, prompt, ownPlace(change, prompt.id, "queued"), state.updatedAt);
}

/** Puts the held prompts, or the one with this id, into the queue. */
export function releaseHeld(change: Change, only?: string): void {
  const { tx, key, state } = change;
  const ids = state.held ? heldIds(tx, key) : [];
  const released = ids.filter((id) => id === (only ?? id));
  for (const id of released) movePrompt(tx, key, id, ownPlace(change, id, "queued"));
  state.queued += released.length;
  state.held = ids.length - released.length || undefined;
}

/** Sends a waiting prompt. The commit must be synced, or a power cut could send it twice. */
export function beginQueued(change: Change, agent: ReadyAgent, promptId: string): void {
  begin(change, agent, dequeue(change, promptId));
}

/** Sends a prompt that has nothing to wait for, without writing it into the queue first. Synced too. */
export function beginAtOnce(change: Change, agent: ReadyAgent, prompt: Prompt): void {
  insertPrompt(change.tx, change.key, prompt, ownPlace(change, prompt.id, "taken"), change.state.updatedAt);
  begin(change, agent, prompt);
}

/** Takes the agent's response to the running turn's prompt. */
export function settlePrompt(change: Change, turn: Turn, result: unknown, error: unknown): void {
  const { harness } = change.spec;
  const stopReason = isObject(result) ? result.stopReason : undefined;
  if (turn.followUp !== undefined && !turn.cancelled) followUp(change, turn, turn.followUp);
  else if (turn.endsWhenQuiet && !error) turn.call = null;
  else if (error && turn.cancelled) finishTurn(change, { stopReason: "cancelled" });
  else if (error) finishTurn(change, outcomeOf(agentFailure(error, harness, change.run.loginHelp)));
  else if (typeof stopReason === "string") finishTurn(change, { stopReason: clip(stopReason, 100) });
  else {finishTurn(
      change,
      outcomeOf(new Failure("agent.protocol", `${harness} ended its turn without a stop reason`)),
    );}
}

/** Sends the agent one more prompt, as part of the running turn. */
function followUp(change: Change, turn: Turn, text: string): void {
  const prompt = [{ type: "text", text }];
  turn.followUp = turn.endsWhenQuiet = undefined;
  // An agent that carries on another way has not had its whole turn denied.
  turn.asked = turn.denied = 0;
  turn.call = change.request("session/prompt", { sessionId: change.state.conversationId, prompt });
  change.append({ type: "prompt", prompt, steered: true, denial: true });
}

/** Ends the running turn, if there is one. */
export function finishTurn(change: Change, outcome: Outcome): void {
  if (!change.turn) return;
  if (change.turn.followUp !== undefined) {
    const message = `the turn ended before the agent could be told this: ${change.turn.followUp}`;
    change.append({ type: "notice", kind: "not_told", message });
  }
  const { promptId, since, asked, denied, cancelled, contextLost, hasPreamble } = change.turn;
  // An agent may not have kept a prompt that it failed on.
  if (hasPreamble && !outcome.error) change.state.owesSystemPrompt = change.state.handover = undefined;
  change.transition({ type: "turn ended" });
  if (takesCheckpoints(change)) change.state.checkpointDue = true;
  change.state.lastTurn = { promptId, stopReason: outcome.stopReason, since };
  if (hasFailed(outcome.stopReason)) change.state.failedTurn = change.state.lastTurn;
  const notes = {
    ...asked > 0 && denied === asked && !cancelled && { denied: true },
    ...contextLost && { contextLost },
  };
  change.append({ type: "turn_end", ...outcome, ...notes }, promptId);
  change.state.unreadSeq = change.state.lastSeq;
}

/** @throws {Failure} Unless this prompt waits in the queue. */
export function checkQueued({ tx, key, spec }: Change, promptId: string): void {
  if (findPrompt(tx, key, promptId)?.state !== "queued") {
    throw new Failure("prompt.not_found", `no prompt ${promptId} waits in ${spec.name}`);
  }
}

/** Ends a waiting prompt without running it. Its sender hears why. */
export function dropPrompt(change: Change, promptId: string, why: Failure): void {
  checkQueued(change, promptId);
  const since = change.state.lastSeq;
  const { content } = dequeue(change, promptId);
  const outcome = outcomeOf(why);
  const { stopReason } = outcome;
  if (outcome.error && why.reason !== "prompt.dropped") {
    change.state.lastTurn = { promptId, stopReason: "error", since };
  }
  if (hasFailed(stopReason)) change.state.failedTurn = { promptId, stopReason, since };
  change.append({ type: "prompt", prompt: content }, promptId);
  change.append({ type: "turn_end", ...outcome }, promptId);
}

function begin(change: Change, { conversationId }: ReadyAgent, prompt: Prompt): void {
  const { state, run } = change;
  run.firstTurnAt ??= processClock();
  delete run.activity;
  delete state.unreadSeq;
  state.lastTurnAt = state.updatedAt;
  const preamble = preambleFor(change, prompt);
  const content = [...preamble, ...prompt.content];
  const call = change.request("session/prompt", { sessionId: conversationId, prompt: content });
  const notices = state.notices.splice(0);
  const contextLost = notices.some(({ kind }) => kind === "context_lost");
  const turn = {
    ...newTurn(prompt, call, state.lastSeq),
    contextLost,
    ...preamble.length > 0 && { hasPreamble: true },
  };
  state.conversationId = conversationId;
  state.turns = (state.turns ?? 0) + 1;
  change.transition({ type: "turn began", turn });
  for (const notice of notices) change.append({ type: "notice", ...notice });
  change.append({ type: "prompt", prompt: prompt.content });
}

/** What the agent has to be told before its first prompt. It is held back from a slash command, which must come first. */
function preambleFor({ spec, state }: Change, { content }: Prompt): Content {
  if (!state.owesSystemPrompt && !state.handover || /^\/[\w:-]+(\s|$)/.test(blockText(content[0]))) return [];
  const standing = `These instructions hold for the whole conversation:\n\n${spec.systemPrompt}`;
  const texts = [state.owesSystemPrompt && standing, state.handover].filter(Boolean);
  return texts.map((text) => ({ type: "text", text: `${text}\n\n` }));
}

function dequeue(change: Change, promptId: string): Prompt {
  const prompt = heldPrompt(change.tx, change.key, promptId);
  movePrompt(change.tx, change.key, promptId, ownPlace(change, promptId, "taken"));
  change.state.queued--;
  return prompt;
}

/** The place of a prompt that has a turn of its own, whose events have yet to come. */
function ownPlace(change: Change, promptId: string, state: PromptPosition["state"]): PromptPosition {
  return { state, turnId: promptId, since: change.state.lastSeq };
}
