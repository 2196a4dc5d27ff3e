/** Measuring and cutting inert text by the cells that it takes on a terminal. */

const ASCII = /^[ -~]*$/;

/** The cells that one code point takes. */
export function cellsOf(char: string): number {
  if (char < "\u0300") return 1;
  // Written here, so that a command with only plain text to show never builds them.
  const [none, two] = [
    /[\p{Mn}\p{Me}\p{Cf}]/u,
    /[\u1100-\u115f\u2e80-\u303e\u3041-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}\p{Emoji_Presentation}]/u,
  ];
  return none.test(char) ? 0 : two.test(char) ? 2 : 1;
}

/** The cells that a line takes. */
export function widthOf(text: string): number {
  if (ASCII.test(text)) return text.length;
  let width = 0;
  for (const char of text) width += cellsOf(char);
  return width;
}

/** Where the line, from index `from`, has filled `width` cells. At least one character always fits. */
function endOfRow(text: string, from: number, width: number): number {
  let at = from;
  for (let used = 0; at < text.length;) {
    const char = String.fromCodePoint(text.codePointAt(at)!);
    if ((used += cellsOf(char)) > width && at > from) break;
    at += char.length;
  }
  return at;
}

/** The line in at most `width` cells, ending in an ellipsis when some was cut. */
export function fit(text: string, width: number): string {
  return widthOf(text) <= width ? text : `${text.slice(0, endOfRow(text, 0, width - 1))}…`;
}

/** The line as rows of at most `width` cells, broken at a space where there is one. */
export function wrap(text: string, width: number): string[] {
  const rows: string[] = [];
  for (let from = 0;;) {
    const end = endOfRow(text, from, width);
    if (end === text.length) return [...rows, text.slice(from)];
    const space = text.slice(from, end + 1).lastIndexOf(" ");
    rows.push(text.slice(from, space > 0 ? from + space : end));
    from = space > 0 ? from + space + 1 : end;
  }
}
