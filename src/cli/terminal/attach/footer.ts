import type { Session } from "../../../protocol/shapes.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { describeStatus } from "../../output/progress.ts";
import { STATUS_PAINT } from "../../output/session_table.ts";
import type { Style } from "../../output/style.ts";
import { fit } from "../../output/text_width.ts";
import { requestSummary } from "../../output/tool_call.ts";
import type { Picker } from "../picker.ts";
import type { LineEditor } from "../line_editor.ts";
import type { AnswerKeys } from "../answer_keys.ts";
import type { Footer } from "./screen.ts";

const MAX_TOOL_ROWS = 3;

/** What the footer shows. */
export interface FooterState {
  session: Session;
  /** The titles of the tool calls under way. */
  running: string[];
  reconnecting: boolean;
  /** Prompts that have been entered and are not stored yet. */
  unsent: number;
  editor: LineEditor;
  question: AnswerKeys | Picker | null;
}

/** The tool calls under way, the session's state, and then the draft or the keys that answer. */
export function footerOf(state: FooterState, width: number, height: number, style: Style): Footer {
  const { session, running, reconnecting, unsent, editor, question } = state;
  const { ref, status, harness, policy, queued } = session;
  const busy = status === "running" || status === "waiting";
  const facts = [
    ref,
    harness,
    policy,
    ...queued > 0 ? [`${queued} queued`] : [],
    ...session.native ? ["open in its own terminal"] : [],
  ];
  const keys = busy ? "Ctrl-C cancels, Ctrl-D leaves" : "Ctrl-D leaves";
  const label = reconnecting
    ? `reconnecting${unsent > 0 ? `, ${unsent} to send` : ""}`
    : describeStatus(session);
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
  if (question?.armed && !("keys" in question)) {
    const { rows, row, column } = question.layout(width, style);
    return { rows: [...head, ...rows], row: head.length + row, column };
  }
  if (question?.armed && "keys" in question) {
    const { rows, row, column } = question.layout(width, style);
    const above = [...head, style.yellow(requestSummary(question.request, width))];
    return { rows: [...above, ...rows], row: above.length + row, column };
  }
  const { rows, row, column } = editor.layout(width - 2, Math.max(1, Math.floor(height / 3)));
  return {
    rows: [...head, ...rows.map((text, index) => style.cyan(index === 0 ? "> " : "  ") + text)],
    row: head.length + row,
    column: column + 2,
  };
}
