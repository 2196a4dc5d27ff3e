import { replyText, textIn } from "../../protocol/content.ts";
import type { SessionEvent } from "../../protocol/shapes.ts";
import { inert, inertLine } from "../../system/inert_text.ts";
import type { Context } from "../context.ts";

/** Prints a turn: the reply on stdout, and what else happens on stderr. */
export class TurnPrinter implements Disposable {
  #midLine = false;
  /** A quiet reply that no terminal shows is the agent's text exactly. */
  #exact: boolean;

  constructor(private readonly context: Context, private readonly quiet: boolean) {
    this.#exact = quiet && !context.io.isTerminal("stdout");
  }

  /** Prints one page of events, with one write for each run of text. */
  show(events: SessionEvent[]): void {
    let text = "";
    for (const event of events) {
      text += replyText(event);
      const aside = this.#aside(event);
      if (aside === undefined) continue;
      this.#write(text);
      text = "";
      if (!this.quiet) this.#endLine();
      this.context.io.err(`${inertLine(aside)}\n`);
    }
    this.#write(text);
  }

  /** Makes room for something else on the terminal. */
  endLine(): void {
    if (!this.#exact) this.#endLine();
  }

  [Symbol.dispose](): void {
    this.#endLine();
  }

  #aside(event: SessionEvent): string | undefined {
    if (event.type === "notice") return `acpmux: ${event.message}`;
    if (this.quiet) return undefined;
    if (event.type === "answer") return `[${event.answer}] ${event.title}`;
    return event.type === "update" && event.update.sessionUpdate === "tool_call"
      ? `[tool] ${textIn(event.update.title)}`
      : undefined;
  }

  #write(text: string): void {
    if (text === "") return;
    this.context.io.out(this.#exact ? text : inert(text));
    this.#midLine = !text.endsWith("\n");
  }

  #endLine(): void {
    if (this.#midLine) this.#write("\n");
  }
}
