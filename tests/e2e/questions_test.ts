/** An agent's questions: when they are offered, and every way to answer one. */
import assert from "node:assert/strict";
import { tab } from "../support/callers.ts";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { png } from "../support/png.ts";
import { asPerson, KEYS, pty } from "../support/pty.ts";
import { latestCall, question } from "../support/scripted.ts";
import { eventsOf, filesWith } from "../support/store.ts";
import { overStdio } from "../support/wire.ts";
import { test, until } from "../support/world.ts";

const colour = { type: "string", title: "Colour", enum: ["red", "blue"] };
const FORM = { colour, sizes: { type: "array", items: { enum: ["s", "m", "l"] } }, note: { type: "string" } };
const waiting = (machine) => until(async () => (await machine.json(["pending"])).pending[0]);
const resultOf = async (
  machine,
  ref,
) => (await machine.ok(["wait", ref]), JSON.parse((await machine.json(["last", ref])).reply));

hereAndOnHost("questions are offered only to those who expect them", async ({ laptop, owner, where }) => {
  const offered = () => "elicitation" in latestCall(owner.path("journal"), "initialize").clientCapabilities;
  const TABLE = [
    [false, ["new"], false],
    [false, ["new", "--questions"], true],
    [true, ["run", "hi"], false],
    [true, ["new", "-d"], true],
    [true, ["ensure", "e", "-d"], true],
  ];
  for (const [person, args, expected] of TABLE) {
    await (person ? asPerson(laptop, [...args, ...where]) : laptop.ok([...args, ...where]));
    assert.equal(offered(), expected, args.join(" "));
  }
  assert.equal((await laptop.json(["run", ...where, question({ colour })])).reply, '"refused"');
});

hereAndOnHost(
  "a question outlives its daemon, and stays until a value fits",
  async ({ laptop, owner, start }) => {
    const ref = await start("s", "--questions", "--policy", "deny-all");
    const needed = await laptop.refused(["send", ref, "--on-permission", "fail", question(FORM)]);
    await owner.killDaemon();
    await owner.ok(["daemon", "start"]);
    const entry = await waiting(laptop);
    const [answer, deny] = ["answer", "deny"].map((verb) => `acpmux ${verb} ${ref} --id ${entry.id}`);
    assert.partialDeepStrictEqual(entry, { type: "question", title: "Which?", allow: null, answer, deny });
    assert.deepEqual([needed.exit, needed.data.try, entry.fields.map(({ name }) => name)], [
      6,
      answer,
      Object.keys(FORM),
    ]);
    assert.deepEqual(await tab(laptop, `answer ${ref} colour=`), ["colour=red", "colour=blue"]);

    const wrong = await laptop.refused(["answer", ref, "colour=pink"]);
    assert.deepEqual([wrong.data.reason, wrong.data.choices], ["question.invalid_answer", ["red", "blue"]]);
    for (const words of [[], ["red"], ["color=red"], ["note=x"]]) {
      assert.equal((await laptop.refused(["answer", ref, ...words])).data.reason, "question.invalid_answer");
    }
    assert.notEqual((await asPerson(laptop, ["allow", ref])).code, 0);
    assert.equal((await laptop.shell(`${answer} colour=Red sizes=s sizes=l note=a=b`)).code, 0);
    assert.deepEqual(await resultOf(laptop, ref), {
      action: "accept",
      content: { colour: "red", sizes: ["s", "l"], note: "a=b" },
    });
    assert.match(
      await laptop.ok(["log", ref]),
      /\? Question \d+: Which\?[^]*answered by \w+: Which\? \(colour=red; sizes=s, l/,
    );
    assert.equal((await laptop.refused(["answer", ref, "red"])).data.reason, "permission.not_pending");
  },
);

test("a question is declined, cancelled, or answered by a token-only caller", async (world) => {
  const [laptop, box] = [world.machine("laptop"), scriptedMachine(world, "box")];
  await world.link(laptop, box, { as: "remote" });
  await laptop.ok(["new", "--host", "box", "--cwd", box.work, "-n", "s", "--questions"]);
  const secret = { type: "string", _meta: { codex: { isSecret: true } } };
  const TABLE = [
    [{ colour }, ["deny"], { action: "decline" }],
    [{ colour }, ["cancel"], { action: "cancel" }],
    [{ colour, other: { type: "string" } }, ["answer", "blue"], {
      action: "accept",
      content: { colour: "blue" },
    }],
    [{ secret }, ["answer", "two", "words"], { action: "accept", content: { secret: "two words" } }],
  ];
  for (const [fields, [verb, ...words], expected] of TABLE) {
    await laptop.ok(["send", "box/s", "--no-wait", question(fields)]);
    await waiting(laptop);
    await laptop.ok([verb, "box/s", ...words]);
    assert.deepEqual(await resultOf(laptop, "box/s"), expected);
  }
  assert.deepEqual((await eventsOf(box, "s")).findLast(({ type }) => type === "answer").values, {
    secret: "(secret)",
  });
  const asSent = await filesWith(box, '"secret":"two words"');
  assert.deepEqual(asSent.filter((file) => file.startsWith("acpmux.db")), []);
  assert.equal(
    (await laptop.json(["send", "box/s", "--on-permission", "deny", question({ colour })])).reply,
    '{"action":"decline"}',
  );
  const { stderr } = await laptop.run(["send", "box/s", question({ colour }, { mode: "url" })]);
  assert.match(stderr, /question cannot be shown/);
});

test("an approval that comes as a question takes a person", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const persist = { type: "string", enum: ["always", "once"] };
  await laptop.ok([
    "new",
    "-n",
    "s",
    "--questions",
    "--policy",
    "approve-edits",
    question({ persist }, { _meta: { codex_approval_kind: "mcp_tool_call" } }),
  ]);
  const { type, id } = await waiting(laptop);
  assert.equal(type, "permission");
  assert.equal(
    (await laptop.refused(["answer", "s", "--id", id, "persist=always"])).data.reason,
    "permission.not_pending",
  );
  assert.equal((await laptop.refused(["allow", "s"])).data.reason, "permission.person_required");
  await asPerson(laptop, ["allow", "s"]);
  assert.deepEqual(await resultOf(laptop, "s"), { action: "accept", content: { persist: "once" } });
});

