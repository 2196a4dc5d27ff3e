/** Sleep, tags, placing and the outbox beside a released machine. */
import assert from "node:assert/strict";
import { scriptedMachine } from "../support/fleet.ts";
import { withEachRelease } from "../support/releases.ts";
import { until } from "../support/world.ts";

withEachRelease(
  "a released host takes tags and waiting prompts, and is passed over by auto",
  async (world, release) => {
    const [laptop, box] = [
      scriptedMachine(world, "laptop"),
      scriptedMachine(world, "box").use(release.binary),
    ];
    await world.link(laptop, box);
    const { sessionId } = await laptop.json([
      "new",
      "--host",
      "auto",
      "--scratch",
      "-n",
      "here",
      "--tag",
      "job=1",
    ]);
    await laptop.json(["new", "--host", "box", "-n", "there", "--tag", "job=1"], {
      env: { ACPMUX_SESSION: sessionId },
    });
    const { results } = await laptop.json(["send", "--tag", "job", "say hi"]);
    assert.deepEqual(results.map(({ ref, reply }) => [ref, reply]), [["box/there", "hi"], ["here", "hi"]]);
    assert.equal((await laptop.json(["wait", "--check", "--tag", "job"])).results.length, 2);
    for (const args of [["sleep", "box/there"], ["new", "--host", "box", "--orchestrate"]]) {
      assert.equal((await laptop.refused(args)).data.reason, "host.version_skew", args.join(" "));
    }
    await box.ok(["daemon", "stop"]);
    assert.equal((await laptop.json(["send", "box/there", "--when-online", "say later"])).offline, true);
    await box.ok(["daemon", "start"]);
    await until(async () => (await box.json(["last", "there"])).reply === "later");
  },
);

withEachRelease(
  "to a released machine a sleeping session is ready, and a prompt wakes it",
  async (world, release) => {
    const [laptop, box] = [world.machine("laptop").use(release.binary), scriptedMachine(world, "box")];
    await world.link(laptop, box);
    await laptop.ok(["run", "--host", "box", "-n", "s", "say hi"]);
    await box.ok(["sleep", "s"]);
    const { status, pid } = await laptop.json(["info", "box/s"]);
    assert.deepEqual([status, pid], ["ready", null]);
    assert.equal((await laptop.json(["send", "box/s", "show turns"])).reply, "2");
  },
);

withEachRelease(
  "an agent that a release started keeps its shell's environment by staying awake",
  async (world, release) => {
    const laptop = scriptedMachine(world, "laptop").use(release.binary);
    await laptop.ok(["run", "-n", "old", "say hi"]);
    await laptop.use(world.binary).ok(["daemon", "restart"]);
    assert.equal((await laptop.refused(["sleep", "old"])).data.reason, "session.stays_awake");
    assert.equal((await laptop.json(["send", "old", "show turns"])).reply, "2");
  },
);
