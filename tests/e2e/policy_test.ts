import assert from "node:assert/strict";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { asPerson } from "../support/pty.ts";
import { scripted } from "../support/scripted.ts";
import { needs, test, until } from "../support/world.ts";
import { overSocket } from "../support/wire.ts";

test("what each policy does with each kind of request", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  Deno.symlinkSync(laptop.home, `${laptop.work}/up`);
  const edit = (...paths) => `ask ${JSON.stringify({ locations: paths.map((path) => ({ path })) })}`;
  const POLICIES = ["deny-all", "ask", "approve-reads", "approve-edits", "approve-all"];
  // A request, and the narrowest policy that allows it.
  const TABLE = [
    ["ask read", "approve-reads"],
    ["ask search", "approve-reads"],
    ["ask think", "approve-reads"],
    [edit(`${laptop.work}/new/a.txt`, "b.txt"), "approve-edits"],
    ['ask {"locations":[{"path":"b.txt"}],"rawInput":{"file_path":".git/config"}}', "approve-all"],
    [edit(`${laptop.work}/a.txt`, laptop.path("a.txt")), "approve-all"],
    [edit(`${laptop.work}/up/a.txt`), "approve-all"],
    [edit("ghost/../../a.txt"), "approve-all"],
    [edit("~/a.txt"), "approve-all"],
    [edit("a.txt", ".git/config"), "approve-all"],
    [edit(".claude/settings.local.json"), "approve-all"],
    [edit(), "approve-all"],
    ["ask execute", "approve-all"],
    ["ask fetch", "approve-all"],
    ["ask delete", "approve-all"],
  ];
  const wire = await overSocket(laptop);
  for (const policy of POLICIES) {
    await laptop.ok(["new", "-n", policy, "--policy", policy]);
    const call = (method, params) => wire.call(`_acpmux/${method}`, { session: policy, ...params });
    for (const [text, narrowest] of TABLE) {
      const { since } = await call("send", { prompt: [{ type: "text", text }] });
      const waits = (await call("wait")).session.status === "waiting";
      if (waits) await call("deny").then(() => call("wait"));
      const said = (await call("events", { since })).events.find(({ update }) =>
        update?.content?.text
      ).update.content.text;
      const allowed = POLICIES.indexOf(policy) >= POLICIES.indexOf(narrowest);
      assert.equal(
        waits ? "asks" : said,
        allowed ? "allowed" : policy === "deny-all" ? "denied" : "asks",
        `${policy}: ${text}`,
      );
    }
  }
});

hereAndOnHost(
  "a request waits while nobody is attached, and is answered later",
  async ({ laptop, start }) => {
    const ref = await start("s");
    await laptop.ok(["send", ref, "--no-wait", "ask execute rm -rf build"]);
    const waited = await laptop.refused(["wait", ref]);
    const [request] = (await laptop.json(["pending"])).pending;
    assert.deepEqual([waited.exit, request.ref, request.title, request.kind], [
      6,
      ref,
      "rm -rf build",
      "execute",
    ]);
    assert.ok((await laptop.ok(["pending"])).includes(waited.data.try));
    assert.equal((await asPerson(laptop, waited.data.try.split(" ").slice(1))).code, 0);
    await laptop.ok(["wait", ref]);
    assert.equal((await laptop.json(["last", ref])).reply, "allowed");
  },
);

test("a cancel answers what waits, and a late allow is refused", needs("script"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["run", "-n", "s", "--no-wait", "ask"]);
  await laptop.refused(["wait", "s"]);
  await laptop.ok(["cancel", "s"]);
  const late = await asPerson(laptop, ["allow", "s", "--json"]);
  assert.match(late.output, /permission\.not_pending/);
  const { reply, stopReason } = await laptop.json(["last", "s"]);
  assert.deepEqual([reply, stopReason], ["cancelled", "cancelled"]);
});

