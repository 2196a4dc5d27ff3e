/** Cuts Markdown into pieces as it streams, so that a screen draws only the last one again. */

/** A piece is ended beyond this length even in mid-block, so that drawing it costs the same however long the reply is. */
export const MAX_PIECE_LENGTH = 2000;
/** The same for a table or a nested list, which suffer more from being cut. */
const MAX_BLOCK_LENGTH = 6000;
/** The parser's time grows with the square of these marks, so a piece with more is shown as it was written. */
const MAX_MARKS = 400;
const MARKS = /[*_~[>]/g;
const MAY_BE_MARKDOWN = /[*_~[|`\\]|^\s*([-+#>=]|\d+[.)]\s)|^ {4}/m;
const FENCE = /^([ \t]*)(`{3,}(?=[^`]*$)|~{3,})\s*(\S*)/;
const TABLE_HEAD = /^.*\|.*\n[ |:]*-[ |:-]*\n/;

/** Markdown that can be drawn by itself, or the lines of a block of code. */
export interface Piece {
  text: string;
  /** For code: the language that its fence names, or the empty string. */
  language?: string;
  /** It carries on the block of the piece before it, with no empty row between. */
  joined: boolean;
}

/** Whether a piece's text has any Markdown, and not so much that parsing it would be slow. */
export function isWorthParsing(text: string): boolean {
  return MAY_BE_MARKDOWN.test(text) && (text.match(MARKS)?.length ?? 0) <= MAX_MARKS;
}

/** The pieces of one message. */
export class MarkdownPieces {
  /** The pieces that will not change again. A printer may take them out. */
  readonly finished: Piece[] = [];
  /** The piece that more text may still change, if it has any. */
  open?: Piece;
  #piece: Piece = { text: "", joined: false };
  #partialLine = "";
  #fence?: { marks: string; margin: RegExp };
  /** The indentation of a list whose item a block of code has interrupted. */
  #margin?: RegExp;

  constructor(private readonly maxLength = MAX_PIECE_LENGTH) {}

  add(text: string): void {
    const lines = (this.#partialLine + text).split("\n");
    const last = lines.pop()!;
    for (const line of lines) this.#addLine(this.#shortened(line.replace(/\r$/, "")));
    const line = this.#partialLine = this.#shortened(last);
    const mayBeFence = /^\s*([`~]+$|```|~~~)/.test(line);
    const open = this.#piece.text + (mayBeFence ? "" : this.#unindented(line));
    this.open = /\S/.test(open) ? { ...this.#piece, text: open } : undefined;
  }

  /** Takes the message as complete. */
  end(): void {
    if (this.#partialLine !== "") this.add("\n");
    this.#finish();
    this.open = undefined;
  }

  /** The end of a line, after making pieces of as much as is too long. */
  #shortened(line: string): string {
    while (line.length > this.maxLength) {
      const space = line.lastIndexOf(" ", this.maxLength);
      const insidePair = line.codePointAt(this.maxLength - 1)! > 0xffff;
      const at = space > this.maxLength / 2 ? space + 1 : this.maxLength - Number(insidePair);
      this.#piece.text += `${line.slice(0, at)}\n`;
      this.#finish(true);
      line = line.slice(at);
    }
    return line;
  }

  #unindented(line: string): string {
    const margin = this.#fence?.margin ?? this.#margin;
    return margin ? line.replace(margin, "") : line;
  }

  #addLine(line: string): void {
    const [, indent = "", marks, language = ""] = FENCE.exec(line) ?? [];
    if (this.#fence && marks?.startsWith(this.#fence.marks) && language === "") {
      [this.#margin, this.#fence] = [this.#fence.margin, undefined];
      return this.#finish();
    }
    if (!this.#fence && marks) {
      this.#finish();
      this.#fence = { marks, margin: new RegExp(`^[ \\t]{0,${indent.length}}`) };
      return void (this.#piece.language = language);
    }
    const { text } = this.#piece;
    const atTopLevel = !this.#fence && /^\S/.test(line);
    const head = !this.#fence && text.length > this.maxLength && TABLE_HEAD.exec(text)?.[0];
    if (atTopLevel) this.#margin = undefined;
    if (atTopLevel && text.endsWith("\n\n")) this.#finish();
    else if (text.length > (atTopLevel && !head || this.#fence ? this.maxLength : MAX_BLOCK_LENGTH)) {
      this.#finish(true);
      this.#piece.text = head || "";
    }
    this.#piece.text += `${this.#unindented(line.trim() === "" ? "" : line)}\n`;
  }

  #finish(continues = false): void {
    const { text, language } = this.#piece;
    if (text.trim() !== "") this.finished.push(this.#piece);
    this.#piece = { text: "", language: continues ? language : undefined, joined: continues };
  }
}
