/** What a tool call has printed, and its exit status. ACP has no field for either, so each agent has its own way. */
import { isObject } from "../protocol/vocabulary.ts";
import { blockText, objectsIn, textIn } from "./content.ts";
import type { CommandResult } from "./items.ts";
import type { Update } from "./updates.ts";

/** Streamed output keeps at least this many of its last characters. */
const MAX_STREAMED = 8 << 20;
const CUT = "[earlier output is left out; log --json has it]\n";
/** How Claude Code and Gemini CLI begin the output of a command that failed. */
const STATUS_LINE = /^(?:Exit code|Command exited with code:) (-?\d+)(?:\n|$)/;
/** What Gemini CLI shows in place of output while a command has yet to run. */
const PLACEHOLDER = /^\[(current working directory|in) /;

const objectIn = (value: unknown) => isObject(value) ? value : {};
const numberAmong = (...values: unknown[]) => values.find((value) => typeof value === "number");

/** Gathers one tool call's result from its updates. */
export class CommandOutput {
  #streamed = "";
  /** The latest output that was given whole. */
  #whole = "";
  #exitStatus?: number;
  #signal?: string;

  /** The result so far. */
  get result(): CommandResult {
    return { output: this.#streamed || this.#whole, exitStatus: this.#exitStatus, signal: this.#signal };
  }

  /** Takes an update. `call` has the latest value of each of the call's fields. */
  add(update: Update, call: Update): void {
    const [meta, raw] = [objectIn(update._meta), objectIn(update.rawOutput)];
    this.#stream(textIn(objectIn(meta.terminal_output_delta ?? meta.terminal_output).data));
    const exit = objectIn(meta.terminal_exit);
    this.#signal = textIn(exit.signal) || this.#signal;
    this.#exitStatus =
      numberAmong(exit.exit_code, raw.exit_code, raw.exitCode, objectIn(raw.metadata).exit) ??
        this.#exitStatus;
    // Until a call runs, its content describes it.
    if ((call.status ?? "pending") === "pending") return;
    const whole = wholeOutput(update, call.kind === "execute");
    if (whole === "" || call.kind !== "execute") return void (this.#whole = whole || this.#whole);

    const [line = "", status] = this.#exitStatus === undefined && STATUS_LINE.exec(whole) || [];
    this.#whole = PLACEHOLDER.test(whole) ? "" : whole.slice(line.length);
    if (status !== undefined) this.#exitStatus = Number(status);
    // Claude Code names a status only when it is not 0.
    const succeeded = isObject(meta.claudeCode) && call.status === "completed";
    if (succeeded && !objectIn(call.rawInput).run_in_background) this.#exitStatus ??= 0;
  }

  #stream(text: string): void {
    this.#streamed += text;
    if (this.#streamed.length > 2 * MAX_STREAMED) this.#streamed = CUT + this.#streamed.slice(-MAX_STREAMED);
  }
}

/** The output that an update gives whole. For a command the raw form is preferred, since it has no Markdown. */
function wholeOutput({ content, rawOutput }: Update, isCommand: boolean): string {
  const { output, aggregated_output, formatted_output, stdout, stderr } = objectIn(rawOutput);
  const raw = [rawOutput, output, aggregated_output, formatted_output].map(textIn).find(Boolean) ??
    [stdout, stderr].map(textIn).filter(Boolean).join("\n");
  const shown = objectsIn(content).map((block) => unfenced(blockText(block.content))).filter(Boolean);
  return isCommand ? raw || shown.join("\n") : shown.join("\n") || raw;
}

/** Text without the Markdown fence that is around all of it. */
function unfenced(text: string): string {
  const [opening = "", fence] = /^(`{3,})\w*\n/.exec(text) ?? [];
  const closing = `\n${fence}`;
  return fence && text.trimEnd().endsWith(closing)
    ? text.trimEnd().slice(opening.length, -closing.length)
    : text;
}
