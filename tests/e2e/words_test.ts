/** What a person reads: errors at a terminal, replies, tool titles, and requests that offer only "always". */
import assert from "node:assert/strict";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { asPerson, KEYS, pty } from "../support/pty.ts";
import { readJournal } from "../support/scripted.ts";
import { sshd } from "../support/sshd.ts";
import { needs, test, until } from "../support/world.ts";

const NARROW = { columns: 80 };
const update = (fields) => `update ${JSON.stringify(fields)}`;
const tool = (fields) => update({ sessionUpdate: "tool_call", toolCallId: "t", title: "Look", ...fields });
const lastLine = ({ output }) => output.trimEnd().split("\n").at(-1);
const unwrapped = ({ output }) => output.replace(/\n +/g, " ");
const waiting = (machine, ref) => until(async () => (await machine.json(["pending", ref])).pending[0]);

/** A step that asks with these kinds of option, and leaves the answer to be read in the journal. */
function askWith(...kinds) {
  const options = kinds.map((kind) => ({ optionId: `-${kind}'s`, name: kind, kind }));
  const params = { toolCall: { toolCallId: "t", title: "Deploy", kind: "execute" }, options };
  return (sessionId) =>
    `junk ${
      JSON.stringify({
        jsonrpc: "2.0",
        id: crypto.randomUUID(),
        method: "session/request_permission",
        params: { sessionId, ...params },
      })
    } && hang`;
}

test("at a terminal a refusal is wrapped, and its command stands alone", needs("script"), async (world) => {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
  await world.link(laptop, box);
  const args = ["new", "--host", "box", "-n", "a-long-name-".repeat(4), "--cwd", box.mkdir("src/api"), "-d"];
  const piped = await laptop.run(args);
  assert.match(piped.stderr, /^acpmux: usage: box refused .*; instead: acpmux new .*\n$/);
  const command = piped.stderr.trimEnd().split("; instead: ")[1];

  const shown = await pty(laptop, `acpmux ${args.join(" ")} </dev/null`, NARROW).done();
  const lines = shown.output.trimEnd().split("\n");
  assert.deepEqual(lines.slice(-2), ["instead:", command]);
  assert.ok(command.length > 80 && lines.slice(0, -1).every(({ length }) => length <= 80), shown.output);
  assert.match(shown.output, /\n {2}The folder becomes [^]*`acpmux root add \S+`/);

  const offer = pty(laptop, ["acpmux", ...args], NARROW);
  await offer.waitFor(`\ninstead:\n${command}\nRun that now? [y/N] `);
  assert.match(offer.output, /It starts in a new, empty folder instead of/);
  offer.type("\r");
  await offer.done();
  assert.equal((await laptop.shell(command)).code, 0);
});

test("inside attach an error is wrapped too", needs("script"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["new", "-n", "s"]);
  const terminal = pty(laptop, ["acpmux", "attach", "s"], { columns: 40 });
  await terminal.waitFor("ready");
  await laptop.ok(["send", "s", "--no-wait", askWith("reject_once")(await agentSessionId(laptop, "s"))]);
  await terminal.waitFor("[y] allow");
  terminal.type("y");
  const [, command] = await terminal.waitFor(/no such\n {2}way to allow[^]*\ntry:\n(.*)\n/);
  assert.equal((await laptop.shell(command)).code, 0);
});

test(
  "a person is told where to approve or widen, and that works",
  needs("script", "sshd", "ssh"),
  async (world) => {
    const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
    await sshd(laptop, box);
    box.install();
    await laptop.ok(["host", "add", "box"]);
    await world.link(laptop, box, { name: "web", as: "remote" });
    await box.ok(["new", "-n", "api", "--share", "ask"]);
    await waiting(box, "api");

    const refused = await asPerson(laptop, ["allow", "web/api"], NARROW);
    assert.match(refused.output, /^acpmux: usage: type acpmux allow api [^]*\nto approve on web:\n.*\n$/);
    assert.equal((await pty(box, lastLine(refused)).done()).code, 0);
    await box.ok(["wait", "api"]);
    assert.equal((await box.json(["last", "api"])).reply, "allowed");

    const CHANGES = [["box", "policy", "approve-reads"], ["web", "policy", "approve-all"], [
      "box",
      "mode",
      "yolo",
    ]];
    for (const [host, key, value] of CHANGES) {
      const told = await asPerson(laptop, ["set", `${host}/api`, `${key}=${value}`], NARROW);
      assert.doesNotMatch(told.output, /person/);
      assert.match(unwrapped(told), new RegExp(`only on ${host} itself`));
      assert.equal((await pty(host === "box" ? laptop : box, lastLine(told)).done()).code, 0);
      assert.equal((await box.json(["info", "api"]))[key], value);
    }
  },
);

