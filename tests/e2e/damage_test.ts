/** A database that is damaged, restored or deleted. */
import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { paste } from "../support/callers.ts";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { promptsIn, streamed } from "../support/scripted.ts";
import { eventsOf, withDatabase } from "../support/store.ts";
import { overSocket } from "../support/wire.ts";
import { isRunning, needs, test, until } from "../support/world.ts";

const databaseOf = (machine) => `${machine.acpmuxHome}/acpmux.db`;

/** Overwrites the last page that this query of `dbstat` finds, from byte `from` of it on. */
function damage(machine, where, from = 0) {
  const sql = `SELECT max(pageno) AS page FROM dbstat WHERE ${where}`;
  const { page } = withDatabase(machine, (db) => db.prepare(sql).get());
  const bytes = readFileSync(databaseOf(machine));
  Deno.writeFileSync(databaseOf(machine), bytes.fill(0, (page - 1) * 4096 + from, page * 4096));
}

for (
  const [what, where, from] of [["a page", "pagetype = 'leaf'", 0], [
    "a row's inside",
    "pagetype = 'overflow'",
    4,
  ]]
) {
  hereAndOnHost(
    `damage to ${what} is told at once, and a repair keeps the rest`,
    async ({ laptop, owner, start }) => {
      const [whole, hurt] = [await start("whole"), await start("hurt")];
      await laptop.ok(["send", whole, "say intact"]);
      await laptop.ok(["send", hurt, "--prompt-id", "long", "stream 30 1500 2 && big 9000"]);
      const [before, { pid }] = [await eventsOf(laptop, hurt), await laptop.json(["info", hurt])];
      await owner.ok(["daemon", "stop"]);
      damage(owner, `name = 'events' AND ${where}`, from);
      await owner.ok(["daemon", "start"]);

      const doctor = await laptop.refused(owner === laptop ? ["doctor"] : ["host", "doctor", "box"]);
      assert.equal(doctor.data.checks.find(({ name }) => name === "database").reason, "store.damaged");
      await owner.ok(["daemon", "restart"]);
      const error = await laptop.refused(["last", hurt]);
      assert.equal(error.data.reason, "store.damaged");
      assert.equal((await laptop.refused(["send", hurt, "say never"])).data.reason, "store.damaged");

      assert.match(await paste(error, laptop, owner), /copied 2 sessions[^]*hurt lost \d+ events/);
      await until(async () => (await laptop.json(["info", hurt])).pid === pid);
      const after = await eventsOf(laptop, hurt);
      assert.ok(after.every(({ seq }, index) => seq === index + 1));
      assert.deepEqual(after.slice(0, 10), before.slice(0, 10));
      assert.ok(after.some(({ kind }) => kind === "events_lost"));
      assert.equal((await laptop.json(["last", whole])).reply, "intact");
      assert.equal((await laptop.json(["search", "intact"])).hits[0].ref, whole);
      assert.equal((await laptop.json(["send", hurt, "show pid"])).reply, `${pid}`);
      const repeated = await laptop.run(["send", hurt, "-q", "--prompt-id", "long", "again"]);
      assert.ok(repeated.stdout.startsWith(streamed(5, 1500)));
      assert.deepEqual(await owner.json(["doctor", "--repair"]), { repaired: false });
    },
  );
}

test("a follower hears of damage instead of waiting for ever", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["run", "-n", "s", "--no-wait", "say begun && gate go && say ended"]);
  await until(async () => (await laptop.json(["info", "s"])).lastSeq > 1);
  await laptop.ok(["daemon", "stop"]);
  damage(laptop, "name = 'events'");
  const waiting = laptop.spawn(["wait", "s", "--json"]);
  laptop.write("work/go", "");
  assert.equal(JSON.parse((await waiting.done()).stderr).error.data.reason, "store.damaged");
  await laptop.ok(["doctor", "--repair"]);
  await laptop.ok(["wait", "s"]);
  assert.partialDeepStrictEqual(await laptop.json(["last", "s"]), { reply: "ended", stopReason: "end_turn" });
});

