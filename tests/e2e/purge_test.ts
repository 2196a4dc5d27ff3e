/** What a purge deletes, and what it must not reach. */
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { cpSync } from "node:fs";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { filesWith, withDatabase } from "../support/store.ts";
import { overSocket } from "../support/wire.ts";
import { ROOT, test, until } from "../support/world.ts";

hereAndOnHost("a former name, or part of a closing number, is no prefix", async ({ laptop, start }) => {
  const [review, reviewer, job17, draft] = [
    await start("review"),
    await start("reviewer"),
    await start("job17"),
    await start("draft"),
    await start("drafts"),
  ];
  await laptop.ok(["kill", review, "--purge"]);
  await laptop.ok(["rename", draft, "final"]);
  await laptop.killDaemon();
  for (const [word, near] of [[review, "reviewer"], [job17.slice(0, -1), "job17"], [draft, "drafts"]]) {
    const { exit, data, message } = await laptop.refused(["kill", word, "--purge"]);
    assert.deepEqual([exit, data.reason], [4, "session.not_found"], word);
    assert.ok(message.includes(`did you mean "${near}"`), message);
  }
  for (
    const [word, meant] of [[reviewer.slice(0, -1), reviewer], [review.slice(0, -1), reviewer], [
      job17.slice(0, -2),
      job17,
    ]]
  ) {
    assert.equal((await laptop.json(["info", word])).ref, meant);
  }
  assert.equal((await laptop.json(["info", await start("review")])).name, "review");
});

hereAndOnHost("no purged text stays in the home", async ({ laptop, owner, start }) => {
  const [ref, other] = [await start("doomed", "--tag", "k=wombattag"), await start("other")];
  await laptop.ok(["send", other, "say staying"]);
  await laptop.ok(["send", ref, `say wombatreply && junk wombatjunk && say ${"wombatlong ".repeat(3000)}`]);
  await laptop.run(["send", ref, "crash 1 wombatstderr"]);
  await laptop.ok(["send", ref, "--no-wait", "ask execute wombattitle"]);
  await laptop.ok(["send", ref, "--no-wait", "say wombatqueued"]);
  await until(async () => (await laptop.json(["pending"])).pending.length === 1);
  assert.ok((await laptop.json(["search", "wombatreply"])).hits.length > 0);
  assert.ok((await filesWith(owner, "wombatjunk")).includes("daemon.log"));
  await laptop.ok(["kill", ref, "--purge"]);
  for (const machine of [owner, laptop]) assert.deepEqual(await filesWith(machine, "wombat"), []);
  assert.equal((await laptop.json(["search", "staying"])).hits[0].ref, other);
});

test("what the first release deleted goes with the upgrade", async (world) => {
  const laptop = world.machine();
  cpSync(`${ROOT}tests/fixtures/format-1/home`, laptop.acpmuxHome, { recursive: true });
  withDatabase(
    laptop,
    (db) =>
      db.exec(`INSERT INTO events VALUES (99 << 32, 1, NULL, '${"wombat ".repeat(2000)}');
      INSERT INTO messages (rowid, text) VALUES (99 << 32, 'wombat');
      DELETE FROM events WHERE place = 99 << 32; DELETE FROM messages WHERE rowid = 99 << 32`),
  );
  assert.deepEqual(await filesWith(laptop, "wombat"), ["acpmux.db"]);
  await laptop.ok(["rename", "talked", "acknowledged"]);
  assert.deepEqual(await filesWith(laptop, "wombat"), []);
});

test("other sessions go on during a purge, and the next daemon finishes one", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["run", "-n", "big", "-q", "say wombat && stream 3000 10000"]);
  await laptop.ok(["new", "-n", "small"]);
  await laptop.ok(["kill", "big"]);
  const wire = await overSocket(laptop);
  const { pid } = await wire.call("_acpmux/status");
  wire.send({ jsonrpc: "2.0", id: "purge", method: "_acpmux/kill", params: { session: "big", purge: true } });
  await until(async () => (await wire.request("_acpmux/info", { session: "big" })).error);
  await wire.call("_acpmux/info", { session: "small" });
  assert.ok(!wire.received.some(({ id }) => id === "purge"), "the purge held the other calls up");
  Deno.kill(pid, "SIGKILL");
  await wire.closed();
  assert.equal((await laptop.json(["send", "small", "say hi"])).reply, "hi");
  await until(() => Deno.statSync(`${laptop.acpmuxHome}/acpmux.db`).size < 1 << 20);
  await until(async () => (await filesWith(laptop, "wombat")).length === 0);
});

test("a prompt that was kept for a suggestion goes once it has been sent", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const { data } = await laptop.refused(["run", "--rm", "--cwd", "missing"], {
    stdin: "wombat ".repeat(1000),
  });
  assert.equal((await filesWith(laptop, "wombat")).length, 1);
  assert.equal((await laptop.shell(data.try)).code, 0);
  assert.deepEqual(await filesWith(laptop, "wombat"), []);
});

test("a purge does not keep its caller waiting for another program that reads", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["run", "-n", "s", "say zqsecret"]);
  {
    using reader = new DatabaseSync(`${laptop.acpmuxHome}/acpmux.db`, { readOnly: true });
    reader.exec("BEGIN; SELECT count(*) FROM events");
    assert.equal((await laptop.json(["kill", "s", "--purge"])).purged, true);
    assert.notDeepEqual(await filesWith(laptop, "zqsecret"), []);
  }
  await until(async () => (await filesWith(laptop, "zqsecret")).length === 0);
});