test("--fix says when it starts in an empty folder, and only then", needs("sshd", "ssh"), async (world) => {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
  await sshd(laptop, box);
  box.install();
  await laptop.ok(["host", "add", "box"]);
  box.mkdir("work/twin");
  const wide = ["--policy", "approve-all"];
  const TABLE = [
    [box.mkdir("out/app"), [], /new, empty folder instead of \S+out\/app/],
    [box.mkdir("out/twin"), []],
    ["relative", [], /empty folder instead of relative/],
    [box.path("out/typo"), wide, /box has no \S+typo, so it starts in a new, empty folder/],
    ["~/work/typo", wide, /box has no \S+typo, so/],
    [box.path("out/app"), wide],
    ["~/work/twin/", wide],
    [box.work, wide],
  ];
  for (const [cwd, flags, note] of TABLE) {
    const { code, stderr } = await laptop.run(["new", "--host", "box", "--cwd", cwd, "--fix", ...flags]);
    assert.equal(code, 0, stderr);
    if (note) assert.match(stderr, note);
    else assert.doesNotMatch(stderr, /empty/);
  }
});

hereAndOnHost(
  "new with a session's name mentions attach, and still starts one",
  async ({ laptop, start }) => {
    const ref = await start("review");
    const { stdout, stderr } = await laptop.run(["new", "review"]);
    assert.equal(stderr.split("\n").at(-2), `acpmux attach ${ref}`);
    await laptop.ok(["wait", stdout.trim()]);
    assert.equal(await laptop.ok(["last", stdout.trim()]), "review\n");
    assert.equal((await laptop.run(["new", "rev"])).stderr, "");
    const terminal = pty(laptop, stderr.split("\n").at(-2));
    await terminal.waitFor(`ready · ${ref}`);
  },
);

hereAndOnHost("text, a tool call and more text are set apart", async ({ laptop, start }) => {
  const ref = await start("s");
  const prompt = `say one && sleep 30 && ${tool()} && sleep 30 && say two`;
  for (const flags of [["-q"], []]) {
    assert.equal(await laptop.ok(["send", ref, ...flags, prompt]), "one\n\ntwo\n");
  }
  assert.equal(await laptop.ok(["last", ref]), "one\n\ntwo\n");
  assert.equal((await laptop.json(["last", ref])).reply, "one\n\ntwo");
  assert.equal((await laptop.refused(["send", ref, `${prompt} && fail no`])).data.reply, "one\n\ntwo");
});

test("send prints a tool call's real title, once", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const later = (fields) => update({ sessionUpdate: "tool_call_update", toolCallId: "t", ...fields });
  const steps = [
    tool({ title: "Terminal", status: "pending", rawInput: {} }),
    later({ title: "Terminal", rawInput: { description: "List" } }),
    later({ title: "ls -l", rawInput: { command: "ls -l" } }),
    later({ status: "completed" }),
    tool({ title: "mcp__db__tables", status: "pending", rawInput: {} }),
    later({ status: "completed" }),
    tool({ title: "Build" }),
  ];
  const { stderr } = await laptop.run(["run", "--rm", steps.join(" && ")]);
  assert.equal(stderr, "[tool] ls -l\n[tool] mcp__db__tables\n[tool] Build\n");
});

async function agentSessionId(machine, ref) {
  return (await machine.json(["send", ref, "show id"])).reply;
}

hereAndOnHost('a request that offers only "always" can be allowed', async ({ laptop, owner, start }) => {
  const ref = await start("s");
  const id = await agentSessionId(laptop, ref);
  const prompt = () => askWith("allow_always", "reject_once")(id);
  const answers = () =>
    readJournal(owner.path("journal")).flatMap(({ result }) => result?.outcome.optionId ?? []);
  const paste = async (line) => assert.equal((await pty(laptop, line).done()).code, 0, line);
  const pressY = async (...args) => {
    const terminal = pty(laptop, ["acpmux", ...args]);
    await terminal.waitFor("[y] allow ALWAYS");
    terminal.type("y");
    await until(async () => (await laptop.json(["pending"])).pending.length === 0);
    terminal.type(args[0] === "attach" ? KEYS.ctrlD : KEYS.ctrlC);
    await terminal.done();
  };
  const printed = (verb) => async () => {
    const { stdout, stderr } = await laptop.run([verb, ref]);
    await paste(/only "always"[^]*?(acpmux allow .*)/.exec(stdout + stderr)[1]);
  };
  const WAYS = [
    ...["pending", "info", "wait"].map(printed),
    async () => paste(lastLine(await asPerson(laptop, ["allow", ref]))),
    () => pressY("attach", ref),
    () => pressY("send", ref, "say next"),
  ];
  for (const [done, allow] of WAYS.entries()) {
    await laptop.ok(["send", ref, "--no-wait", prompt()]);
    await waiting(laptop, ref);
    await allow();
    await until(() => answers().length > done);
    await laptop.ok(["cancel", ref]);
  }
  assert.deepEqual(answers(), WAYS.map(() => "-allow_always's"));
});

test("send's question closes when its turn ends, and no output is lost", needs("script"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["new", "-n", "s"]);
  const terminal = pty(laptop, [
    "acpmux",
    "send",
    "s",
    "late 0 ask && gate go && stream 3000 1000 && say END",
  ]);
  await terminal.waitFor("[y] allow");
  laptop.write("work/go", "");
  const { code, output } = await terminal.done();
  assert.deepEqual([code, output.match(/\.\d+ /g).length, output.includes("END")], [0, 3000, true]);
});
