/** Measuring and cutting inert text by the cells that it takes on a terminal. A grapheme is never split. */
import { eastAsianWidth } from "get-east-asian-width";

const ASCII = /^[ -~]*$/;
/** Text in which no character joins its neighbour: Latin, Greek, Cyrillic, symbols, kana, Han and Hangul. */
const UNJOINED =
  /^[\t\n -\u02ff\u0370-\u0482\u2010-\u2027\u2190-\u2bff\u3000-\u3029\u3041-\u3096\u30a0-\u9fff\uac00-\ud7a3]*$/;

let segmenter: Intl.Segmenter | undefined;

/** The segmenter is made at its first use, because that takes milliseconds and most text does without it. */
function segments(text: string): Intl.Segments {
  return (segmenter ??= new Intl.Segmenter()).segment(text);
}

/** The characters of a text as a person counts them: a flag, or a letter with its accents, is one. */
export function* graphemes(text: string): Generator<string> {
  if (UNJOINED.test(text)) yield* text;
  else for (const { segment } of segments(text)) yield segment;
}

/** The cells that one grapheme takes. */
export function cellsOf(grapheme: string): number {
  if (grapheme.length === 1 && grapheme >= " " && grapheme <= "~") return 1;
  if (grapheme.length === 1 && UNJOINED.test(grapheme)) return eastAsianWidth(grapheme.charCodeAt(0));
  // These patterns are written here so that a command with only plain text to show never compiles them.
  if (/^(\p{Emoji_Presentation}|\p{Emoji}(\ufe0f|\p{Emoji_Modifier}))/u.test(grapheme)) return 2;
  const spacing = grapheme.replace(/[\p{Mn}\p{Me}\p{Cf}\u1160-\u11ff]/gu, "");
  return [...spacing].reduce((cells, char) => cells + eastAsianWidth(char.codePointAt(0)!), 0);
}

/** The cells that a line takes. */
export function widthOf(text: string): number {
  if (ASCII.test(text)) return text.length;
  let width = 0;
  for (const grapheme of graphemes(text)) width += cellsOf(grapheme);
  return width;
}

/** As many of the graphemes, from the first on, as fit in `width` cells. */
function leading(all: Iterable<string>, width: number): string[] {
  const taken: string[] = [];
  for (const grapheme of all) {
    if ((width -= cellsOf(grapheme)) < 0) break;
    taken.push(grapheme);
  }
  return taken;
}

/** The line in at most `width` cells, ending in an ellipsis when some was cut. */
export function fit(text: string, width: number): string {
  return widthOf(text) <= width ? text : `${leading(graphemes(text), width - 1).join("")}…`;
}

/** The line in at most `width` cells, starting with an ellipsis when some was cut. */
export function fitEnd(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  return `…${leading([...graphemes(text)].reverse(), width - 1).reverse().join("")}`;
}

/** The line as rows of at most `width` cells, broken at a space where there is one. No row is left empty. */
export function wrap(text: string, width: number): string[] {
  if (text.length <= width && ASCII.test(text)) return [text];
  const rows: string[] = [];
  let [from, at, used] = [0, 0, 0];
  /** Where the row's last space is, and the cells that the row takes up to and with it. */
  let [space, usedAtSpace] = [0, 0];
  for (const grapheme of graphemes(text)) {
    const cells = cellsOf(grapheme);
    used += cells;
    if (grapheme === " ") [space, usedAtSpace] = [at, used];
    if (used > width && space > from) {
      rows.push(text.slice(from, space));
      [from, used] = [space + 1, used - usedAtSpace];
    }
    if (used > width && at > from) {
      rows.push(text.slice(from, at));
      [from, used] = [at, cells];
    }
    at += grapheme.length;
  }
  return [...rows, text.slice(from)];
}
