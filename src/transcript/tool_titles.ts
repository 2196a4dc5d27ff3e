import { isObject } from "../protocol/vocabulary.ts";
import type { TranscriptChange } from "./items.ts";

/**
 * Gives each tool call's title once, as early as it can be trusted. Claude Code announces a call before it has the
 * input, under a placeholder such as "Terminal", so such a title is held until it is replaced or the agent goes on.
 */
export class ToolTitles {
  /** The titles that may be placeholders, by the id of their call. */
  readonly #held = new Map<string, string>();
  /** Those of their calls that were announced with an empty input, which is how Claude Code marks a placeholder. */
  readonly #placeholders = new Set<string>();

  /** The titles that this change makes certain. */
  add(change: TranscriptChange): string[] {
    switch (change.type) {
      case "tool_start": {
        const { id, title = "", awaitsInput } = change.call;
        if (!awaitsInput) return [title];
        this.#held.set(id, title);
        return [];
      }
      case "tool_call": {
        const { id, title = "", status } = change;
        const renamed = title !== "" && title !== this.#held.get(id);
        const begun = status !== "pending" && status !== "unfinished";
        if (renamed || begun) return this.#release(id, title);
        if (this.#held.has(id) && isObject(change.input) && change.awaitsInput) this.#placeholders.add(id);
        return [];
      }
      case "request":
        return this.#release(change.call.id, change.title);
      case "text":
        return change.of === "message" && change.text !== "" ? this.#releaseAll() : [];
      case "turn_end":
        if (change.stopReason === "dropped") return [];
        // A turn that was cut short never gave these calls their input, so their titles say nothing.
        if (change.stopReason !== "end_turn") this.#placeholders.forEach((id) => this.#release(id));
        return this.#releaseAll();
      default:
        return [];
    }
  }

  #releaseAll(): string[] {
    return this.#held.size === 0 ? [] : [...this.#held.keys()].flatMap((id) => this.#release(id));
  }

  #release(id: string, newTitle = ""): string[] {
    const held = this.#held.get(id);
    this.#held.delete(id);
    this.#placeholders.delete(id);
    return held === undefined ? [] : [newTitle || held];
  }
}
