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

export async function tmux(machine, line, { columns = 80, rows = 24, env } = {}) {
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
    ], { stdin, env });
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
    resize: (columns) => run(["resize-window", "-x", `${columns}`]),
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
