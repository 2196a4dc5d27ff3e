/** A session, or a host that is down, as rows of the list. */
import type { HostSummary } from "../../../protocol/methods.ts";
import { inertLine } from "../../../system/inert_text.ts";
import type { Placed } from "../../../client/family.ts";
import { describeMove } from "../../../client/progress.ts";
import type { Style } from "../../output/style.ts";
import { wrap } from "../../output/text_width.ts";
import { cut, spread } from "../layout.ts";
import { stateOf } from "../../../client/list_order.ts";

const MAX_DEPTH = 3;
const MAX_REASON_ROWS = 3;
const MARKS = {
  needs: ["!", "yellow"],
  failed: ["✗", "red"],
  unread: ["●", "cyan"],
  busy: ["▸", "green"],
  quiet: ["·", "dim"],
} as const;

/** How a session is drawn. */
export interface RowOptions {
  width: number;
  /** Three rows give the title and the last line one each, and a fourth is left empty. */
  height: number;
  isSelected: boolean;
  /** What a search has found in its transcript. */
  snippet?: string;
}

/** The cells that the list takes beside a conversation. */
export function listWidthFor(columns: number): number {
  return Math.max(26, Math.min(60, Math.round(columns * 0.38)));
}

/** A session's status, name, title, agent, context, changed lines and last line. */
export function sessionRows({ session, depth }: Placed, options: RowOptions, style: Style): string[] {
  const { bold, cyan, dim, green, red, yellow } = style;
  const { ref, harness, title, usage, changes, pending: [request], lastLine, cwd, status } = session;
  const { word, tone } = stateOf(session);
  const [mark, paint] = MARKS[tone];
  const branch = depth === 0 ? "" : `${"  ".repeat(Math.min(depth, MAX_DEPTH) - 1)}└ `;
  const width = options.width - 1 - branch.length;
  const agent = dim(inertLine(harness));
  const facts = [
    options.height < 3 && agent,
    usage && usage.size > 0 && dim(`${Math.round(100 * usage.used / usage.size)}%`),
    changes?.files && `${green(`+${changes.added}`)} ${red(`-${changes.removed}`)}`,
  ].filter(Boolean).join(" ");
  const latest = options.snippet !== undefined
    ? cyan(inertLine(options.snippet))
    : request && status === "waiting"
    ? yellow(inertLine(`asks: ${request.title}`))
    : dim(inertLine(describeMove(session) || lastLine || (title ? "" : cwd.split("/").at(-1)!)));
  const name = `${style[paint](mark)} ${(status === "closed" ? dim : bold)(inertLine(ref))}`;
  const about = inertLine(title ?? "");
  const rows = options.height >= 3
    ? [
      spread(`${name} ${agent}`, style[paint](word), width),
      spread(`  ${about || dim("No prompt yet")}`, facts, width),
      cut(`  ${latest}`, width),
    ]
    : [spread(`${name} ${about}`, style[paint](word), width), spread(`  ${latest}`, facts, width)];
  const bar = options.isSelected ? cyan("▌") : " ";
  return rows.map((row, at) => bar + (at === 0 ? dim(branch) : " ".repeat(branch.length)) + row).concat(
    options.height > 3 ? [""] : [],
  );
}

/** Why a host is down. */
export function hostRows({ name, error }: HostSummary, width: number, { red }: Style): string[] {
  const text = inertLine(`${name} is ${error ? `down: ${error.message}` : "being dialled"}`);
  const rows = wrap(text, width - 3);
  const shown = [...rows.slice(0, MAX_REASON_ROWS - 1), rows.slice(MAX_REASON_ROWS - 1).join(" ")].filter(
    Boolean,
  );
  return shown.map((row, at) => red(cut(`${at === 0 ? " ✗ " : "   "}${row}`, width)));
}
