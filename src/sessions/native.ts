/** Lending a session's conversation to the agent's own terminal program, and taking it back. */
import { readHistory } from "../agents/conversations.ts";
import { endProcesses } from "../agents/end_agent.ts";
import { agentEnvironment } from "../agents/environment.ts";
import { terminalCommand } from "../agents/harnesses.ts";
import { failedWith, Failure, messageOf } from "../protocol/failure.ts";
import type { Program } from "../protocol/machine_shapes.ts";
import { conversationId } from "../protocol/shapes.ts";
import { removeIfPresent } from "../system/files.ts";
import { parentOf } from "../system/paths.ts";
import { bootId, type ProcessId } from "../system/processes.ts";
import { interrupted } from "./agent_ending.ts";
import type { AgentRunner } from "./agent_runner.ts";
import { pidFileOf } from "./native_hold.ts";
import type { StoredSession } from "./stored_session.ts";
import type { Change } from "./change.ts";

/** Notes the program's process, by which the daemon tells that it still runs after `acpmux native` has been killed. */
const NOTE_PID = 'echo $$ >"$0" && exec "$@"';

/** Ends the agent and holds the queue for `holder`. Returns the program for it to run. */
export async function lend(
  session: StoredSession,
  supervisor: { runner: AgentRunner; stop(why: Failure, also: (change: Change) => void): Promise<void> },
  holder: ProcessId,
): Promise<Program> {
  const launch = await supervisor.runner.launch();
  const { name, id } = session.spec;
  const { status, native } = session.summary;
  if (status === "closed") {
    throw new Failure("session.closed", `${name} was killed; ensure opens it again`, { name });
  }
  if (native || status === "running" || status === "waiting") {
    throw new Failure(
      "session.busy",
      `${name} is ${native ? "open in its own terminal program already" : "in a turn"}`,
      { native },
    );
  }
  const conversation = conversationId.safeParse(session.state.conversationId).data;
  const argv = terminalCommand(launch.harness, "native", launch.env.PATH ?? "", conversation);
  if (conversation === undefined) {
    throw new Failure(
      "conversation.not_found",
      `${name} has no conversation to open until it has had a prompt`,
    );
  }
  const file = pidFileOf(launch.home, id);
  Deno.mkdirSync(parentOf(file), { recursive: true, mode: 0o700 });
  await supervisor.stop(interrupted("its conversation was opened in a terminal"), (change) => {
    change.state.native = { holder, boot: bootId(), seen: null };
  });
  try {
    const seen = (await readHistory(launch, conversation))?.keys() ?? null;
    session.commit("synced", (change) => {
      const { native } = change.state;
      if (native?.holder.pid !== holder.pid) {
        throw new Failure("turn.cancelled", `${name} was taken back meanwhile`);
      }
      native.seen = seen;
      const message =
        `the conversation is open in ${launch.harness.name}'s own terminal program, where the policy does not hold; prompts wait`;
      change.append({ type: "notice", kind: "native_opened", message });
    });
  } catch (error) {
    if (session.state.native?.holder.pid === holder.pid) {
      session.commit("synced", (change) => change.state.native = undefined);
    }
    throw error;
  }
  // What keeps the agent asking acpmux has no place where a person answers it directly.
  const env = agentEnvironment({ ...launch, harness: { ...launch.harness, askingEnv: undefined } }, id);
  return { argv: ["/bin/sh", "-c", NOTE_PID, file, ...argv], cwd: launch.cwd, env };
}

/**
 * Adds what was said in the program to the transcript, and lets the queue go on. Unless the program was seen to
 * exit, what is left of it is ended first, so that the conversation never has two writers.
 */
export async function takeBack(
  session: StoredSession,
  runner: AgentRunner,
  home: string,
  exited: boolean,
): Promise<void> {
  const { spec: { id, harness }, state: { native, conversationId } } = session;
  if (!native) return;
  const file = pidFileOf(home, id);
  if (!exited) await endProcesses(`${home}/agents/${id}`, id);
  let missing = native.seen ? "" : `${harness} has not replayed it`;
  try {
    const history = native.seen && conversationId !== null &&
      await readHistory(await runner.launch(), conversationId);
    const events = history ? history.events(native.seen ?? []) : [];
    // One commit, so that a daemon which is killed here does not add them twice.
    session.commit("synced", (change) => {
      for (const event of events) change.append(event, null);
      if (change.state.native) change.state.native.seen = history ? history.keys() : null;
    });
  } catch (error) {
    if (failedWith(error, "store.write_failed", "store.damaged")) throw error;
    missing = messageOf(error);
  }
  session.commit("synced", (change) => {
    change.state.native = undefined;
    const gap = missing && `. The agent has what was said there, but this transcript does not: ${missing}`;
    change.append({
      type: "notice",
      kind: "native_closed",
      message: `the conversation is back from ${harness}'s own terminal program${gap}`,
    });
  });
  removeIfPresent(file);
}
