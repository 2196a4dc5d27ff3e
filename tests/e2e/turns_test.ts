/** What becomes of a prompt: steered, denied, cancelled, refused. */
import assert from "node:assert/strict";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { promptsIn, scripted } from "../support/scripted.ts";
import { eventsOf } from "../support/store.ts";
import { overSocket } from "../support/wire.ts";
import { test, until } from "../support/world.ts";

for (const steering of ["own turn", "hands back"]) {
  test(`a steer that comes too late keeps its reply, with an agent that takes "${steering}"`, async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    const journal = laptop.path("journal");
    laptop.updateConfig({ harnesses: { scripted: scripted({ steering, journal }) } });
    await laptop.ok(["run", "-n", "s", "--no-wait", "steered"]);
    const text = "say early && sleep 300 && say late";
    const { reply, stopReason } = await laptop.json(["send", "s", "--steer", text]);
    assert.deepEqual([reply, stopReason], ["earlylate", "end_turn"]);
    assert.equal((await laptop.json(["last", "s"])).reply, "earlylate");
    assert.deepEqual(promptsIn(journal), steering === "own turn" ? ["steered"] : ["steered", text]);
  });
}

hereAndOnHost("--on-permission deny is stored with its prompt alone", async ({ laptop, owner, start }) => {
  const ref = await start("s");
  const gate = laptop.path("go");
  await laptop.ok(["send", ref, "--no-wait", `gate ${gate}`]);
  const { stderr } = await laptop.run(["send", ref, "--no-wait", "--on-permission", "deny", "ask"]);
  assert.equal(stderr, "");
  await laptop.ok(["send", ref, "--no-wait", "ask execute Second"]);
  await owner.killDaemon();
  await owner.ok(["daemon", "start"]);
  laptop.write("go", "");
  assert.equal((await laptop.refused(["wait", ref])).data.pending[0].title, "Second");
  assert.partialDeepStrictEqual(await laptop.json(["last", ref]), { reply: "denied", denied: true });
});

hereAndOnHost("a cancel that names a prompt reaches no other", async ({ laptop, start }) => {
  const session = await start("s");
  for (const [id, text] of [["done", "say hi"], ["runs", "hang"], ["waits", "say never"]]) {
    await laptop.ok(["send", session, "--no-wait", "--prompt-id", id, text]);
  }
  await until(async () => (await laptop.json(["info", session])).promptId === "runs");
  const wire = await overSocket(laptop);
  for (
    const [id, ...expected] of [["done", false, "runs", 1], ["waits", true, "runs", 0], [
      "runs",
      true,
      null,
      0,
    ]]
  ) {
    const { cancelled, session: { promptId, queued } } = await wire.call("_acpmux/cancel", {
      session,
      promptId: id,
    });
    assert.deepEqual([cancelled, promptId, queued], expected, id);
  }
});

hereAndOnHost(
  "cancel --force marks the turn, and says that it ended the agent",
  async ({ laptop, start }) => {
    const ref = await start("s");
    assert.match(await laptop.ok(["cancel", ref, "--force"]), /had no turn to cancel; its agent was ended/);
    assert.doesNotMatch(await laptop.ok(["cancel", ref, "--force"]), /was ended/);
    await laptop.ok(["send", ref, "--no-wait", "deaf"]);
    await until(async () => (await laptop.json(["info", ref])).promptId);
    assert.equal((await laptop.json(["cancel", ref, "--force"])).forced, true);
    assert.partialDeepStrictEqual((await eventsOf(laptop, ref)).at(-1), {
      stopReason: "cancelled",
      forced: true,
    });
  },
);

test("JSON that an agent logs is no reply", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const logs = [1, 2, 3, 4, 5].map((id) =>
    `junk {"id":${id},"level":"info","result":"ok"} && junk {"id":${id},"result":{}}`
  );
  assert.equal((await laptop.json(["run", `${logs.join(" && ")} && say real`])).reply, "real");
});

test("a prompt that would end its agent is refused before it is queued", async (world) => {
  const laptop = scriptedMachine(world, "laptop", { harnesses: { claude: scripted(), other: scripted() } });
  const file = laptop.write("big.txt", `size ${"é".repeat(16 << 20)}`);
  const { pid } = await laptop.json(["new", "-m", "claude", "-n", "s"]);
  const error = await laptop.refused(["send", "s", "--prompt-file", file]);
  assert.deepEqual([error.exit, error.data.reason], [2, "message.too_large"]);
  assert.partialDeepStrictEqual(await laptop.json(["info", "s"]), { pid, queued: 0, lastSeq: 0 });
  for (const verb of ["new", "run"]) {
    assert.match(
      (await laptop.refused([verb, "-m", "claude", "-n", "t", "--prompt-file", file])).message,
      /t was removed/,
    );
  }
  assert.equal((await laptop.json(["run", "-m", "other", "--prompt-file", file])).reply, `${(16 << 20) + 5}`);
});

test("output comes at once after agents have ended", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["new", "-n", "s"]);
  await laptop.ok(["run", "--rm", "hi"]);
  await laptop.run(["run", "crash"]);
  // Found only by the slow timer, each turn's chunks would be stored together.
  await laptop.ok(["send", "s", "stream 20 10 20"]);
  assert.ok(new Set((await eventsOf(laptop, "s")).map(({ at }) => at)).size > 4);
  assert.doesNotMatch(Deno.readTextFileSync(`${laptop.acpmuxHome}/daemon.log`), /watch/);
});
