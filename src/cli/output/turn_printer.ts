import type { SessionEvent } from "../../protocol/shapes.ts";
import { inert, inertLine } from "../../system/inert_text.ts";
import type { Context } from "../framework/context.ts";
import { Reply } from "./reply.ts";
import { ToolTitles } from "./tool_titles.ts";

/** Prints a turn: the reply on stdout, and what else happens on stderr. */
export class TurnPrinter implements Disposable {
  #reply = new Reply();
  #titles = new ToolTitles();
  #midLine = false;
  /** The last line was ended to make room, so the reply's own end of that line is not printed again. */
  #endedEarly = false;
  /** A quiet reply that no terminal shows is the agent's text exactly. */
  #exact: boolean;

  constructor(private readonly context: Context, private readonly quiet: boolean) {
    this.#exact = quiet && !context.io.isTerminal("stdout");
  }

  /** Prints one page of events, with one write for each run of text. */
  show(events: SessionEvent[]): void {
    let text = "";
    for (const event of events) {
      for (const aside of this.#asides(event)) {
        this.#write(text);
        text = "";
        if (!this.quiet) this.#endLine();
        this.context.io.err(`${inertLine(aside)}\n`);
      }
      text += this.#reply.add(event);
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

  #asides(event: SessionEvent): string[] {
    if (event.type === "notice") return [`acpmux: ${event.message}`];
    if (this.quiet) return [];
    if (event.type === "answer") return [`[${event.answer}] ${event.title}`];
    return this.#titles.add(event).map((title) => `[tool] ${title}`);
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
