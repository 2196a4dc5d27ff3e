/** The conversation and the editor that `ui` and `attach` share. */
import assert from "node:assert/strict";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { png } from "../support/png.ts";
import { latestCall, promptsIn, question, scripted, update } from "../support/scripted.ts";
import { sshd } from "../support/sshd.ts";
import { tmux } from "../support/tmux.ts";
import { ui } from "../support/ui.ts";
import { needs, test, until } from "../support/world.ts";

const TMUX = needs("tmux");
const chunk = (text) => update("agent_message_chunk", { content: { type: "text", text } });

async function open(machine, command, ref, options) {
  const terminal = await tmux(machine, `acpmux ${command} ${ref}`, { columns: 90, rows: 50, ...options });
  await terminal.shows(" · policy ask");
  return terminal;
}

for (const command of ["ui", "attach"]) {
  test(
    `${command}: Markdown is drawn as it streams, calls open, and an agent's text is inert`,
    TMUX,
    async (world) => {
      const laptop = scriptedMachine(world, "laptop");
      const output = Array.from({ length: 30 }, (_, n) => `out-${n}`).join("\n");
      await laptop.ok(["new", "-n", "s"]);
      const screen = await open(laptop, command, "s");
      await laptop.ok([
        "send",
        "s",
        "--no-wait",
        [
          "think pondering\nat length",
          update("tool_call", {
            toolCallId: "1",
            title: "Build",
            kind: "execute",
            status: "completed",
            rawOutput: { output },
          }),
          update("usage_update", { used: 50, size: 200, cost: { amount: 0.5, currency: "USD" } }),
          chunk(
            "**Bold** 日本 😀 \x1b]2;owned\x07\x1b[2J\n\n| A | B |\n| - | - |\n| one | two |\n\n```ts\nconst x",
          ),
          "gate go",
          chunk(" = 1;\n```\nEnd."),
        ].join(" && "),
      ]);
      const streaming = await screen.shows(/Bold 日本 😀 \\x1b\]2;owned[^]*│ one │ two │[^]* {2}const x\n/);
      assert.match(streaming, /▸ Thought: pondering/);
      assert.doesNotMatch(streaming, /^ *│? *out-3$/m);
      assert.notEqual(await screen.format("#{pane_title}"), "owned");
      laptop.write("work/go", "");
      await screen.shows(/const x = 1;\n\n ?End\.[^]*ready.*scripted\/small.*mode normal.*25%.*0\.50/);
      assert.ok((await screen.text("-e")).includes("\x1b[35mconst"));
      await screen.press("C-o");
      await screen.shows(/^ *│? *out-3$/m);
    },
  );

  test(
    `${command}: a draft survives leaving, goes through $EDITOR, and takes a paste and an image`,
    TMUX,
    async (world) => {
      const laptop = scriptedMachine(world, "laptop");
      const journal = laptop.path("journal");
      laptop.updateConfig({ harnesses: { scripted: scripted({ journal, images: true }) } });
      await laptop.ok(["new", "-n", "s"]);
      const first = await open(laptop, command, "s");
      await first.press("say earlier", "Enter");
      await first.shows(/^ ?earlier$/m);
      await first.type("size café");
      await first.press("Up");
      await first.press("C-d");
      await first.shows("ended with 0");

      // It saves the file as an editor on Windows would.
      const editor = laptop.write(
        "an editor",
        `printf '\\357\\273\\277%s\\r\\nedited\\r\\n' "$(cat "$1")" >"$1"`,
      );
      const screen = await open(laptop, command, "s", { env: { EDITOR: `sh '${editor}'` } });
      await screen.shows("> size café");
      await screen.press("C-g");
      await screen.shows(/> size café\n +edited/);
      const pasted = "\tline\n".repeat(200);
      await screen.paste(pasted);
      await screen.shows(/\[paste #1 \+20\d lines\]/);
      Deno.writeFileSync(laptop.path("a shot.png"), png());
      await screen.paste(`'${laptop.path("a shot.png")}' `);
      await screen.shows("[image 1: a shot.png]");
      await screen.press("Enter");
      await until(() => promptsIn(journal).length === 2);
      assert.equal(promptsIn(journal)[1], `size café\nedited${pasted}[image 1: a shot.png] `);
      assert.equal(latestCall(journal, "session/prompt").prompt.at(-1).type, "image");
      assert.deepEqual([...Deno.readDirSync(`${laptop.acpmuxHome}/drafts`)], []);
    },
  );

  test(`${command}: Shift-Tab keeps to the modes that ask, and another needs a yes`, TMUX, async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    await laptop.ok(["new", "-n", "s"]);
    const screen = await open(laptop, command, "s");
    for (const mode of ["plan", "normal"]) {
      await screen.press("BTab");
      await screen.shows(`· mode ${mode}`);
    }
    for (const [key, mode] of [["n", "normal"], ["y", "yolo"]]) {
      await screen.press("C-t", "mode", "Enter");
      await screen.shows(/yolo +May act without asking/);
      await screen.press("yolo", "Enter");
      await screen.shows(/do more without asking\?[^]*y yes/);
      await screen.press(key);
      await screen.hides("do more without asking?");
      await screen.shows(`· mode ${mode}`);
      assert.equal((await laptop.json(["info", "s"])).mode, mode);
    }
  });
}

