/** A session's permission requests. */
import type { CallId, PermissionRequest } from "../agents/agent_messages.ts";
import { Failure } from "../protocol/failure.ts";
import { MAX_PENDING_REQUESTS } from "../protocol/limits.ts";
import { clip } from "../system/inert_text.ts";
import { completeToolCall, subjectOf } from "../transcript/requested_call.ts";
import { requestedDetails } from "../transcript/tool_details.ts";
import type { Change } from "./change.ts";
import type { Waiting, WaitingPermission } from "./life.ts";
import { type Answer, CANCELLED, denial, optionOf, pick, settle, waitingIn } from "./waiting.ts";
import { callUpdate, commandCall } from "../transcript/make_update.ts";
import { setupCall } from "./setup_state.ts";
import { editedPaths } from "./policy.ts";
import type { SessionContext } from "./daemon_context.ts";
import { serverNames } from "./record.ts";
import { ruleOn } from "./session_rules.ts";
import { readEvents } from "../store/event_log.ts";
import type { Queryable } from "../store/sql.ts";
import type { Update } from "../transcript/updates.ts";

/** A request with more files, or longer paths, than these is never approved for where they are. */
const MAX_PATHS = 100;
const MAX_PATH_LENGTH = 4096;

/** Records a request from the agent, and answers it if nobody has to be asked. */
export function receiveRequest(
  change: Change,
  daemon: SessionContext,
  call: CallId,
  { toolCall: update, options }: PermissionRequest,
  kindOfRequest?: Pick<WaitingPermission, "formValues" | "setup">,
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
    ...kindOfRequest,
  };
  const byPolicy = turn?.cancelled || turn?.followUp
    ? CANCELLED
    : automaticAnswer(change, daemon, request, toolCall);
  const deniedBy = byPolicy ? undefined : turn?.deniedBy;
  const full = run.waiting.length >= MAX_PENDING_REQUESTS;
  const automatic = byPolicy ?? (deniedBy ? denial(request) : full ? CANCELLED : undefined);
  const { id, title, kind } = request;
  change.append({ type: "permission", id, title, kind, toolCall, options, asked: !automatic });
  if (turn) turn.asked++;
  if (automatic) settle(change, request, automatic, deniedBy ?? answererOf(automatic));
  else run.waiting.push(request);
}

/** Makes the setup command the session's request, as if its agent had asked to run it. */
export function askForSetup(change: Change, daemon: SessionContext): void {
  const setup = Object.assign(change.state.setup!, { phase: "asking" });
  const toolCall = commandCall(setupCall(change), setup.command);
  const options = [
    { optionId: "allow", name: "Run it", kind: "allow_once" },
    { optionId: "deny", name: "Do not run it", kind: "reject_once" },
  ];
  change.append({ type: "update", update: callUpdate(toolCall) });
  receiveRequest(change, daemon, setupCall(change), { toolCall, options }, { setup: true });
}

/** Answers the request `id`, or the only one, for a caller. Returns the request that was answered. */
export function answerRequest(
  change: Change,
  decision: "allow" | "deny",
  choice: { id?: string; optionId?: string },
  by: string,
): Waiting {
  const request = pick(change, choice.id, decision === "allow" ? "permission" : undefined);
  if (request.type === "question") {
    if (decision === "allow") throw notAllowable(request.id);
    settle(change, request, denial(request), by);
    return request;
  }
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

/** Answers the waiting requests that a changed policy or rule now decides. */
export function reconsiderRequests(change: Change, daemon: SessionContext): void {
  for (const request of waitingIn(change)) {
    if (request.type !== "permission") continue;
    const answer = automaticAnswer(change, daemon, request, toolCallOf(change.tx, change.key, request));
    if (answer) settle(change, request, answer, answererOf(answer));
  }
}

/** The whole tool call of a request that an earlier commit has stored. */
export function toolCallOf(db: Queryable, session: number, { seq }: WaitingPermission): Update {
  return JSON.parse(readEvents(db, session, { since: seq - 1, lastSeq: seq }).json)[0].toolCall;
}

/** The answer of the rules or the policy. If there is none, the request is told why the rules leave it to a person. */
function automaticAnswer(
  { spec, state }: Change,
  daemon: SessionContext,
  request: WaitingPermission,
  toolCall: Update,
): Answer | undefined {
  const typed = request.setup && state.setup?.typed;
  const { decision, rule, scope, rules, because } = ruleOn(
    { ...request, act: ({ actOf }) => actOf(toolCall, request.setup ? "" : spec.harness, serverNames(spec)) },
    typed ? { ...spec, policy: "approve-all" } : spec,
    state.environment?.variables,
    daemon,
  );
  const ruled = rule === null ? undefined : { rule, scope: scope ?? undefined, rules };
  if (decision === "deny") return { ...denial(request), ruled };
  // It still waits if the rules cannot be read, since one of them might deny it.
  if (typed && (decision === "allow" || !daemon.config.mayHideRules && rule !== null)) {
    return { answer: "allowed", optionId: optionOf(request, "allow_once"), by: "person" };
  }
  // Never `allow_always`: it takes later decisions away from the rules and the policy.
  const optionId = decision === "allow" ? optionOf(request, "allow_once") : undefined;
  if (optionId !== undefined) return { answer: "allowed", optionId, ruled };
  const source = rule !== null && decision === "ask" && `${clip(rule, 200)}, a rule of the ${scope}`;
  request.because = [source, because].filter(Boolean).join("; ") || undefined;
}

function answererOf({ ruled, by }: Answer): string {
  return by ?? (ruled ? "rule" : "policy");
}

/** The failure of an `allow` that names a question. */
export function notAllowable(id: string): Failure {
  const message = `${id} is a question, which is answered or declined, not allowed`;
  return new Failure("permission.option_unknown", message, { choices: [], question: id });
}
