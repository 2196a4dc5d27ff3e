/** A released daemon is replaced by this build in the middle of a turn. */
import assert from "node:assert/strict";
import { scriptedMachine } from "../support/fleet.ts";
import { asPerson } from "../support/pty.ts";
import { withEachRelease } from "../support/releases.ts";
import { promptsIn, streamed } from "../support/scripted.ts";
import { eventsOf, filesWith } from "../support/store.ts";
import { overSocket } from "../support/wire.ts";
import { isRunning, until } from "../support/world.ts";
import { untilStatus } from "./usual_commands.ts";

/** Ways to end the released daemon, once the binary has been replaced. */
const ENDINGS = {
  "daemon restart": (machine) => machine.ok(["daemon", "restart"]),
  "kill -9": (machine) => machine.killDaemon(),
};

for (const [ending, endDaemon] of Object.entries(ENDINGS)) {
  withEachRelease(
    `an upgrade by ${ending} keeps the turn, its request and the queue`,
    async (world, release) => {
      const laptop = scriptedMachine(world, "laptop").use(release.binary);
      await laptop.ok(["run", "-n", "closed", "say marmalade"]);
      await laptop.ok(["kill", "closed"]);
      const { pid } = await laptop.json(["new", "-n", "job"]);
      const prompts = ["stream 200 && ask edit Rewrite && stream 200", "say second", "say third"];
      const sender = laptop.spawn(["send", "job", "-q", prompts[0]]);
      const follower = laptop.spawn(["log", "-f", "job", "--json"]);
      const { pending } = await untilStatus(laptop, "job", "waiting");
      for (const prompt of prompts.slice(1)) await laptop.ok(["send", "job", "--no-wait", prompt]);
      await Promise.all([sender.waitFor("199 "), follower.waitFor("Rewrite")]);
      // This agent writes all through the upgrade, also while no daemon runs.
      await laptop.ok(["new", "-n", "busy"]);
      const streamer = laptop.spawn(["send", "busy", "-q", "stream 1000000 10 2"]);
      await streamer.waitFor("5 ");

      await endDaemon(laptop.use(world.binary));
      const adopted = await laptop.json(["info", "job"]);
      assert.equal((await laptop.json(["daemon", "status"])).build, (await laptop.json(["--version"])).build);
      assert.partialDeepStrictEqual(adopted, { status: "waiting", pid, queued: 2, pending });

      assert.equal((await asPerson(laptop, ["allow", "job"])).code, 0);
      const { code, stdout } = await sender.done();
      assert.deepEqual([code, stdout], [0, `${streamed(200)}allowed${streamed(200)}\n`]);
      assert.equal((await laptop.json(["send", "job", "show pid"])).reply, `${pid}`);
      assert.deepEqual(promptsIn(laptop.path("journal")).filter((text) => !/marmalade|1000000/.test(text)), [
        ...prompts,
        "show pid",
      ]);
      const events = await eventsOf(laptop, "job");
      await follower.waitFor(new RegExp(`"seq":${events.at(-1).seq}\\b.*\n`));
      assert.deepEqual(follower.stdout.trimEnd().split("\n").map((line) => JSON.parse(line)), events);

      await laptop.ok(["cancel", "busy"]);
      const reply = (await streamer.done()).stdout.replace(/\n$/, "");
      assert.equal(reply, streamed(reply.length / 10));
      assert.equal(reply, (await laptop.json(["last", "busy"])).reply);

      assert.equal((await laptop.json(["search", "marmalade"])).hits[0].ref, "closed");
      await laptop.ok(["kill", "job"]);
      await until(() => !isRunning(pid));
      await laptop.ok(["ensure", "job"]);
      assert.equal((await laptop.json(["send", "job", "show turns"])).reply, "5");
      // The end of an agent that a released keeper holds is noticed, with its status.
      assert.match((await laptop.refused(["send", "busy", "crash 7"])).message, /status 7/);
    },
  );
}

withEachRelease(
  "a prompt does not vanish into a released agent that is ahead of a restored backup",
  async (world, release) => {
    const laptop = scriptedMachine(world, "laptop");
    laptop.use(release.binary);
    await laptop.ok(["run", "-n", "s", "say one"]);
    await laptop.ok(["daemon", "stop"]);
    await laptop.shell("cp $ACPMUX_HOME/acpmux.db ~/backup");
    for (const text of ["say two", "say three"]) await laptop.ok(["send", "s", text]);
    await laptop.ok(["daemon", "stop"]);
    await laptop.shell("cp ~/backup $ACPMUX_HOME/acpmux.db");
    laptop.use(world.binary);
    assert.equal((await laptop.json(["send", "s", "say four"])).reply, "four");
  },
);

withEachRelease(
  "MCP servers' variables leave the database, and still reach a restarted agent",
  async (world, release) => {
    const laptop = scriptedMachine(world, "laptop");
    const mcpServers = [{ name: "m", command: "true", args: [], env: [{ name: "KEY", value: "zqsecret" }] }];
    const ids = [];
    for (const binary of [release.binary, world.binary]) {
      const editor = await overSocket(laptop.use(binary));
      await editor.call("initialize", { protocolVersion: 1 });
      ids.push((await editor.call("session/new", { cwd: laptop.work, mcpServers })).sessionId);
      await laptop.ok(["send", ids.at(-1), "hi"]);
      await laptop.ok(["daemon", "stop", "--end-agents"]);
    }
    const secretFiles = ids.map((id) => `secrets/${id}.json`).sort();
    assert.deepEqual((await filesWith(laptop, "zqsecret")).sort(), secretFiles);
    for (const id of ids) await laptop.ok(["send", id, "hi"]);
    assert.deepEqual((await filesWith(laptop, "zqsecret")).sort(), secretFiles, "a restart stored them");
    for (const id of ids) assert.match((await laptop.json(["send", id, "show params"])).reply, /zqsecret/);
  },
);
