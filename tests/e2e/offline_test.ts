/** Hosts that are down, and choosing a host. */
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { scoreOf } from "../../src/daemon/placement.ts";
import { promptsIn, question, scripted } from "../support/scripted.ts";
import { test, until } from "../support/world.ts";

async function fleet(world) {
  const [laptop, box] = ["laptop", "box"].map((name) => {
    const machine = world.machine(name);
    machine.writeConfig({
      defaultHarness: "scripted",
      harnesses: { scripted: scripted({ journal: machine.path("journal") }) },
    });
    return machine;
  });
  await world.link(laptop, box);
  const takeDown = async () => {
    await box.ok(["daemon", "stop"]);
    await until(async () => !(await laptop.json(["host", "ls"])).hosts[0].connected);
  };
  const news = laptop.path("news");
  const notifyCommand = [
    "sh",
    "-c",
    `printf '%s %s %s\\0' "$ACPMUX_EVENT" "$ACPMUX_REF" "$ACPMUX_REPLY" >>${news}`,
  ];
  laptop.updateConfig({ notifyCommand });
  return {
    laptop,
    box,
    takeDown,
    news: () => existsSync(news) ? readFileSync(news, "utf8").split("\0").slice(0, -1) : [],
  };
}

test("prompts wait for a host across restarts, run once and in order, and are not overtaken", async (world) => {
  const { laptop, box, takeDown } = await fleet(world);
  await laptop.ok(["new", "--host", "box", "-n", "a"]);
  assert.equal((await laptop.json(["send", "box/a", "--when-online", "say up"])).reply, "up");
  await takeDown();
  const { message, data } = await laptop.refused(["send", "box/a", "say 1"]);
  assert.deepEqual([data.reason, /--when-online/.test(message)], ["host.unreachable", true]);
  for (let again = 0; again < 2; again++) assert.equal((await laptop.shell(data.tryWhenOnline)).code, 0);
  for (const id of ["2", "dropped", "3"]) {
    assert.deepEqual(await laptop.json(["send", "box/a", "--when-online", "--prompt-id", id, `say ${id}`]), {
      ref: "box/a",
      promptId: id,
      offline: true,
    });
  }
  await laptop.killDaemon();
  const { queue } = await laptop.json(["queue", "box/a", "--remove", "dropped"]);
  assert.deepEqual(queue.map(({ text }) => text), ["say 1", "say 2", "say 3"]);
  await box.ok(["daemon", "start"]);
  await laptop.json(["send", "box/a", "say plain"]);
  assert.deepEqual(promptsIn(box.path("journal")), ["say up", "say 1", "say 2", "say 3", "say plain"]);

  await takeDown();
  await laptop.json(["send", "box/a", "--when-online", "say unasked"]);
  await laptop.killDaemon();
  await box.ok(["daemon", "start"]);
  await laptop.ok(["daemon", "start"]);
  await until(() => promptsIn(box.path("journal")).at(-1) === "say unasked");
  assert.deepEqual((await laptop.json(["queue", "box/a"])).queue, []);
});

test("a prompt that the host then refuses is reported, and stays until it is removed", async (world) => {
  const { laptop, box, takeDown, news } = await fleet(world);
  for (const name of ["gone", "stays"]) await laptop.ok(["new", "--host", "box", "-n", name]);
  await takeDown();
  for (const name of ["gone", "stays"]) {
    await laptop.json(["send", `box/${name}`, "--when-online", "--prompt-id", "p", `say ${name}`]);
  }
  await laptop.ok(["daemon", "stop"]);
  await box.ok(["kill", "gone", "--purge"]);
  await until(async () => (await laptop.json(["ls"])).undelivered?.join() === "box/gone");
  await until(() =>
    promptsIn(box.path("journal")).join() === "say stays" && news().includes("undelivered box/gone ")
  );
  await laptop.killDaemon();
  const [{ text, error }] = (await laptop.json(["queue", "box/gone"])).queue;
  assert.deepEqual([text, error.reason], ["say gone", "session.not_found"]);
  await laptop.ok(["new", "--host", "box", "-n", "gone"]);
  await laptop.json(["queue", "box/gone", "--retry"]);
  await until(() => promptsIn(box.path("journal")).includes("say gone"));

  await takeDown();
  await laptop.json(["send", "box/gone", "--when-online", "--prompt-id", "q", "say never"]);
  await laptop.ok(["host", "rm", "box"]);
  await until(async () =>
    (await laptop.json(["queue", "box/gone"])).queue[0].error?.reason === "host.unknown"
  );
  await laptop.json(["queue", "box/gone", "--remove", "q"]);
  assert.equal((await laptop.json(["ls"])).undelivered, undefined);
});

