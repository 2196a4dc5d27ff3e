import { widthOf } from "./text_width.ts";

/** A word with the spaces before it. A command in backticks counts as one word. */
const WORD = / *(?:`[^`]*`|[^ ])+/g;
/** The margin of a line that quotes a host or an agent. */
const QUOTED = /^ {2}\| /;

/**
 * Inert prose as rows of `width` cells, with each sentence on a new row. A longer word, such as a path, is left
 * whole. Every row but the first has a margin, so that none can pass for a command that follows the text.
 */
export function wrapSentences(text: string, width: number): string[] {
  const rows: string[] = [];
  for (const line of text.split("\n")) {
    const quoted = QUOTED.exec(line)?.[0];
    const margin = quoted ?? "  ";
    const [first = "", ...words] = line.slice(quoted?.length).match(WORD) ?? [];
    let row = rows.length === 0 ? first : margin + first;
    for (const word of words) {
      const newSentence = !quoted && row.endsWith(".") && /^ ([A-Z]|acpmux$)/.test(word);
      if (!newSentence && widthOf(row + word) <= width) row += word;
      else {
        rows.push(row);
        row = margin + word.trimStart();
      }
    }
    rows.push(row);
  }
  return rows;
}