hereAndOnHost(
  "/ completes the agent's commands, and @ the session's files",
  async ({ laptop, owner, start }) => {
    const ref = await start("s");
    const { cwd } = await laptop.json(["info", ref]);
    Deno.mkdirSync(`${cwd}/src`);
    Deno.writeTextFileSync(`${cwd}/src/retry loop.ts`, "");
    const availableCommands = [{ name: "compact", description: "Shortens the context" }];
    await laptop.ok(["send", ref, update("available_commands_update", { availableCommands })]);
    await laptop.ok(["send", ref, "stream 1500"]);
    const screen = await open(laptop, "attach", ref);
    await screen.type("/co");
    await screen.shows(/\/compact +Shortens the context/);
    await screen.press("Tab");
    await screen.type("@rtry");
    await screen.shows("src/retry loop.ts");
    await screen.press("Tab", "Enter");
    await until(() => promptsIn(owner.path("journal")).at(-1) === '/compact @"src/retry loop.ts" ');
  },
);

hereAndOnHost(
  "a queued prompt is edited, removed or steered, and Esc cancels",
  async ({ laptop, owner, start }) => {
    const ref = await start("s", "-m", "steerable");
    const screen = await open(laptop, "attach", ref);
    for (const prompt of ["steered && hang", "say one", "say two", "turn left"]) {
      await screen.press(
        prompt,
        "Enter",
      );
    }
    await screen.shows(/queued: say one\nqueued: say two\nqueued: turn left/);
    const onQueued = async (number, key) => {
      await screen.press("C-q");
      await screen.shows("Enter choose");
      await screen.press(number, "Enter");
      await screen.shows("x remove");
      await screen.press(key);
    };
    await onQueued("3", "s");
    await screen.shows(/^turn left\n[^]*2 queued/m);
    await onQueued("2", "e");
    await screen.shows("Enter done");
    await screen.press(" more", "Enter");
    await screen.shows("queued: say two more");
    await onQueued("1", "x");
    await screen.shows("y remove");
    await screen.press("y");
    await screen.shows("1 queued");
    await screen.press("Escape");
    await screen.shows(/The turn ended: cancelled[^]*^two more$/m);
    assert.deepEqual(promptsIn(owner.path("journal")), ["steered && hang", "say two more"]);
  },
);

test("ui fits every size, without colour, and holds still while it is scrolled", TMUX, async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["run", "-n", "s", `say ${"日本語😀 ".repeat(8)}`]);
  await laptop.ok(["send", "s", "stream 3000 20"]);
  await laptop.ok(["send", "s", `say ${"日本語😀 ".repeat(8)}last`]);
  const screen = await ui(laptop, "", { env: { NO_COLOR: "1" } });
  for (const [columns, rows] of [[60, 15], [250, 70], [30, 6], [100, 30]]) {
    await screen.resize(columns, rows);
    if (columns < 60) await screen.shows("too small");
    else {
      await until(async () => {
        const lines = (await screen.text()).split("\n").slice(-rows);
        return /^ acpmux/.test(lines[0]) && /\? keys$/.test(lines.at(-1)) && /│.*last/.test(lines.join("\n"));
      });
    }
  }
  assert.ok(!(await screen.text("-e")).includes("\x1b"));
  await screen.press("PageUp", "PageUp");
  const numbersIn = (text) => text.match(/│.*\.\d+/g);
  const scrolled = numbersIn(await screen.shows("End goes to the latest"));
  await laptop.ok(["send", "s", "say news"]);
  assert.deepEqual(numbersIn(await screen.shows(/^▌ +news/m)), scrolled);
  await screen.press(...Array(80).fill("PageUp"));
  await until(async () => (await screen.press("PageUp"), /│ > stream 3000 20/.test(await screen.text())));
  await screen.press("End");
  await screen.shows("│ news");
});

test("ui works over ssh", needs("tmux", "sshd", "ssh"), async (world) => {
  const [laptop, box] = [world.machine("laptop"), scriptedMachine(world, "box")];
  await sshd(laptop, box);
  await box.ok(["run", "-n", "s", "--no-wait", "ask execute deploy"]);
  const screen = await tmux(laptop, `ssh -t box ${box.install()} ui`);
  await screen.shows("1 needs you");
  await screen.press("Tab");
  await screen.shows("[y] allow");
  await screen.press("y");
  await screen.shows("allowed by person");
  await screen.press("C-d");
  await screen.shows("ended with 0");
});

test(
  "a prompt that is refused or cut off stays in the draft, beside another screen's",
  TMUX,
  async (world) => {
    const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
    await world.link(laptop, box);
    await laptop.ok(["new", "--host", "box", "-n", "s"]);
    const other = await open(laptop, "attach", "box/s");
    await box.ok(["daemon", "stop"]);
    const screen = await ui(laptop, "box/s");
    await other.type("from the other");
    await other.press("C-d");
    await other.shows("ended with 0");
    await screen.enter("cut off");
    await screen.shows("1 to send");
    await screen.press("C-d");
    await screen.shows("Perhaps not sent");

    await box.ok(["kill", "s"]);
    const later = await ui(laptop, "box/s");
    await later.shows(/> from the other\n.* cut off/);
    await later.press("Enter");
    await later.shows(/is in the draft[^]*> from the other\n.* cut off/);
  },
);

test("an Enter for a draft answers no question", TMUX, async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["new", "-n", "s", "--questions", `gate go && ${question({ sure: { type: "boolean" } })}`]);
  const screen = await open(laptop, "attach", "s");
  await screen.type("say next");
  await screen.shows("> say next");
  laptop.write("work/go", "");
  await screen.shows("1. yes");
  await screen.press("Enter");
  await screen.shows(/waiting.*1 queued/);
});
