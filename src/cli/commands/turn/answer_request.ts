import { Failure } from "../../../protocol/failure.ts";
import { stableRef } from "../../../client/follow.ts";
import { callWithRetry, type RetryOptions } from "../../../client/retry.ts";
import type { PendingRequest, Session } from "../../../protocol/shapes.ts";
import type { PermissionRequest, Question } from "../../../transcript/items.ts";
import { requestOf } from "../../../transcript/tool_details.ts";
import { inertLine } from "../../../system/inert_text.ts";
import type { Flag, FlagValues } from "../../framework/command.ts";
import type { Context } from "../../framework/context.ts";

/** The flags of `allow` and `deny`. */
export const ANSWER_FLAGS = {
  id: { value: "ID", brief: "Which request; needed when several wait", complete: "request" },
  option: { value: "OPTION", brief: "One of the agent's own answers, from log --json", default: "this once" },
} as const satisfies Record<string, Flag>;

/** Fetches the whole of a pending request or question, of which a session has only a summary. */
export async function fetchRequest(
  { daemon }: Context,
  session: Session,
  { seq }: PendingRequest,
  retry: RetryOptions,
): Promise<PermissionRequest | Question> {
  const query = { session: stableRef(session), since: seq - 1, limit: 1 };
  const [event] = (await callWithRetry(daemon.call, "events", query, retry)).events;
  if (event?.type === "permission") return requestOf(event);
  if (event?.type === "question") return event;
  throw new Failure("host.protocol", `event ${seq} of ${session.ref} is not the request that waits`);
}

/** Answers a permission request, and prints which one it was. */
export async function answerRequest(
  context: Context,
  decision: "allow" | "deny",
  ref: string,
  flags: FlagValues<typeof ANSWER_FLAGS>,
): Promise<void> {
  const params = { session: context.session(ref), id: flags.id, optionId: flags.option };
  const { session, id, title } = await context.daemon.call(decision, params);
  const answer = decision === "allow" ? "allowed" : "denied";
  context.print(
    { ref: session.ref, id, title, answer },
    () => inertLine(`${answer} in ${session.ref}: ${title}`),
  );
}
