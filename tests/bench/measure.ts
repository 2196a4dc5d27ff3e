/** Timing, and the lines of the report. */
import assert from "node:assert/strict";

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Milliseconds that `work` takes. */
export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/**
 * The median milliseconds of each piece of work. They take turns in `rounds` rounds of `batch` runs, so that
 * a slow spell of the machine falls on all alike. A first round warms up and is not counted.
 */
export async function medians(works, rounds, batch = 1) {
  const samples = Object.fromEntries(Object.keys(works).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, work] of Object.entries(works)) {
      for (let run = 0; run < batch; run++) {
        const ms = await timed(work);
        if (round > 0) samples[name].push(ms);
      }
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values)]));
}

/** Work that runs a whole process on a machine, checks that it printed `expected`, and returns its stdout. */
export function wholeProcess(machine, [program, ...args], expected = "") {
  const command = new Deno.Command(program, {
    args,
    env: machine.env,
    clearEnv: true,
    cwd: machine.work,
    stdin: "null",
  });
  return () => {
    const { code, stdout, stderr } = command.outputSync();
    const text = new TextDecoder().decode(stdout);
    assert.ok(
      code === 0 && text.includes(expected),
      `${args.join(" ")}: ${text.slice(0, 300)}${new TextDecoder().decode(stderr)}`,
    );
    return text;
  };
}

/** Prints one figure. With `most`, says whether it is within its target. */
export function report(what, value, unit, { note = "", most } = {}) {
  const shown = (number) => number >= 100 ? number.toFixed(0) : number.toPrecision(3);
  const verdict = most === undefined ? "" : `target ${shown(most)}: ${value <= most ? "met" : "MISSED"}`;
  console.log(
    `${what.padEnd(54)}${shown(value).padStart(8)} ${unit.padEnd(4)}  ${
      [note, verdict].filter(Boolean).join("; ")
    }`,
  );
}

/** Prints a time beside its floor, which it may be `times` at most. */
export function reportRatio(what, ms, floor, floorName, times) {
  report(what, ms, "ms", { note: `${(ms / floor).toFixed(2)} x ${floorName}`, most: times && floor * times });
}

/** Prints the times at one size and at ten times that, which may take twice as long. */
export function reportTenfold(what, small, big) {
  report(what, small, "ms");
  reportRatio("  at ten times that", big, small, "the first", 2);
}
