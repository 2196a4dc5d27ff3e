/** `acpmux ui` in a pseudo-terminal. */
import { pty } from "../support/pty.ts";
import { startIdleSessions } from "./idle_sessions.ts";
import { median, report, reportRatio, timed } from "./measure.ts";
import { benchMachine } from "./peers.ts";

const SIZE = { columns: 160, rows: 50 };
const IDLE_SECONDS = 20;
const TICKS_A_SECOND = 100;

/** Starts a shell line. The times count from the moment at which its shell is ready, and so leave the terminal out. */
async function timeUntil(machine, line, text) {
  const terminal = pty(machine, `echo ready; read go; exec ${line}`, {
    ...SIZE,
    env: { DENO_NO_UPDATE_CHECK: "1" },
  });
  await terminal.waitFor("ready");
  const ms = await timed(() => (terminal.type("\r"), terminal.waitFor(text)));
  terminal.type("\x04");
  await terminal.done();
  return ms;
}

/** The median time of each `[line, text]`, taken in turns. */
async function mediansUntil(machine, lines) {
  const samples = lines.map(() => []);
  for (let round = 0; round < 21; round++) {
    for (const [at, [line, text]] of lines.entries()) samples[at].push(await timeUntil(machine, line, text));
  }
  return samples.map(median);
}

function ticksOf(pid) {
  const [user, system] = Deno.readTextFileSync(`/proc/${pid}/stat`).split(") ")[1].split(" ").slice(11);
  return Number(user) + Number(system);
}

export async function ui(world) {
  const laptop = await benchMachine(world);
  for (const [name, events] of [["small", 1000], ["long", 1_000_000]]) {
    await laptop.ok(["run", "-n", name, "-q", `stream ${events} 20`], { deadline: 120_000 });
    await laptop.ok(["send", name, "say the-latest"]);
  }
  await laptop.ok(["search", "latest"], { deadline: 120_000 });
  const empty = `${Deno.execPath()} run --no-config ${laptop.write("empty.js", "console.log('empty')")}`;
  const [floor, first, small, long] = await mediansUntil(laptop, [
    [empty, "empty"],
    ["acpmux ui", "? keys"],
    ["acpmux ui small", "> say the-latest"],
    ["acpmux ui long", "> say the-latest"],
  ]);
  report("an empty Deno program", floor, "ms");
  reportRatio("the first frame", first, floor, "empty", 4);
  report("a session of 1,000 events, until its end shows", small, "ms");
  reportRatio("one of 1,000,000", long, small, "small", 1.2);

  await startIdleSessions(laptop, 498);
  const terminal = pty(laptop, 'echo "pid $$"; exec acpmux ui long', SIZE);
  const [, pid] = await terminal.waitFor(/pid (\d+)/);
  await terminal.waitFor("500 sessions");
  await new Promise((resolve) => setTimeout(resolve, 5000));
  const ticks = ticksOf(pid);
  await new Promise((resolve) => setTimeout(resolve, IDLE_SECONDS * 1000));
  report("idle, with 500 sessions", (ticksOf(pid) - ticks) / IDLE_SECONDS * 100 / TICKS_A_SECOND, "%", {
    most: 1,
  });

  await laptop.ok(["send", "long", "--no-wait", "stream 6000000 100"]);
  const keys = [];
  for (let n = 0; n < 400; n++) {
    // Each key is a character that has not been on the screen before.
    const [key, from] = [String.fromCodePoint(0x4e00 + n), terminal.raw.length];
    keys.push(await timed(() => (terminal.type(key), terminal.waitForRaw(key, from))));
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  if ((await laptop.json(["info", "long"])).status !== "running") throw new Error("The flood ended too soon");
  keys.sort((a, b) => a - b);
  report("a key beside a flood, 99th percentile", keys[395], "ms", {
    note: `median ${keys[200].toFixed(1)}`,
    most: 30,
  });
}
