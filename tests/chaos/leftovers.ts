/** What must be gone once every session has been purged. */
import assert from "node:assert/strict";
import { until } from "../support/until.ts";
import { namesIn } from "./site.ts";

/** What a home keeps whatever it has been used for. Any other folder in it must be empty. */
const KEPT = /^(acpmux\.db|daemon\.|start\.lock|config\.|tokens\.|listener\.port|reserve|heard$)/;

/** Waits for a list to be empty, since clearing away goes on after the call that began it. */
async function awaitNone(round, what, find) {
  await until(async () => (await find()).length === 0, round.patience / 3)
    .catch(async () => assert.fail(`${what}: ${(await find()).join(", ")}`));
}

function commandOf(pid) {
  try {
    return Deno.readTextFileSync(`/proc/${pid}/cmdline`).replaceAll("\0", " ");
  } catch {
    return ""; // It has ended.
  }
}

/** Checks the lists, the logs and the homes, stops the daemons, and checks that only `fixtures` are still running. */
export async function checkLeftovers(round, world, fixtures) {
  const { sites } = round;
  await awaitNone(round, "session left", async () => {
    const { sessions } = await round.persist(sites, () => round.call("list", { all: true }));
    return sessions.map(({ ref }) => ref);
  });
  for (const site of sites) {
    await round.persist([site], () => round.call("code_prune", { host: site.host }));
    await awaitNone(
      round,
      `folder left on ${site.name}`,
      () =>
        namesIn(site.home).filter((name) => !KEPT.test(name)).flatMap((name) =>
          Deno.statSync(`${site.home}/${name}`).isDirectory
            ? namesIn(`${site.home}/${name}`).map((inner) => `${name}/${inner}`)
            : [name]
        ),
    );
  }
  for (const site of sites) await site.machine.ok(["daemon", "stop"]);
  await awaitNone(
    round,
    "process left",
    () => world.processes().filter((pid) => !fixtures.includes(pid)).map((pid) => `${pid} ${commandOf(pid)}`),
  );
  for (const { name, home } of sites) {
    const [unexpected] = Deno.readTextFileSync(`${home}/daemon.log`).match(/unexpected: .*(\n +at .*)*/) ??
      [];
    assert.ok(!unexpected, `an exception was not caught on ${name}: ${unexpected}`);
  }
}
