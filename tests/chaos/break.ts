/** Builds the product with one deliberate defect at a time, and shows that a round fails for that very reason. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { buildPatched, patchSource } from "../support/patched_source.ts";
import { World } from "../support/world.ts";
import { chaos } from "./chaos.ts";
import { DEFECTS } from "./defects.ts";

/** Tries the defects with these names, or all. Sets the exit status to 1 unless each is caught. */
export async function breakEach(names, interruption) {
  for (const name of names.length > 0 ? names : Object.keys(DEFECTS)) {
    assert.ok(Object.hasOwn(DEFECTS, name), `The defects are ${Object.keys(DEFECTS).join(", ")}`);
    const { edits, caughtAs } = DEFECTS[name];
    await using world = new World();
    const source = join(world.root, ".source");
    patchSource(source, edits);
    const round = { seed: 1, faults: 60, binary: await buildPatched(source), patience: 20_000, interruption };
    const { message: failure, evidence, interrupted } = await chaos(world, round)
      .then(() => ({ message: "the round passed" }), (error) => error);
    assert.ok(!interrupted, failure);
    const caught = caughtAs.test(failure);
    console.log(
      `${caught ? "Caught" : "NOT CAUGHT"} ${name}: ${failure.split("\n")[0].slice(0, caught ? 140 : 1000)}`,
    );
    if (caught) Deno.removeSync(evidence, { recursive: true });
    else Deno.exitCode = 1;
  }
}
