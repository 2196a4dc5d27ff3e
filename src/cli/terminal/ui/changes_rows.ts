/** A changed file, and a line of its diff, as rows. */
import type { PatchLine } from "../../../client/patch.ts";
import type { ChangedFile } from "../../../protocol/code_shapes.ts";
import { clip, inert, inertLine } from "../../../system/inert_text.ts";
import type { Style } from "../../output/style.ts";
import { fitEnd, wrap } from "../../output/text_width.ts";
import { folded, rowWidth, spread } from "../layout.ts";

/** A longer line, such as one of a minified file, is cut. */
const MAX_LINE_LENGTH = 2000;
const NUMBER_WIDTH = 4;
const SIGN_PAINTS: Record<string, keyof Style> = { "+": "green", "-": "red", "@": "cyan", "\\": "dim" };

/** A file's name, what has become of it, and its counts of lines. */
export function fileRow(
  { path, status, added, removed, binary }: ChangedFile,
  { width, isSelected, hasComments }: { width: number; isSelected: boolean; hasComments: boolean },
  { bold, cyan, dim, green, red, yellow }: Style,
): string {
  const counts = binary
    ? dim("bin")
    : [added > 0 && green(`+${added}`), removed > 0 && red(`-${removed}`)].filter(Boolean).join(" ");
  const letter = hasComments ? yellow("*") : dim(inertLine(status[0] ?? " ").toUpperCase());
  const name = fitEnd(inertLine(path), Math.max(2, width - 4 - rowWidth(counts)));
  return spread(`${isSelected ? cyan("▌") : " "}${letter} ${isSelected ? bold(name) : name}`, counts, width);
}

/** A line with its number, and the comment on it. */
export function lineRows(
  { sign, text, number }: PatchLine,
  { width, isSelected, comment }: { width: number; isSelected: boolean; comment?: string },
  style: Style,
): string[] {
  const bar = isSelected ? style.cyan("▌") : " ";
  const gutter = String(number ?? "").padStart(NUMBER_WIDTH);
  const paint = style[SIGN_PAINTS[sign]!] ?? String;
  const shown = inert(
    `${sign === "@" ? "@@" : sign} ${clip(text, sign === "@" ? Math.max(1, width - 12) : MAX_LINE_LENGTH)}`,
  );
  const margin = " ".repeat(gutter.length + 1);
  const rows = [
    ...folded(
      `${(isSelected ? style.inverse : style.dim)(gutter)} ${paint(shown)}`,
      width - 1,
      `${margin}  `,
    ),
  ];
  const said =
    comment?.split("\n").flatMap((line) =>
      wrap(inertLine(clip(line, MAX_LINE_LENGTH)), width - margin.length - 3)
    ) ?? [];
  return [...rows, ...said.map((row) => margin + style.yellow(`* ${row}`))].map((row) => bar + row);
}
