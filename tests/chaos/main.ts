/**
 * `deno task chaos [SEED] [FAULTS]` runs rounds with the seeds from SEED on, until FAULTS faults have struck.
 * `deno task chaos --break [DEFECT…]` shows that a round catches each deliberate defect.
 */
import { World } from "../support/world.ts";
import { chaos } from "./chaos.ts";
import { Tally } from "./tally.ts";

const FAULTS_PER_ROUND = 400;
/** A round spends much of its time waiting for daemons to start, so several share the cores. */
const ROUNDS_AT_ONCE = navigator.hardwareConcurrency + 1;

/** Ctrl-C fails the round, so that its world is closed. */
const { promise: interruption, reject } = Promise.withResolvers();
interruption.catch(() => {});
for (const name of ["SIGINT", "SIGTERM"]) {
  Deno.addSignalListener(
    name,
    () => reject(Object.assign(new Error("It was interrupted"), { interrupted: true })),
  );
}

async function runRound(seed, faults) {
  const began = performance.now();
  await using world = new World();
  const tally = await chaos(world, { seed, faults, interruption });
  console.log(
    `Seed ${seed}: ${tally.faultCount} faults in ${Math.round((performance.now() - began) / 1000)} s`,
  );
  return tally;
}

async function runRounds(firstSeed = 1, faults = 200) {
  const total = new Tally();
  const rounds = Array.from(
    { length: Math.ceil(faults / FAULTS_PER_ROUND) },
    (_, n) => [firstSeed + n, Math.min(FAULTS_PER_ROUND, faults - n * FAULTS_PER_ROUND)],
  );
  await Promise.all(Array.from({ length: ROUNDS_AT_ONCE }, async () => {
    while (rounds.length > 0 && !Deno.exitCode) {
      const [seed, count] = rounds.shift();
      await runRound(seed, count).then((tally) => total.absorb(tally), (error) => {
        console.error(`This round failed: deno task chaos ${seed} ${count}\n`, error);
        Deno.exitCode = 1;
      });
    }
  }));
  console.log(`${total}`);
  if (Deno.exitCode) return;
  console.log(`Nothing was lost, doubled, allowed unasked or left behind in ${total.faultCount} faults`);
}

if (Deno.args[0] === "--break") {
  await (await import("./break.ts")).breakEach(Deno.args.slice(1), interruption);
} else await runRounds(...Deno.args.map(Number));
