/** Finding and settling what waits for an answer, be it a permission request or a question. */
import { elicitationResult } from "../agents/elicitation.ts";
import { Failure } from "../protocol/failure.ts";
import type { EventOf, FieldValues } from "../protocol/shapes.ts";
import type { Change } from "./change.ts";
import { runOf, type Waiting, type WaitingPermission } from "./life.ts";
import type { SessionRecord } from "./record.ts";
import { answerSetup } from "./setup_state.ts";

/** How something that waits is settled. */
export interface Answer {
  answer: EventOf<"answer">["answer"];
  /** Without one, a permission request is told `cancelled`. */
  optionId?: string;
  values?: FieldValues;
  /** Who gives it, where that is neither a rule nor the policy. */
  by?: string;
  /** The rule that gives this answer. */
  ruled?: Pick<EventOf<"answer">, "rule" | "scope" | "rules">;
}

export const CANCELLED: Answer = { answer: "cancelled" };

/** Options are picked by kind: their ids and their order differ from agent to agent. */
export function optionOf({ options }: Pick<WaitingPermission, "options">, kind: string): string | undefined {
  return options.find((option) => option.kind === kind)?.optionId;
}

/** The answer that denies a request, or declines a question. */
export function denial(waiting: Waiting): Answer {
  return {
    answer: "denied",
    optionId: waiting.type === "permission" ? optionOf(waiting, "reject_once") : undefined,
  };
}

/** What waits in a session, oldest first. */
export function waitingIn({ state }: SessionRecord): Waiting[] {
  return runOf(state.life)?.waiting ?? [];
}

/** What waits under `id`, or else the only one. Without an id, those of the `preferred` type come first. */
export function pick(session: SessionRecord, id: string | undefined, preferred?: Waiting["type"]): Waiting {
  const { name } = session.spec;
  const all = waitingIn(session).filter((request) => id === undefined || request.id === id);
  const matching = all.some(({ type }) => type === preferred)
    ? all.filter(({ type }) => type === preferred)
    : all;
  const [only] = matching;
  if (!only) {
    const which = `no ${preferred === "question" ? preferred : "request"}${id === undefined ? "" : ` ${id}`}`;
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

/** Denies what the running turn has asked, if a prompt that has joined it wants that. */
export function denyForTurn(change: Change): void {
  const { turn } = change;
  for (const request of waitingIn(change)) {
    if (turn?.deniedBy && request.promptId === turn.promptId) {
      settle(change, request, denial(request), turn.deniedBy);
    }
  }
}

/** Denies the setup command's request, if it waits. */
export function denySetup(change: Change, by: string): void {
  for (const request of waitingIn(change)) {
    if (request.type === "permission" && request.setup) settle(change, request, denial(request), by);
  }
}

/** Answers `cancelled` to everything that waits, or to what the agent knows as `call`. */
export function cancelRequests(change: Change, by: string, call?: unknown): void {
  for (const request of waitingIn(change)) {
    if (call === undefined || call === request.call) settle(change, request, CANCELLED, by);
  }
}

/** Records an answer, and gives it to the agent. */
export function settle(change: Change, waiting: Waiting, given: Answer, by: string): void {
  const [{ run, turn }, { id, title, promptId }, { answer, values }] = [change, waiting, given];
  run.waiting = run.waiting.filter((other) => other.id !== id);
  if (answer === "denied" && waiting.type === "permission" && turn?.promptId === promptId) turn.denied++;
  const secrets = (waiting.fields ?? []).filter(({ name, secret }) => secret && values?.[name] !== undefined);
  const shown = values && { ...values, ...Object.fromEntries(secrets.map(({ name }) => [name, "(secret)"])) };
  change.append(
    { type: "answer", id, title, answer, by, ...given.ruled, ...shown && { values: shown } },
    promptId,
  );
  if (waiting.type === "permission" && waiting.setup) answerSetup(change, answer, by);
  else change.respond(waiting.call, { result: resultFor(waiting, given) }, secrets.length > 0);
}

function resultFor(waiting: Waiting, { answer, optionId, values }: Answer): unknown {
  if (waiting.type === "question") return elicitationResult(answer, values);
  if (waiting.formValues) return elicitationResult(answer, waiting.formValues);
  return { outcome: optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId } };
}
