import assert from "node:assert/strict";
import { listed } from "../../src/cli/framework/command.ts";
import { TOPICS } from "../../src/cli/help/topics.ts";
import { TREE } from "../../src/cli/tree.ts";
import { configSchema } from "../../src/config/schema.ts";
import { REASONS } from "../../src/protocol/reasons.ts";
import { asPerson } from "../support/pty.ts";
import { needs, ROOT, test } from "../support/world.ts";

test("the help explains commands and topics, fitted to the terminal", needs("script"), async (world) => {
  const laptop = world.machine();
  const long = await laptop.ok(["new", "--help"]);
  assert.match(long, /--host H [^]*roots[^]*error\.data\.try[^]*Examples:/);
  assert.equal(await laptop.ok(["help", "new"]), long);
  assert.ok((await laptop.ok(["new", "-h"])).length < long.length);
  assert.match(await laptop.ok(["host"]), /setup +Put acpmux/);
  assert.match(await laptop.ok(["-V"]), /^acpmux \d+\.\d+\.\d+/);

  const expected = {
    errors: Object.keys(REASONS),
    config: Object.keys(configSchema.shape),
    policies: ["approve-edits"],
    remote: ["runOn"],
  };
  for (const [topic, terms] of Object.entries(expected)) {
    const text = await laptop.ok(["help", topic]);
    for (const term of terms) assert.match(text, new RegExp(`^  ${term}\\s`, "m"), `${topic} lacks ${term}`);
  }
  const narrow = await asPerson(laptop, ["new", "--help"], { columns: 50 });
  assert.deepEqual(
    narrow.output.split("\n").filter((line) => line.length > 50 && !line.startsWith("  acpmux")),
    [],
  );
  assert.equal(await laptop.ok(["completions", "zsh"]), Deno.readTextFileSync(`${ROOT}completions/_acpmux`));
  assert.equal((await laptop.json(["daemon", "status"])).running, false);
});

test("the help and Tab put the usual first, and still name everything", async (world) => {
  const laptop = world.machine();
  const [short, index, start] = await Promise.all(
    [["-h"], ["help"], ["new", "-h"]].map((it) => laptop.ok(it)),
  );
  for (const text of [short, start]) assert.ok(text.split("\n").length <= 35, text);
  for (const [name, { brief }] of listed(TREE.commands)) {
    assert.match(short.split("All commands:")[1], new RegExp(` ${name}(,|$)`, "m"));
    assert.ok(index.includes(brief), name);
  }
  for (const topic of Object.keys(TOPICS)) {
    assert.match(index.split("Topics")[1], new RegExp(`^  ${topic} `, "m"));
  }
  for (const [name] of listed(TREE.commands.new.flags)) assert.match(start, new RegExp(`--${name}[ ,\\n]`));
  assert.match(start, /Usual flags:\n {2}-m, --harness/);
  assert.match(await laptop.ok(["__complete", "fish", "acpmux new -"]), /^word\t--harness\t/);
  assert.doesNotMatch(await laptop.ok(["sync", "--help"]), /not with \)/);
});

test("the skill's loop runs as it is written", needs("git"), async (world) => {
  const laptop = world.machine();
  const [, loop] = /```sh\n([^]*?)```/.exec(await laptop.ok(["skill"]));
  const repository = "git init -q && git -c user.name=t -c user.email=t@t commit -q --allow-empty -m first";
  const { code, stdout, stderr } = await laptop.shell(
    `set -e; ${repository}\n${loop.replace("codex", "demo")}`,
  );
  assert.equal(code, 0, stderr);
  assert.match(JSON.parse(stdout.split("\n")[3]).reply, /fix the flaky test/);
});