for (const verb of ["answer", "send", "attach"]) {
  test(`${verb} has a picker, which typing ahead does not answer`, async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    await laptop.ok(["new", "-n", "s", "--questions", ...verb === "send" ? [] : [question(FORM)]]);
    if (verb !== "send") await waiting(laptop);
    const terminal = pty(laptop, ["acpmux", verb, "s", ...verb === "send" ? [question(FORM)] : []]);
    terminal.type(KEYS.enter.repeat(4));
    await terminal.waitFor("> 1. red");
    terminal.type(KEYS.down + KEYS.enter);
    await terminal.waitFor("Space ticks");
    terminal.type(` 3${KEYS.enter}`);
    await terminal.waitFor("Enter skips");
    terminal.type(`why not${KEYS.enter}`);
    await until(async () => (await laptop.json(["info", "s"])).lastTurn);
    assert.deepEqual((await resultOf(laptop, "s")).content, {
      colour: "blue",
      sizes: ["s", "l"],
      note: "why not",
    });
    if (verb === "attach") terminal.type(KEYS.ctrlD);
    assert.equal((await terminal.done()).code, 0);
  });
}

hereAndOnHost("an editor is relayed questions, and may send images", async ({ laptop, owner, where }) => {
  const editor = overStdio(laptop.spawn(["stdio", ...where]));
  const greeting = await editor.call("initialize", {
    protocolVersion: 1,
    clientCapabilities: { elicitation: { form: {} } },
  });
  assert.equal(greeting.agentCapabilities.promptCapabilities.image, true);
  const { sessionId } = await editor.call("session/new", { cwd: laptop.work, mcpServers: [] });
  const image = { type: "image", mimeType: "image/png", data: png().toString("base64") };
  const turn = editor.call("session/prompt", {
    sessionId,
    prompt: [{ type: "text", text: question({ colour }) }, image],
  });
  const asked = await editor.next("elicitation/create");
  assert.partialDeepStrictEqual(asked.params, {
    sessionId,
    mode: "form",
    requestedSchema: { properties: { colour } },
  });
  editor.respond(asked.id, { action: "accept", content: { colour: "red" } });
  await turn;
  assert.deepEqual((await resultOf(laptop, sessionId)).content, { colour: "red" });
  assert.equal(
    latestCall(owner.path("journal"), "session/prompt").prompt[1].name,
    "image.png",
    "the agent takes no images",
  );
});

test("a sentence typed at a picker chooses nothing, and the picker goes when another answers", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["new", "-n", "s", "--questions", question({ colour })]);
  await waiting(laptop);
  const [attached, answering] = ["attach", "answer"].map((verb) => pty(laptop, ["acpmux", verb, "s"]));
  await Promise.all([attached, answering].map((terminal) => terminal.waitFor("> 1. red")));
  attached.type("none of these 2");
  await attached.waitFor("  1. red");
  attached.type(KEYS.enter);
  await attached.waitFor("1 queued");
  assert.equal((await laptop.json(["queue", "s"])).queue[0].text, "none of these 2");
  assert.equal((await laptop.json(["info", "s"])).status, "waiting");
  await laptop.ok(["deny", "s"]);
  assert.match((await answering.done()).output, /answered or cancelled elsewhere/);
});
