/** Following a session from a cursor, across restarts of the daemon and drops of a link. */
import type { Api, Params, Result } from "../protocol/methods.ts";
import type { Session } from "../protocol/shapes.ts";
import { refOf } from "../protocol/vocabulary.ts";
import { callWithRetry, type RetryOptions } from "./retry.ts";

export { type RetryOptions, withRetry } from "./retry.ts";

/** The session's address that a rename does not change. */
export function stableRef(session: Session): string {
  return refOf(session.host, session.sessionId);
}

/**
 * Yields a session's events page by page, each exactly once. With `wait` it never ends by itself,
 * and yields an empty page when only the session changed; without, it ends at the present.
 */
export async function* followEvents(
  api: Api,
  from: Params<"events">,
  retry: RetryOptions = {},
): AsyncGenerator<Result<"events">> {
  let cursor = from;
  let end = Infinity;
  while (true) {
    const page = await callWithRetry(api, "events", cursor, retry);
    yield page;
    if (!from.wait) end = Math.min(end, page.session.lastSeq);
    if (page.next >= end) return;
    const { revision } = page.session;
    cursor = {
      session: stableRef(page.session),
      since: page.next,
      promptId: from.promptId,
      wait: from.wait,
      revision,
    };
  }
}
