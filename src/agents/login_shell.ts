/** Asking a login shell for its environment, and reusing the answer of one that is slow. */
import { runProgram } from "../system/run_program.ts";

type Variables = Record<string, string>;

const MARK = "acpmux-environment:";
const SHELL_TIMEOUT_MS = 20_000;
/** After this many timeouts in a row the shell is still asked, but no start waits for it. */
const MAX_AWAITED_TIMEOUTS = 2;
/** How long any answer is reused, so that many starts at once spawn one shell. */
const BURST_MS = 1000;
/** A shell that takes longer than this is too slow to wait for at every start. */
const SLOW_MS = 1000;
/** A slow shell's answer that is older than this is still used, and is renewed in the background. */
const RENEW_AFTER_MS = 60_000;
/** An answer that is older than this may hold credentials that have expired, so a start waits for a new one. */
const MAX_AGE_MS = 3_600_000;
/** The files under the home folder that shells read as they start. A change to one ends the reuse of an answer. */
const START_FILES = [
  ...[".profile", ".bash_profile", ".bash_login", ".bashrc", ".zshenv", ".zprofile", ".zshrc", ".zlogin"],
  ...[".kshrc", ".cshrc", ".tcshrc", ".login", ".config/fish/config.fish", ".config/fish/conf.d"],
];

interface Answer {
  variables: Variables;
  /** The wall clock's time, which unlike the monotonic one passes while a laptop sleeps. */
  at: number;
  slow: boolean;
  /** The state of the start-up files before the shell read them. */
  stamp: string;
}

/** One way to run a login shell. Only its successes are remembered. */
export class LoginShell {
  #latest?: Answer;
  #asking?: Promise<Variables | undefined>;
  #timeouts = { count: 0, stamp: "" };

  /** `base` is the environment that the shell starts in. */
  constructor(
    private readonly argv: [string, ...string[]],
    readonly base: Variables,
    private readonly timeoutMs = SHELL_TIMEOUT_MS,
  ) {}

  /** The shell's environment. If it does not answer: its last answer from the same files, or undefined. */
  async environment(): Promise<Variables | undefined> {
    const stamp = this.#stamp();
    const latest = this.#latest?.stamp === stamp ? this.#latest : undefined;
    const age = Math.abs(Date.now() - (latest?.at ?? 0));
    const usable = latest && age <= (latest.slow ? MAX_AGE_MS : BURST_MS);
    if (usable && age <= RENEW_AFTER_MS) return latest.variables;

    if (this.#timeouts.stamp !== stamp) this.#timeouts = { count: 0, stamp };
    this.#asking ??= this.#ask(stamp).finally(() => this.#asking = undefined);
    if (usable || this.#timeouts.count >= MAX_AWAITED_TIMEOUTS) return latest?.variables;
    return await this.#asking ?? latest?.variables;
  }

  async #ask(stamp: string): Promise<Variables | undefined> {
    const began = performance.now();
    const variables = await this.#run();
    if (variables) {
      this.#latest = { variables, at: Date.now(), slow: performance.now() - began > SLOW_MS, stamp };
    }
    return variables;
  }

  async #run(): Promise<Variables | undefined> {
    const [shell] = this.argv;
    const script = `printf ${MARK}; exec /usr/bin/env -0`;
    // csh and tcsh take `-l` only as their one argument, so they read the script from stdin.
    const isCsh = /(^|[/-])t?csh$/.test(shell);
    const run = await runProgram(isCsh ? [shell, "-l"] : [...this.argv, "-c", script], {
      env: this.base,
      timeoutMs: this.timeoutMs,
      input: isCsh ? new Blob([`${script}\n`]).stream() : undefined,
    }).catch(() => undefined);
    this.#timeouts.count = run?.timedOut ? this.#timeouts.count + 1 : 0;
    const start = run?.stdout.indexOf(MARK) ?? -1;
    if (!run || run.code !== 0 || start < 0) return undefined;
    const entries = run.stdout.slice(start + MARK.length).split("\0").slice(0, -1)
      .map((entry) => /^([^=]+)=(.*)$/s.exec(entry)?.slice(1) ?? []).filter((pair) => pair.length > 0);
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  }

  #stamp(): string {
    return START_FILES.map((name) => {
      try {
        const { mtime, size } = Deno.statSync(`${this.base.HOME}/${name}`);
        return `${mtime?.getTime()}:${size}`;
      } catch {
        return "";
      }
    }).join();
  }
}
