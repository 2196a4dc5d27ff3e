import { outsideAgents } from "../agents/environment.ts";
import { messageOf } from "../protocol/failure.ts";
import type { Api } from "../protocol/methods.ts";
import type { PendingRequest, Session } from "../protocol/shapes.ts";
import { refOf, splitRef } from "../protocol/vocabulary.ts";
import { type DaemonContext, loadPart } from "../sessions/daemon_context.ts";
import { inert, inertLine } from "../system/inert_text.ts";
import { runProgram } from "../system/run_program.ts";
import { userEnvironment } from "../system/self.ts";
import { within } from "../system/waiting.ts";

const NOTIFY_TIMEOUT_MS = 30_000;
/** How long a command runs alone. After that, one for another session may start beside it. */
const HEAD_START_MS = 1000;
/** Commands that run at once, and that wait for their turn. Past that, a notification is dropped and the log says so. */
const MAX_RUNNING = 4;
const MAX_WAITING = 1000;
const MAX_REPLY_BYTES = 4096;
const REPLY_WAIT_MS = 3000;

/** Something that a person wants to hear of. */
interface Notification {
  event: "approval" | "question" | "finished" | "crashed" | "undelivered";
  message: string;
  details: Record<string, string>;
}

/** What is new in a session, in the order in which it happened. For a session that was not seen before, only its requests count. */
export function notificationsFor(before: Session | undefined, after: Session): Notification[] {
  const asked = after.pending.filter(({ id }) => !before?.pending.some((known) => known.id === id));
  const approval = ({ id, title, type = "permission" }: PendingRequest): Notification => ({
    event: type === "question" ? "question" : "approval",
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

/** Whom the daemon tells of what a person wants to hear. */
export interface Notifier {
  changed(before: Session | undefined, after: Session): void;
  /** A host has refused a prompt that waited for it. */
  undelivered(ref: string, promptId: string, why: string): void;
}

/** What a notification says of its session. */
type Subject = Pick<Session, "ref" | "name" | "host" | "sessionId"> & Partial<Session>;

/** The beginning of the reply that a notification is about. It is empty if that cannot be had. */
async function replyOf(api: Api, { host, sessionId, lastTurn }: Subject): Promise<string> {
  if (!lastTurn) return "";
  const { readReply } = await loadPart(() => import("../client/read_reply.ts"));
  const reply = await within(
    REPLY_WAIT_MS,
    readReply(api, refOf(host ?? undefined, sessionId), lastTurn, MAX_REPLY_BYTES).catch(() => ""),
  );
  const text = inert((reply ?? "").slice(0, MAX_REPLY_BYTES));
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(MAX_REPLY_BYTES)).read);
}

/**
 * Runs `notifyCommand` for what is new, in order. Two commands for one session never overlap. The details go in
 * the command's environment, never into a shell string, and never into the log, which a purge does not reach.
 */
export function createNotifier(
  { config, home, log }: DaemonContext,
  api: Api,
): Notifier {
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
    session: Subject,
    { event, message, details }: Notification,
  ): Promise<void> {
    const { ref, name, host, cwd = "", harness = "" } = session;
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
      ...details.STOP_REASON && { ACPMUX_REPLY: await replyOf(api, session) },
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

  function tell(session: Subject, notification: Notification): void {
    const argv = config.current.notifyCommand;
    if (!argv) return;
    if (waiting.length >= MAX_WAITING) {
      return log(`notifyCommand is behind, so an event "${notification.event}" was dropped`);
    }
    waiting.push({ sessionId: session.sessionId, run: () => run(argv, session, notification) });
    startWaiting();
  }

  return {
    changed(before, after) {
      for (const notification of notificationsFor(before, after)) tell(after, notification);
    },
    undelivered(ref, promptId, why) {
      const message = `a prompt that waited for ${ref} was refused: ${why}`;
      tell({ ref, ...splitRef(ref), sessionId: ref }, {
        event: "undelivered",
        message,
        details: { PROMPT_ID: promptId },
      });
    },
  };
}
