/** A transcript cut down to what another agent needs to carry on from it. No model is asked. */
import type { SessionEvent } from "../protocol/shapes.ts";
import { clip } from "../system/inert_text.ts";
import type { TranscriptChange } from "./items.ts";
import { hasEnded } from "./open_calls.ts";
import { Transcript } from "./transcript.ts";

/** About 12,000 tokens, which leaves most of even a small context free. */
const MAX_LENGTH = 48_000;
const MAX_ENTRY_LENGTH = 6000;
/** The part of that which goes to earlier prompts, since they hold the instructions. */
const EARLIER_PROMPTS_LENGTH = 12_000;

/** Keeps the latest exchanges whole, and before them the earliest prompts. Its memory does not grow with the transcript. */
export class Summary {
  readonly #transcript = new Transcript();
  readonly #earlier: string[] = [];
  readonly #latest: string[] = [];
  #lengths = { earlier: 0, latest: 0 };
  #omitted = 0;
  #message = "";

  add(events: SessionEvent[]): void {
    for (const event of events) {
      // A session that began from a summary hands that on. Its first paragraph only introduces it.
      if (event.type === "notice" && event.kind === "summary") {
        for (const entry of event.message.split("\n\n").slice(1)) this.#push(entry);
      } else this.#addChanges(this.#transcript.add(event));
    }
  }

  #addChanges(changes: TranscriptChange[]): void {
    for (const change of changes) {
      if (change.type === "text" && change.of === "message") {
        // A long message's end has its conclusion.
        this.#message += change.text;
        if (this.#message.length > 2 * MAX_ENTRY_LENGTH) {
          this.#message = `…${this.#message.slice(100 - MAX_ENTRY_LENGTH)}`;
        }
      } else if (change.type !== "text") {
        this.#endMessage();
        this.#push(entryFor(change));
      }
    }
  }

  /** The summary. It is empty when nothing has been said. */
  text(): string {
    this.#endMessage();
    const gap = this.#omitted > 0 ? [`[${this.#omitted} entries are left out here]`] : [];
    return [...this.#earlier, ...gap, ...this.#latest].join("\n\n").toWellFormed();
  }

  #endMessage(): void {
    const message = this.#message.trim();
    this.#message = "";
    if (message) this.#push(`Agent: ${message.slice(10 - MAX_ENTRY_LENGTH)}`);
  }

  #push(whole: string | undefined): void {
    if (whole === undefined) return;
    const [entry, lengths] = [clip(whole, MAX_ENTRY_LENGTH), this.#lengths];
    this.#latest.push(entry);
    for (lengths.latest += entry.length + 2; lengths.latest + lengths.earlier > MAX_LENGTH;) {
      const oldest = this.#latest.shift() ?? "";
      lengths.latest -= oldest.length + 2;
      if (oldest.startsWith("User: ") && lengths.earlier + oldest.length < EARLIER_PROMPTS_LENGTH) {
        this.#earlier.push(oldest);
        lengths.earlier += oldest.length + 2;
      } else this.#omitted++;
    }
  }
}

function entryFor(change: TranscriptChange): string | undefined {
  switch (change.type) {
    case "prompt":
      return `User: ${change.text}`;
    case "tool_call": {
      if (!hasEnded(change)) return;
      const outcome = change.exitStatus === undefined ? change.status : `exit ${change.exitStatus}`;
      const files = change.diffs.map(({ path }) => `, changed ${path}`).join("");
      return clip(`Tool (${outcome}): ${change.title ?? change.command}${files}`, 400);
    }
    case "plan":
      return clip(
        `Plan: ${change.entries.map(({ text, status }) => `${text} (${status})`).join("; ")}`,
        1500,
      );
    case "answer":
      if (change.answer === "denied") return `The user refused: ${change.title}`;
      return change.values && `The user answered "${change.title}" with ${JSON.stringify(change.values)}`;
    case "turn_end":
      return change.stopReason === "end_turn" ? undefined : `That turn ended early: ${change.stopReason}`;
  }
}

/** What hands a summary to the agent that carries on from it. */
export function handoverOf(summary: string): string {
  return "You are taking over a conversation in this folder. This summary of it is background, and the " +
    `user's new message follows it.\n\n<earlier-conversation>\n${summary}\n</earlier-conversation>`;
}

/** What tells an agent that its conversation goes on in a copy of its folder. */
export function movedFolderNote(cwd: string): string {
  return `Your working folder is now ${cwd}, a copy of the earlier one without its ignored files. ` +
    "Use that in place of the paths earlier in this conversation.";
}
