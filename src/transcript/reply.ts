import type { TranscriptChange } from "./items.ts";

/**
 * Joins a turn's messages into its reply, with exactly one blank line between two. Within a message the text
 * is the agent's own. The result does not depend on how the text is cut into chunks or pages.
 */
export class Reply {
  /** Where the text that has been returned so far ends. */
  #at: "start" | "mid-line" | "line-start" = "start";
  /** Blank lines that are held back, because they are dropped if they turn out to be between messages. */
  #blanks = "";
  #betweenMessages = false;

  /** What this change adds to the reply. */
  add(change: TranscriptChange): string {
    if (change.type === "turn_end") return this.#betweenMessages ? "" : this.#blanks;
    if (change.type === "message_end") [this.#betweenMessages, this.#blanks] = [true, ""];
    if (change.type !== "text" || change.of !== "message") return "";
    const { text } = change;
    const words = text.trimEnd();
    return (words && this.#addWords(words)) + this.#addBlanks(text.slice(words.length));
  }

  #addWords(words: string): string {
    let text = this.#blanks + words;
    if (this.#betweenMessages) {
      const gap = { "start": "", "mid-line": "\n\n", "line-start": "\n" }[this.#at];
      // The first line keeps its indentation.
      text = gap + text.slice(text.lastIndexOf("\n", text.search(/\S/)) + 1);
    }
    [this.#at, this.#blanks, this.#betweenMessages] = ["mid-line", "", false];
    return text;
  }

  /** A line's own end is passed on at once, so that a reader of lines is not kept waiting. */
  #addBlanks(blanks: string): string {
    const inLine = this.#at === "mid-line" && !this.#betweenMessages;
    const passed = inLine ? blanks.slice(0, blanks.indexOf("\n") + 1 || undefined) : "";
    if (passed.endsWith("\n")) this.#at = "line-start";
    this.#blanks += blanks.slice(passed.length);
    return passed;
  }
}
