import { awaitsInput, blockText, objectsIn, promptText, textIn } from "../../transcript/content.ts";
import type { EventOf, SessionEvent } from "../../protocol/shapes.ts";
import { inert, inertLine } from "../../system/inert_text.ts";
import type { Paint, Style } from "./style.ts";
import { requestLines, toolDiffs, toolTitle } from "./tool_call.ts";

/** Where a transcript goes. Everything that it is given is inert. */
export interface Page {
  /** Adds to running text, such as a reply. */
  flow(text: string, paint?: Paint): void;
  /** Ends the running text, and adds whole lines. */
  lines(lines: string[]): void;
}

const PLAN_MARKS = new Map<unknown, string>([["completed", "[x]"], ["in_progress", "[>]"]]);

/** Turns a session's events into what a person reads. A tool call gets its one line when it has ended. */
export class Transcript {
  #tools = new Map<unknown, { call: Record<string, unknown>; shown: boolean }>();
  #flowing: unknown;
  #messageId: unknown;
  /** The plan as it was last shown in this turn. */
  #plan?: string;

  constructor(private readonly page: Page, private readonly style: Style) {}

  /** The titles of the tool calls that are under way. */
  get running(): string[] {
    return [...this.#tools.values()].map(({ call }) => toolTitle(call));
  }

  /** The same without the calls that have only been announced, whose titles may be placeholders. */
  get started(): string[] {
    return [...this.#tools.values()].filter(({ call }) => !awaitsInput(call)).map(({ call }) =>
      toolTitle(call)
    );
  }

  add(event: SessionEvent): void {
    const { cyan, green, red, yellow } = this.style;
    switch (event.type) {
      case "update":
        return this.#update(event.update);
      case "prompt": {
        const lines = inert(promptText(event.prompt).trimEnd()).split("\n");
        const mark = event.steered ? ">> " : "> ";
        this.#lines([""]);
        this.page.flow(lines.map((line) => mark + line).join("\n"), cyan);
        return this.#lines([""]);
      }
      case "permission":
        return this.#request(event);
      case "answer": {
        const line = inertLine(`${event.answer} by ${event.by}: ${event.title}`);
        return this.#lines([event.answer === "allowed" ? green(line) : red(line)]);
      }
      case "notice":
        return this.#lines(inert(event.message).split("\n").map((line) => yellow(`! ${line}`)));
      case "turn_end":
        return this.#end(event);
    }
  }

  #update(update: Record<string, unknown>): void {
    const { dim, green, red } = this.style;
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
      case "agent_thought_chunk":
        if (this.#flowing !== update.sessionUpdate) this.page.lines([]);
        else if ((update.messageId ?? this.#messageId) !== this.#messageId) this.page.lines([""]);
        [this.#flowing, this.#messageId] = [update.sessionUpdate, update.messageId ?? this.#messageId];
        return this.page.flow(
          inert(blockText(update.content)),
          update.sessionUpdate === "agent_thought_chunk" ? dim : undefined,
        );
      case "plan": {
        const entries = objectsIn(update.entries).map(({ status, content }) =>
          `  ${PLAN_MARKS.get(status) ?? "[ ]"} ${inertLine(textIn(content))}`
        );
        // An agent may send the same plan again, once streamed and once whole.
        if (entries.join("\n") === this.#plan) return;
        this.#plan = entries.join("\n");
        return this.#lines([dim("Plan"), ...entries]);
      }
      case "tool_call":
      case "tool_call_update": {
        const known = this.#tools.get(update.toolCallId);
        const ended = update.status === "completed" || update.status === "failed";
        if (!known && update.sessionUpdate === "tool_call_update" && update.title === undefined) return;
        const tool = known ?? { call: {}, shown: false };
        // A last update often replaces the diff with the tool's output.
        const earlier = ended ? toolDiffs(tool.call, this.style) : [];
        for (const [field, value] of Object.entries(update)) tool.call[field] = value ?? tool.call[field];
        if (!ended) return void this.#tools.set(update.toolCallId, tool);
        this.#tools.delete(update.toolCallId);
        if (update.status === "failed") {
          return this.#lines([`${red("✗")} ${toolTitle(tool.call)} ${red("(failed)")}`]);
        }
        const latest = toolDiffs(tool.call, this.style);
        const diffs = tool.shown ? [] : latest.length > 0 ? latest : earlier;
        return this.#lines(
          [`${green("✓")} ${toolTitle(tool.call)}`].concat(diffs.map((line) => `  ${line}`)),
        );
      }
    }
  }

  #request(event: EventOf<"permission">): void {
    if (!event.asked) return;
    const tool = this.#tools.get(event.toolCall.toolCallId);
    if (tool) tool.shown = true;
    this.#lines(requestLines(event, this.style));
  }

  #end({ stopReason, error, forced }: EventOf<"turn_end">): void {
    const { dim, red } = this.style;
    // A prompt that is dropped from the queue ends while another turn's tools run on.
    const unfinished = stopReason === "dropped"
      ? []
      : this.running.map((title) => dim(`- ${title} (unfinished)`));
    if (unfinished.length > 0) this.#tools.clear();
    this.#plan = undefined;
    const how = forced ? " (forced: the agent was ended)" : "";
    const ending = inert(`The turn ended: ${error?.message ?? stopReason}${how}`).split("\n").map((line) =>
      red(`! ${line}`)
    );
    this.#lines(stopReason === "end_turn" && !forced ? unfinished : [...unfinished, ...ending]);
  }

  #lines(lines: string[]): void {
    this.#flowing = undefined;
    this.page.lines(lines);
  }
}

/** A page that gathers text for a file or a pipe, which does its own wrapping. */
export class TextPage implements Page {
  #text = "";
  #midLine = false;

  flow(text: string, paint?: Paint): void {
    this.#text += paint?.(text) ?? text;
    if (text !== "") this.#midLine = !text.endsWith("\n");
  }

  lines(lines: string[]): void {
    this.#text += (this.#midLine ? "\n" : "") + lines.map((line) => `${line}\n`).join("");
    this.#midLine = false;
  }

  /** What has been added since last time. */
  take(): string {
    const text = this.#text;
    this.#text = "";
    return text;
  }
}
