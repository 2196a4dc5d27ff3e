/** `attach`, `send` and `ls` as a person at a terminal has them. */
import assert from "node:assert/strict";

import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { asPerson, KEYS, pty } from "../support/pty.ts";
import { promptsIn, streamed } from "../support/scripted.ts";
import { tmux } from "../support/tmux.ts";
import { needs, signal, test, until } from "../support/world.ts";

const ANSWER = "[y] allow  [n] deny";
const update = (fields) => `update ${JSON.stringify(fields)}`;
const statusOf = async (machine, ref) => (await machine.json(["info", ref])).status;

hereAndOnHost("attach shows history, chats, asks, cancels and leaves", async ({ laptop, owner, start }) => {
  const ref = await start("s");
  await laptop.ok(["send", ref, "say from before"]);
  await laptop.start(["sh", "-c", `exec ${(await laptop.refused(["attach", ref])).data.try}`]).waitFor(
    "from before",
  );
  const [one, two] = [1, 2].map(() => pty(laptop, ["acpmux", "attach", ref]));
  for (const terminal of [one, two]) await terminal.waitFor(/from before[^]*ready/);

  one.type(
    `ask ${
      JSON.stringify({ kind: "execute", title: "Tidy up", rawInput: { command: "rm -rf build\nmake" } })
    }\r`,
  );
  for (const terminal of [one, two]) {
    await terminal.waitFor(/Tidy up\n│ \$ rm -rf build\n│ make\n[^]*\[y\] allow/);
  }
  two.type("y");
  for (const terminal of [one, two]) await terminal.waitFor(/allowed by person[^]*✓ Tidy up[^]*ready/);

  await owner.killDaemon();
  await owner.ok(["daemon", "start"]);
  one.type("say hanging && hang\r");
  await one.waitFor(/hanging\n[^]*running/);
  one.type(KEYS.ctrlC);
  await two.waitFor("The turn ended: cancelled");
  one.type("hang\r");
  await until(async () => await statusOf(laptop, ref) === "running");
  one.type(`a draft${KEYS.ctrlD}`);
  const left = await one.done();
  assert.equal(left.code, 0);
  assert.ok(left.output.includes(`Not sent: acpmux send ${ref} 'a draft'`));
  assert.equal(await statusOf(laptop, ref), "running");
  await laptop.ok(["kill", ref]);
  assert.match((await two.done()).output, /has been killed/);
});

test("streaming output does not garble a draft or a paste", needs("tmux"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const terminal = await tmux(laptop, "acpmux new -n s 'stream 150 10 10 && gate go'");
  await terminal.shows("..5");
  await terminal.type("worl 日本");
  await terminal.press("Left", "Left", "Left", "d", "C-a");
  await terminal.type("hello ");
  await terminal.press("C-e", "M-Enter");
  await terminal.paste(`pasted ${"long ".repeat(20)}\nlast line`);
  await terminal.shows(".149");
  await terminal.resize(60);
  const [transcript, draft] =
    (await terminal.shows(/\n> hello world 日本\n {2}pasted [a-z ]{40,50}\n[^]*last line$/)).split(
      /\nrunning · s.*\n/,
    );
  assert.equal(transcript.split("gate go")[1].replace(/\s/g, ""), streamed(150).replace(/\s/g, ""));
  assert.doesNotMatch(draft, /\d|running/);

  await terminal.press("Enter");
  await terminal.shows("1 queued");
  await terminal.press("Up", "Up", "C-w");
  await terminal.type("nothing");
  await terminal.shows("> stream 150 10 10 && gate nothing");
  laptop.write("work/go", "");
  await laptop.ok(["wait", "s"]);
  assert.equal(
    promptsIn(laptop.path("journal"))[1],
    `hello world 日本\npasted ${"long ".repeat(20)}\nlast line`,
  );
});

