/**
 * What stands in for an event type or an enum value that a reader does not know. A value is added to the protocol
 * with its stand-in here, or this file does not compile.
 */
import { clip, inertLine } from "../system/inert_text.ts";
import { event, type EventOf, type SessionEvent } from "./shapes.ts";
import { ANSWERS, POLICIES, type Policy, type Status, STATUSES } from "./vocabulary.ts";

/** The values that the first release can parse. These lists never change. */
export const RELEASED = {
  event: ["prompt", "update", "permission", "answer", "turn_end", "notice"],
  answer: ["allowed", "denied", "cancelled"],
  status: ["waiting", "crashed", "running", "ready", "stopped", "unreachable", "closed"],
  policy: ["deny-all", "ask", "approve-reads", "approve-edits", "approve-all"],
} as const;

/** A set of values that can grow. */
export type Kind = keyof typeof RELEASED;
type Released<K extends Kind> = typeof RELEASED[K][number];

type Unstamped = { type: Released<"event"> } & Record<string, unknown>;

/** For each event type that came after the first release, the released event that stands in for it. */
const STAND_INS: {
  [T in Exclude<SessionEvent["type"], Released<"event">>]: (event: EventOf<T>) => Unstamped;
} = {
  // A released reader expects a permission event wherever a request waits. This one can only be denied.
  question: ({ id, message, fields }) => {
    const title = clip(message, 300);
    const note = "This is a question. It takes a newer acpmux to answer it.";
    const content = [{ type: "content", content: { type: "text", text: note } }];
    const toolCall = {
      toolCallId: `question-${id}`,
      title,
      kind: "other",
      content,
      rawInput: { message, fields },
    };
    const options = [{ optionId: "decline", name: "Decline", kind: "reject_once" }];
    return { type: "permission", id, title, kind: "question", toolCall, options, asked: true };
  },
};

/** For each status that came after the first release, the nearest released one. */
const NEAREST_STATUS: Record<Exclude<Status, Released<"status">>, Released<"status">> = {};

/** For each policy that came after the first release, the narrowest released one that allows at least as much. */
const NEAREST_POLICY: Record<Exclude<Policy, Released<"policy">>, Released<"policy">> = {};

/** The values that this build has and the first release lacks, as `KIND.VALUE`. */
export const ADDED_VALUES = [
  ...added("event", event.options.map(({ shape }) => shape.type.value)),
  ...added("answer", ANSWERS),
  ...added("status", STATUSES),
  ...added("policy", POLICIES),
];

function added(kind: Kind, values: readonly string[]): string[] {
  return values.filter((value) => !isReleased(kind, value)).map((value) => `${kind}.${value}`);
}

/** Whether the first release can parse a value. */
export function isReleased(kind: Kind, value: string): boolean {
  const values: readonly string[] = RELEASED[kind];
  return values.includes(value);
}

function lookUp<T>(table: Record<string, T>, key: unknown): T | undefined {
  return typeof key === "string" && Object.hasOwn(table, key) ? table[key] : undefined;
}

/** The event that takes another's place in the transcript: its declared stand-in, or else a notice. */
export function standInFor(unknown: Record<string, unknown>): Record<string, unknown> {
  const { seq, at, promptId, type, answer, title } = unknown;
  // The cast is safe: a type in `STAND_INS` is one that this build wrote or has parsed.
  const declared = lookUp<(event: never) => Unstamped>(STAND_INS, type)?.(unknown as never);
  if (declared) return { seq, at, promptId, ...declared };
  const text = (value: unknown) => typeof value === "string" ? inertLine(clip(value, 200)) : "";
  const message = type === "answer"
    ? `${text(answer)}: ${text(title)}`
    : `an event of the type "${text(type)}", which takes a newer acpmux to show`;
  return { seq, at, promptId, type: "notice", kind: text(type), message };
}

/** The released status that is nearest to a session's. One that this build lacks too is judged by what it is doing. */
export function nearestStatus({ status, pending, promptId }: Record<string, unknown>): Status {
  const asks = Array.isArray(pending) && pending.length > 0;
  return lookUp<Status>(NEAREST_STATUS, status) ?? (asks ? "waiting" : promptId ? "running" : "ready");
}

/** The released policy to show instead. One that this build lacks too must not pass for narrower than it may be. */
export function nearestPolicy(policy: unknown): Policy {
  return lookUp<Policy>(NEAREST_POLICY, policy) ?? "approve-all";
}
