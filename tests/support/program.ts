/**
 * A running program whose output is collected. `machine.spawn` and `machine.start` return one.
 *
 *     const follower = laptop.spawn(["log", "-f", "work"]);
 *     await follower.waitFor("hello");          // text or a RegExp, on stdout or stderr
 *     follower.kill("SIGINT");
 *     const { code, stdout, stderr } = await follower.done();
 *
 * With `stdin: text` the input is that text and then EOF; otherwise it stays open for `write` and `end`.
 */
import { Feed, within } from "./until.ts";

/** A match for text or a RegExp, or null. */
export function matchIn(text, pattern) {
  return text.match(typeof pattern === "string" ? RegExp.escape(pattern) : pattern);
}

/** Quotes argv for sh, bash, zsh and fish alike. */
export function shellLine(argv) {
  return argv.map((word) => `'${word.replace(/['\\!]/g, "'\\$&'")}'`).join(" ");
}

export class Program {
  stdout = "";
  stderr = "";
  feed = new Feed();
  #child;
  #input;

  constructor(argv, { env, cwd, stdin }) {
    this.argv = argv;
    const pipes = { stdin: "piped", stdout: "piped", stderr: "piped" };
    // Detached, it has no controlling terminal, so a test gives the same result at a desk and in CI.
    const options = { args: argv.slice(1), env, cwd, clearEnv: true, detached: true, ...pipes };
    this.#child = new Deno.Command(argv[0], options).spawn();
    this.pid = this.#child.pid;
    this.exited = this.#child.status;
    this.#input = this.#child.stdin.getWriter();
    this.finished = Promise.all([this.#child.status, this.#collect("stdout"), this.#collect("stderr")])
      .then(([{ code, signal }]) => ({ code, signal, stdout: this.stdout, stderr: this.stderr }))
      .finally(() => {
        this.feed.end();
        this.end();
      });
    if (stdin !== undefined) this.write(stdin).then(() => this.end());
  }

  async #collect(name) {
    for await (const text of this.#child[name].pipeThrough(new TextDecoderStream())) {
      this[name] += text;
      if (name === "stdout") this.onStdout?.(text);
      this.feed.changed();
    }
  }

  /** Writes text or bytes. A program may end without reading them. */
  write(data) {
    if (data.length === 0) return Promise.resolve();
    return this.#input.write(typeof data === "string" ? new TextEncoder().encode(data) : data).catch(
      () => {},
    );
  }

  end() {
    return this.#input.close().catch(() => {});
  }

  kill(signal = "SIGTERM") {
    try {
      this.#child.kill(signal);
    } catch { /* It has already ended. */ }
  }

  waitFor(pattern, deadline) {
    const find = () => matchIn(this.stdout, pattern) ?? matchIn(this.stderr, pattern);
    return this.feed.first(find, () => `${pattern} from ${this}`, deadline);
  }

  /** Waits until it has ended and closed its output. */
  done(deadline) {
    return within(this.finished, () => `the end of ${this}`, deadline);
  }

  toString() {
    const command = this.argv.join(" ").slice(0, 500);
    return `${command}\n[stdout] ${this.stdout.slice(-2000)}\n[stderr] ${this.stderr.slice(-2000)}`;
  }
}
