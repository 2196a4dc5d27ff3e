/** Code beside a released client, daemon or host. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { scriptedMachine } from "../support/fleet.ts";
import { repository, sh } from "../support/git.ts";
import { withEachRelease } from "../support/releases.ts";

withEachRelease("a released host is sent no code, and still prunes", async (world, release) => {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box").use(release.binary)];
  await world.link(laptop, box);
  const cwd = await repository(laptop, "work/app");
  await laptop.ok(["new", "-n", "here"], { cwd });
  await laptop.ok(["new", "--host", "box", "-n", "there"]);
  const commands = [
    ["new", "--host", "box", "--sync"],
    ["new", "--host", "box", "--setup", "true"],
    ["diff", "box/there"],
    ["apply", "box/there"],
    ["move", "here", "box"],
    ["move", "box/there", "local"],
    ["kill", "box/there", "--purge", "--discard"],
  ];
  for (const args of commands) {
    assert.equal((await laptop.refused(args, { cwd })).data.reason, "host.version_skew", args.join(" "));
  }
  assert.equal((await laptop.json(["send", "here", "say still"])).reply, "still");
  assert.equal((await laptop.refused(["new", "--host", "box", "--cwd", cwd])).data.trySync, undefined);
  await laptop.ok(["queue", "box/there"]);
  await laptop.ok(["kill", "box/there"]);
  assert.deepEqual((await laptop.json(["prune", "--host", "box", "--older-than", "0"])).pruned, [
    "box/there",
  ]);
});

withEachRelease(
  "a released machine can drive a synced session, and cannot purge its work",
  async (world, release) => {
    const [laptop, box] = [world.machine("laptop").use(release.binary), scriptedMachine(world, "box")];
    await world.link(laptop, box);
    const flags = ["--sync", "--policy", "approve-all", "--setup", "echo prepared"];
    const { cwd } = await box.json(["new", "-n", "s", ...flags], { cwd: await repository(box, "work/app") });
    await laptop.ok(["send", "box/s", "sh touch made"]);
    assert.match(await laptop.ok(["log", "box/s"]), /echo prepared/);
    assert.equal((await laptop.json(["kill", "box/s", "--purge"])).purged, false);
    assert.ok(existsSync(`${cwd}/made`));
  },
);

withEachRelease("a worktree that a release made gets diff and undo", async (world, release) => {
  const laptop = scriptedMachine(world, "laptop").use(release.binary);
  const cwd = await repository(laptop, "work/app");
  const session = await laptop.json(["new", "-n", "old", "--worktree"], { cwd });
  await sh(laptop, session.cwd, "touch early && git add . && git commit -qm early");
  await laptop.use(world.binary).ok(["daemon", "restart"]);
  await laptop.ok(["send", "old", "sh touch late"]);
  const changed = async () => (await laptop.json(["diff", "old"])).files.map(({ path }) => path);
  assert.deepEqual(await changed(), ["early", "late"]);
  await laptop.ok(["undo", "old"]);
  assert.deepEqual(await changed(), ["early"]);
});
