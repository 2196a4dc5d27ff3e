/** A session's permission requests. */
import type { CallId, PermissionRequest } from "../agents/agent_messages.ts";
import { Failure } from "../protocol/failure.ts";
import { MAX_PENDING_REQUESTS } from "../protocol/limits.ts";
import { clip } from "../system/inert_text.ts";
import { completeToolCall, subjectOf } from "../transcript/requested_call.ts";
import { requestedDetails } from "../transcript/tool_details.ts";
import type { Change } from "./change.ts";
import { runOf, type WaitingPermission } from "./life.ts";
import { decide, editedPaths, isOrdinaryEdit } from "./policy.ts";

/** A request with more files, or longer paths, than these is never approved for where they are. */
const MAX_PATHS = 100;
const MAX_PATH_LENGTH = 4096;

interface Answer {
  answer: "allowed" | "denied" | "cancelled";
  /** Without one the agent hears `cancelled`. */
  optionId?: string;
}

const CANCELLED: Answer = { answer: "cancelled" };

/** Options are picked by kind: their ids and their order differ from agent to agent. */
const optionOf = ({ options }: Pick<WaitingPermission, "options">, kind: string) =>
  options.find((option) => option.kind === kind)?.optionId;
const denial = (request: WaitingPermission): Answer => ({
  answer: "denied",
  optionId: optionOf(request, "reject_once"),
});
const waitingIn = ({ state }: Change) => runOf(state.life)?.waiting ?? [];

/** Records a request from the agent, and answers it if nobody has to be asked. */
export function receiveRequest(
  change: Change,
  call: CallId,
  { toolCall: update, options }: PermissionRequest,
): void {
  const { spec, state, run, turn } = change;
  const toolCall = completeToolCall(update, (json) => change.latestEventsWith(json));
  const details = requestedDetails(toolCall);
  const seq = state.lastSeq + 1;
  const paths = editedPaths(toolCall, spec.harness);
  const request: WaitingPermission = {
    type: "permission",
    id: String(seq),
    seq,
    title: clip(details.title ?? "an unnamed tool call", 300),
    kind: clip(details.kind ?? "other", 40),
    detail: clip(subjectOf(details), 1000),
    allowOption: optionOf({ options }, "allow_once") === undefined
      ? optionOf({ options }, "allow_always")
      : undefined,
    promptId: turn?.promptId ?? null,
    createdAt: state.updatedAt,
    call,
    options: options.map(({ optionId, kind }) => ({ optionId, kind })),
    paths: paths.length <= MAX_PATHS && paths.every((path) => path.length <= MAX_PATH_LENGTH) ? paths : [],
  };
  const byPolicy = turn?.cancelled ? CANCELLED : policyAnswer(change, request);
  const deniedBy = byPolicy ? undefined : turn?.deniedBy;
  const full = run.waiting.length >= MAX_PENDING_REQUESTS;
  const automatic = byPolicy ?? (deniedBy ? denial(request) : full ? CANCELLED : undefined);
  const { id, title, kind } = request;
  change.append({ type: "permission", id, title, kind, toolCall, options, asked: !automatic });
  if (turn) turn.asked++;
  if (automatic) settle(change, request, automatic, deniedBy ?? "policy");
  else run.waiting.push(request);
}

/** Answers the request `id`, or the only one, for a caller. Returns the request that was answered. */
export function answerRequest(
  change: Change,
  decision: "allow" | "deny",
  choice: { id?: string; optionId?: string },
  by: string,
): WaitingPermission {
  const request = pick(change, choice.id);
  const family = decision === "allow" ? "allow" : "reject";
  const choices = request.options.filter(({ kind }) =>
    kind === `${family}_once` || kind === `${family}_always`
  )
    .map(({ optionId }) => optionId);
  const optionId = choice.optionId ?? optionOf(request, `${family}_once`);
  // A denial needs no option: the agent can always be told `cancelled`.
  if (optionId === undefined ? decision === "allow" : !choices.includes(optionId)) {
    const message = `request ${request.id} has no such way to ${decision}; --option takes: ${
      choices.join(", ") || "none"
    }`;
    throw new Failure("permission.option_unknown", message, { choices });
  }
  // A plain allow names no mode, so it can lead only to one that asks.
  if (change.turn && decision === "allow" && request.kind === "switch_mode") {
    change.turn.maySwitchMode = choice.optionId !== undefined;
  }
  settle(change, request, { answer: decision === "allow" ? "allowed" : "denied", optionId }, by);
  return request;
}

/** Answers the waiting requests that a changed policy now decides. */
export function reconsiderRequests(change: Change): void {
  for (const request of waitingIn(change)) {
    const answer = policyAnswer(change, request);
    if (answer) settle(change, request, answer, "policy");
  }
}

/** Denies what the running turn has asked, if a prompt that has joined it wants that. */
export function denyForTurn(change: Change): void {
  const { turn } = change;
  for (const request of waitingIn(change)) {
    if (turn?.deniedBy && request.promptId === turn.promptId) {
      settle(change, request, denial(request), turn.deniedBy);
    }
  }
}

/** Answers `cancelled` to everything that waits, or to what the agent knows as `call`. */
export function cancelRequests(change: Change, by: string, call?: unknown): void {
  for (const request of waitingIn(change)) {
    if (call === undefined || call === request.call) settle(change, request, CANCELLED, by);
  }
}

function pick(change: Change, id: string | undefined): WaitingPermission {
  const { name } = change.spec;
  const matching = waitingIn(change).filter((request) => id === undefined || request.id === id);
  const [only] = matching;
  if (!only) {
    const which = id === undefined ? "no request" : `no request ${id}`;
    throw new Failure(
      "permission.not_pending",
      `${name} has ${which} waiting; it may have been answered or cancelled`,
    );
  }
  if (matching.length === 1) return only;
  const ids = matching.map((request) => request.id);
  throw new Failure("permission.ambiguous", `${name} has requests ${ids.join(", ")}; pick one with --id`, {
    ids,
  });
}

function policyAnswer({ spec, state }: Change, request: WaitingPermission): Answer | undefined {
  const ordinary = () => isOrdinaryEdit(request.paths, spec.cwd, state.environment?.variables);
  const decision = decide(spec.policy, request.kind, ordinary);
  if (decision === "deny") return denial(request);
  // Never `allow_always`: it takes later decisions away from the policy.
  const optionId = decision === "allow" ? optionOf(request, "allow_once") : undefined;
  return optionId === undefined ? undefined : { answer: "allowed", optionId };
}

function settle(change: Change, request: WaitingPermission, { answer, optionId }: Answer, by: string): void {
  const { run, turn } = change;
  run.waiting = run.waiting.filter(({ id }) => id !== request.id);
  if (answer === "denied" && turn?.promptId === request.promptId) turn.denied++;
  change.append({ type: "answer", id: request.id, title: request.title, answer, by }, request.promptId);
  const outcome = optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId };
  change.respond(request.call, { result: { outcome } });
}