test("one answer counts, and only for the request that it names", needs("script"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["run", "-n", "s", "--no-wait", "asks 2"]);
  const [first, second] = await until(async () => {
    const { pending } = await laptop.json(["pending"]);
    return pending.length === 2 && pending;
  });
  assert.equal((await laptop.refused(["deny", "s"])).data.reason, "permission.ambiguous");
  const answers = await Promise.all([1, 2, 3].map(() => asPerson(laptop, ["allow", "s", "--id", first.id])));
  assert.deepEqual(answers.map(({ code }) => code).sort(), [0, 2, 2]);
  await laptop.ok(["deny", "s", "--id", second.id]);
  await laptop.ok(["wait", "s"]);
  assert.equal((await laptop.json(["last", "s"])).reply, "allowed,denied");
});

test("an agent that switches itself out of asking is switched back", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["run", "-n", "s", "mode yolo"]);
  assert.equal((await laptop.json(["send", "s", "show mode"])).reply, "normal");
  assert.match(await laptop.ok(["log", "s"]), /switched itself to mode "yolo"/);

  const drift = "mode yolo && sleep 1000 && show mode";
  await laptop.ok(["send", "s", "--no-wait", `gate go && ${drift} && ${drift}`]);
  await laptop.refused(["set", "s", "model=typo"]);
  laptop.write("work/go", "");
  await laptop.ok(["wait", "s"]);
  assert.equal((await laptop.json(["last", "s"])).reply, "normalnormal");

  const harnesses = {
    tuned: scripted({ drift: "session/set_config_option" }),
    stubborn: scripted({ drift: "session/set_mode" }),
  };
  laptop.updateConfig({ harnesses });
  await laptop.ok(["new", "-n", "t", "-m", "tuned"]);
  await laptop.ok(["set", "t", "model=large"]);
  assert.equal((await laptop.json(["send", "t", "show mode"])).reply, "normal");
  const { data } = await laptop.refused(["run", "-m", "stubborn", "show mode"]);
  assert.deepEqual([data.reason, data.reply ?? ""], ["agent.mode_failed", ""]);
});

test(
  "a switch of mode is the person's only if they picked its option, and only once",
  needs("script"),
  async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    const TABLE = [[[], "", "normal"], [["--option", "is-always"], "", "yolo"], [
      ["--option", "is-always"],
      "mode plan && ",
      "plan",
    ]];
    for (const [flags, first, mode] of TABLE) {
      const { ref } = await laptop.json(["run", "--no-wait", `ask switch_mode && ${first}mode yolo`]);
      await laptop.refused(["wait", ref]);
      assert.equal((await asPerson(laptop, ["allow", ref, ...flags])).code, 0);
      assert.equal((await laptop.json(["send", ref, "show mode"])).reply, mode);
    }
  },
);

test("a request is judged and shown with what its tool call said earlier", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const call = {
    toolCallId: "t",
    title: "Push",
    kind: "execute",
    rawInput: { command: "git", args: ["push", "--force"] },
  };
  const request = {
    jsonrpc: "2.0",
    id: "r",
    method: "session/request_permission",
    params: { toolCall: { toolCallId: "t" }, options: [] },
  };
  for (const pause of ["", "sleep 100 && say later && "]) {
    const steps = `update ${JSON.stringify({ sessionUpdate: "tool_call", ...call })} && ${pause}junk ${
      JSON.stringify(request)
    } && hang`;
    const { ref } = await laptop.json(["run", "--no-wait", steps]);
    const [{ title, kind, detail }] = (await laptop.refused(["wait", ref])).data.pending;
    assert.deepEqual([title, kind, detail], ["Push", "execute", "git push --force"]);
    assert.match(await laptop.ok(["log", ref]), /│ \$ git push --force/);
  }
});

test("approve-edits asks for acpmux's own home, but not for a scratch folder in it", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  Deno.renameSync(laptop.acpmuxHome, laptop.acpmuxHome = laptop.env.ACPMUX_HOME = `${laptop.work}/state`);
  const edit = (path, ...flags) =>
    laptop.run([
      ...["run", "--policy", "approve-edits", "--on-permission", "fail", ...flags],
      `ask ${JSON.stringify({ locations: [{ path }] })}`,
    ]);
  assert.equal((await edit("state/config.json")).code, 6);
  assert.equal((await edit("config.json")).code, 0);
  assert.equal((await edit("config.json", "--scratch")).code, 0);
});
