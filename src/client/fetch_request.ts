import { Failure } from "../protocol/failure.ts";
import type { Api } from "../protocol/methods.ts";
import type { PendingRequest, Session } from "../protocol/shapes.ts";
import type { PermissionRequest, Question } from "../transcript/items.ts";
import { requestOf } from "../transcript/tool_details.ts";
import { stableRef } from "./follow.ts";
import { callWithRetry, type RetryOptions } from "./retry.ts";

/** Fetches the whole of a pending request or question, of which a session has only a summary. */
export async function fetchRequest(
  api: Api,
  session: Session,
  { seq }: Pick<PendingRequest, "seq">,
  retry: RetryOptions,
): Promise<PermissionRequest | Question> {
  const query = { session: stableRef(session), since: seq - 1, limit: 1 };
  const [event] = (await callWithRetry(api, "events", query, retry)).events;
  if (event?.type === "permission") return requestOf(event);
  if (event?.type === "question") return event;
  throw new Failure("host.protocol", `event ${seq} of ${session.ref} is not the request that waits`);
}
