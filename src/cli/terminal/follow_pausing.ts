import { followEvents, type RetryOptions, stableRef } from "../../client/follow.ts";
import type { Api, Params, Result } from "../../protocol/methods.ts";

/**
 * Follows a session for ever, but yields no events while a question is open, so that nothing can cover it.
 * `paused` sees every page, and so can close the question. A paused page is yielded empty, with the cursor
 * where it was. Nothing is buffered: the events that were passed over are asked for again afterwards.
 */
export async function* followPausing(
  api: Api,
  from: Params<"events"> & { since: number },
  retry: RetryOptions,
  paused: (page: Result<"events">) => boolean,
): AsyncGenerator<Result<"events">, never> {
  let { session, since } = from;
  for (let { revision } = from;; revision = undefined) {
    let passedOver = false;
    for await (const page of followEvents(api, { ...from, session, since, revision, wait: true }, retry)) {
      session = stableRef(page.session);
      if (paused(page)) {
        passedOver ||= page.events.length > 0;
        yield { ...page, events: [], next: since };
      } else if (passedOver) break;
      else {
        since = page.next;
        yield page;
      }
    }
  }
}
