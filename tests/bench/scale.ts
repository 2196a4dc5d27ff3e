/** The same commands at the usual size and at ten times that. */
import { DatabaseSync } from "node:sqlite";
import { KEYS, pty } from "../support/pty.ts";
import { until } from "../support/world.ts";
import { toDaemon } from "./clients.ts";
import { startAndEndAgents, startIdleSessions } from "./idle_sessions.ts";
import { median, medians, report, reportTenfold, timed, wholeProcess } from "./measure.ts";
import { benchMachine } from "./peers.ts";

const USUAL = { live: 50, stored: 1000, events: 100_000, hosts: 5 };
const SESSIONS_ON_A_HOST = 2;

/** Copies the closed session `old`, with its transcript, until there are `count`. The daemon must be stopped. */
function multiplyStored(machine, count) {
  using db = new DatabaseSync(`${machine.acpmuxHome}/acpmux.db`);
  db.exec(`
    WITH RECURSIVE copies(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < ${count})
    INSERT INTO sessions (id, name, closed_at, shared, last_seq, indexed_seq, state)
    SELECT 'id-' || n, 'old-' || n, closed_at, shared, last_seq, last_seq, state
    FROM sessions, copies WHERE name = 'old';
    INSERT INTO specs
    SELECT copy.key, json_set(spec, '$.id', copy.id, '$.name', copy.name) FROM sessions old, specs, sessions copy
    WHERE old.name = 'old' AND session = old.key AND copy.name LIKE 'old-%';
    INSERT INTO events
    SELECT (copy.key << 32) + (place & 4294967295), first_seq, prompt_id, lines
    FROM sessions old, events, sessions copy
    WHERE old.name = 'old' AND place BETWEEN old.key << 32 AND (old.key + 1) << 32 AND copy.name LIKE 'old-%'`);
}

/** A machine of `times` the usual size. Its hosts are that many links to the daemon on `far`. */
async function populate(world, far, times) {
  const machine = await benchMachine(world, `times${times}`);
  await machine.ok(["run", "-n", "old", "stream 20 100"]);
  await machine.ok(["kill", "old"]);
  await machine.ok(["daemon", "stop"]);
  multiplyStored(machine, USUAL.stored * times);
  await startAndEndAgents(machine);
  await machine.ok(["run", "-n", "long", "-q", `stream ${USUAL.events * times} 100`], { deadline: 120_000 });
  await machine.ok(["send", "long", "say the latest"]);
  await machine.ok(["search", "latest", "--host", "local"], { deadline: 120_000 });
  await startIdleSessions(machine, USUAL.live * times - 1);
  for (let n = 0; n < USUAL.hosts * times; n++) await world.link(machine, far, { name: `host${n}` });
  return machine;
}

/** The median time until `attach` has shown the latest reply. */
async function attachMs(machine) {
  const samples = [];
  for (let run = 0; run < 11; run++) {
    let terminal;
    samples.push(
      await timed(() => (terminal = pty(machine, ["acpmux", "attach", "long"])).waitFor("the latest")),
    );
    terminal.type(KEYS.ctrlD);
    await terminal.done();
  }
  return median(samples);
}

/** The median time from no daemon to a daemon's first answer. */
export async function startMs(machine) {
  const samples = [];
  for (let run = 0; run < 7; run++) {
    await machine.ok(["daemon", "stop"]);
    samples.push(await timed(wholeProcess(machine, [machine.binary, "daemon", "start"])));
    await until(async () => (await machine.json(["host", "ls"])).hosts.every(({ connected }) => connected));
  }
  return median(samples);
}

async function turnsDuringFlood(machine) {
  // Measuring the start has replaced the daemon.
  await startAndEndAgents(machine);
  await machine.ok(["new", "-n", "quiet"]);
  const client = await toDaemon(machine);
  await client.prompt("quiet", "say warm");
  machine.start(["sh", "-c", "exec acpmux send long -q 'stream 1000000 100' >/dev/null"]);
  const flooding = async () =>
    (await client.call("_acpmux/info", { session: "long" })).session.status === "running";
  await until(flooding);
  const samples = [];
  while (await flooding()) samples.push(await timed(() => client.prompt("quiet", "say hi")));
  return samples.sort((a, b) => a - b);
}

export async function scale(world) {
  const far = await benchMachine(world, "far");
  await startIdleSessions(far, SESSIONS_ON_A_HOST);
  const [usual, large] = [await populate(world, far, 1), await populate(world, far, 10)];
  const compare = (what, small, big) => reportTenfold(`${what}, usual size`, small, big);
  for (const [args, expected] of [[["ls"], "long"], [["last", "long"], "the latest"]]) {
    const run = (machine) => wholeProcess(machine, [machine.binary, ...args], expected);
    const ms = await medians({ usual: run(usual), large: run(large) }, 40);
    compare(args[0], ms.usual, ms.large);
  }
  compare("attach", await attachMs(usual), await attachMs(large));
  compare("daemon start", await startMs(usual), await startMs(large));
  const turns = await turnsDuringFlood(large);
  report("a turn during another session's flood, ten times", median(turns), "ms", {
    note: `of ${turns.length}`,
  });
  report("  its 99th percentile", turns[Math.floor(turns.length * 0.99)], "ms", { most: 20 });
}
