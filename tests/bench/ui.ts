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
  const [floor, first, whole, small, long] = await mediansUntil(laptop, [
    [empty, "empty"],
    ["acpmux ui", "the-latest"],
    ["acpmux ui", "? keys"],
    ["acpmux ui small", "> say the-latest"],
    ["acpmux ui long", "> say the-latest"],
  ]);
  report("an empty Deno program", floor, "ms");
  reportRatio("the first frame, with the list", first, floor, "empty", 4);
  reportRatio("the whole screen, which takes keys", whole, floor, "empty");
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

  const echo = laptop.write(
    "echo.js",
    "Deno.stdin.setRaw(true); console.log('ready'); Deno.stdin.readable.pipeTo(Deno.stdout.writable)",
  );
  const bare = pty(laptop, [Deno.execPath(), "run", "--no-config", echo], {
    env: { DENO_NO_UPDATE_CHECK: "1" },
  });
  await bare.waitFor("ready");
  await laptop.ok(["send", "long", "--no-wait", "stream 6000000 100"]);
  const takers = [["a Deno program that only echoes it", bare, []], ["ui", terminal, [], 30]];
  for (let n = 0; n < 400; n++) {
    for (const [, program, times] of takers) {
      // Each key is a character that has not been on the screen before.
      const [key, from] = [String.fromCodePoint(0x4e00 + n), program.raw.length];
      times.push(await timed(() => (program.type(key), program.waitForRaw(key, from))));
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
    if (n % 40 === 39) terminal.type("\x15");
  }
  if ((await laptop.json(["info", "long"])).status !== "running") throw new Error("The flood ended too soon");
  for (const [name, , times, most] of takers) {
    times.sort((a, b) => a - b);
    report(`a key beside a flood, p99: ${name}`, times[395], "ms", {
      note: `median ${times[200].toFixed(1)}`,
      most,
    });
  }
}
