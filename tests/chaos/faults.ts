/** The faults. Each site has a lane of its own, so that faults on different machines overlap. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { signal, until } from "../support/world.ts";
import { pause } from "./round.ts";
import { namesIn } from "./site.ts";

const MAX_KILLS_IN_A_ROW = 3;
const MAX_BURST = 3;
/** The faults of a burst begin within this long. */
const SPREAD_MS = 100;
const MINUTE = 60_000;
const CLOCK_SHIFTS = [1, 45, 180, 24 * 60, 400 * 24 * 60].flatMap((
  minutes,
) => [minutes * MINUTE, -minutes * MINUTE]);
/** The faults that go on while a site is sheltered. */
const MILD = ["agent killed", "keeper killed"];

const ON_ANY = {
  "agent killed": 5,
  "keeper killed": 5,
  "clock jump": 3,
  "disk full": 5,
  "daemon killed": 2,
  "daemon stopped": 1,
  "disk full, daemon killed": 1,
};
/** How many of each fault are in a site's pack. */
const PACKS = {
  laptop: ON_ANY,
  box: { ...ON_ANY, "WebSocket cut": 6, "WebSocket frozen": 4, "WebSocket down": 3 },
  far: { ...ON_ANY, "ssh cut": 2, "ssh frozen": 2, "ssh down": 1 },
};

/** Each is given `{ round, site, random, strike }`, and calls `strike(place)` only if it has found its target. */
const FAULTS = {
  "daemon killed": (at) => endDaemon(at, "SIGKILL"),
  "daemon stopped": (at) => endDaemon(at, "SIGTERM"),
  "agent killed": (at) => killInside(at, "agent", ({ agent }) => [agent]),
  "keeper killed": (at) => killInside(at, "keeper", ({ keeper }) => partOf(keeper, at.random)),
  "disk full": (at) => withFullDisk(at, () => pause(50 + at.random.below(300))),
  "disk full, daemon killed": async (at) => {
    const pid = await at.site.daemon();
    if (!pid) return;
    await withFullDisk(at, async () => {
      await pause(at.random.below(200));
      signal(pid);
      await pause(at.random.below(400));
    });
    await at.site.revive();
  },
  "clock jump"({ site, random, strike }) {
    const shift = random.oneOf(CLOCK_SHIFTS.filter((shift) => shift !== site.shift));
    strike(site, `${shift / MINUTE} minutes`);
    site.shiftClock(site.shift = shift);
  },
  ...linkFaults("WebSocket"),
  ...linkFaults("ssh"),
};

/**
 * All of a keeper, all its shells, or one of its processes. The shell that waits for `cat` is never killed alone:
 * that changes nothing at the time, and a later death of `cat` then goes unnoticed.
 */
function partOf(keeper, random) {
  const pids = (processes) => processes.map(({ pid }) => pid);
  const singles = keeper.filter(({ pid }) =>
    !keeper.some(({ name, parent }) => name === "cat" && parent === pid)
  );
  const shells = keeper.filter(({ name }) => name !== "cat");
  return pids(random.oneOf([keeper, shells, ...singles.map((one) => [one])]));
}

function linkFaults(link) {
  const fault = (begin) => async ({ site: { network }, random, strike }) => {
    if (network.open === 0) return;
    strike(network);
    network[begin]();
    if (begin === "cut") return;
    await pause(50 + random.below(200));
    network.cut();
    network.thaw();
  };
  return {
    [`${link} cut`]: fault("cut"),
    [`${link} frozen`]: fault("freeze"),
    [`${link} down`]: fault("down"),
  };
}

async function endDaemon({ site, strike }, how, first = () => {}) {
  const pid = await site.daemon();
  if (!pid) return;
  strike(site, `pid ${pid}`);
  first();
  signal(pid, how);
  await until(async () => await site.daemon() !== pid);
  await site.revive();
}

async function withFullDisk({ round, site, strike }, meanwhile) {
  // The first release's keeper does not notice a full disk.
  const agents = namesIn(`${site.home}/agents`).map((name) => `${site.home}/agents/${name}`);
  if (agents.some((dir) => existsSync(`${dir}/out`) && !existsSync(`${dir}/intact`))) return;
  const harm = () => {
    // A session that is being moved may be here without its driver knowing.
    const exposed = [...round.sessions].filter((session) => session.site === site || session.target === site);
    for (const { harms } of exposed) harms.push({ kind: "disk", at: performance.now() });
  };
  harm();
  site.fillDisk();
  strike(site);
  await meanwhile();
  site.freeDisk();
  harm();
}

