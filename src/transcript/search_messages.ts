import type { SessionEvent } from "../protocol/shapes.ts";
import type { TranscriptChange } from "./items.ts";
import { hasEnded } from "./open_calls.ts";
import { Transcript } from "./transcript.ts";

/** A long reply is given in pieces of about this many characters, each ending at white space if it can. */
export const PIECE_LENGTH = 16 << 10;
/** How much may queue behind a tool call that is still open, before its title is taken as it stands. */
const MAX_QUEUED = { messages: 200, characters: 256 << 10 };

/** A prompt, a piece of a reply or a tool call's title. `seq` is that of the event that began it. */
export interface SearchMessage {
  seq: number;
  role: "user" | "agent" | "tool";
  text: string;
}

/**
 * Turns events into finished messages for the search index, always in the order of their `seq`. A tool call is
 * finished, and its title final, when it ends or asks for permission, or at the next prompt or the turn's end.
 * Later messages queue behind it meanwhile.
 *
 * A new reader that is given the events after `resumeAfter` returns exactly the messages that this one has yet to.
 */
export class SearchMessages {
  readonly #transcript = new Transcript();
  /** The messages that have not been returned yet. */
  readonly #queue: SearchMessage[] = [];
  #queuedCharacters = 0;
  /** The queued messages that can still change: the reply, and tool calls by their ids, oldest first. */
  #reply?: SearchMessage;
  readonly #calls = new Map<string, SearchMessage>();

  /** `lastSeq` is the event after which this reader begins. */
  constructor(private lastSeq: number) {}

  /** The seq to store as indexed, once the messages that have been returned are stored. */
  get resumeAfter(): number {
    const [first] = this.#queue;
    return first ? first.seq - 1 : this.lastSeq;
  }

  /** Takes the next events, and returns the messages that they finish. */
  add(events: Iterable<SessionEvent>): SearchMessage[] {
    const finished: SearchMessage[] = [];
    for (const event of events) {
      this.lastSeq = event.seq;
      for (const change of this.#transcript.add(event)) this.#apply(change);
      this.#dequeue(finished);
    }
    return finished;
  }

  /** Returns the unfinished messages as they stand. Call it at the end of the log if no turn is running. */
  flush(): SearchMessage[] {
    this.#finishAll();
    return this.#dequeue([]);
  }

  #apply(change: TranscriptChange): void {
    switch (change.type) {
      case "text":
        if (change.of === "message" && change.text !== "") this.#addToReply(change.text);
        break;
      case "prompt":
        this.#finishAll();
        this.#setText(this.#enqueue("user"), change.text);
        break;
      case "tool_start":
        this.#reply = undefined;
        // Each announcement is a message of its own, because a reader that resumes cannot tell a repeated one.
        this.#calls.delete(change.call.id);
        this.#calls.set(change.call.id, this.#enqueue("tool"));
        break;
      case "tool_call":
        this.#retitle(change.id, change.title, hasEnded(change));
        break;
      case "request":
        this.#retitle(change.call.id, change.call.title, true);
        break;
      case "turn_end":
        // The transcript has already ended the turn's tool calls.
        this.#reply = undefined;
    }
  }

  #addToReply(chunk: string): void {
    const reply = this.#reply ??= this.#enqueue("agent");
    this.#setText(reply, reply.text + chunk);
    const { length } = reply.text;
    if (length >= 2 * PIECE_LENGTH || length >= PIECE_LENGTH && /\s$/.test(chunk)) this.#reply = undefined;
  }

  #retitle(id: string, title: string | undefined, final: boolean): void {
    const message = this.#calls.get(id);
    if (message && title) this.#setText(message, title);
    if (final) this.#calls.delete(id);
  }

  #finishAll(): void {
    this.#reply = undefined;
    this.#calls.clear();
  }

  #enqueue(role: SearchMessage["role"]): SearchMessage {
    const message = { seq: this.lastSeq, role, text: "" };
    this.#queue.push(message);
    return message;
  }

  #setText(message: SearchMessage, text: string): void {
    this.#queuedCharacters += text.length - message.text.length;
    message.text = text;
  }

  /** Moves the finished messages at the front of the queue to `finished`, and returns that. */
  #dequeue(finished: SearchMessage[]): SearchMessage[] {
    for (let first = this.#queue[0]; first && first !== this.#reply; first = this.#queue[0]) {
      const [id, oldestOpen] = this.#calls.entries().next().value ?? [];
      if (id !== undefined && first === oldestOpen) {
        const { messages, characters } = MAX_QUEUED;
        if (this.#queue.length <= messages && this.#queuedCharacters <= characters) break;
        this.#calls.delete(id);
      }
      this.#queue.shift();
      this.#queuedCharacters -= first.text.length;
      if (first.text !== "") finished.push(first);
    }
    return finished;
  }
}
