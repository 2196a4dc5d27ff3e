/** The turn that can be tried again. */
import type { Api } from "../protocol/methods.ts";
import type { Content, Session } from "../protocol/shapes.ts";
import { hasFailed } from "../protocol/vocabulary.ts";
import { followEvents, type RetryOptions, stableRef } from "./follow.ts";

/** The last turn that failed, or was cancelled or interrupted, unless its prompt has been sent again. */
export function failedTurnOf({ failedTurn, lastTurn, promptId, queued }: Session): Session["failedTurn"] {
  // A daemon of the first release, and a session from then, know only the last turn.
  const idle = promptId === null && queued === 0;
  return failedTurn ?? (idle && lastTurn && hasFailed(lastTurn.stopReason) ? lastTurn : undefined);
}

/** That turn's prompt, and its id. */
export async function failedPrompt(
  api: Api,
  session: Session,
  retry: RetryOptions,
): Promise<{ content: Content; of: string } | undefined> {
  const { since, promptId } = failedTurnOf(session) ?? {};
  if (promptId === undefined) return undefined;
  for await (const { events } of followEvents(api, { session: stableRef(session), since, promptId }, retry)) {
    const event = events.find((event) => event.type === "prompt");
    if (event) return { content: event.prompt, of: promptId };
  }
}
