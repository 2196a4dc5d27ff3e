/** What the end of a setup command, or of its request, does to a session. */
import { Failure } from "../protocol/failure.ts";
import { queuedIds } from "../store/prompts.ts";
import { clip } from "../system/inert_text.ts";
import { exitUpdate } from "../transcript/make_update.ts";
import type { Change } from "./change.ts";
import { dropPrompt } from "./turns.ts";

/** The id of the setup command's tool call, or of a check's. */
export function setupCall({ state: { setup } }: Pick<Change, "state">): string {
  return setup?.check === undefined ? "acpmux-setup" : `acpmux-check-${setup.check}`;
}

/** Ends a setup command or a check that has exited with 0. */
export function passSetup(change: Change): void {
  const { state } = change;
  change.append({ type: "update", update: exitUpdate(setupCall(change), 0) });
  if (state.setup?.check !== undefined) state.lastCheck = { id: state.setup.check, status: 0 };
  state.setup = undefined;
}

/** Takes the answer to the setup command's request. One that only lost its agent is made again. */
export function answerSetup(change: Change, answer: string, by: string): void {
  const { setup } = change.state;
  if (setup?.phase !== "asking") return;
  if (answer === "allowed") setup.phase = "approved";
  else if (answer === "cancelled" && (by === "agent" || by === "daemon")) setup.phase = "due";
  else failSetup(change, `was ${answer}`);
}

/** Ends the setup as failed. `what` follows the words "the setup command". */
export function failSetup(change: Change, what: string, exitStatus?: number): void {
  const { command, typed, check } = change.state.setup!;
  const problem = `the ${check === undefined ? "setup command" : "check"} ${what} (${clip(command, 200)})`;
  change.append({ type: "update", update: exitUpdate(setupCall(change), exitStatus) });
  if (check !== undefined) {
    change.append({ type: "notice", kind: "check_failed", message: problem });
    return void Object.assign(change.state, {
      setup: undefined,
      lastCheck: { id: check, status: exitStatus ?? null, problem },
    });
  }
  change.append({ type: "notice", kind: "setup_failed", message: problem });
  change.state.setup = { command, typed, phase: "failed", problem };
  dropAfterFailedSetup(change);
}

/** Drops the waiting prompts. If there are none yet, the failure waits for the first, which was meant to follow the setup. */
export function dropAfterFailedSetup(change: Change): void {
  const { setup, queued } = change.state;
  if (setup?.phase !== "failed" || queued === 0) return;
  const why = new Failure("setup.failed", `${setup.problem}, so the prompt did not run`);
  for (const promptId of queuedIds(change.tx, change.key)) dropPrompt(change, promptId, why);
  change.state.setup = undefined;
}