for (const [what, lose] of [["an empty", Deno.truncateSync], ["a deleted", Deno.removeSync]]) {
  test(`${what} database touches no agent, and a repair finds their conversations`, async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    await laptop.ok(["run", "-n", "s", "--policy", "approve-all", "say one"]);
    const { pid } = await laptop.json(["info", "s"]);
    await laptop.ok(["daemon", "stop"]);
    lose(databaseOf(laptop));
    assert.equal((await laptop.refused(["ls"])).data.reason, "store.damaged");
    assert.equal((await laptop.refused(["doctor"])).data.try, "acpmux doctor --repair");
    assert.ok(isRunning(pid));
    const { setAside, sessions, sessionsMayBeLost } = await laptop.json(["doctor", "--repair"]);
    assert.ok(lose === Deno.removeSync ? setAside === null : existsSync(setAside));
    assert.ok(sessionsMayBeLost);
    assert.deepEqual(sessions, [{ name: "s", lostEvents: 0, lostPrompts: 0, rebuilt: true }]);
    assert.equal((await laptop.json(["send", "s", "show turns"])).reply, "2");
    assert.equal((await laptop.json(["info", "s"])).policy, "ask");
  });
}

test("a repair says which waiting prompts it has lost", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["run", "-n", "s", "--no-wait", "gate go"]);
  await laptop.ok(["send", "s", "--no-wait", `say ${"x".repeat(9000)}`]);
  await laptop.ok(["daemon", "stop"]);
  damage(laptop, "name = 'prompts' AND pagetype = 'overflow'", 4);
  const report = await laptop.json(["doctor", "--repair"]);
  assert.partialDeepStrictEqual(report, { sessionsMayBeLost: false, sessions: [{ lostPrompts: 1 }] });
  assert.match(await laptop.ok(["log", "s"]), /1 of the waiting prompts were lost/);
});

test("nothing is acknowledged into a database that is emptied under the daemon", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["run", "-n", "s", "say one"]);
  withDatabase(laptop, (db) => db.exec("PRAGMA wal_checkpoint(TRUNCATE)"));
  assert.equal((await laptop.json(["send", "s", "say two"])).reply, "two", "a checkpoint is no damage");
  Deno.truncateSync(databaseOf(laptop));
  assert.equal((await laptop.refused(["send", "s", "say three"])).data.reason, "store.damaged");
  assert.deepEqual(promptsIn(laptop.path("journal")), ["say one", "say two"]);
});

test("a daemon that stops just after its database is deleted writes it back", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["run", "-n", "s", "say one"]);
  const { pid } = await laptop.json(["daemon", "status"]);
  Deno.removeSync(databaseOf(laptop));
  Deno.kill(pid, "SIGTERM");
  await until(() => !isRunning(pid));
  assert.equal((await laptop.json(["last", "s"])).reply, "one");
});

for (const restarted of [false, true]) {
  test(`a prompt runs after a backup is restored, with ${restarted ? "a later" : "the same"} agent`, async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    await laptop.ok(["run", "-n", "s", "say one"]);
    await laptop.ok(["daemon", "stop"]);
    cpSync(databaseOf(laptop), laptop.path("backup"));
    if (restarted) await laptop.ok(["cancel", "s", "--force"]);
    for (const text of ["say two", "say three"]) await laptop.ok(["send", "s", text]);
    await laptop.killDaemon();
    await laptop.ok(["daemon", "stop"]);
    assert.ok(!existsSync(`${databaseOf(laptop)}-wal`), "its log would be taken for the backup's");
    cpSync(laptop.path("backup"), databaseOf(laptop));
    assert.equal((await laptop.json(["send", "s", "say four"])).reply, "four");
    assert.deepEqual(promptsIn(laptop.path("journal")), ["say one", "say two", "say three", "say four"]);
  });
}

for (const suffixes of [[""], ["-wal"], ["", "-wal", "-shm"]]) {
  const names = suffixes.map((suffix) => `acpmux.db${suffix}`);
  test(`what is acknowledged after ${names.join(", ")} is deleted is still stored`, async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    await laptop.ok(["run", "-n", "s", "say one"]);
    for (const name of names) Deno.removeSync(`${laptop.acpmuxHome}/${name}`);
    await laptop.ok(["send", "s", "say two"]);
    await laptop.killDaemon();
    assert.match(await laptop.ok(["log", "s"]), /^one$[^]*^two$/m);
    await laptop.ok(["doctor"]);
  });
}

test("a daemon whose database is replaced stops, and leaves the new one whole", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["run", "-n", "s", "say one"]);
  await laptop.ok(["daemon", "stop"]);
  cpSync(databaseOf(laptop), laptop.path("backup"));
  await laptop.ok(["send", "s", "stream 100 1000"]);
  const { pid } = await laptop.json(["daemon", "status"]);
  Deno.renameSync(laptop.path("backup"), databaseOf(laptop));
  await until(() => !isRunning(pid));
  await laptop.ok(["doctor"]);
  assert.equal((await laptop.json(["send", "s", "say three"])).reply, "three");
});

