import { type Home, locateHome } from "../system/home.ts";
import { inert, inertJson } from "../system/inert_text.ts";
import { absolute } from "../system/paths.ts";
import { DaemonClient } from "./daemon_client.ts";
import type { Io } from "./io.ts";
import { badArgument } from "./command.ts";

/** With `--json`, stderr is usually one error or nothing. A wait has to last this long to be told of. */
const JSON_WAIT_NOTICE_MS = 10_000;

/** What a command works with. */
export class Context {
  #home?: Home;
  #daemon?: DaemonClient;

  #speak: (text: string) => void;

  constructor(readonly io: Io, readonly json: boolean) {
    this.#speak = io.err;
  }

  /** Sends what would be said on stderr elsewhere, while a screen is being drawn. Returns how to undo that. */
  speakThrough(speak: (text: string) => void): () => void {
    this.#speak = speak;
    return () => this.#speak = this.io.err;
  }

  get home(): Home {
    return this.#home ??= locateHome(this.io.env);
  }

  /** The daemon, which the first call starts if need be. */
  get daemon(): DaemonClient {
    return this.#daemon ??= new DaemonClient(this, {
      human: this.io.isTerminal("stdin") ? "person" : undefined,
    });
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
    if (!this.json) this.#speak(`${inert(message)}\n`);
  }

  /** Says something on stderr that a script should see too. */
  notice(message: string): void {
    this.#speak(`${this.json ? inertJson({ notice: { message } }) : `acpmux: ${inert(message)}`}\n`);
  }

  /** Says what the command is waiting for, if it still is after `ms`. Dispose when the wait is over. */
  waitingFor(what: string, ms: number): Disposable {
    const timer = setTimeout(
      () => this.notice(`waiting for ${what}`),
      this.json ? Math.max(ms, JSON_WAIT_NOTICE_MS) : ms,
    );
    return { [Symbol.dispose]: () => clearTimeout(timer) };
  }

  /** A SESSION argument as the daemon takes it: `@` is the session that this command runs inside. */
  session(ref: string): string {
    const own = ref === "@" ? this.io.env("ACPMUX_SESSION") : ref;
    if (!own) {
      throw badArgument(ref === "@" ? '"@" names a session only inside its own agent' : "SESSION is empty");
    }
    return own;
  }

  /** A path on this machine, from the shell's folder. A leading `~` is left for the daemon. */
  path(path: string): string {
    return /^(\/|~$|~\/)/.test(path) ? path : absolute(path, this.io.cwd());
  }
}
