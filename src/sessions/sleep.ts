/** Ending an idle agent to free its memory, when that loses nothing. It is loaded when a session first might. */
import { backgroundCommands } from "../agents/background_commands.ts";
import type { Environment } from "../agents/environment.ts";
import { holdEnvironment } from "../agents/environment_holder.ts";
import { builtInHarness } from "../agents/harnesses.ts";
import type { Failure } from "../protocol/failure.ts";
import { allProcesses, environmentOf, processInfo } from "../system/processes.ts";
import { interrupted } from "./agent_ending.ts";
import type { AgentRunner } from "./agent_runner.ts";
import type { Change } from "./change.ts";
import type { SessionContext } from "./daemon_context.ts";
import { keepConversation } from "./kept_conversation.ts";
import { type ReadyAgent, readyAgent } from "./life.ts";
import { awaitsSetup, isMoving } from "./record.ts";
import type { StoredSession } from "./stored_session.ts";

/** What sleep needs of a session's supervisor. */
interface Supervisor {
  runner: AgentRunner;
  endIdleAgent(why: Failure, also: (change: Change) => void): Promise<void>;
}

/** The environment that the agent would need at waking: null for a login's, and undefined if it cannot be had. */
function environmentToHold(
  { state }: StoredSession,
  { runner }: Supervisor,
  { run, process }: ReadyAgent,
): Environment | null | undefined {
  if (runner.env) return runner.env;
  if (run.hasLoginEnv || !state.environment?.fromCaller) return null;
  // An earlier daemon started it. Its keeper leads its process group, and still has what it was given.
  const keeper = processInfo(process.pid)?.group;
  const env = run.addedEnv && keeper ? environmentOf(keeper) : null;
  if (!env?.ACPMUX_SESSION) return undefined;
  return Object.fromEntries(Object.entries(env).filter(([name]) => !run.addedEnv!.includes(name)));
}

/** Why its agent may not sleep now; null if it may, or there is none. */
export function whyAwake(session: StoredSession, supervisor: Supervisor): string | null {
  const { spec, state, summary: { status } } = session;
  const agent = readyAgent(state.life);
  if (status === "waiting") return "a request waits";
  if (status === "running" || awaitsSetup(state) && agent) return "it is in a turn";
  if (!agent) return null;
  const [{ run, process }, harness] = [agent, builtInHarness(spec.harness)];
  const { connection } = supervisor.runner;
  if (isMoving(state)) return "it is being moved";
  if (!(run.restores ?? harness)) return `${spec.harness} cannot restore a conversation`;
  if (
    run.activity || Object.keys(run.steers).length > 0 || !connection || connection.stalled ||
    !connection.folder.caughtUp()
  ) {
    return "it has output coming";
  }
  const commands = backgroundCommands(allProcesses(), {
    sessionId: spec.id,
    pid: process.pid,
    // An earlier release's run does not say when its first turn was.
    firstTurnAt: run.firstTurnAt ?? (run.restores === undefined && state.lastTurn ? 0 : Infinity),
    detachesCommands: !!harness?.detachesCommands,
  });
  const named = commands.slice(0, 3).map(({ name, pid }) => `${name} (pid ${pid})`).join(", ");
  if (commands.length > 0) return `it has a command running in the background: ${named}`;
  return environmentToHold(session, supervisor, agent) === undefined
    ? "only the running agent still has the environment of the shell that started it"
    : null;
}

/** Puts the agent to sleep, or says why not. It is for inside `betweenTurns`. */
export async function fallAsleep(
  session: StoredSession,
  supervisor: Supervisor,
  daemon: SessionContext,
): Promise<string | null> {
  const agent = readyAgent(session.life);
  const before = whyAwake(session, supervisor);
  if (before !== null || !agent) return before;
  const { runner } = supervisor;
  const env = environmentToHold(session, supervisor, agent);
  if (env && !await holdEnvironment(daemon.home, session.spec.id, env)) {
    await runner.endHolder();
    return "its environment could not be handed to a keeper";
  }
  runner.connection?.check();
  const why = whyAwake(session, supervisor);
  if (why !== null || !readyAgent(session.life)) {
    await runner.endHolder();
    return why;
  }
  runner.env = env ?? null;
  const { updatedAt } = session.state;
  await supervisor.endIdleAgent(interrupted("it fell asleep"), ({ state }) => {
    // Lists go on showing when it was last at work.
    Object.assign(state, { asleep: true, updatedAt });
  });
  await keepConversation(session, runner, daemon);
  return null;
}