test("--cached gives what was last heard, and a purge takes that too", async (world) => {
  const { laptop, box, takeDown } = await fleet(world);
  await box.json(["run", "-n", "a", "say peculiar-reply"]);
  const holding = async () =>
    (await laptop.shell(`grep -rl peculiar-reply ${laptop.acpmuxHome}/heard`)).stdout;
  await until(holding);
  assert.equal((await laptop.json(["last", "box/a", "--cached"])).cached, undefined);
  const before = Date.now();
  await laptop.json(["info", "box/a"]);
  await takeDown();
  assert.equal((await laptop.refused(["last", "box/a"])).data.reason, "host.unreachable");
  assert.ok(Date.parse((await laptop.json(["info", "box/a", "--cached"])).heardAt) >= before);
  await laptop.killDaemon();
  const [info, last] = [
    await laptop.json(["info", "box/a", "--cached"]),
    await laptop.json(["last", "box/a", "--cached"]),
  ];
  assert.deepEqual([info.status, info.harness, last.reply, last.cached], [
    "unreachable",
    "scripted",
    "peculiar-reply",
    true,
  ]);
  assert.match((await laptop.run(["last", "box/a", "--cached"])).stderr, /as it was \d+s ago/);
  await box.ok(["daemon", "start"]);
  await laptop.ok(["kill", "box/a", "--purge"]);
  assert.equal(await holding(), "");
});

test("a notification has the reply's first 4 KiB, and a question is an event of its own", async (world) => {
  const { laptop, news } = await fleet(world);
  for (const where of [[], ["--host", "box"]]) {
    const { ref } = await laptop.json(["new", ...where, "--questions"]);
    await laptop.json(["send", ref, `say a\n${"é".repeat(5000)}`]);
    await until(() => news().at(-1) === `finished ${ref} a\n${"é".repeat(2047)}`);
    await laptop.json(["send", ref, "--no-wait", question({ colour: { type: "string" } })]);
    await until(() => news().at(-1) === `question ${ref} `);
  }
});

Deno.test("a machine has more room with more memory, more cores, less load and fewer turns", () => {
  const usual = { memory: 8 * 2 ** 30, cores: 4, load: 1, turns: 1 };
  for (const better of [{ memory: 9 * 2 ** 30 }, { cores: 8 }, { load: 0 }, { turns: 0 }]) {
    assert.ok(scoreOf({ ...usual, ...better }, 0) > scoreOf(usual, 0), JSON.stringify(better));
  }
  assert.ok(scoreOf(usual, 1) < scoreOf(usual, 0));
});

test("--host auto spreads a burst over the machines that would accept it, and says why none does", async (world) => {
  const { laptop, box, takeDown } = await fleet(world);
  const auto = ["new", "--host", "auto", "--scratch"];
  assert.equal((await laptop.refused(["new", "--host", "auto"])).data.reason, "cli.bad_argument");
  const burst = await Promise.all([1, 2, 3, 4].map(() => laptop.json(auto)));
  assert.deepEqual(burst.map(({ host }) => String(host)).sort(), ["box", "box", "null", "null"]);
  const { stderr } = await laptop.run([...auto, "--policy", "approve-all"]);
  assert.match(
    stderr,
    /runs on this machine, since no other fits: .* GiB free.*box \(remote.policy_refused\)/,
  );
  box.updateConfig({ harnesses: { special: scripted() } });
  assert.equal((await laptop.json([...auto, "-m", "special", "-n", "found"])).ref, "box/found");
  assert.equal((await laptop.json(["ensure", "found", "--host", "auto", "--scratch"])).ref, "box/found");

  await takeDown();
  const { data } = await laptop.refused([...auto, "-m", "special"]);
  assert.deepEqual([data.reason, ...data.hosts.map(({ host, reason }) => `${host} ${reason}`)], [
    "host.none_fits",
    "local harness.unknown",
    "box host.unreachable",
  ]);
  await box.ok(["daemon", "start"]);
  await world.link(laptop, box, { name: "auto" });
  assert.equal((await laptop.json(["new", "--host", "auto", "-m", "special"])).host, "auto");
});
