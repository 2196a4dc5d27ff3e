import type { SessionEvent } from "../../protocol/shapes.ts";
import { inert, inertLine } from "../../system/inert_text.ts";
import type { ToolCall, TranscriptChange } from "../../transcript/items.ts";
import { describeMedia } from "../../transcript/media.ts";
import { hasEnded } from "../../transcript/open_calls.ts";
import { styleOf } from "./style.ts";
import { Reply } from "../../transcript/reply.ts";
import { ToolTitles } from "../../transcript/tool_titles.ts";
import { Transcript } from "../../transcript/transcript.ts";
import type { Context } from "../framework/context.ts";

/** Prints a turn: the reply on stdout, and what else happens on stderr. With `--json` it only gathers the reply. */
export class TurnPrinter implements Disposable {
  /** The reply so far with `--json`. Otherwise it stays empty, so that a long reply takes no memory. */
  gathered = "";
  readonly #transcript = new Transcript();
  readonly #reply = new Reply();
  readonly #titles = new ToolTitles();
  #midLine = false;
  /** The last line was ended to make room, so the reply's own end of that line is not printed again. */
  #endedEarly = false;
  /** Whether the reply is written exactly as the agent gave it, which it is with `--quiet` into a pipe. */
  #exact: boolean;

  constructor(
    private readonly context: Context,
    private readonly quiet: boolean,
    private readonly onChange?: (change: TranscriptChange) => void,
  ) {
    this.#exact = quiet && !context.io.isTerminal("stdout");
  }

  /** Prints one page of events, with one write for each run of text. */
  async show(events: SessionEvent[]): Promise<void> {
    const { json, io } = this.context;
    let text = "";
    for (const event of events) {
      for (const change of this.#transcript.add(event)) {
        let lines = json ? [] : this.#stderrLines(change).map(inertLine);
        if (!json && !this.quiet && change.type === "tool_call" && hasEnded(change)) {
          lines = lines.concat(await this.#resultLines(change));
        }
        if (lines.length > 0) {
          this.#write(text);
          text = "";
          this.endLine();
          io.err(`${lines.join("\n")}\n`);
        }
        this.onChange?.(change);
        text += this.#reply.add(change);
      }
    }
    if (json) this.gathered += text;
    else this.#write(text);
  }

  /** Makes room for something else on the terminal. */
  endLine(): void {
    if (!this.#exact) this.#endLine();
  }

  [Symbol.dispose](): void {
    this.#endLine();
  }

  #stderrLines(change: TranscriptChange): string[] {
    if (change.type === "notice") return [`acpmux: ${change.text}`];
    if (change.type === "media") return [describeMedia(change)];
    if (this.quiet) return [];
    if (change.type === "answer") {
      return [`[${change.answer}] ${change.title}${change.rules ? `, by ${change.rules.join(", ")}` : ""}`];
    }
    return this.#titles.add(change).map((title) => `[tool] ${title}`);
  }

  /** How a call ended, if there is more to say than that it has. Most turns never load the code for it. */
  async #resultLines(call: ToolCall): Promise<string[]> {
    const { outcomeOf, resultLines } = await import("./tool_result.ts");
    const lines = resultLines(call, styleOf(this.context.io, "stderr"));
    const outcome = call.exitStatus === undefined && call.signal === undefined && lines.length === 0
      ? ""
      : outcomeOf(call);
    return outcome === "" && lines.length === 0
      ? []
      : [inertLine(`[${outcome || "done"}] ${call.title ?? ""}`)].concat(lines);
  }

  #write(text: string): void {
    if (text === "") return;
    const rest = this.#endedEarly ? text.replace(/^\n/, "") : text;
    this.context.io.out(this.#exact ? rest : inert(rest));
    [this.#midLine, this.#endedEarly] = [!text.endsWith("\n"), false];
  }

  #endLine(): void {
    if (!this.#midLine) return;
    this.#write("\n");
    this.#endedEarly = true;
  }
}
