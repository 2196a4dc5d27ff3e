/**
 * `deno task chaos [SEED] [FAULTS]` runs rounds with the seeds from SEED on, until FAULTS faults have struck.
 * `deno task chaos --break [DEFECT…]` shows that a round catches each deliberate defect.
 */
import { World } from "../support/world.ts";
import { chaos } from "./chaos.ts";
import { Tally } from "./tally.ts";

const FAULTS_PER_ROUND = 400;

/** Ctrl-C fails the round, so that its world is closed. */
const { promise: interruption, reject } = Promise.withResolvers();
interruption.catch(() => {});
for (const name of ["SIGINT", "SIGTERM"]) {
  Deno.addSignalListener(
    name,
    () => reject(Object.assign(new Error("It was interrupted"), { interrupted: true })),
  );
}

async function runRounds(firstSeed = 1, faults = 200) {
  const total = new Tally();
  try {
    for (let seed = firstSeed; total.faultCount < faults; seed++) {
      const began = performance.now();
      await using world = new World();
      const wanted = Math.min(FAULTS_PER_ROUND, faults - total.faultCount);
      const tally = await chaos(world, { seed, faults: wanted, interruption }).catch((cause) => {
        throw new Error(`This round failed: deno task chaos ${seed} ${wanted}. See ${cause.evidence}`, {
          cause,
        });
      });
      total.absorb(tally);
      console.log(
        `Seed ${seed}: ${tally.faultCount} faults in ${Math.round((performance.now() - began) / 1000)} s`,
      );
    }
  } finally {
    console.log(`${total}`);
  }
  console.log(`Nothing was lost, doubled, allowed unasked or left behind in ${total.faultCount} faults`);
}

if (Deno.args[0] === "--break") {
  await (await import("./break.ts")).breakEach(Deno.args.slice(1), interruption);
} else await runRounds(...Deno.args.map(Number));