test("a daemon whose home is deleted acknowledges nothing, and leaves no agent behind", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["new", "-n", "s"]);
  const wire = await overSocket(laptop);
  Deno.removeSync(laptop.acpmuxHome, { recursive: true });
  const params = { session: "s", prompt: [{ type: "text", text: "say lost" }] };
  const answer = await wire.request("_acpmux/send", params).catch(() => ({}));
  assert.equal(answer.result, undefined);
  await until(() => world.processes().length === 0);
  assert.ok(!existsSync(laptop.acpmuxHome));
});

test("a home that is deleted and made again at once leaves no agent behind", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["new", "-n", "s"]);
  const { pid } = await laptop.json(["info", "s"]);
  Deno.removeSync(laptop.acpmuxHome, { recursive: true });
  laptop.mkdir(".acpmux/agents");
  await until(() => !isRunning(pid));
});

test("an agent that is killed with no descriptor free is ended later", needs("prlimit"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["new", "-n", "s"]);
  const [{ pid }, wire] = [await laptop.json(["info", "s"]), await overSocket(laptop)];
  const daemon = await wire.call("_acpmux/status");
  const limit = (count) => laptop.exec(["prlimit", `--pid=${daemon.pid}`, `--nofile=${count}:`]);
  await limit(3);
  assert.ok((await wire.request("_acpmux/kill", { session: "s" })).error);
  await limit(1024);
  await until(() => !isRunning(pid));
});

test("agents outlive a daemon that has no descriptor free", needs("prlimit"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["new", "-n", "s"]);
  const [{ pid }, daemon] = [await laptop.json(["info", "s"]), await laptop.json(["daemon", "status"])];
  const sender = laptop.spawn(["send", "s", "-q", "say begun && gate go && show pid"]);
  await sender.waitFor("begun");
  const limit = (count) => laptop.exec(["prlimit", `--pid=${daemon.pid}`, `--nofile=${count}:`]);
  await limit(3);
  laptop.write("work/go", "");
  // With no descriptor it cannot log either, but it tells the followers.
  await sender.waitFor("cannot store");
  await limit(1024);
  assert.equal((await sender.done()).stdout, `begun${pid}\n`);
});

test("a low limit on descriptors is no limit on the agents that are adopted", async (world) => {
  const idle = {
    argv: ["/bin/sh", new URL("../bench/idle_agent.sh", import.meta.url).pathname],
    askingModes: [],
  };
  const laptop = scriptedMachine(world, "laptop", { harnesses: { idle }, defaultHarness: "idle" });
  const wire = await overSocket(laptop);
  for (let n = 0; n < 40; n++) await wire.call("_acpmux/start", { name: `s${n}`, cwd: laptop.work });
  const pids = async () => (await laptop.json(["ls"])).sessions.map(({ pid }) => pid).sort();
  const before = await pids();
  await laptop.ok(["daemon", "stop"]);
  assert.equal((await laptop.shell("ulimit -n 64; acpmux daemon start")).code, 0);
  await laptop.ok(["send", "s39", "hi"]);
  assert.deepEqual(await pids(), before);
});

for (const [what, file, text] of [["config", "config.json", "{ broken"], ["database", "acpmux.db", ""]]) {
  test(`daemon stop --end-agents works with a broken ${what}`, async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    await laptop.ok(["run", "-n", "s", "--no-wait", "gate go && say last words && hang"]);
    await laptop.ok(["daemon", "stop"]);
    laptop.write("work/go", "");
    await until(async () =>
      (await laptop.shell("cat $ACPMUX_HOME/agents/*/out")).stdout.includes("last words")
    );
    const good = readFileSync(`${laptop.acpmuxHome}/${file}`);
    laptop.write(`.acpmux/${file}`, text);
    assert.equal((await laptop.json(["daemon", "stop", "--end-agents"])).agents, 1);
    assert.deepEqual(world.processes(), []);
    Deno.writeFileSync(`${laptop.acpmuxHome}/${file}`, good);
    await laptop.ok(["wait", "s"]);
    assert.partialDeepStrictEqual(await laptop.json(["last", "s"]), {
      reply: "last words",
      stopReason: "interrupted",
    });
  });
}

test("a daemon whose unpack cache is deleted still loads what it needs", async (world) => {
  const laptop = world.machine("laptop");
  const env = { XDG_CACHE_HOME: laptop.mkdir("own-cache") };
  await laptop.ok(["daemon", "start"], { env });
  Deno.removeSync(laptop.path("own-cache"), { recursive: true });
  assert.match((await laptop.json(["daemon", "listen", "127.0.0.1:0"])).listen, /^127/);
});
