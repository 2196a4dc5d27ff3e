import type { TextChunk, ToolCall, TranscriptChange, TurnEnd } from "../../transcript/items.ts";
import { inert, inertLine } from "../../system/inert_text.ts";
import type { Paint, Style } from "./style.ts";
import { requestLines, toolDiffs, toolTitle } from "./tool_call.ts";

/** Where a transcript is printed. The caller has already made all text inert. */
export interface TextSink {
  /** Adds to running text, such as a reply. */
  flow(text: string, paint?: Paint): void;
  /** Ends the running text, and adds whole lines. */
  lines(lines: string[]): void;
}

const PLAN_MARKS = { pending: "[ ]", running: "[>]", completed: "[x]" };

/** Prints a transcript's changes for a person, for `log` and `attach`. A tool call is printed when it has ended. */
export class TranscriptPrinter {
  /** The type of text that was printed last, unless whole lines have followed it. */
  #flowing?: TextChunk["of"];
  #messageId?: string;

  constructor(private readonly sink: TextSink, private readonly style: Style) {}

  print(change: TranscriptChange): void {
    const { cyan, dim, green, red, yellow } = this.style;
    switch (change.type) {
      case "text":
        return this.#text(change);
      case "prompt": {
        const lines = inert(change.text.trimEnd()).split("\n");
        const mark = change.steered ? ">> " : "> ";
        this.#lines([""]);
        this.sink.flow(lines.map((line) => mark + line).join("\n"), cyan);
        return this.#lines([""]);
      }
      case "tool_call":
        return this.#toolCall(change);
      case "plan": {
        const entries = change.entries.map(({ status, text }) =>
          `  ${PLAN_MARKS[status]} ${inertLine(text)}`
        );
        return this.#lines([dim("Plan"), ...entries]);
      }
      case "request":
        if (change.asked) this.#lines(requestLines(change, this.style));
        return;
      case "answer": {
        const line = inertLine(`${change.answer} by ${change.by}: ${change.title}`);
        return this.#lines([change.answer === "allowed" ? green(line) : red(line)]);
      }
      case "notice":
        return this.#lines(inert(change.text).split("\n").map((line) => yellow(`! ${line}`)));
      case "turn_end":
        return this.#turnEnd(change);
    }
  }

  #text({ of, text, messageId = this.#messageId }: TextChunk): void {
    if (this.#flowing !== of) this.sink.lines([]);
    else if (messageId !== this.#messageId) this.sink.lines([""]);
    [this.#flowing, this.#messageId] = [of, messageId];
    this.sink.flow(inert(text), of === "thought" ? this.style.dim : undefined);
  }

  #toolCall(call: ToolCall): void {
    const { dim, green, red } = this.style;
    switch (call.status) {
      case "failed":
        return this.#lines([`${red("✗")} ${toolTitle(call)} ${red("(failed)")}`]);
      case "unfinished":
        return this.#lines([dim(`- ${toolTitle(call)} (unfinished)`)]);
      case "completed": {
        // If a person was asked, the request has already shown the diffs.
        const diffs = call.asked ? [] : toolDiffs(call, this.style);
        return this.#lines([`${green("✓")} ${toolTitle(call)}`].concat(diffs.map((line) => `  ${line}`)));
      }
    }
  }

  #turnEnd({ stopReason, error, forced }: TurnEnd): void {
    if (stopReason === "end_turn" && !forced) return this.#lines([]);
    const ending = `The turn ended: ${error ?? stopReason}${forced ? " (forced: the agent was ended)" : ""}`;
    this.#lines(inert(ending).split("\n").map((line) => this.style.red(`! ${line}`)));
  }

  #lines(lines: string[]): void {
    this.#flowing = undefined;
    this.sink.lines(lines);
  }
}

/** A sink that gathers text for a file or a pipe, which does its own wrapping. */
export class TextBuffer implements TextSink {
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

  /** Returns the text that has been added since the last call. */
  take(): string {
    const text = this.#text;
    this.#text = "";
    return text;
  }
}
