import { outsideAgents } from "../agents/environment.ts";
import { messageOf } from "../protocol/failure.ts";
import type { Session } from "../protocol/shapes.ts";
import type { Surroundings } from "../sessions/agent_runner.ts";
import { inertLine } from "../system/inert_text.ts";
import { runProgram } from "../system/run_program.ts";
import { userEnvironment } from "../system/self.ts";

const NOTIFY_TIMEOUT_MS = 30_000;
/** Commands that run at once, and that wait for their turn. Past that, news is logged instead. */
const MAX_RUNNING = 4;
const MAX_WAITING = 1000;

/** Something that a person wants to hear of. */
interface News {
  event: "approval" | "finished" | "crashed";
  message: string;
  details: Record<string, string>;
}

/** What is new in a session. Of one not seen before, only a waiting request is. */
export function newsOf(before: Session | undefined, after: Session): News[] {
  const { ref, lastTurn, status } = after;
  const news = after.pending.filter(({ id }) => !before?.pending.some((known) => known.id === id))
    .map(({ id, title }): News => ({
      event: "approval",
      message: `${ref} asks: ${title}`,
      details: { REQUEST_ID: id, TITLE: title },
    }));
  if (!before) return news;
  const turn = lastTurn && lastTurn.promptId !== before.lastTurn?.promptId
    ? { PROMPT_ID: lastTurn.promptId, STOP_REASON: lastTurn.stopReason }
    : undefined;
  if (status === "crashed" && before.status !== "crashed") {
    news.push({ event: "crashed", message: `${ref} crashed`, details: turn ?? {} });
  } else if (turn) {
    news.push({ event: "finished", message: `${ref} finished: ${turn.STOP_REASON}`, details: turn });
  }
  return news;
}

/** Runs `notifyCommand` for what is new. The details go in its environment, never into a shell string. */
export function createNotifier(
  { config, home, log }: Surroundings,
): (before: Session | undefined, after: Session) => void {
  const waiting: (() => Promise<void>)[] = [];
  let running = 0;

  async function work(): Promise<void> {
    for (running++; waiting.length > 0;) await waiting.shift()!();
    running--;
  }

  async function run(argv: string[], session: Session, { event, message, details }: News): Promise<void> {
    const { ref, name, host, cwd, harness } = session;
    const told = {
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
      ...Object.fromEntries(Object.entries(told).map(([key, value]) => [`ACPMUX_${key}`, inertLine(value)])),
      ACPMUX_HOME: home.path,
    };
    try {
      const { code, stderr } = await runProgram(argv, { env, timeoutMs: NOTIFY_TIMEOUT_MS });
      if (code !== 0) log(`notifyCommand ended with status ${code}: ${stderr}`);
    } catch (error) {
      log(`cannot run notifyCommand: ${messageOf(error)}`);
    }
  }

  return (before, after) => {
    for (const news of newsOf(before, after)) {
      const argv = config.current.notifyCommand;
      if (!argv) return;
      if (waiting.length >= MAX_WAITING) return log(`notifyCommand is behind; not told: ${news.message}`);
      waiting.push(() => run(argv, after, news));
      if (running < MAX_RUNNING) work();
    }
  };
}
