/** A machine of one build, with a host of another. */
import assert from "node:assert/strict";
import { paste } from "../support/callers.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { withEachRelease } from "../support/releases.ts";
import { sshd } from "../support/sshd.ts";
import { tapListener } from "../support/tap.ts";
import { needs } from "../support/world.ts";
import * as usual from "./usual_commands.ts";

/** Two machines, of which the one named `old` runs the release. */
function twoMachines(world, release, old) {
  const [laptop, box] = ["laptop", "box"].map((name) =>
    scriptedMachine(world, name).use(name === old ? release.binary : world.binary)
  );
  return { laptop, box, owner: box, release, where: ["--host", "box"], ref: (name) => `box/${name}` };
}

/** Has the host refuse a start, runs what the refusal suggests, and returns the session that this starts. */
async function refusedThenStarted({ laptop, box }, flags, reason) {
  const args = ["new", "--host", "box", "-n", "mended", "-d", ...flags];
  await paste(await usual.assertRefused(laptop, args, 2, reason), laptop, box);
  return await box.json(["info", "mended"]);
}

for (const [old, side] of [["box", "to"], ["laptop", "from"]]) {
  withEachRelease(`a peer's link ${side} a released machine`, async (world, release) => {
    const setting = twoMachines(world, release, old);
    const { laptop, box } = setting;
    const tap = await tapListener(box);
    await world.link(laptop, box, { url: tap.url });
    for (const check of [usual.approving, ...usual.USUAL_COMMANDS]) await check(setting);
    const outside = ["--cwd", box.mkdir("elsewhere")];
    const { cwd } = await refusedThenStarted(setting, outside, "remote.cwd_outside_roots");
    assert.ok(cwd.startsWith(box.work), cwd);
    await laptop.ok(["host", "doctor", "box"]);
    tap.assertUnderstood();
  });

  withEachRelease(`a token-only link ${side} a released machine`, async (world, release) => {
    const setting = twoMachines(world, release, old);
    const { laptop, box } = setting;
    const tap = await tapListener(box);
    await world.link(laptop, box, { as: "remote", url: tap.url });
    await box.ok(["new", "-n", "private"]);
    await usual.assertRefused(laptop, ["info", "box/private"], 4, "session.not_found");
    for (const check of [usual.startAndRead, usual.denying, usual.editing, usual.removing]) {
      await check({ ...setting, where: ["--host", "box", "--cwd", box.work] });
    }
    await refusedThenStarted(
      setting,
      ["--cwd", box.work, "--policy", "approve-all"],
      "remote.policy_refused",
    );
    tap.assertUnderstood();
  });

  withEachRelease(`an ssh link ${side} a released machine`, needs("sshd", "ssh"), async (world, release) => {
    const setting = twoMachines(world, release, old);
    const { laptop, box } = setting;
    await sshd(laptop, box);
    box.install();
    await laptop.ok(["host", "add", "box"]);
    const wide = await refusedThenStarted(setting, ["--policy", "approve-all"], "remote.policy_refused");
    assert.equal(wide.policy, "approve-all");

    // Either machine can bring the host to the new build, with an agent running.
    const { pid } = await laptop.json(["new", "--host", "box", "-n", "kept"]);
    const [{ restarted }] = (await laptop.json(["host", "update", "box", "--binary", world.binary])).hosts;
    assert.equal(restarted, old === "box");
    assert.equal((await laptop.json(["send", "box/kept", "show pid"])).reply, `${pid}`);
  });
}

for (const acknowledges of [false, true]) {
  const outcome = acknowledges ? "keeps what the new daemon has acknowledged" : "rolls its migration back";
  withEachRelease(`a failed update ${outcome}`, needs("sshd", "ssh"), async (world, release) => {
    const { laptop, box } = twoMachines(world, release, "box");
    await sshd(laptop, box);
    box.install();
    await laptop.ok(["host", "add", "box"]);
    const { pid } = await laptop.json(["new", "--host", "box", "-n", "kept"]);
    await laptop.ok(["send", "box/kept", "say before"]);
    // Its daemon comes up, and so migrates, but it reports a failure.
    const flawed = laptop.write(
      "flawed",
      `#!/bin/sh
${world.binary} "$@" || exit
[ "$1$2" = daemonrestart ] || exit 0
${acknowledges} && ${world.binary} send kept "say during"
exit 1\n`,
    );
    const error = await laptop.refused(["host", "update", "box", "--binary", flawed]);
    assert.equal(error.data.reason === "host.rolled_back", !acknowledges, error.message);
    if (acknowledges) await laptop.ok(["host", "update", "box"]);
    assert.equal(
      (await box.use(acknowledges ? world.binary : release.binary).json(["last", "kept"])).reply,
      acknowledges ? "during" : "before",
    );
    assert.equal((await box.json(["send", "kept", "show pid"])).reply, `${pid}`);
  });
}
