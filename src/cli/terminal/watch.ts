import { withRetry } from "../../client/follow.ts";
import type { Params } from "../../protocol/methods.ts";
import type { Session } from "../../protocol/shapes.ts";
import { STATUSES } from "../../protocol/vocabulary.ts";
import { delay } from "../../system/waiting.ts";
import type { Context } from "../framework/context.ts";
import { listSessions } from "../../client/list_sessions.ts";
import { sessionTable } from "../output/session_table.ts";
import { styleOf } from "../output/style.ts";
import { fit } from "../output/text_width.ts";
import { Keyboard } from "./keyboard.ts";

/** The pause between two listings, so that a burst of changes causes one redraw. */
const PAUSE_MS = 100;
const ALTERNATE_SCREEN = { on: "\x1b[?1049h\x1b[?25l", off: "\x1b[?25h\x1b[?1049l" };

/** `ls --watch`: a live screen at a terminal, and otherwise the list again whenever it has changed. */
export async function watchSessions(context: Context, filter: Params<"list">): Promise<void> {
  const { io } = context;
  const stop = new AbortController();
  let outage = false;
  let show = printOnChange(context);
  using held = new DisposableStack();
  let { sessions, stamp: after } = await listSessions(context.daemon.call, filter);

  if (context.interactive && io.isTerminal("stdout")) {
    const redraw = show = () => io.out(screenOf(sessions, outage, context));
    held.use(new Keyboard(io).hold({
      modes: ALTERNATE_SCREEN,
      redraw,
      end: () => stop.abort(),
      keys: (keys) =>
        keys.some(({ name, text }) => text === "q" || /^ctrl\+[cd]$/.test(name)) && stop.abort(),
    }));
    held.adopt(setInterval(redraw, 1000), clearInterval);
  }
  const onOutage = () => {
    outage = true;
    return { [Symbol.dispose]: () => outage = false };
  };
  try {
    for (;; await delay(PAUSE_MS)) {
      show(sessions);
      const list = () => listSessions(context.daemon.call, { ...filter, after }, stop.signal);
      ({ sessions, stamp: after } = await withRetry(list, { signal: stop.signal, onOutage }));
    }
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  }
}

/** Prints the list when it has changed. New output does not count, or a streaming agent would fill the pipe. */
function printOnChange(context: Context): (sessions: Session[]) => void {
  let printed: string | undefined;
  return (sessions) => {
    const state = sessions.map((session) =>
      JSON.stringify({ ...session, lastSeq: 0, updatedAt: 0, revision: 0, lastLine: 0 })
    );
    if (printed === (printed = state.sort().join())) return;
    context.print({ sessions }, () => `${sessionTable(sessions, context.io)}\n`);
  };
}

function screenOf(sessions: Session[], outage: boolean, { io }: Context): string {
  const { columns, rows } = io.size();
  const counts = STATUSES.flatMap((status) => {
    const { length } = sessions.filter((session) => session.status === status);
    return length > 0 ? `${length} ${status}` : [];
  });
  const shown = sessions.slice(0, Math.max(1, rows - 3));
  const summary = [
    outage ? "reconnecting to the daemon" : counts.join(", ") || "no sessions",
    ...shown.length < sessions.length ? [`${sessions.length - shown.length} not shown`] : [],
    "q leaves",
  ];
  const lines = [
    styleOf(io, "stdout").dim(fit(summary.join(" · "), columns)),
    "",
    ...sessionTable(shown, io, 2 * shown.length <= rows - 3).split("\n"),
  ];
  return `\x1b[H${lines.map((line) => `\x1b[2K${line}`).join("\r\n")}${
    lines.length < rows ? "\r\n\x1b[J" : ""
  }`;
}
