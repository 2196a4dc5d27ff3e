/** A command that is run in a session after a turn. It goes the way of a setup command, but its failure stops nothing. */
import { Failure } from "../protocol/failure.ts";
import { runOf } from "./life.ts";
import type { LiveSession } from "./live_session.ts";
import type { Setup } from "./record.ts";

/** Makes the command the session's next request, unless the check with this id has begun. */
export async function beginCheck(
  session: LiveSession,
  { command, typed, check }: Required<Pick<Setup, "command" | "typed" | "check">>,
): Promise<void> {
  const { stored, supervisor, spec: { name } } = session;
  if (stored.state.lastCheck?.id === check) return;
  session.checkSettled();
  if (session.closed) {
    throw new Failure("session.closed", `${name} was killed; ensure opens it again`, { name });
  }
  if (stored.state.setup?.check !== check) {
    await supervisor.betweenTurns(() => {
      const { setup, lastCheck } = stored.state;
      if (setup?.check === check || lastCheck?.id === check) return Promise.resolve();
      if (setup) {
        throw new Failure("session.busy", `${name} has a setup command or a check that has not ended well`);
      }
      stored.commit("synced", ({ state }) => state.setup = { command, typed, check, phase: "due" });
      return Promise.resolve();
    });
  }
  // A request needs an agent's run to wait in.
  if (stored.state.setup?.phase === "due" && !runOf(stored.life)) await session.start(supervisor.runner.env);
}
