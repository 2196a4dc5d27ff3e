/**
 * A command in a real pseudo-terminal that is its controlling terminal, as when a person types it.
 *
 *     const terminal = pty(laptop, ["acpmux", "attach", "work"], { columns: 80 });   // argv, or an sh line
 *     await terminal.waitFor("> ");          // each wait looks only past the previous match
 *     terminal.type("hello" + KEYS.enter);
 *     terminal.type(KEYS.ctrlD);
 *     const { code, output } = await terminal.done();
 *
 *     await asPerson(laptop, ["allow", "work"]);   // `acpmux ARGS` to its end: { code, output }
 *
 * `output` is plain text with `\n` line ends; `raw` has the escape sequences. For what is on the screen,
 * use tmux. Options: `columns`, `rows`, `env`, `cwd`.
 */
import { stripVTControlCharacters } from "node:util";
import { matchIn, shellLine } from "./program.ts";
import { until } from "./until.ts";

export const KEYS = {
  enter: "\r",
  tab: "\t",
  escape: "\x1b",
  backspace: "\x7f",
  ctrlC: "\x03",
  ctrlD: "\x04",
  up: "\x1b[A",
  down: "\x1b[B",
  right: "\x1b[C",
  left: "\x1b[D",
};

export function pty(machine, command, { columns = 100, rows = 30, env, cwd } = {}) {
  const deviceFile = machine.path(`.tty-${crypto.randomUUID()}`);
  const line = [
    `stty rows ${rows} cols ${columns}`,
    `tty >${shellLine([deviceFile])}`,
    `SHELL=${shellLine([env?.SHELL ?? machine.env.SHELL])}`,
    typeof command === "string" ? command : `exec ${shellLine(command)}`,
  ].join("\n");
  const argv = Deno.build.os === "linux"
    ? ["script", "--quiet", "--return", "--flush", "--command", line, "/dev/null"]
    : ["script", "-q", "/dev/null", "/bin/sh", "-c", line];
  const program = machine.start(argv, { cwd, env: { TERM: "xterm-256color", ...env, SHELL: "/bin/sh" } });
  let seen = 0;

  return {
    get raw() {
      return program.stdout;
    },
    get output() {
      return stripVTControlCharacters(program.stdout).replace(/\r+\n/g, "\n");
    },
    type: (keys) => program.write(keys),
    async waitFor(pattern, deadline) {
      const find = () => matchIn(this.output.slice(seen), pattern);
      const match = await program.feed.first(
        find,
        () => `${pattern} in the terminal:\n${this.output}`,
        deadline,
      );
      seen += match.index + match[0].length;
      return match;
    },
    /** Waits for text in `raw` after the offset `from`. It stays quick when there is much output. */
    waitForRaw: (text, from) => program.feed.first(() => program.stdout.includes(text, from), () => text),
    /** Runs `stty` on the terminal: `stty("cols", "60")` resizes it, `stty("-a")` shows its modes. */
    async stty(...args) {
      const device = await until(() => Deno.readTextFileSync(deviceFile).trim());
      return (await machine.exec(["stty", Deno.build.os === "linux" ? "-F" : "-f", device, ...args])).stdout;
    },
    /** Closes the terminal's window. */
    hangUp: () => program.kill("SIGKILL"),
    async done(deadline) {
      return { code: (await program.done(deadline)).code, output: this.output };
    },
  };
}

export function asPerson(machine, args, options) {
  return pty(machine, [machine.binary, ...args], options).done();
}