/** Kills the processes that `choose` picks from those of a mortal session that is at work. */
function killInside({ round, site, strike }, kind, choose) {
  for (const session of round.sessions) {
    if (!session.mortal || session.site !== site || !session.summary || !round.tally.isBusy(session)) {
      continue;
    }
    // Every so often a turn is let through, or the agent would only ever die as it starts.
    const healthyAt = session.prompts.findLast(({ end }) => end?.stopReason === "end_turn")?.endedAt ?? 0;
    if (
      session.harms.filter(({ kind, at }) => kind !== "disk" && at > healthyAt).length >= MAX_KILLS_IN_A_ROW
    ) continue;
    const found = processesOf(site, session.summary.sessionId);
    if (!found) continue;
    const pids = choose(found);
    strike(
      session,
      `${session.ref}, pids ${pids} of ${found.agent} and ${found.keeper.map(({ pid }) => pid)}`,
    );
    session.harms.push({ kind, at: performance.now() });
    return pids.forEach((pid) => signal(pid));
  }
}

/** The pid of a session's agent, and its keeper's shells and `cat`. Undefined unless they are running. */
function processesOf({ home }, sessionId) {
  const read = (path) => Deno.readTextFileSync(path);
  try {
    const agent = parseInt(read(`${home}/agents/${sessionId}/pid`));
    const leader = Number(read(`/proc/${agent}/stat`).split(") ")[1].split(" ")[2]);
    const family = (pid, parent) => {
      const children = (read(`/proc/${pid}/task/${pid}/children`).match(/\d+/g) ?? []).map(Number);
      const others = children.filter((child) => child !== agent).flatMap((child) => family(child, pid));
      return [{ pid, parent, name: read(`/proc/${pid}/comm`).trim() }, ...others];
    };
    const keeper = family(leader);
    const isOurs = ({ pid }) => read(`/proc/${pid}/environ`).includes(`ACPMUX_SESSION=${sessionId}\0`);
    return [{ pid: agent }, ...keeper].every(isOurs) ? { agent, keeper } : undefined;
  } catch {
    return undefined; // One of them has ended.
  }
}

/** Waits until new events have come from the site, so that it works again between any two of its faults. */
async function awaitWork(round, site) {
  const { pages } = site;
  while (!round.failed && site.pages === pages) await pause(20);
}

/** Replaces each site's released daemon with the build under test, in the midst of work. */
export async function upgrade(round, commit) {
  const random = round.random("upgrades");
  for (const site of random.shuffled(round.sites)) {
    await awaitWork(round, site);
    await pause(random.below(SPREAD_MS));
    const strike = (place) => {
      round.log(`FAULT on ${site.name}: upgrade`);
      round.tally.strike(`upgrade from ${commit.slice(0, 7)}`, place);
    };
    await endDaemon(
      { site, strike },
      random.oneOf(["SIGKILL", "SIGTERM"]),
      () => site.machine.use(site.upgrade),
    );
    site.released = false;
  }
}

/** What a fault acts on. Two faults overlap on a site only if they have none of these in common. */
const targetsOf = (kind) => kind.replace("keeper", "agent").match(/agent|daemon|disk|clock|WebSocket|ssh/g);

/**
 * Strikes `count` times, and then with each kind that has not come up yet. Faults come in bursts, so that an agent also
 * dies while no daemon runs, and a link also drops while a disk is full. One that finds no target is not counted.
 */
export async function strikeAll(round, count) {
  const isWanted = (kind) => round.tally.faultCount < count || !round.tally.faults[kind];
  let struckAt = performance.now();
  await Promise.all(round.sites.map(async (site) => {
    const [pack, random] = [
      round.random(`pack ${site.name}`).deal(PACKS[site.name]),
      round.random(site.name),
    ];
    async function inflict(kind, after) {
      await pause(after);
      if (!isWanted(kind) || site.sheltered > 0 && !MILD.includes(kind)) return;
      const strike = (place, details = "") => {
        struckAt = performance.now();
        if (!MILD.includes(kind)) site.disruptedAt = struckAt;
        round.log(`FAULT on ${site.name}: ${kind} ${details}`);
        round.tally.strike(kind, place);
      };
      await FAULTS[kind]({ round, site, random, strike });
    }
    for (let next = pack.next().value; !round.failed && Object.keys(PACKS[site.name]).some(isWanted);) {
      const burst = [];
      const fits = (kind) => !burst.flatMap(targetsOf).some((target) => targetsOf(kind).includes(target));
      for (; burst.length < MAX_BURST && fits(next); next = pack.next().value) {
        if (isWanted(next)) burst.push(next);
      }
      await awaitWork(round, site);
      assert.ok(
        performance.now() - struckAt < 3 * round.patience,
        `${burst} finds no target on ${site.name}`,
      );
      await Promise.all(burst.map((kind) => inflict(kind, random.below(SPREAD_MS))));
    }
  }));
}
