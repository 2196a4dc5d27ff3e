/** The method that runs a comparison's check. */
import { may } from "../../guard/authority.ts";
import { POLL_MS } from "../../protocol/limits.ts";
import type { Params, Result } from "../../protocol/methods.ts";
import { beginCheck } from "../../sessions/check_command.ts";
import type { Request } from "../services.ts";
import { findSession } from "./session_repo.ts";

/** Begins a check, and answers at its end, when it asks for something not yet `seen`, or after a while. */
export async function check(params: Params<"check">, request: Request): Promise<Result<"check">> {
  const { checkId, command, seen, relay } = params;
  const session = findSession(params, request);
  await beginCheck(session, {
    command,
    check: checkId,
    typed: may(request.principal, "approveSetup", { relay }),
  });
  const outcome = () => {
    const { lastCheck } = session.record.state;
    return lastCheck?.id === checkId ? lastCheck : undefined;
  };
  const asks = () => session.summary.pending.some(({ id }) => id !== seen);
  await session.changed.until(() => !!outcome() || asks() || session.closed, POLL_MS, request.signal);
  return { session: session.summary, outcome: outcome() };
}
