import type { Session } from "../../protocol/shapes.ts";
import { inertLine } from "../../system/inert_text.ts";
import { STATUS_PAINT } from "../render/session_table.ts";
import type { Style } from "../render/style.ts";
import { fit, widthOf } from "../render/text_width.ts";
import type { LineEditor } from "../terminal/line_editor.ts";
import { ANSWER_KEYS, type Question } from "../terminal/question.ts";
import type { Footer } from "./screen.ts";

const MAX_TOOL_ROWS = 3;

/** What the footer shows. */
export interface FooterState {
  session: Session;
  /** The titles of the tool calls under way. */
  running: string[];
  reconnecting: boolean;
  editor: LineEditor;
  question: Question | null;
}

/** The tool calls under way, the session's state, and then the draft or the keys that answer. */
export function footerOf(state: FooterState, width: number, height: number, style: Style): Footer {
  const { session, running, reconnecting, editor, question } = state;
  const { ref, status, harness, policy, queued } = session;
  const busy = status === "running" || status === "waiting";
  const facts = [ref, harness, policy, ...queued > 0 ? [`${queued} queued`] : []];
  const keys = busy ? "Ctrl-C cancels, Ctrl-D leaves" : "Ctrl-D leaves";
  const label = reconnecting ? "reconnecting" : status;
  const head = [
    ...question ? [] : running.slice(-MAX_TOOL_ROWS).map((title) => style.dim(fit(`… ${title}`, width))),
    "",
    style[reconnecting ? "red" : STATUS_PAINT[status] ?? "dim"](fit(label, width)) +
    style.dim(
      width > label.length + 3
        ? fit(inertLine(` · ${[...facts, keys].join(" · ")}`), width - label.length)
        : "",
    ),
  ];
  if (question?.armed) {
    // Named again here, where the agent cannot write: its later output may have pushed the request out of sight.
    const { kind, title, detail = "" } = session.pending.find(({ id }) => id === question.id) ?? {};
    const what = inertLine(
      `Request ${question.id} (${kind}): ${title?.includes(detail) ? title : `${detail} · ${title}`}`,
    );
    const keys = fit(`${ANSWER_KEYS} `, width);
    const rows = [...head, style.yellow(fit(what, width)), style.bold(keys)];
    return { rows, row: rows.length - 1, column: widthOf(keys) };
  }
  const { rows, row, column } = editor.layout(width - 2, Math.max(1, Math.floor(height / 3)));
  return {
    rows: [...head, ...rows.map((text, index) => style.cyan(index === 0 ? "> " : "  ") + text)],
    row: head.length + row,
    column: column + 2,
  };
}
