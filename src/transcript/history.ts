/** A conversation as an agent replays it, turned into the events of a transcript. */
import type { Content } from "../protocol/shapes.ts";
import { isObject } from "../protocol/vocabulary.ts";
import { blockText, textIn } from "./content.ts";
import { type Update, updateKind } from "./updates.ts";

/** The JSON that is kept of a replay. Beyond it the earliest exchanges are left out. */
const MAX_SIZE = 64 << 20;
/** What Gemini CLI replays as if the user had said it. */
const NOT_A_PROMPT = /^(<session_context>|\[Function Response: [^\]]*\]$)/;
const KEPT_KINDS = ["message", "thought", "tool_start", "tool_update", "plan", "info", "usage"];

/** An event that has yet to be given its place in a session's log. */
export type PastEvent = { type: "prompt"; prompt: Content } | { type: "update"; update: Update };

/** A prompt and what followed it. */
interface Exchange {
  messageId: string;
  prompt: Content;
  updates: Update[];
  size: number;
}

/** Gathers a replay. */
export class History {
  /** Whether its beginning has been left out. */
  cut = false;
  readonly #exchanges: Exchange[] = [];
  #size = 0;

  /** Takes the next update, whose JSON has `size` characters. */
  add(update: Update, size: number): void {
    const kind = updateKind(update);
    const { content } = update;
    if (kind === "prompt") {
      if (!isObject(content) || NOT_A_PROMPT.test(blockText(content))) return;
      const [latest, messageId] = [this.#exchanges.at(-1), textIn(update.messageId)];
      const continues = latest?.updates.length === 0 && latest.messageId === messageId;
      (continues ? latest : this.#begin(messageId)).prompt.push({ ...content, type: textIn(content.type) });
    } else if (KEPT_KINDS.includes(kind)) (this.#exchanges.at(-1) ?? this.#begin("")).updates.push(update);
    else return;
    this.#grow(size);
  }

  /** Whether anything was said in it. */
  get isEmpty(): boolean {
    const said = (update: Update) => updateKind(update) === "message";
    return !this.#exchanges.some(({ prompt, updates }) => prompt.length > 0 || updates.some(said));
  }

  /** A short key for each prompt, by which a later replay tells what is new. */
  keys(): string[] {
    return this.#exchanges.filter(({ prompt }) => prompt.length > 0).map(keyOf);
  }

  /** The events: all of them, or those from the first prompt that is not among an earlier replay's `keys`. */
  events(seen?: string[]): PastEvent[] {
    const left = new Map([...Map.groupBy(seen ?? [], (key) => key)].map(([key, all]) => [key, all.length]));
    const first = !seen ? 0 : this.#exchanges.findIndex((exchange) => {
      if (exchange.prompt.length === 0) return false;
      const key = keyOf(exchange);
      const count = left.get(key) ?? 0;
      left.set(key, count - 1);
      return count === 0;
    });
    return (first < 0 ? [] : this.#exchanges.slice(first)).flatMap(({ prompt, updates }): PastEvent[] => [
      ...prompt.length > 0 ? [{ type: "prompt" as const, prompt }] : [],
      ...updates.map((update) => ({ type: "update" as const, update })),
    ]);
  }

  #begin(messageId: string): Exchange {
    const exchange = { messageId, prompt: [], updates: [], size: 0 };
    this.#exchanges.push(exchange);
    return exchange;
  }

  #grow(size: number): void {
    const latest = this.#exchanges.at(-1);
    if (latest) latest.size += size;
    for (this.#size += size; this.#size > MAX_SIZE; this.cut = true) {
      this.#size -= this.#exchanges.shift()?.size ?? this.#size;
    }
  }
}

/** The length and a checksum of a prompt's text. Its message id will not do: an agent may make new ones for each replay. */
function keyOf({ prompt }: Exchange): string {
  const text = prompt.map(blockText).join("");
  let sum = 0;
  for (let at = 0; at < text.length; at++) sum = Math.imul(sum, 31) + text.charCodeAt(at) | 0;
  return `${text.length}:${sum}`;
}
