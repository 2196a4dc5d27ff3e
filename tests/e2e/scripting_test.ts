/** What a script or a directing agent does all day, with `--json` and exit codes. */
import assert from "node:assert/strict";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { promptsIn, readJournal } from "../support/scripted.ts";
import { test, until } from "../support/world.ts";

const refs = ({ sessions }) => sessions.map(({ ref }) => ref).sort();

test("ten tasks fan out over two hosts and are collected with --json alone", async (world) => {
  const laptop = world.machine("laptop");
  const hosts = [scriptedMachine(world, "east"), scriptedMachine(world, "west")];
  for (const host of hosts) await world.link(laptop, host);
  const go = laptop.path("go");

  const tasks = await Promise.all(Array.from({ length: 10 }, async (_, n) => {
    const where = ["--host", hosts[n % 2].name, "--tag", "batch=1"];
    return { n, ...await laptop.json(["run", ...where, "--no-wait", `gate ${go} && say result ${n}`]) };
  }));
  const expected = tasks.map(({ ref }) => ref).sort();
  assert.deepEqual(refs(await laptop.json(["ls", "--tag", "batch=1", "--status", "running"])), expected);
  assert.deepEqual((await laptop.refused(["wait", "--all", "--timeout", "2"])).data.running.sort(), expected);

  laptop.write("go", "");
  const { sessions } = await laptop.json(["wait", "--all", ...expected]);
  assert.deepEqual(sessions.map(({ status }) => status), Array(10).fill("ready"));
  for (const { n, ref, promptId } of tasks) {
    assert.deepEqual(await laptop.json(["last", ref]), {
      ref,
      promptId,
      reply: `result ${n}`,
      stopReason: "end_turn",
    });
  }
});

hereAndOnHost("wait returns for the first or for all, and never misses a send", async ({ laptop, start }) => {
  const [slow, quick] = [await start("slow"), await start("quick")];
  assert.deepEqual(await laptop.json(["wait"]), { sessions: [] });
  await laptop.ok(["send", slow, "--no-wait", `gate ${laptop.path("go")}`]);
  for (const word of ["one", "two", "three"]) {
    await laptop.ok(["send", quick, "--no-wait", `sleep 100 && say ${word}`]);
    assert.deepEqual(refs(await laptop.json(["wait", slow, quick])), [quick]);
    assert.equal((await laptop.json(["last", quick])).reply, word);
  }

  const late = await laptop.refused(["wait", "--all", slow, quick, "--timeout", "2"]);
  assert.deepEqual([late.exit, late.data.running], [3, [slow]]);
  const silent = laptop.spawn(["wait"]);
  await silent.waitFor(`waiting for one of ${slow}`);
  laptop.write("go", "");
  assert.match((await silent.done()).stdout, /slow +ready/);
  assert.equal((await laptop.shell(late.data.try)).code, 0);

  await laptop.ok(["send", quick, "--no-wait", "ask execute deploy"]);
  const asked = await laptop.refused(["wait", quick]);
  assert.deepEqual([asked.exit, asked.data.pending[0].title], [6, "deploy"]);
  assert.equal((await laptop.shell(asked.data.pending[0].deny)).code, 0);
  assert.equal((await laptop.refused(["wait", `${quick}-nope`])).exit, 4);
});

hereAndOnHost("the queue is listed and trimmed, and time in it counts", async ({ laptop, owner, start }) => {
  const ref = await start("job");
  const gate = `gate ${laptop.path("go")}`;
  await laptop.ok(["send", ref, "--no-wait", gate]);
  const late = await laptop.refused(["send", ref, "--timeout", "2", "--prompt-id", "kept", "say kept"]);
  assert.deepEqual([late.exit, late.data.running], [3, false]);
  const sender = laptop.spawn(["send", ref, "--prompt-id", "dropped", "say dropped"]);
  await sender.waitFor("waiting for the turns ahead");
  assert.deepEqual((await laptop.json(["queue", ref])).queue.map(({ text }) => text), [
    "say kept",
    "say dropped",
  ]);

  await laptop.ok(["queue", ref, "--remove", "dropped"]);
  assert.match((await sender.done()).stderr, /removed from the queue/);
  assert.equal((await laptop.refused(["queue", ref, "--remove", "dropped"])).data.reason, "prompt.not_found");
  laptop.write("go", "");
  await laptop.ok(["wait", ref]);
  assert.deepEqual(promptsIn(owner.path("journal")), [gate, "say kept"]);
});

hereAndOnHost("rename, set and tags show in ls at once", async ({ laptop, start }) => {
  const [first, other] = [
    await start("first", "--tag", "team=a", "--tag", "hot=1"),
    await start("other", "--tag", "team=b"),
  ];
  const { ref } = await laptop.json(["rename", first, "renamed"]);
  assert.equal(ref, first.replace("first", "renamed"));
  assert.equal((await laptop.refused(["rename", ref, "other"])).data.reason, "name.taken");
  assert.equal((await laptop.refused(["rename", ref, ".hidden"])).data.reason, "name.invalid");
  assert.equal((await laptop.refused(["info", first])).exit, 4);

  const filters = [[["team"], [other, ref]], [["team=a"], [ref]], [["team=b", "hot"], []], [
    ["constructor"],
    [],
  ]];
  for (const [tags, expected] of filters) {
    assert.deepEqual(refs(await laptop.json(["ls", ...tags.flatMap((tag) => ["--tag", tag])])), expected);
  }

  const set = await laptop.json([
    "set",
    ref,
    "model=large",
    "effort=high",
    "mode=plan",
    "tag.hot=",
    "tag.n=é=1",
  ]);
  assert.deepEqual([set.model, set.effort, set.mode, set.tags], ["large", "high", "plan", {
    team: "a",
    n: "é=1",
  }]);
  assert.equal(
    (await laptop.json(["send", ref, "show model && show effort && show mode"])).reply,
    "largehighplan",
  );
  const unknown = await laptop.refused(["set", ref, "model=huge"]);
  assert.deepEqual([unknown.exit, unknown.data.choices], [2, ["small", "large"]]);
  assert.equal((await laptop.json(["send", ref, "show model"])).reply, "large");
  assert.match((await laptop.refused(["set", ref, "modle=small"])).message, /did you mean "model"/);
});

