import { inert } from "../../system/inert_text.ts";
import type { Style } from "./style.ts";

const CONTEXT_LINES = 2;
/** Past this many pairs of lines, the changed middle is shown as replaced whole, so that cost stays linear. */
const MAX_COMPARED_PAIRS = 4_000_000;

type Line = [sign: " " | "-" | "+", text: string];

/** The change between two texts, a line each, with a little of what is around it. */
export function renderDiff(before: string, after: string, { red, green, dim }: Style): string[] {
  const lines = compare(linesOf(before), linesOf(after));
  const near = (at: number) =>
    lines.slice(Math.max(0, at - CONTEXT_LINES), at + CONTEXT_LINES + 1).some(([sign]) => sign !== " ");
  const paints = { " ": dim, "-": red, "+": green };
  return lines.flatMap(([sign, text], at) =>
    near(at) ? paints[sign](`${sign} ${inert(text)}`) : at > 0 && near(at - 1) ? dim("  …") : []
  );
}

function linesOf(text: string): string[] {
  return text === "" ? [] : text.replace(/\r?\n$/, "").split(/\r?\n/);
}

function compare(a: string[], b: string[]): Line[] {
  let [head, tail] = [0, 0];
  const shorter = Math.min(a.length, b.length);
  while (head < shorter && a[head] === b[head]) head++;
  while (head + tail < shorter && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const same = (lines: string[]) => lines.map((text): Line => [" ", text]);
  return same(a.slice(0, head)).concat(
    align(a.slice(head, a.length - tail), b.slice(head, b.length - tail)),
    same(a.slice(a.length - tail)),
  );
}

/** By the longest common subsequence. */
function align(a: string[], b: string[]): Line[] {
  const stride = b.length + 1;
  const affordable = a.length * b.length <= MAX_COMPARED_PAIRS;
  const common = new Uint16Array(affordable ? (a.length + 1) * stride : 0);
  const at = (i: number, j: number) => common[i * stride + j] ?? 0;
  for (let i = affordable ? a.length - 1 : -1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      common[i * stride + j] = a[i] === b[j] ? at(i + 1, j + 1) + 1 : Math.max(at(i + 1, j), at(i, j + 1));
    }
  }
  const lines: Line[] = [];
  for (let [i, j] = [0, 0]; i < a.length || j < b.length;) {
    if (a[i] === b[j]) {
      lines.push([" ", a[i++]!]);
      j++;
    } else if (j === b.length || i < a.length && at(i + 1, j) >= at(i, j + 1)) lines.push(["-", a[i++]!]);
    else lines.push(["+", b[j++]!]);
  }
  return lines;
}
