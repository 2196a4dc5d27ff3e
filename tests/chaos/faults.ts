/** The faults. Each site has a lane of its own, so that faults on different machines overlap. */
import { existsSync } from "node:fs";
import { signal, until } from "../support/world.ts";
import { pause } from "./round.ts";
import { namesIn } from "./site.ts";

const MINUTE = 60_000;
const CLOCK_SHIFTS = [1, 45, 180, 24 * 60, 400 * 24 * 60].flatMap((
  minutes,
) => [minutes * MINUTE, -minutes * MINUTE]);
/** The faults that leave a sheltered site's long work alone. */
const MILD = ["agent killed", "keeper killed", "clock jump"];

const ON_ANY = { "agent killed": 3, "keeper killed": 2, "clock jump": 2, "disk full": 2 };
const ON_DAEMON = { "daemon killed": 2, "daemon stopped": 1, "disk full, daemon killed": 1 };
/** How many of each fault are in a site's pack. */
const PACKS = {
  laptop: { ...ON_ANY, ...ON_DAEMON },
  box: { ...ON_ANY, ...ON_DAEMON, "WebSocket cut": 3, "WebSocket frozen": 2, "WebSocket down": 1 },
  far: { ...ON_ANY, ...ON_DAEMON, "ssh cut": 1, "ssh frozen": 1, "ssh down": 1 },
};
/** Every kind of fault, but for the upgrades. */
export const FAULT_KINDS = Object.keys(Object.assign({}, ...Object.values(PACKS)));

/** Each is given `{ round, site, random, strike }`, and calls `strike(place)` only if it has found its target. */
const FAULTS = {
  "daemon killed": (at) => endDaemon(at, "SIGKILL"),
  "daemon stopped": (at) => endDaemon(at, "SIGTERM"),
  "agent killed": (at) => killInside(at, "agent", ({ agent }) => [agent]),
  "keeper killed": (at) =>
    killInside(at, "keeper", ({ keeper }) => at.random.oneOf([keeper, ...keeper.map((pid) => [pid])])),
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
  site.fullAt = Infinity;
  harm();
  await site.disk.fill();
  strike(site);
  await meanwhile();
  Deno.removeSync(`${site.home}/../filler`);
  harm();
  site.fullAt = performance.now();
}

/** Kills the processes that `choose` picks from those of a mortal session that is at work. */
function killInside({ round, site, strike }, kind, choose) {
  for (const session of round.sessions) {
    if (!session.mortal || session.site !== site || !session.summary || !round.tally.isBusy(session)) {
      continue;
    }
    const found = processesOf(site, session.summary.sessionId);
    if (!found) continue;
    const pids = choose(found);
    strike(session, `${session.ref}, pids ${pids} of ${JSON.stringify(found)}`);
    session.harms.push({ kind, at: performance.now() });
    return pids.forEach((pid) => signal(pid));
  }
}

/** The pid of a session's agent, and those of its keeper's shells and `cat`. Undefined unless they are running. */
function processesOf({ home }, sessionId) {
  const read = (path) => Deno.readTextFileSync(path);
  try {
    const agent = parseInt(read(`${home}/agents/${sessionId}/pid`));
    const leader = Number(read(`/proc/${agent}/stat`).split(") ")[1].split(" ")[2]);
    const family = (pid) =>
      pid === agent ? [] : [
        pid,
        ...read(`/proc/${pid}/task/${pid}/children`).match(/\d+/g)?.map(Number).flatMap(family) ?? [],
      ];
    const keeper = family(leader);
    const isOurs = (pid) => read(`/proc/${pid}/environ`).includes(`ACPMUX_SESSION=${sessionId}\0`);
    return [agent, ...keeper].every(isOurs) ? { agent, keeper } : undefined;
  } catch {
    return undefined; // One of them has ended.
  }
}

/** Waits until a turn has ended on the site, so that faults never come faster than work. */
async function awaitWork(round, site, random) {
  const { turns } = site;
  while (!round.failed && site.turns === turns) await pause(20);
  await pause(random.below(100));
}

/** Replaces each site's released daemon with the build under test, in the midst of work. */
export async function upgrade(round, commit) {
  const random = round.random("upgrades");
  for (const site of random.shuffled(round.sites)) {
    await awaitWork(round, site, random);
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

/** Strikes until `isEnough`. A fault that finds no target is not counted, and is tried again later. */
export async function strikeAll(round, isEnough) {
  await Promise.all(round.sites.map(async (site) => {
    const [pack, random] = [
      round.random(`pack ${site.name}`).deal(PACKS[site.name]),
      round.random(site.name),
    ];
    const due = [];
    while (!round.failed && !isEnough()) {
      await awaitWork(round, site, random);
      while (due.length < 4) due.push(pack.next().value);
      for (const [index, kind] of due.entries()) {
        if (isEnough() || site.sheltered > 0 && !MILD.includes(kind)) continue;
        let struck = false;
        const strike = (place, details = "") => {
          struck = true;
          round.log(`FAULT on ${site.name}: ${kind} ${details}`);
          round.tally.strike(kind, place);
        };
        await FAULTS[kind]({ round, site, random, strike });
        if (!struck) continue;
        due.splice(index, 1);
        break;
      }
    }
  }));
}
