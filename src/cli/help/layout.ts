import type { Io } from "../framework/io.ts";
import { type Style, styleOf } from "../output/style.ts";
import { wrap } from "../output/text_width.ts";
import type { Entry } from "./outline.ts";

const MAX_WIDTH = 100;
/** A longer term gets a line to itself. */
const MAX_TERM_WIDTH = 30;

/** One part of a help text: a paragraph, a list under a heading, or command lines with their purposes. */
export type Block =
  | string
  | { heading: string; entries: readonly Entry[] }
  | { heading: string; examples: readonly Entry[] };

/** Lays blocks out for the terminal's width. */
export function layOut(blocks: Block[], io: Io): string {
  const style = styleOf(io, "stdout");
  const width = Math.max(40, Math.min(MAX_WIDTH, io.isTerminal("stdout") ? io.size().columns : MAX_WIDTH));
  const terms = blocks.flatMap((block) =>
    typeof block === "object" && "entries" in block ? block.entries : []
  );
  const limit = Math.min(MAX_TERM_WIDTH, width / 3);
  const indent = Math.max(0, ...terms.map(([{ length }]) => length > limit ? 0 : length)) + 4;
  const parts = blocks.map((block) => {
    if (typeof block === "string") return wrap(block, width);
    const lines = "entries" in block
      ? block.entries.flatMap((entry) => entryLines(entry, indent, width, style))
      // A command line is never broken, so that it can be pasted.
      : block.examples.flatMap((
        [line, purpose],
      ) => [...wrap(purpose, width - 4).map((row) => style.dim(`  # ${row}`)), `  ${line}`]);
    return lines.length > 0 ? [style.bold(`${block.heading}:`), ...lines] : [];
  });
  return parts.filter((lines) => lines.length > 0).map((lines) => `${lines.join("\n")}\n`).join("\n");
}

function entryLines([term, meaning]: Entry, indent: number, width: number, { cyan }: Style): string[] {
  const rows = wrap(meaning, width - indent).map((row) => " ".repeat(indent) + row);
  const lead = `  ${cyan(term)}`;
  return term.length + 4 > indent
    ? [lead, ...rows]
    : [lead + rows[0]!.slice(term.length + 2), ...rows.slice(1)];
}
