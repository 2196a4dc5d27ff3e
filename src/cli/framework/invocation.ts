import { type Home, locateHome } from "../../system/home.ts";
import { inert, inertJson } from "../../system/inert_text.ts";
import { onTimeout } from "../../system/waiting.ts";
import type { Io } from "./io.ts";

/** With `--json`, stderr is usually one error or nothing, so a wait is reported only once it has lasted this long. */
const JSON_WAIT_NOTICE_MS = 10_000;

/** One run of the program: its streams, its home, and how it prints results and messages. */
export class Invocation {
  #home?: Home;

  #writeMessage: (text: string) => void;

  constructor(readonly io: Io, readonly json: boolean) {
    this.#writeMessage = io.err;
  }

  /** Sends what would be said on stderr elsewhere, while a screen is being drawn. Returns how to undo that. */
  redirectMessages(write: (text: string) => void): () => void {
    this.#writeMessage = write;
    return () => this.#writeMessage = this.io.err;
  }

  get home(): Home {
    return this.#home ??= locateHome(this.io.env);
  }

  /** Whether a person can be asked a question and answer it. */
  get interactive(): boolean {
    return !this.json && this.io.isTerminal("stdin") && this.io.isTerminal("stderr");
  }

  /** Prints the command's result: the value with `--json`, and otherwise the text, which must be inert. */
  print(value: unknown, text: () => string): void {
    const shown = this.json ? inertJson(value) : text();
    if (shown !== "") this.io.out(`${shown}\n`);
  }

  /** Tells a person something on stderr. With `--json` the result has the same facts, so nothing is said. */
  say(message: string): void {
    if (!this.json) this.#writeMessage(`${inert(message)}\n`);
  }

  /** Says something on stderr that a script should see too. */
  notice(message: string): void {
    this.#writeMessage(`${this.json ? inertJson({ notice: { message } }) : `acpmux: ${inert(message)}`}\n`);
  }

  /** Says that the command is waiting for a broken connection. Dispose of the result when it is back. */
  readonly onOutage = ({ message }: Error): Disposable =>
    this.waitingFor(`the connection to come back: ${message}`, 1000);

  /** Says what the command is waiting for, if it still is after `ms`. Dispose when the wait is over. */
  waitingFor(what: string, ms: number): Disposable {
    return onTimeout(
      this.json ? Math.max(ms, JSON_WAIT_NOTICE_MS) : ms,
      () => this.notice(`waiting for ${what}`),
    );
  }
}