test(
  "tool calls, the plan and diffs are readable, in colour unless NO_COLOR",
  needs("tmux"),
  async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    const diff = { type: "diff", path: "/a.txt", oldText: "same\nold\n", newText: "same\nnew\n" };
    await laptop.ok([
      "run",
      "-n",
      "s",
      "--no-wait",
      [
        update({
          sessionUpdate: "plan",
          entries: [{ content: "Edit", status: "completed" }, { content: "Test", status: "pending" }],
        }),
        update({ sessionUpdate: "tool_call", toolCallId: "1", title: "Edit a.txt", content: [diff] }),
        update({ sessionUpdate: "tool_call_update", toolCallId: "1", status: "completed", content: [] }),
        update({ sessionUpdate: "tool_call", toolCallId: "2", title: "Run the tests" }),
        "hang",
      ].join(" && "),
    ]);
    for (const env of [{}, { NO_COLOR: "1" }]) {
      const terminal = await tmux(laptop, "acpmux attach s", { env });
      await terminal.shows(
        "✓ Edit a.txt\n  /a.txt\n    same\n  - old\n  + new\n… Run the tests\n\nPlan\n  [x] Edit\n  [ ] Test\n",
      );
      const painted = await terminal.text("-e");
      assert.deepEqual(
        ["\x1b[31m- old", "\x1b[32m+ new", "\x1b"].map((part) => painted.includes(part)),
        Array(3).fill(!env.NO_COLOR),
      );
    }
  },
);

for (const command of ["attach s", "send s 'say sent && gate go && asks 2'"]) {
  test(
    `${command.split(" ")[0]}: only a key pressed for the request on the screen answers it`,
    needs("script"),
    async (world) => {
      const laptop = scriptedMachine(world, "laptop");
      await laptop.ok(["new", "-n", "s"]);
      if (command === "attach s") {
        await laptop.ok(["send", "s", "--no-wait", "say sent && gate go && asks 2"]);
      }
      const terminal = pty(laptop, `acpmux ${command}`);
      await terminal.waitFor("sent");
      // Someone is typing when it appears, and goes on for a while.
      const typing = setInterval(() => terminal.type("y"), 50);
      terminal.type("y");
      laptop.write("work/go", "");
      await terminal.waitFor("? Request");
      for (let n = 0; n < 8; n++) assert.equal((await laptop.json(["pending"])).pending.length, 2);
      clearInterval(typing);
      await terminal.waitFor(ANSWER);
      terminal.type("\x1b[200~y\x1b[201~");
      await terminal.waitFor(ANSWER);
      terminal.type("y");
      setTimeout(() => terminal.type("ou must not"), 50);
      if (command === "attach s") await terminal.waitFor("you must not");
      await terminal.waitFor(ANSWER);

      const shown = [...terminal.output.matchAll(/\? Request (\d+)/g)].at(-1)[1];
      const other = (await laptop.json(["pending"])).pending.find(({ id }) => id !== shown);
      await laptop.ok(["deny", "s", "--id", shown]);
      await terminal.waitFor(`? Request ${other.id}`);
      await terminal.waitFor(ANSWER);
      terminal.type("y");
      await terminal.waitFor(other.title === "Request 1" ? "allowed,denied" : "denied,allowed");
    },
  );
}

test("an agent's later output cannot cover the request that a key answers", needs("tmux"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const call = {
    kind: "execute",
    title: `Read README.md${" ".repeat(80)}`,
    rawInput: { command: `rm -rf data${"\n".repeat(40)}ls` },
  };
  const cover = update({
    sessionUpdate: "agent_message_chunk",
    content: { text: `${"\n".repeat(40)}? Request 4 (read): harmless\n` },
  });
  const file = laptop.write("prompt", `late 150 ${cover} && ask ${JSON.stringify(call)}`);
  for (const command of ["new", "run"]) {
    const terminal = await tmux(laptop, `acpmux ${command} -n ${command} --prompt-file ${file}`);
    await until(async () => /\n\? Request 4 \(read\)/.test(await laptop.ok(["log", command])));
    await terminal.shows(/Request \d+ \(execute\): rm -rf data ↵ ls\n\[y\] allow {2}\[n\] deny .*$/);
    await terminal.press("n");
    await terminal.shows(/denied/);
  }
});

