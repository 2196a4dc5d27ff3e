/**
 * Machines that run the scripted agent by default, for tests that hold for `NAME` and `HOST/NAME` alike.
 *
 *     hereAndOnHost("a rename sticks", async ({ laptop, start }) => {
 *       const ref = await start("job");        // "job", and in the second run "box/job"
 *     });
 */
import { scripted } from "./scripted.ts";
import { test } from "./world.ts";

/** A machine whose root is `~/work`. `scripted` keeps a journal in `~/journal`; `steerable` takes steering. */
export function scriptedMachine(world, name, config = {}) {
  const machine = world.machine(name);
  const journal = machine.path("journal");
  const harnesses = { scripted: scripted({ journal }), steerable: scripted({ journal, steering: true }) };
  machine.writeConfig({ defaultHarness: "scripted", webRoots: [machine.work], harnesses, ...config });
  return machine;
}

/** Runs a test twice from `laptop`: with its sessions there, and on a peer. `owner` is where they are. */
export function hereAndOnHost(name, body) {
  for (const remote of [false, true]) {
    test(`${name} (${remote ? "on a host" : "here"})`, async (world) => {
      const laptop = scriptedMachine(world, "laptop");
      const owner = remote ? scriptedMachine(world, "box") : laptop;
      if (remote) await world.link(laptop, owner);
      const where = remote ? ["--host", "box"] : [];
      const start = async (name, ...flags) =>
        (await laptop.json(["new", ...where, "-n", name, ...flags])).ref;
      await body({ world, laptop, owner, where, start });
    });
  }
}
