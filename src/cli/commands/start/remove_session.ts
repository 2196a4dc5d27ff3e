/** Removing a session that this command has started. */
import { stableRef } from "../../../client/follow.ts";
import { callWithRetry } from "../../../client/retry.ts";
import { failedWith } from "../../../protocol/failure.ts";
import type { Session } from "../../../protocol/shapes.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";
import { describeKept, describeUnreturned } from "../../output/kept.ts";

const REMOVE_TIMEOUT_MS = 10_000;

/** Removes the session, and says what has become of it. One whose work has not come back is only closed. */
export async function removeSession(
  context: Context,
  session: Session,
): Promise<"removed" | "unreturned" | "failed"> {
  const params = { session: stableRef(session), purge: true };
  try {
    const { kept, keptBecause, unreturned } = await callWithRetry(context.daemon.call, "kill", params, {
      giveUpMs: REMOVE_TIMEOUT_MS,
    });
    if (kept) context.say(`acpmux: ${describeKept(kept, keptBecause)}`);
    if (unreturned !== undefined) {
      context.say(`acpmux: ${describeUnreturned(session.ref, unreturned)}`);
      return "unreturned";
    }
  } catch (error) {
    if (failedWith(error, "session.not_found")) return "removed";
    context.notice(`could not remove the session; run ${acpmux("kill", session.ref, "--purge")}`);
    return "failed";
  }
  return "removed";
}

/** Removes a session whose first prompt was refused for its size, unless it has had another. Returns the error to throw. */
export async function removeIfPromptTooLarge(
  context: Context,
  started: Session,
  error: unknown,
): Promise<unknown> {
  if (!failedWith(error, "message.too_large")) return error;
  const { session } = await context.daemon.call("info", { session: stableRef(started) });
  const unused = session.lastTurn === null && session.promptId === null && session.queued === 0;
  return unused && await removeSession(context, session) === "removed"
    ? error.withFacts(error.facts, `${error.message}. ${session.ref} was removed`)
    : error;
}