hereAndOnHost("run --rm leaves nothing, however the turn goes", async ({ laptop, owner, where }) => {
  const run = ["run", ...where, "--scratch", "--rm"];
  assert.equal(await laptop.ok([...run, "-q"], { stdin: "say piped" }), "piped\n");
  const endings = [
    [["--on-permission", "deny", "ask"], 5],
    [["--on-permission", "fail", "ask"], 6],
    [["stop max_tokens"], 1],
    [["crash 7"], 1],
  ];
  for (const [args, exit] of endings) {
    assert.equal((await laptop.refused([...run, ...args])).exit, exit, args.join(" "));
  }
  const interrupted = laptop.spawn([...run, "say begun && hang"]);
  await interrupted.waitFor("begun");
  interrupted.kill("SIGINT");
  assert.equal((await interrupted.done()).code, 130);

  assert.deepEqual(await laptop.json(["ls"]), { sessions: [] });
  for (const folder of ["scratch", "agents"]) {
    assert.deepEqual([...Deno.readDirSync(`${owner.acpmuxHome}/${folder}`)], []);
  }
});

hereAndOnHost(
  "a steer joins the turn where the agent offers it, and queues elsewhere",
  async ({ laptop, owner, start }) => {
    const able = await start("able", "-m", "steerable");
    await laptop.ok(["send", able, "--no-wait", "say waiting && steered"]);
    await until(async () => (await laptop.ok(["log", able])).split("waiting").length > 2);
    const steer = ["send", able, "--steer", "--prompt-id", "left", "go left"];
    const steered = await laptop.json(steer);
    assert.deepEqual([steered.steered, steered.reply], [true, "go left"]);
    assert.deepEqual(await laptop.json(steer), steered);
    assert.equal(
      readJournal(owner.path("journal")).filter(({ method }) => method === "_session/steering").length,
      1,
    );
    assert.equal((await laptop.json(["send", able, "--steer", "say idle"])).reply, "idle");

    const unable = await start("unable");
    await laptop.ok(["send", unable, "--no-wait", `gate ${laptop.path("go")}`]);
    const queued = laptop.spawn(["send", unable, "--steer", "say afterwards"]);
    await queued.waitFor("so it is queued");
    laptop.write("go", "");
    assert.equal((await queued.done()).stdout, "afterwards\n");
  },
);

hereAndOnHost(
  "ensure makes one session from many calls, and reopens a killed one",
  async ({ laptop, where }) => {
    const all = await Promise.all(Array.from({ length: 6 }, () => laptop.json(["ensure", "one", ...where])));
    assert.equal(new Set(all.map(({ sessionId }) => sessionId)).size, 1);
    const { ref, sessionId } = all[0];
    await laptop.ok(["send", ref, "say a"]);
    await laptop.ok(["kill", ref]);
    const closed = await laptop.refused(["send", ref, "say b"]);
    assert.equal((await laptop.shell(closed.data.try)).code, 0);
    assert.equal((await laptop.json(["ensure", ref])).sessionId, sessionId);
    assert.equal((await laptop.json(["send", ref, "show turns"])).reply, "2");
  },
);

hereAndOnHost("log --since resumes a stream of events exactly", async ({ laptop, start }) => {
  const ref = await start("job");
  await laptop.ok(["send", ref, "stream 5"]);
  const events = async (...flags) =>
    (await laptop.ok(["log", ref, "--json", ...flags])).split("\n").slice(0, -1).map(JSON.parse);
  const all = await events();
  assert.deepEqual(all.map(({ seq }) => seq), all.map((_, index) => index + 1));
  assert.deepEqual(await events("--since", "3"), all.slice(3));

  const follower = laptop.spawn(["log", ref, "-f", "--json", "--since", String(all.length)]);
  await laptop.ok(["send", ref, "say live"]);
  await laptop.ok(["kill", ref]);
  assert.deepEqual(
    (await follower.done()).stdout.split("\n").slice(0, -1).map(JSON.parse),
    await events("--since", String(all.length)),
  );
});

test("an agent directs another, and @ is its own session", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["new", "-n", "boss"]);
  const inside = async (line) => JSON.parse((await laptop.json(["send", "boss", `sh ${line}`])).reply);
  assert.equal(JSON.parse((await inside("acpmux info @ --json")).stdout).name, "boss");
  assert.equal((await inside("acpmux run -q -n worker say done")).stdout, "done\n");
  assert.equal(
    (await inside("acpmux wait --json")).stdout,
    '{"sessions":[]}\n',
    "it does not wait for itself",
  );
  await laptop.ok(["kill", "boss"]);
  assert.equal(
    (await laptop.json(["info", "worker"])).status,
    "ready",
    "a worker outlives the agent that started it",
  );
  assert.equal((await laptop.refused(["info", "@"])).exit, 2);
});
