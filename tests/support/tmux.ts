/**
 * A real terminal emulator, for what is on the screen. The world stops its server.
 *
 *     const terminal = await tmux(laptop, "acpmux attach s", { columns: 80 });
 *     await terminal.shows("ready");          // text or a RegExp, anywhere in the scrollback or on the screen
 *     await terminal.type("hello");           // literal text
 *     await terminal.press("Enter", "C-d");   // tmux's key names
 */
import assert from "node:assert/strict";
import { matchIn } from "./program.ts";
import { until } from "./until.ts";

export async function tmux(machine, line, { columns = 80, rows = 24, env, cwd } = {}) {
  const socket = machine.path(`.tmux-${crypto.randomUUID().slice(0, 8)}`);
  const run = async (args, stdin = "") => {
    const { code, stdout, stderr } = await machine.exec([
      "tmux",
      "-u",
      "-f",
      "/dev/null",
      "-S",
      socket,
      ...args,
    ], { stdin, env, cwd });
    assert.equal(code, 0, stderr);
    return stdout;
  };
  await run([
    "new-session",
    "-d",
    "-x",
    `${columns}`,
    "-y",
    `${rows}`,
    `${line}\necho "ended with $?"; exec sleep 600`,
  ]);
  machine.world.defer(() => run(["kill-server"]));

  const terminal = {
    /** The scrollback and the screen. With `-e`, colours too. */
    text: async (...flags) => (await run(["capture-pane", "-p", "-S", "-", ...flags])).trimEnd(),
    type: (text) => run(["send-keys", "-l", "--", text]),
    press: (...keys) => run(["send-keys", ...keys]),
    paste: (text) => run(["load-buffer", "-", ";", "paste-buffer", "-p"], text),
    resize: (columns, height = rows) => run(["resize-window", "-x", `${columns}`, "-y", `${height}`]),
    /** One of tmux's formats, such as `#{pane_title}`. */
    format: async (format) => (await run(["display-message", "-p", format])).trimEnd(),
    /** Clicks the first place on the screen that has this text. */
    async click(text) {
      const lines = (await run(["capture-pane", "-p"])).split("\n");
      const row = lines.findIndex((line) => line.includes(text));
      assert.ok(row >= 0, `No ${text} in:\n${lines.join("\n")}`);
      await terminal.type(
        ["M", "m"].map((end) => `\x1b[<0;${lines[row].indexOf(text) + 1};${row + 1}${end}`).join(""),
      );
    },
    /** Waits until the text has gone. */
    async hides(pattern) {
      let text;
      await until(async () => !matchIn(text = await terminal.text(), pattern)).catch(() =>
        assert.fail(`Still ${pattern} in:\n${text}`)
      );
      return text;
    },
    async shows(pattern) {
      let text;
      await until(async () => matchIn(text = await terminal.text(), pattern)).catch(() =>
        assert.fail(`No ${pattern} in:\n${text}`)
      );
      return text;
    },
  };
  return terminal;
}