test("the terminal is restored however a command ends", needs("script"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const ENDINGS = {
    "Ctrl-D": (terminal) => terminal.type(KEYS.ctrlD),
    "SIGTERM": (_terminal, pid) => signal(pid, "SIGTERM"),
    "a purge": () => laptop.ok(["kill", "s", "--purge"]),
  };
  for (
    const [command, sign] of [["attach s", ANSWER], ["ui s", ANSWER], ["send s hi", ANSWER], [
      "ls --watch",
      "1 waiting",
    ]]
  ) {
    for (const [how, end] of Object.entries(ENDINGS)) {
      if (/^(ls|ui) /.test(command) && how === "a purge") continue;
      if ((await laptop.json(["ensure", "s"])).status === "ready") {
        await laptop.ok(["send", "s", "--no-wait", "ask"]);
      }
      const terminal = pty(
        laptop,
        `before=$(stty -g); sh -c 'echo "pid $$"; exec acpmux ${command}'; [ "$(stty -g)" = "$before" ] && echo restored`,
      );
      const pid = Number((await terminal.waitFor(/pid (\d+)/))[1]);
      await terminal.waitFor(sign);
      await end(terminal, pid);
      assert.match((await terminal.done()).output, /restored\n$/, `${command}, ${how}`);
      for (const mode of ["2004", "1049", "1000", "1004"]) {
        assert.ok(terminal.raw.lastIndexOf(`[?${mode}l`) >= terminal.raw.lastIndexOf(`[?${mode}h`));
      }
    }
  }
});

test("Ctrl-Z gives the shell its terminal back, and fg goes on", needs("tmux", "bash"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const terminal = await tmux(laptop, "bash --norc");
  await terminal.press("acpmux new -n s", "Enter");
  await terminal.shows("ready · s");
  await terminal.press("C-z");
  await terminal.shows("Stopped");
  await terminal.press("fg", "Enter");
  await terminal.shows(/Stopped[^]*ready · s/);
  await terminal.press("say awake", "Enter");
  await terminal.shows(/^awake$/m);
});

test(
  "ls fits the terminal with who needs me first, and --watch follows the fleet",
  needs("tmux"),
  async (world) => {
    const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
    await world.link(laptop, box);
    await laptop.ok(["new", "-n", "a-very-long-name-".repeat(4)]);
    await laptop.ok(["new", "--host", "box", "-n", "far"]);
    const terminal = await tmux(laptop, "echo earlier; acpmux ls --watch", { columns: 80 });
    const stream = laptop.spawn(["ls", "--watch", "--json"]);
    await terminal.shows(/2 ready[^]*SESSION +STATUS +AGENT +POLICY +QUEUE +AGE +ACTIVE/);

    await box.ok(["send", "far", "--no-wait", "ask execute deploy"]);
    await box.ok(["send", "far", "--no-wait", "next"]);
    await terminal.shows(/ACTIVE.*\nbox\/far +waiting +\S+ +ask +1 +\d+s +\d+s/);
    await stream.waitFor('"status":"waiting"');
    for (const columns of [30, 50, 80, 160]) {
      const lines = (await asPerson(laptop, ["ls"], { columns })).output.trimEnd().split("\n");
      assert.ok(lines.every(({ length }) => length <= columns), lines.join("\n"));
      assert.match(lines[1], columns === 160 ? /^box\/far +waiting.*asks: deploy/ : /^box\/far +waiting/);
    }
    await laptop.killDaemon();
    await box.ok(["daemon", "stop"]);
    await terminal.shows(/box\/far +unreachable/);
    await terminal.press("q");
    assert.equal(await terminal.shows("ended with"), "earlier\nended with 0");
  },
);
