/**
 * One round of chaos in a fresh world: three machines begin on a release, are upgraded, and then work through faults.
 * The seed fixes the prompts and each machine's faults; where a fault lands is up to the scheduler.
 */
import { cpSync } from "node:fs";
import { join } from "node:path";
import { CACHE } from "../../scripts/build/project.ts";
import { built, isInClone, RELEASES } from "../support/releases.ts";
import { carryCode } from "./code.ts";
import { strikeAll, upgrade } from "./faults.ts";
import { checkLeftovers } from "./leftovers.ts";
import { Round } from "./round.ts";
import { makeSites, namesIn } from "./site.ts";
import { talk } from "./talk.ts";

/** The programs that a round needs. */
export const PROGRAMS = ["git", "ssh", "sshd", "unshare", "nsenter"];

/**
 * Runs a round of at least `faults` faults, and of each kind, and returns its `Tally`.
 * It ends early if the promise `interruption` is rejected. A round that fails leaves its timeline, its logs and its agents' journals in the error's `evidence` folder.
 */
export async function chaos(world, { seed, faults, binary = world.binary, patience = 60_000, interruption }) {
  const commits = RELEASES.filter(isInClone);
  const release = commits.length > 0 ? await built(commits[seed % commits.length]) : undefined;
  const journals = join(world.root, "journals");
  Deno.mkdirSync(journals);
  const sites = await makeSites(world, { binary, release: release?.binary, journals });
  const round = new Round({ seed, sites, journals, patience });
  const { tally } = round;

  async function strike(upgraded) {
    await upgraded;
    await strikeAll(round, faults);
    round.calm = true;
  }
  async function run() {
    const upgraded = Promise.resolve(release && upgrade(round, release.commit));
    await Promise.all([
      strike(upgraded),
      upgraded.then(() => carryCode(round)),
      ...sites.map((site) => talk(round, site, { mortal: true })),
      ...sites.map((site) => talk(round, site, { mortal: false, followed: site === sites[seed % 3] })),
    ]);
    await checkLeftovers(round, world, sites.flatMap(({ fixtures }) => fixtures));
  }
  try {
    await Promise.race([run(), ...interruption ? [interruption] : []]);
  } catch (error) {
    for (const site of sites) site.retired = true;
    round.failed = true;
    throw Object.assign(error, { evidence: keepEvidence(round) });
  }
  return tally;
}

function keepEvidence({ seed, sites, journals, timeline }) {
  Deno.mkdirSync(join(CACHE, "chaos"), { recursive: true });
  const folder = Deno.makeTempDirSync({ dir: join(CACHE, "chaos"), prefix: `seed-${seed}-` });
  Deno.writeTextFileSync(join(folder, "timeline"), `${timeline.join("\n")}\n`);
  cpSync(journals, join(folder, "journals"), { recursive: true });
  for (const { name, home } of sites) {
    for (const file of namesIn(home).filter((file) => /^(daemon\.log|acpmux\.db(-wal)?)$/.test(file))) {
      Deno.copyFileSync(join(home, file), join(folder, `${name}-${file}`));
    }
  }
  return folder;
}
