/** Rules beside a released client, daemon or host. */
import assert from "node:assert/strict";
import { scriptedMachine } from "../support/fleet.ts";
import { asPerson } from "../support/pty.ts";
import { withEachRelease } from "../support/releases.ts";

const RM = 'ask {"kind":"execute","rawInput":{"command":"rm x"}}';

withEachRelease("a released host is never started without the deny rules", async (world, release) => {
  const laptop = scriptedMachine(world, "laptop", { rules: { allow: ["Bash"] } });
  const box = scriptedMachine(world, "box").use(release.binary);
  await world.link(laptop, box);
  await laptop.refused(["run", "--host", "box", "-n", "s", "--on-permission", "fail", RM]);
  const skewed = async (...args) =>
    assert.equal((await laptop.refused(args)).data.reason, "host.version_skew", args.join(" "));
  await skewed("new", "--host", "box", "--deny", "Edit");
  await skewed("rule", "add", "deny", "Edit", "--session", "box/s");
  await skewed("rule", "add", "deny", "Edit", "--host", "box");
  await skewed("deny", "box/s", "-m", "no");
  await skewed("allow", "box/s", "--always");
  laptop.updateConfig({ rules: { ask: ["Edit"] } });
  await skewed("new", "--host", "box");
  assert.deepEqual((await box.json(["ls"])).sessions.map(({ status }) => status), ["waiting"]);
  assert.match(await laptop.ok(["pending", "box/s"]), /\$ rm x/);
  assert.match((await asPerson(laptop, ["allow", "box/s"])).output, /\$ rm x/);
});

withEachRelease("a released daemon is sent no rule", async (world, release) => {
  const laptop = scriptedMachine(world, "laptop").use(release.binary);
  await laptop.ok(["daemon", "start"]);
  laptop.use(world.binary);
  for (const args of [["new", "--deny", "Edit"], ["rule", "ls"]]) {
    assert.equal((await laptop.refused(args)).data.reason, "daemon.version_skew");
  }
  assert.deepEqual((await laptop.json(["ls"])).sessions, []);
});

withEachRelease(
  "a host's rules hold for a released machine, which can read their answers",
  async (world, release) => {
    const laptop = world.machine("laptop").use(release.binary);
    await world.link(laptop, scriptedMachine(world, "box", { rules: { deny: ["Bash(rm *)"] } }));
    assert.equal((await laptop.refused(["run", "--host", "box", "-n", "s", RM])).exit, 5);
    assert.match(await laptop.ok(["log", "box/s"]), /denied by rule/);
  },
);
