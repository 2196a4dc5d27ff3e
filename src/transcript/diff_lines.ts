import { diffArrays } from "diff";
import { inert } from "../system/inert_text.ts";

const CONTEXT_LINES = 2;
/** When the search for the shortest diff takes longer than this, the changed middle is shown as replaced whole. */
const SEARCH_MS = 250;
/** Characters that take no room, or that look like a space. */
const INVISIBLE = /(?! )[\p{Default_Ignorable_Code_Point}\p{Zs}]/gu;

/** A line of inert text, and how it is set off. */
export interface ShownLine {
  text: string;
  tone?: "added" | "removed" | "dim" | "bold";
}

type Sign = " " | "-" | "+";
/** The text includes its line ending, so that a line counts as changed if only its ending has. */
type Line = [sign: Sign, text: string];

/** The diff of two texts, with a few lines of context. Changes to invisible characters are spelled out. */
export function diffLines(before: string, after: string): ShownLine[] {
  const dim = (text: string): ShownLine => ({ text, tone: "dim" });
  const lines = compare(...linesOfBoth(before, after));
  const respaced = respacedLines(lines);
  const near = (at: number) =>
    lines.slice(Math.max(0, at - CONTEXT_LINES), at + CONTEXT_LINES + 1).some(([sign]) => sign !== " ");
  return lines.flatMap(([sign, text], at) => {
    if (!near(at)) return at > 0 && near(at - 1) ? dim("  …") : [];
    if (sign === " ") return dim(`  ${inert(text.replace(/\r?\n$/, ""))}`);
    const line: ShownLine = {
      text: `${sign} ${spelledOut(text, respaced.has(withoutBlanks(text)))}`,
      tone: sign === "-" ? "removed" : "added",
    };
    return text.endsWith("\n") ? line : [line, dim("\\ No newline at the end")];
  });
}

/** Splits both texts into lines. CRLF endings, or a missing final newline, are ignored if both texts have them. */
function linesOfBoth(...texts: [string, string]): [string[], string[]] {
  const allCrlf = !texts.some((text) => /(?<!\r)\n/.test(text));
  const excerpts = !texts.some((text) => text.endsWith("\n"));
  const split = (text: string) => {
    const ended = (allCrlf ? text.replaceAll("\r\n", "\n") : text) + (excerpts ? "\n" : "");
    return text === "" ? [] : ended.split(/(?<=\n)/);
  };
  return [split(texts[0]), split(texts[1])];
}

function compare(a: string[], b: string[]): Line[] {
  let [head, tail] = [0, 0];
  const shorter = Math.min(a.length, b.length);
  while (head < shorter && a[head] === b[head]) head++;
  while (head + tail < shorter && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const [removed, added] = [a.slice(head, a.length - tail), b.slice(head, b.length - tail)];
  const signed = (sign: Sign, texts: string[]) => texts.map((text): Line => [sign, text]);
  const middle = diffArrays(removed, added, { timeout: SEARCH_MS })
    ?.flatMap((change) => signed(change.added ? "+" : change.removed ? "-" : " ", change.value));
  return signed(" ", a.slice(0, head)).concat(
    middle ?? signed("-", removed).concat(signed("+", added)),
    signed(" ", a.slice(a.length - tail)),
  );
}

function withoutBlanks(text: string): string {
  return text.replace(/\s+/g, "");
}

/** The lines, without their blanks, that are both removed and added and may differ only by tabs for spaces. */
function respacedLines(lines: Line[]): Set<string> {
  const changed = (wanted: Sign, tabs: boolean) =>
    new Set(
      lines.filter(([sign, text]) => sign === wanted && text.includes("\t") === tabs)
        .map(([, text]) => withoutBlanks(text)),
    );
  return changed("-", true).intersection(changed("+", false))
    .union(changed("-", false).intersection(changed("+", true)));
}

/** Marks what would be invisible in a changed line: a CR, a BOM and the like, and its trailing or all blanks. */
function spelledOut(line: string, allBlanks: boolean): string {
  const text = line.replace(/\n$/, "");
  const from = allBlanks ? 0 : text.trimEnd().length;
  const marked = text.slice(0, from) + text.slice(from).replaceAll(" ", "·").replaceAll("\t", "→");
  return inert(marked).replace(INVISIBLE, (char) => {
    const code = char.codePointAt(0)!.toString(16);
    return code.length > 4 ? `\\u{${code}}` : `\\u${code.padStart(4, "0")}`;
  });
}
