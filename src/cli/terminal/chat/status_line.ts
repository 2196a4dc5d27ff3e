import type { Session } from "../../../protocol/shapes.ts";
import { approves } from "../../../protocol/vocabulary.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { describeMove, describeStatus, describeUsage } from "../../../client/progress.ts";
import { STATUS_PAINT } from "../../output/session_table.ts";
import type { Style } from "../../output/style.ts";
import { folded, rowWidth } from "../layout.ts";

/** What the status line says besides the session's own facts. */
export interface Situation {
  /** What stands in place of the status, such as `reconnecting`. */
  trouble?: string;
  /** When the running turn began, from `Date.now()`. */
  turnBeganAt?: number;
  /** The screen has the session's name elsewhere. */
  isNamed?: boolean;
}

/** The session's state, agent, model, mode, policy, context and cost, in as few rows as hold them all. */
export function statusRows(
  session: Session,
  { trouble, turnBeganAt, isNamed }: Situation,
  width: number,
  style: Style,
): string[] {
  const { ref, status, harness, model, effort, mode, policy, queued, held, native } = session;
  const dim = (text: string | false | null | undefined) => style.dim(inertLine(text || ""));
  const facts = [
    trouble ? style.red(trouble) : style[STATUS_PAINT[status] ?? "dim"](describeStatus(session)),
    dim(!isNamed && ref),
    dim(status === "running" && turnBeganAt !== undefined && elapsed(Date.now() - turnBeganAt)),
    dim([model ? `${harness}/${model}` : harness, effort].filter(Boolean).join(" ")),
    dim(mode && `mode ${mode}`),
    approves(policy) ? style.yellow(policy) : dim(`policy ${policy}`),
    dim(describeUsage(session)),
    dim(queued > 0 && `${queued} queued`),
    dim(!!held && `${held} held`),
    dim(native && "open in its own terminal"),
    dim(describeMove(session)),
  ].filter(Boolean);
  const rows: string[] = [];
  for (const fact of facts) {
    const joined = `${rows.at(-1)}${style.dim(" · ")}${fact}`;
    if (rows.length > 0 && rowWidth(joined) <= width) rows[rows.length - 1] = joined;
    else rows.push(...folded(fact, width));
  }
  return rows;
}

function elapsed(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}
