import { callFailed, outcomeOf } from "../../transcript/call_outcome.ts";
import type { TextChunk, ToolCall, TranscriptChange, TurnEnd } from "../../transcript/items.ts";
import { inert, inertJson, inertLine } from "../../system/inert_text.ts";
import { describeMedia } from "../../transcript/media.ts";
import { hasEnded } from "../../transcript/open_calls.ts";
import { describeValues, questionLines } from "./question.ts";
import type { Paint, Style } from "./style.ts";
import { requestLines, toolTitle } from "./tool_call.ts";
import { resultLines } from "./tool_result.ts";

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

  /** `brief` leaves thoughts out, and only `everything` has all of each tool's input and output. */
  constructor(
    private readonly sink: TextSink,
    private readonly style: Style,
    private readonly detail: "brief" | "usual" | "everything" = "usual",
    /** Where the output that is left out can be seen. */
    private readonly rest?: string,
  ) {}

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
        if (change.asked || this.detail === "everything") this.#lines(requestLines(change, this.style));
        return;
      case "question":
        return this.#lines(questionLines(change, this.style));
      case "media":
        return this.#lines([inertLine(describeMedia(change))]);
      case "answer": {
        const line = inertLine(
          `${change.answer} by ${[change.by, ...change.rules ?? []].join(" ")}: ${change.title}${
            describeValues(change.values)
          }`,
        );
        return this.#lines([
          change.answer === "denied" || change.answer === "cancelled" ? red(line) : green(line),
        ]);
      }
      case "notice":
        return this.#lines(inert(change.text).split("\n").map((line) => yellow(`! ${line}`)));
      case "turn_end":
        return this.#turnEnd(change);
    }
  }

  #text({ of, text, messageId = this.#messageId }: TextChunk): void {
    const { dim } = this.style;
    if (of === "thought" && this.detail === "brief") {
      if (this.#flowing !== of) this.sink.lines([dim("(a thought; log -v shows it)")]);
      return void (this.#flowing = of);
    }
    if (this.#flowing !== of) {
      this.sink.lines(of === "thought" && this.detail === "everything" ? [dim("Thought:")] : []);
    } else if (messageId !== this.#messageId) this.sink.lines([""]);
    [this.#flowing, this.#messageId] = [of, messageId];
    this.sink.flow(inert(text), of === "thought" ? dim : undefined);
  }

  #toolCall(call: ToolCall): void {
    if (!hasEnded(call)) return;
    const { dim, green, red } = this.style;
    const [title, outcome] = [toolTitle(call), outcomeOf(call)];
    const heading = call.status === "unfinished"
      ? dim(`- ${title} (${outcome})`)
      : callFailed(call)
      ? `${red("✗")} ${title} ${red(`(${outcome})`)}`
      : `${green("✓")} ${title}${outcome && dim(` (${outcome})`)}`;
    const whole = this.detail === "everything";
    // If a person was asked, the request has already shown the diffs.
    const result = resultLines(call, this.style, {
      whole,
      diffs: whole && this.rest !== undefined || !call.asked,
      rest: this.rest,
    });
    this.#lines([heading].concat(this.#inputLines(call).map((line) => `  ${dim(line)}`), result));
  }

  /** What a call was given, where its title and its diffs do not say. */
  #inputLines({ command, title = "", diffs, input }: ToolCall): string[] {
    if (command !== "") return title.includes(command) ? [] : inert(`$ ${command}`).split("\n");
    const shown = this.detail === "everything" && diffs.length === 0 && input !== undefined;
    return shown ? [inertJson(input)] : [];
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
