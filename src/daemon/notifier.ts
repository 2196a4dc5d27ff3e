import { outsideAgents } from "../agents/environment.ts";
import { messageOf } from "../protocol/failure.ts";
import type { PendingRequest, Session } from "../protocol/shapes.ts";
import type { DaemonContext } from "../sessions/daemon_context.ts";
import { inertLine } from "../system/inert_text.ts";
import { runProgram } from "../system/run_program.ts";
import { userEnvironment } from "../system/self.ts";
import { within } from "../system/waiting.ts";

const NOTIFY_TIMEOUT_MS = 30_000;
/** How long a command runs alone. After that, one for another session may start beside it. */
const HEAD_START_MS = 1000;
/** Commands that run at once, and that wait for their turn. Past that, a notification is dropped and the log says so. */
const MAX_RUNNING = 4;
const MAX_WAITING = 1000;

/** Something that a person wants to hear of. */
interface Notification {
  event: "approval" | "finished" | "crashed";
  message: string;
  details: Record<string, string>;
}

/** What is new in a session, in the order in which it happened. For a session that was not seen before, only its requests count. */
export function notificationsFor(before: Session | undefined, after: Session): Notification[] {
  const asked = after.pending.filter(({ id }) => !before?.pending.some((known) => known.id === id));
  const approval = ({ id, title, type = "permission" }: PendingRequest): Notification => ({
    event: "approval",
    message: `${after.ref} asks: ${title}`,
    details: { REQUEST_ID: id, TITLE: title, REQUEST_TYPE: type },
  });
  // A turn's end cancels its own requests, so one that still waits came before that turn or after it.
  const turnBegan = after.lastTurn?.since ?? 0;
  return [
    ...asked.filter(({ seq }) => seq <= turnBegan).map(approval),
    ...before ? endingOf(before, after) : [],
    ...asked.filter(({ seq }) => seq > turnBegan).map(approval),
  ];
}

/** The crash or the finished turn that lies between two states of a session, if any. */
function endingOf(before: Session, { ref, lastTurn, status }: Session): Notification[] {
  const turn = lastTurn && lastTurn.promptId !== before.lastTurn?.promptId
    ? { PROMPT_ID: lastTurn.promptId, STOP_REASON: lastTurn.stopReason }
    : undefined;
  if (status === "crashed" && before.status !== "crashed") {
    return [{ event: "crashed", message: `${ref} crashed`, details: turn ?? {} }];
  }
  return turn ? [{ event: "finished", message: `${ref} finished: ${turn.STOP_REASON}`, details: turn }] : [];
}

/**
 * Runs `notifyCommand` for what is new, in order. Two commands for one session never overlap. The details go in
 * the command's environment, never into a shell string, and never into the log, which a purge does not reach.
 */
export function createNotifier(
  { config, home, log }: DaemonContext,
): (before: Session | undefined, after: Session) => void {
  const waiting: { sessionId: string; run(): Promise<void> }[] = [];
  /** The sessions for which a command is running. */
  const running = new Set<string>();
  let starting = false;

  async function startWaiting(): Promise<void> {
    if (starting) return;
    starting = true;
    while (running.size < MAX_RUNNING) {
      const index = waiting.findIndex(({ sessionId }) => !running.has(sessionId));
      if (index < 0) break;
      const { sessionId, run } = waiting.splice(index, 1)[0]!;
      running.add(sessionId);
      const ended = run().then(() => {
        running.delete(sessionId);
        startWaiting();
      });
      await within(HEAD_START_MS, ended);
    }
    starting = false;
  }

  async function run(
    argv: string[],
    session: Session,
    { event, message, details }: Notification,
  ): Promise<void> {
    const { ref, name, host, cwd, harness } = session;
    const variables = {
      EVENT: event,
      MESSAGE: message,
      REF: ref,
      NAME: name,
      HOST: host ?? "",
      CWD: cwd,
      HARNESS: harness,
      ...details,
    };
    const env = {
      ...outsideAgents(userEnvironment()),
      ...Object.fromEntries(
        Object.entries(variables).map(([key, value]) => [`ACPMUX_${key}`, inertLine(value)]),
      ),
      ACPMUX_HOME: home.path,
    };
    try {
      // What it prints is not logged, because it may repeat the message.
      const { code, timedOut } = await runProgram(argv, { env, timeoutMs: NOTIFY_TIMEOUT_MS });
      if (timedOut) log(`notifyCommand took too long over an event "${event}", and was ended`);
      else if (code !== 0) log(`notifyCommand ended with status ${code} for an event "${event}"`);
    } catch (error) {
      log(`cannot run notifyCommand: ${messageOf(error)}`);
    }
  }

  return (before, after) => {
    for (const notification of notificationsFor(before, after)) {
      const argv = config.current.notifyCommand;
      if (!argv) return;
      if (waiting.length >= MAX_WAITING) {
        return log(`notifyCommand is behind, so an event "${notification.event}" was dropped`);
      }
      waiting.push({ sessionId: after.sessionId, run: () => run(argv, after, notification) });
      startWaiting();
    }
  };
}
