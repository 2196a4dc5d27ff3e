/** A client of one build, on the daemon of another. */
import assert from "node:assert/strict";
import { scriptedMachine } from "../support/fleet.ts";
import { withEachRelease } from "../support/releases.ts";
import { tapSocket } from "../support/tap.ts";
import { approving, USUAL_COMMANDS } from "./usual_commands.ts";

for (const old of ["client", "daemon"]) {
  withEachRelease(`the usual commands work with a released ${old}`, async (world, release) => {
    const buildOf = (part) => part === old ? release.binary : world.binary;
    const laptop = scriptedMachine(world, "laptop").use(buildOf("daemon"));
    await laptop.ok(["daemon", "start"]);
    laptop.use(buildOf("client"));

    const setting = { laptop, owner: laptop, release, where: [], ref: (name) => name };
    await approving(setting);
    // A tap hides which process calls, so the new daemon, which looks at that, is called directly.
    const tap = old === "daemon" ? await tapSocket(laptop) : undefined;
    for (const check of USUAL_COMMANDS) await check(setting);
    await laptop.ok(["doctor"]);
    assert.match((await laptop.run(["ls"])).stderr, /another build/);
    tap?.assertUnderstood();
  });
}
