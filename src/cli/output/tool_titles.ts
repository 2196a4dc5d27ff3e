import { awaitsInput, replyText, textIn } from "../../transcript/content.ts";
import type { SessionEvent } from "../../protocol/shapes.ts";

/**
 * Gives each tool call's title once. Claude Code announces a call before it has the input, under a placeholder
 * such as "Terminal", so such a title waits for the update that replaces it or shows that it stands.
 */
export class ToolTitles {
  #waiting = new Map<unknown, string>();

  /** The titles that are settled by this event. */
  add(event: SessionEvent): string[] {
    if (event.type === "permission") return this.#settle(event.toolCall.toolCallId, event.title);
    if (event.type === "turn_end" ? event.stopReason === "end_turn" : replyText(event) !== "") {
      return this.#waiting.size === 0 ? [] : [...this.#waiting.keys()].flatMap((id) => this.#settle(id));
    }
    if (event.type !== "update") return [];
    const { sessionUpdate, toolCallId: id, status } = event.update;
    const title = textIn(event.update.title);
    if (sessionUpdate === "tool_call") {
      if (!awaitsInput(event.update)) return [title];
      this.#waiting.set(id, title);
    } else if (sessionUpdate === "tool_call_update") {
      const renamed = title !== "" && title !== this.#waiting.get(id);
      if (renamed || (status ?? "pending") !== "pending") return this.#settle(id, title);
    }
    return [];
  }

  #settle(id: unknown, title = ""): string[] {
    const first = this.#waiting.get(id);
    this.#waiting.delete(id);
    return first === undefined ? [] : [title || first];
  }
}
