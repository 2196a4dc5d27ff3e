import type { SessionEvent } from "../../../protocol/shapes.ts";
import type { Item } from "../../../transcript/items.ts";
import type { Piece } from "../../../transcript/markdown_pieces.ts";
import { Conversation } from "../../../transcript/conversation.ts";
import type { Style } from "../../output/style.ts";
import { areApart, itemRows } from "../chat/item_rows.ts";
import { markdownRows } from "../chat/markdown_rows.ts";

/** Some rows of one item. */
export interface Block {
  seq: number;
  rows: string[];
}

/** A conversation as rows. They are made from the end, and only as far up as someone looks. */
export class ConversationRows {
  #conversation = new Conversation();
  /** Whether items are open unless they are among `#toggled`. */
  #allOpen = false;
  #toggled = new Set<number>();
  /** The rows of each item or piece, with what they were made for. */
  readonly #cache = new WeakMap<Item | Piece, { key: string; rows: string[] }>();

  constructor(private readonly style: Style) {}

  /** Begins again with these events. */
  replace(events: SessionEvent[]): void {
    this.#conversation = new Conversation(events);
  }

  add(events: SessionEvent[]): void {
    this.#conversation.add(events);
  }

  /** Opens or folds one item, or all. */
  toggle(seq?: number): void {
    if (seq === undefined) [this.#allOpen, this.#toggled] = [!this.#allOpen, new Set()];
    else if (!this.#toggled.delete(seq)) this.#toggled.add(seq);
  }

  /** The blocks, last first. An item with the seq `without` is left out. */
  *backwards(width: number, without?: number): Generator<Block> {
    let below: Item | undefined;
    for (const item of [...this.#conversation.items.values()].reverse()) {
      if (item.seq === without) continue;
      let isLast = true;
      for (const rows of this.#rowsBackwards(item, width)) {
        if (rows.length === 0) continue;
        if (isLast && below && areApart(item.type, below.type)) yield { seq: below.seq, rows: [""] };
        [isLast, below] = [false, item];
        yield { seq: item.seq, rows };
      }
    }
  }

  /** The seq of the first item, which may have begun before the first event. */
  get firstSeq(): number | undefined {
    return this.#conversation.items.keys().next().value;
  }

  *#rowsBackwards(item: Item, width: number): Generator<string[]> {
    const message = this.#conversation.messages.get(item.seq);
    if (!message) {
      const detail = this.#allOpen !== this.#toggled.has(item.seq) ? "whole" : "line";
      return yield this.#cached(item, `${width} ${detail}`, () => itemRows(item, detail, width, this.style));
    }
    const { finished, open } = message;
    for (let at = finished.length - (open ? 0 : 1); at >= 0; at--) {
      const piece = finished[at] ?? open!;
      yield this.#cached(piece, `${width}`, () => markdownRows(piece, width, this.style));
      if (at > 0 && !piece.joined) yield [""];
    }
  }

  #cached(part: Item | Piece, key: string, make: () => string[]): string[] {
    if (this.#cache.get(part)?.key !== key) this.#cache.set(part, { key, rows: make() });
    return this.#cache.get(part)!.rows;
  }
}
