import type { Change } from "./items.ts";

/**
 * Gives each tool call's title once, as early as it can be trusted. Claude Code announces a call before it has the
 * input, under a placeholder such as "Terminal", so such a title is held until it is replaced or the agent goes on.
 */
export class ToolTitles {
  /** The titles that may be placeholders, by the id of their call. */
  readonly #held = new Map<string, string>();

  /** The titles that this change makes certain. */
  add(change: Change): string[] {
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
        return renamed || begun ? this.#release(id, title) : [];
      }
      case "request":
        return this.#release(change.call.id, change.title);
      case "text":
        return change.of === "message" && change.text !== "" ? this.#releaseAll() : [];
      case "turn_end":
        return change.stopReason === "end_turn" ? this.#releaseAll() : [];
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
    return held === undefined ? [] : [newTitle || held];
  }
}
