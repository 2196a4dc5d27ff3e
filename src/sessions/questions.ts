/** The questions that a session's agent asks. */
import type { CallId } from "../agents/agent_messages.ts";
import { approvalValues, elicitation, fieldsOf } from "../agents/elicitation.ts";
import { Failure } from "../protocol/failure.ts";
import { MAX_PENDING_REQUESTS, MAX_QUESTION_BYTES } from "../protocol/limits.ts";
import { exceeds } from "../protocol/rpc.ts";
import { describeIssue } from "../protocol/shapes.ts";
import { clip } from "../system/inert_text.ts";
import type { Change } from "./change.ts";
import type { SessionContext } from "./daemon_context.ts";
import type { WaitingQuestion } from "./life.ts";
import { receiveRequest } from "./permissions.ts";
import type { SessionRecord } from "./record.ts";
import { CANCELLED, denial, pick, settle } from "./waiting.ts";

const APPROVAL_OPTIONS = [
  { optionId: "accept", name: "Allow", kind: "allow_once" },
  { optionId: "decline", name: "Deny", kind: "reject_once" },
];

/** Records a form from the agent: as a question, or as a permission request if it is an approval. */
export function receiveForm(change: Change, daemon: SessionContext, call: CallId, params: unknown): void {
  const tooLarge = exceeds(JSON.stringify(params ?? null), MAX_QUESTION_BYTES);
  const { data: form, error } = elicitation.safeParse(tooLarge ? null : params);
  if (!form) {
    const why = tooLarge ? `it is larger than ${MAX_QUESTION_BYTES >> 10} KiB` : describeIssue(error);
    change.append({
      type: "notice",
      kind: "question_refused",
      message: `the agent's question cannot be shown: ${why}`,
    });
    return change.respond(call, { error: new Failure("rpc.invalid_params", why).toWire() });
  }
  const { message, toolCallId, requestedSchema } = form;
  const fields = fieldsOf(form);
  const approval = approvalValues(form, fields);
  if (approval) {
    const title = fields.find(({ name }) => name !== "persist" && name in approval)?.title ?? message;
    // Its own kind, so that the call which it names cannot make a policy take it for a read or an edit.
    const toolCall = { toolCallId: toolCallId ?? `approval-${call}`, title, kind: "other" };
    return receiveRequest(change, daemon, call, { toolCall, options: APPROVAL_OPTIONS }, {
      formValues: approval,
    });
  }
  const { state, run, turn } = change;
  const seq = state.lastSeq + 1;
  const id = String(seq);
  const question: WaitingQuestion = {
    type: "question",
    id,
    seq,
    title: clip(message, 300),
    kind: "question",
    detail: message.length > 300 ? clip(message, 1000) : "",
    fields,
    promptId: turn?.promptId ?? null,
    createdAt: state.updatedAt,
    call,
  };
  change.append({ type: "question", id, message, fields, requestedSchema, toolCallId });
  if (turn?.cancelled || turn?.followUp || run.waiting.length >= MAX_PENDING_REQUESTS) {
    settle(change, question, CANCELLED, "policy");
  } else if (turn?.deniedBy) settle(change, question, denial(question), turn.deniedBy);
  else run.waiting.push(question);
}

/** The question `id`, or the only one. A permission request is never taken for one. */
export function pickQuestion(session: SessionRecord, id: string | undefined): WaitingQuestion {
  const waiting = pick(session, id, "question");
  if (waiting.type === "question") return waiting;
  const message = `${waiting.id} in ${session.spec.name} is a permission request, which takes allow or deny`;
  throw new Failure("permission.not_pending", message);
}
