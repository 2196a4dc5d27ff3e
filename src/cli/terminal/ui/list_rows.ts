/** A session, or a host that is down, as rows of the list. */
import type { HostSummary } from "../../../protocol/methods.ts";
import type { Session } from "../../../protocol/shapes.ts";
import { inertLine } from "../../../system/inert_text.ts";
import type { Placed } from "../../output/family.ts";
import { describeMove } from "../../output/progress.ts";
import type { Style } from "../../output/style.ts";
import { wrap } from "../../output/text_width.ts";
import { cut, spread } from "../layout.ts";
import { isUnread, needsPerson } from "./list_order.ts";

const MAX_DEPTH = 3;
const MAX_REASON_ROWS = 3;

/** How a session is drawn. */
export interface RowOptions {
  width: number;
  /** Three rows give the title and the last line one each, and a fourth is left empty. */
  height: number;
  isSelected: boolean;
  /** What a search has found in its transcript. */
  snippet?: string;
}

function stateOf(session: Session): [mark: string, word: string, paint: keyof Style] {
  const { status, asleep, active, held } = session;
  if (needsPerson(session)) return ["!", status === "waiting" || !held ? "waiting" : "held", "yellow"];
  if (status === "crashed" || status === "unreachable") return ["✗", status, "red"];
  if (isUnread(session)) return ["●", "unread", "cyan"];
  if (status === "running" || active) return ["▸", active ? "active" : status, "green"];
  return ["·", asleep ? "asleep" : status, "dim"];
}

/** A session's status, name, title, agent, context, changed lines and last line. */
export function sessionRows({ session, depth }: Placed, options: RowOptions, style: Style): string[] {
  const { bold, cyan, dim, green, red, yellow } = style;
  const { ref, harness, title, usage, changes, pending: [request], lastLine, cwd, status } = session;
  const [mark, word, paint] = stateOf(session);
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
