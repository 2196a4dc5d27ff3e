/** Stored data lasts, and a store that fails acknowledges nothing. */
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { MIGRATIONS } from "../../src/store/migrations.ts";
import { observe } from "../fixtures/observe.ts";
import { paste, treeOf } from "../support/callers.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { promptsIn, scriptedAfter, streamed } from "../support/scripted.ts";
import { withDatabase } from "../support/store.ts";
import { needs, ROOT, test, until } from "../support/world.ts";

for (let format = 1; format <= MIGRATIONS.length; format++) {
  test(`a home of format ${format} opens whole`, async (world) => {
    const [laptop, fixture] = [world.machine(), `${ROOT}tests/fixtures/format-${format}`];
    cpSync(`${fixture}/home`, laptop.acpmuxHome, { recursive: true });
    assert.partialDeepStrictEqual(
      await observe(laptop),
      JSON.parse(Deno.readTextFileSync(`${fixture}/expected.json`)),
    );
    await laptop.ok(["wait", "queued"]);
    assert.match((await laptop.json(["last", "queued"])).reply, /left waiting/);
    assert.match((await laptop.json(["send", "talked", "--prompt-id", "first", "again"])).reply, /CAFÉ/);
  });
}

test("a newer or damaged database is refused untouched", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const file = `${laptop.acpmuxHome}/acpmux.db`;
  await laptop.ok(["run", "hi"]);
  await laptop.ok(["daemon", "stop", "--end-agents"]);
  const refusedAs = async (reason) => {
    const before = readFileSync(file);
    const error = await laptop.refused(["ls"]);
    assert.equal(error.data.reason, reason);
    assert.ok(readFileSync(file).equals(before));
    return error;
  };
  withDatabase(laptop, (db) => db.exec("PRAGMA user_version = 999"));
  await refusedAs("store.newer");
  withDatabase(laptop, (db) => db.exec(`PRAGMA user_version = ${MIGRATIONS.length}`));
  Deno.writeFileSync(file, readFileSync(file).fill(0x55, 4096));
  await refusedAs("store.damaged");
  Deno.writeTextFileSync(file, "not a database at all".repeat(100));
  await paste(await refusedAs("store.damaged"), laptop);
  assert.deepEqual((await laptop.json(["ls"])).sessions, []);
});

test(
  "while the disk is full nothing is acknowledged, and nothing is lost",
  needs("prlimit"),
  async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    const daemon = laptop.start(["sh", "-c", "trap '' XFSZ; exec acpmux daemon run"]);
    await daemon.waitFor("serving");
    const prompt = "gate go && stream 500 && sh touch done";
    await laptop.ok(["run", "-n", "s", "--no-wait", prompt]);
    // To the daemon alone, no file can grow or be written past its first byte.
    const limit = async (size) =>
      assert.equal((await laptop.exec(["prlimit", `--pid=${daemon.pid}`, `--fsize=${size}:`])).code, 0);
    await limit(1);
    laptop.write("work/go", "");
    await until(() => Deno.statSync(`${laptop.work}/done`));
    const config = readFileSync(`${laptop.acpmuxHome}/config.json`);
    for (
      const args of [["send", "s", "--no-wait", "say refused"], ["new"], ["rename", "s", "t"], [
        "root",
        "add",
        "~/more",
      ]]
    ) {
      assert.equal((await laptop.refused(args)).data.reason, "store.write_failed", args[0]);
    }
    assert.ok(readFileSync(`${laptop.acpmuxHome}/config.json`).equals(config));
    await limit("unlimited");
    await laptop.ok(["wait", "s"]);
    assert.ok((await laptop.json(["last", "s"])).reply.startsWith(streamed(500)));
    assert.deepEqual(promptsIn(laptop.path("journal")), [prompt]);

    // It fills while an agent is being restarted for a prompt.
    laptop.updateConfig({
      harnesses: { scripted: scriptedAfter("until [ -e ~/start ]; do sleep 0.02; done") },
    });
    await laptop.ok(["cancel", "s", "--force"]);
    const sender = laptop.spawn(["send", "s", "-q", "say restarted"]);
    await until(() => treeOf(`${laptop.acpmuxHome}/agents`).some((path) => path.endsWith("/pid")));
    await limit(1);
    laptop.write("start", "");
    await until(() =>
      treeOf(`${laptop.acpmuxHome}/agents`).some((path) =>
        path.endsWith("/out") && Deno.statSync(`${laptop.acpmuxHome}/agents/${path}`).size
      )
    );
    assert.equal((await laptop.refused(["rename", "s", "t"])).data.reason, "store.write_failed");
    await limit("unlimited");
    assert.equal((await sender.done()).stdout, "restarted\n");

    await limit(1);
    await laptop.ok(["daemon", "stop", "--end-agents"]);
    assert.deepEqual(world.processes(), []);
    assert.equal((await laptop.json(["send", "s", "say back"])).reply, "back");
  },
);

test("the daemon's log is bounded", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const log = laptop.write(".acpmux/daemon.log", "x".repeat(4 << 20));
  laptop.write(".acpmux/daemon.log.1", "older");
  await laptop.ok(["run", `junk ${"y".repeat(100_000)}`]);
  assert.ok(Deno.statSync(log).size < 10_000);
  assert.equal(Deno.statSync(`${log}.1`).size, 4 << 20);
});

test("purge and prune give the disk space back", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const used = async () => parseInt((await laptop.exec(["du", "-sm", laptop.acpmuxHome])).stdout);
  for (const name of ["a", "b"]) await laptop.ok(["run", "-n", name, "--scratch", "-q", "stream 1000 20000"]);
  await laptop.ok(["run", "-n", "live", "hi"]);
  const full = await used();
  assert.ok(full >= 38);
  await laptop.ok(["kill", "a", "--purge"]);
  await laptop.ok(["kill", "b"]);
  assert.deepEqual((await laptop.json(["prune"])).pruned, []);
  assert.deepEqual((await laptop.json(["prune", "--older-than", "0"])).pruned, ["b"]);
  assert.ok(await used() <= 3, `${await used()} of ${full} MB are still used`);
  assert.deepEqual(treeOf(`${laptop.acpmuxHome}/scratch`), []);
  assert.equal((await laptop.json(["last", "live"])).reply, "hi");
});
