import type { EventOf, SessionEvent } from "../protocol/shapes.ts";
import { blockText, objectsIn, textIn } from "./content.ts";
import type { AgentText, Plan, PlanEntry, ToolCall, TranscriptChange } from "./items.ts";
import { describePrompt, mediaIn } from "./media.ts";
import { MAX_OPEN_CALLS, OpenCalls } from "./open_calls.ts";
import { requestOf } from "./tool_details.ts";
import { type Update, updateKind } from "./updates.ts";

const MESSAGE_END: TranscriptChange = { type: "message_end" };

/**
 * The reducer from a session's events to the changes of its transcript. It keeps only the open tool calls and the
 * turn's plan, never any text, and it may begin at any event. A printer writes each change and forgets it; a screen
 * keeps the items with `applyChange`. Events and updates of unknown kinds change nothing.
 */
export class Transcript {
  readonly #calls = new OpenCalls();
  /** The message or thought that the next chunk of the same type would continue. */
  #text?: Pick<AgentText, "type" | "seq">;
  /** The latest id that the agent gave to a message of its reply. */
  #messageId?: string;
  #plan?: Plan;
  /** The turn that the plan and the open calls belong to. */
  #turnId: string | null = null;

  /** The tool calls that are under way, oldest first. */
  get openCalls(): ToolCall[] {
    return this.#calls.all;
  }

  /** Takes the next event, and returns what it changes. A change is never altered after it has been returned. */
  add(event: SessionEvent): TranscriptChange[] {
    if (event.type === "update") {
      this.#turnId = event.promptId ?? this.#turnId;
      return this.#update(event.update, event.seq);
    }
    const changes = this.#daemonEvent(event);
    if (changes.length > 0) this.#text = undefined;
    return changes;
  }

  #daemonEvent(event: Exclude<SessionEvent, { type: "update" }>): TranscriptChange[] {
    const { seq } = event;
    switch (event.type) {
      case "prompt":
        return [...event.denial ? [MESSAGE_END] : [], {
          type: "prompt",
          seq,
          text: describePrompt(event.prompt),
          steered: event.steered ?? false,
        }];
      case "permission": {
        const request = requestOf(event);
        if (request.asked) this.#calls.markAsked(request.call.id);
        return [MESSAGE_END, request];
      }
      case "question": {
        const { id, message, fields } = event;
        return [MESSAGE_END, { type: "question", seq, id, message, fields }];
      }
      case "answer": {
        const { id: requestId, title, answer, by, values, rule } = event;
        const rules = event.rules ?? (rule === undefined ? undefined : [rule]);
        return [{
          type: "answer",
          seq,
          requestId,
          title,
          answer,
          by,
          ...values && { values },
          ...rules && { rules },
        }];
      }
      case "notice":
        return [{ type: "notice", seq, text: event.message }];
      case "turn_end":
        return this.#endTurn(event);
      default:
        event satisfies never; // A new type must be given its items here. One from a newer build changes nothing.
        return [];
    }
  }

  #update(update: Update, seq: number): TranscriptChange[] {
    const kind = updateKind(update);
    switch (kind) {
      case "message":
      case "thought": {
        const media = kind === "message" && mediaIn(update.content);
        if (!media) return this.#chunk(kind, update, seq);
        this.#text = undefined;
        return [{ type: "media", seq, ...media }];
      }
      case "tool_start": {
        this.#text = undefined;
        const call = this.#calls.merge(update, seq);
        return [MESSAGE_END, { type: "tool_start", call }, call, ...this.#calls.giveUp(MAX_OPEN_CALLS)];
      }
      case "tool_update":
        // This does not end the message, because a call that runs in the background reports in mid-sentence.
        // A call that began before the first event is shown only if the update says what it is.
        if (update.title === undefined && !this.#calls.knows(update)) return [];
        return [this.#calls.merge(update, seq), ...this.#calls.giveUp(MAX_OPEN_CALLS)];
      case "plan":
        // Some agents report a tool call as a plan, so a plan ends the message too.
        this.#text = undefined;
        return [MESSAGE_END, ...this.#revisePlan(update, seq)];
      default:
        return [];
    }
  }

  #chunk(type: AgentText["type"], update: Update, seq: number): TranscriptChange[] {
    const text = blockText(update.content);
    const messageId = typeof update.messageId === "string" ? update.messageId : undefined;
    let newMessage = false;
    if (type === "message" && text !== "") {
      // The agent's ids say where a message ends. Without them, a thought comes between two.
      newMessage = messageId === undefined
        ? this.#text?.type === "thought"
        : messageId !== (this.#messageId ?? messageId);
      this.#messageId = messageId ?? this.#messageId;
    }
    const item = !newMessage && this.#text?.type === type ? this.#text : { type, seq };
    if (text !== "") this.#text = item;
    const chunk: TranscriptChange = { type: "text", of: type, seq: item.seq, text, messageId };
    return newMessage ? [MESSAGE_END, chunk] : [chunk];
  }

  #revisePlan(update: Update, seq: number): Plan[] {
    const entries = objectsIn(update.entries).map(({ content, status }): PlanEntry => ({
      text: textIn(content),
      status: status === "completed" ? status : status === "in_progress" ? "running" : "pending",
    }));
    // An agent may send the same plan twice, once streamed and once whole.
    if (JSON.stringify(entries) === JSON.stringify(this.#plan?.entries)) return [];
    this.#plan = { type: "plan", seq: this.#plan?.seq ?? seq, entries };
    return [this.#plan];
  }

  #endTurn({ seq, promptId, stopReason, error, forced = false }: EventOf<"turn_end">): TranscriptChange[] {
    const end: TranscriptChange = { type: "turn_end", seq, stopReason, error: error?.message, forced };
    // A prompt that is taken off the queue ends while another turn runs on.
    if (stopReason === "dropped" || this.#turnId !== null && this.#turnId !== promptId) return [end];
    [this.#plan, this.#turnId] = [undefined, null];
    return [...this.#calls.giveUp(0), end];
  }
}
