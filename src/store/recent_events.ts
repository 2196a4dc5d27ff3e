import type { SessionEvent } from "../protocol/shapes.ts";
import { holdsBlobs } from "./blobs.ts";
import type { Batch, EventQuery } from "./event_log.ts";

/** One burst of a flood. More would outlive V8's young generation, and cost more to collect than it saves. */
const MAX_LENGTH = 160 << 10;
const KEPT_MS = 1000;

/** A batch that is being stored, with the events that its lines were made from. */
export interface FreshBatch extends Batch {
  events: SessionEvent[];
}

/** The events that a session has only just stored, so that a follower who keeps up costs no query and no parse. */
export class RecentEvents {
  #kept: { batch: FreshBatch; json: string }[] = [];
  #length = 0;
  #timer?: ReturnType<typeof setTimeout>;

  /** Takes a batch that has been committed. */
  add(batch: FreshBatch): void {
    const json = batch.lines.join(",");
    if (holdsBlobs(json)) return this.#forget();
    this.#kept.push({ batch, json });
    this.#length += json.length;
    while (this.#length > MAX_LENGTH) this.#length -= this.#kept.shift()!.json.length;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#forget();
    }, KEPT_MS);
  }

  /** All that comes after `since`, as JSON and as values that must not be changed. Null if it is not all here. */
  after(
    { since, promptId }: Pick<EventQuery, "since" | "promptId">,
  ): { json: string; events: SessionEvent[] } | null {
    const from = this.#kept.findLastIndex(({ batch }) => batch.firstSeq === since + 1);
    if (from < 0) return null;
    const wanted = this.#kept.slice(from).filter(({ batch }) =>
      batch.promptId === (promptId ?? batch.promptId)
    );
    return {
      json: `[${wanted.reduce((all, { json }) => all === "" ? json : `${all},${json}`, "")}]`,
      events: ([] as SessionEvent[]).concat(...wanted.map(({ batch }) => batch.events)),
    };
  }

  #forget(): void {
    [this.#kept, this.#length] = [[], 0];
  }
}
