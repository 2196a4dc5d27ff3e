import { signal } from "@preact/signals";
import { EventWindow } from "../../src/client/event_window.ts";
import { Failure } from "../../src/protocol/failure.ts";
import type { SessionEvent } from "../../src/protocol/shapes.ts";
import { Conversation } from "../../src/transcript/conversation.ts";
import type { Item, Media } from "../../src/transcript/items.ts";
import type { Piece } from "../../src/transcript/markdown_pieces.ts";
import { mediaIn } from "../../src/transcript/media.ts";
import { call, heardOf } from "./daemon.ts";

/** One thing to draw: an item, or a piece of a message. */
export type Block = { key: string; seq: number } & ({ item: Item; media?: Media[] } | { piece: Piece });

/** A stretch of one session's conversation. */
export class Feed {
  /** Grows with each change. */
  readonly version = signal(0);
  readonly problem = signal<Failure | undefined>(undefined);
  readonly window: EventWindow;
  #conversation = new Conversation();
  /** The images and files of each prompt. */
  #attached = new Map<number, Media[]>();

  constructor(session: string) {
    const add = (events: SessionEvent[]) => {
      this.#conversation.add(events);
      for (const event of events) {
        if (event.type === "prompt") {
          this.#attached.set(
            event.seq,
            event.prompt.flatMap((block) => mediaIn(block) ?? []),
          );
        }
      }
      this.problem.value = undefined;
      this.version.value++;
    };
    this.window = new EventWindow(call, session, (signal) => ({ signal }), {
      added: add,
      replaced: (events) => {
        [this.#conversation, this.#attached] = [new Conversation(), new Map()];
        add(events);
      },
      session: heardOf,
      failed: (error) => this.problem.value = Failure.from(error),
    });
  }

  /** All the blocks, in order. */
  get blocks(): Block[] {
    const { items, messages } = this.#conversation;
    return [...items.values()].flatMap((item): Block | Block[] => {
      const { seq } = item;
      const message = messages.get(seq);
      if (!message) return { key: `${seq}`, seq, item, media: this.#attached.get(seq) };
      return message.finished.concat(message.open ?? []).map((piece, at) => ({
        key: `${seq}.${at}`,
        seq,
        piece,
      }));
    });
  }
}
