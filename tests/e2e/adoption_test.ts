/** The next daemon takes over wherever the last one stopped. */
import assert from "node:assert/strict";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { otherBuild } from "../support/other_build.ts";
import { asPerson } from "../support/pty.ts";
import { promptsIn, scriptedAfter, streamed } from "../support/scripted.ts";
import { eventsOf, withDatabase } from "../support/store.ts";
import { isRunning, signal, test, until } from "../support/world.ts";

const ENDINGS = {
  "killed": async (machine) => await machine.killDaemon() && machine.ok(["daemon", "start"]),
  "restarted": (machine) => machine.ok(["daemon", "restart"]),
};

for (const [how, end] of Object.entries(ENDINGS)) {
  hereAndOnHost(
    `a turn, its request and its queue outlive a daemon that is ${how}`,
    async ({ laptop, owner, start }) => {
      const ref = await start("s");
      const prompt = `stream 300 10 1 && ask && stream 5 && gate ${owner.path("go")}`;
      const follower = laptop.spawn(["log", "-f", "--json", ref]);
      const sender = laptop.spawn(["send", ref, "-q", prompt]);
      await sender.waitFor(" ");
      await end(owner);
      const queued = ["say one", "say two", "say three"];
      for (const text of queued) await laptop.ok(["send", ref, "--no-wait", text]);
      const [request] = (await laptop.refused(["wait", ref])).data.pending;

      await end(owner);
      if (owner !== laptop) await end(laptop);
      assert.equal((await asPerson(laptop, ["allow", ref, "--id", request.id])).code, 0);
      const waiter = laptop.spawn(["wait", ref]);
      await sender.waitFor("allowed");
      await end(owner);
      owner.write("go", "");

      const { code, stdout } = await sender.done();
      assert.deepEqual([code, stdout], [0, `${streamed(300)}\n\nallowed${streamed(5)}\n`]);
      assert.equal((await waiter.done()).code, 0);
      assert.deepEqual(promptsIn(owner.path("journal")), [prompt, ...queued]);
      await laptop.ok(["kill", ref]);
      assert.equal((await follower.done()).stdout, await laptop.ok(["log", "--json", ref]));
    },
  );
}

test("an agent works on with no daemon, and holds nothing of one", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  laptop.updateConfig({ harnesses: { scripted: scriptedAfter("ls /dev/fd >~/fds") } });
  await laptop.listen();
  await laptop.ok(["run", "-n", "s", "--no-wait", "gate go && stream 1000 && sh touch done"]);
  // The fourth is the one that ls reads the folder with.
  assert.equal(Deno.readTextFileSync(laptop.path("fds")), "0\n1\n2\n3\n");
  assert.match(await laptop.ok(["daemon", "stop"]), /1 agent left running/);
  laptop.write("go", "");
  laptop.write("work/go", "");
  await until(() => Deno.statSync(`${laptop.work}/done`));
  await laptop.ok(["wait", "s"]);
  assert.ok((await laptop.json(["last", "s"])).reply.startsWith(streamed(1000)));
});

test("the binary is replaced in the middle of a turn", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const sender = laptop.spawn(["run", "-q", "say before && gate go && say after"]);
  await sender.waitFor("before");
  Deno.renameSync(await otherBuild(world), world.binary);
  const remedy = /another build .*; (acpmux daemon restart)/.exec((await laptop.run(["ls"])).stderr)[1];
  assert.match((await laptop.shell(remedy)).stdout, /0000000000000002/);
  laptop.write("work/go", "");
  assert.equal((await sender.done()).stdout, "beforeafter\n");
});

hereAndOnHost(
  "a prompt id runs once, and a repeat returns the first outcome",
  async ({ laptop, owner, start }) => {
    const ref = await start("s");
    const send = (text) => laptop.json(["send", ref, "--prompt-id", "job-1", text]);
    const outcomes = await Promise.all([1, 2, 3].map(() => send("sleep 200 && say first")));
    await laptop.refused(["send", ref, "--prompt-id", "job-2", "fail broke"]);
    await ENDINGS.killed(owner);
    outcomes.push(await send("say second"));
    assert.deepEqual(
      outcomes,
      Array(4).fill({ ref, promptId: "job-1", reply: "first", stopReason: "end_turn" }),
    );
    assert.match((await laptop.refused(["send", ref, "--prompt-id", "job-2", "say fine"])).message, /broke/);
    assert.equal(promptsIn(owner.path("journal")).length, 2);
  },
);

test("after a reboot the turn is interrupted, never sent again, and the queue goes on", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["run", "-n", "s", "--no-wait", "--prompt-id", "cut", "say half && ask"]);
  await laptop.ok(["send", "s", "--no-wait", "say queued"]);
  await laptop.refused(["wait", "s"]);
  await laptop.killDaemon();
  await until(() => world.processes().map((pid) => signal(pid)).length === 0);
  // After a reboot the stored pid may be anyone's.
  const bystander = laptop.start(["sleep", "600"]);
  withDatabase(laptop, (db) => {
    db.prepare(
      "UPDATE sessions SET state = json_set(state, '$.life.run.boot', 'earlier', '$.life.process.pid', ?)",
    ).run(bystander.pid);
  });

  await laptop.ok(["wait", "s"]);
  const { data } = await laptop.refused(["send", "s", "--prompt-id", "cut", "say half && ask"]);
  assert.deepEqual([data.reason, data.stopReason, data.reply], ["turn.interrupted", "interrupted", "half"]);
  assert.deepEqual(promptsIn(laptop.path("journal")), ["say half && ask", "say queued"]);
  assert.equal((await eventsOf(laptop, "s")).find(({ type }) => type === "answer").answer, "cancelled");
  assert.ok(isRunning(bystander.pid));
});
