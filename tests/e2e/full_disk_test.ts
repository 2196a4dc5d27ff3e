/** A real file system that fills up. */
import assert from "node:assert/strict";
import { scriptedMachine } from "../support/fleet.ts";
import { streamed } from "../support/scripted.ts";
import { needsSmallDisk, smallDisk } from "../support/small_disk.ts";
import { filesWith } from "../support/store.ts";
import { overSocket } from "../support/wire.ts";
import { test, until } from "../support/world.ts";

for (const [when, pause] of [["for a moment", "gate more && "], ["for good", ""]]) {
  test(`a turn fails when the disk is full ${when} and loses output`, needsSmallDisk, async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    const disk = await smallDisk(laptop, 16);
    await laptop.ok(["new", "-n", "s"]);
    const prompt = `careless && say begun && gate go && stream 200 100 && ${pause}say end`;
    const sender = laptop.spawn(["send", "s", prompt]);
    await sender.waitFor("begun");
    await disk.fill();
    laptop.write("work/go", "");
    const { code, stdout, stderr } = await sender.done();
    assert.equal(code, 1);
    assert.match(stderr, /output was lost because the disk is full/);
    assert.ok(`begun${streamed(200, 100)}`.startsWith(stdout.trimEnd()), "what was shown has a gap");
    await disk.free();
    assert.equal((await laptop.json(["last", "s"])).error.reason, "agent.output_lost");
    assert.equal((await laptop.json(["send", "s", "show turns"])).reply, "2");
  });
}

test(
  "kill, purge and prune work on a full disk, also with no daemon running",
  needsSmallDisk,
  async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    const disk = await smallDisk(laptop, 32);
    for (const name of ["alpha", "bravo", "charlie", "delta"]) {
      await laptop.ok(["run", "-n", name, "-q", `say only-in-${name} && stream 2000 1000`]);
    }
    await laptop.ok(["search", "only"]);
    await disk.fill();
    await laptop.ok(["kill", "alpha", "--purge"]);
    assert.ok(await disk.freeKiB() > 2000);

    await disk.fill();
    await laptop.ok(["kill", "bravo"]);
    await disk.fill();
    assert.deepEqual((await laptop.json(["prune", "--older-than", "0"])).pruned, ["bravo"]);

    await laptop.ok(["daemon", "stop"]);
    await disk.fill();
    await laptop.ok(["kill", "charlie", "--purge"]);
    for (const name of ["alpha", "bravo", "charlie"]) {
      assert.deepEqual(
        await filesWith(laptop, `only-in-${name}`),
        [],
      );
    }
    assert.equal((await laptop.json(["last", "delta"])).reply, `only-in-delta${streamed(2000, 1000)}`);
  },
);

test(
  "an agent that fills the disk by itself does not run for ever, and can be purged",
  needsSmallDisk,
  async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    const disk = await smallDisk(laptop, 12);
    const error = await laptop.refused(["run", "-n", "s", "careless && stream 30000 1000"]);
    assert.equal(error.data.reason, "agent.output_lost");
    await until(async () => (await laptop.json(["info", "s"])).status === "crashed");
    await laptop.ok(["kill", "s", "--purge"]);
    assert.ok(await disk.freeKiB() > 8000);
  },
);

test("a session with a long queue can be killed on a full disk", needsSmallDisk, async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const disk = await smallDisk(laptop, 32);
  await laptop.ok(["run", "-n", "s", "--no-wait", "hang"]);
  const wire = await overSocket(laptop, disk.root);
  for (const [n, size] of [1e6, 2e6, ...Array(150).fill(30_000)].entries()) {
    const prompt = [{ type: "text", text: `size ${n} ${"y".repeat(size)}` }];
    await wire.call("_acpmux/send", { session: "s", prompt });
  }
  await disk.fill();
  assert.partialDeepStrictEqual(await laptop.json(["kill", "s", "--purge"]), { dropped: 152, purged: true });
});
