import { replyText } from "../../transcript/content.ts";
import type { SessionEvent } from "../../protocol/shapes.ts";

/** Whether the agent's text after this event is a new message. A plan is how some agents report a tool call. */
function endsMessage(event: SessionEvent): boolean {
  // An update to a call does not count: one that runs in the background reports in mid-sentence.
  if (event.type !== "update") return event.type === "permission";
  return event.update.sessionUpdate === "tool_call" || event.update.sessionUpdate === "plan";
}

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
  #messageId?: string;

  /** What this event adds to the reply. */
  add(event: SessionEvent): string {
    if (event.type === "turn_end") return this.#betweenMessages ? "" : this.#blanks;
    if (endsMessage(event)) this.#endMessage();
    const text = replyText(event);
    if (text === "" || event.type !== "update") return "";
    const { messageId } = event.update;
    if (typeof messageId === "string") {
      if (messageId !== (this.#messageId ?? messageId)) this.#endMessage();
      this.#messageId = messageId;
    }
    const words = text.trimEnd();
    return (words && this.#addWords(words)) + this.#addBlanks(text.slice(words.length));
  }

  #endMessage(): void {
    [this.#betweenMessages, this.#blanks] = [true, ""];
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
