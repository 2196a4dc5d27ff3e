import type { SessionEvent } from "../protocol/shapes.ts";
import { applyChange, type Item } from "./items.ts";
import { MarkdownPieces } from "./markdown_pieces.ts";
import { Transcript } from "./transcript.ts";

/** The items that a screen shows, by `seq` and in order. A message has its text in `messages`, as pieces. */
export class Conversation {
  readonly items = new Map<number, Item>();
  readonly messages = new Map<number, MarkdownPieces>();
  readonly #transcript = new Transcript();

  constructor(events: SessionEvent[] = []) {
    this.add(events);
  }

  add(events: SessionEvent[]): void {
    // A message gets all its new text at once, since each addition looks at its whole last piece.
    const texts = new Map<MarkdownPieces, string>();
    for (const event of events) {
      for (const change of this.#transcript.add(event)) {
        if (change.type !== "text" || change.of !== "message") applyChange(this.items, change);
        else if (change.text !== "") {
          const message = this.#messageAt(change.seq);
          texts.set(message, (texts.get(message) ?? "") + change.text);
        }
      }
    }
    for (const [message, text] of texts) message.add(text);
  }

  #messageAt(seq: number): MarkdownPieces {
    if (!this.messages.has(seq)) {
      this.messages.set(seq, new MarkdownPieces());
      this.items.set(seq, { type: "message", seq, text: "" });
    }
    return this.messages.get(seq)!;
  }
}
