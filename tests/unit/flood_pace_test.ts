import assert from "node:assert/strict";
import { FloodPace } from "../../src/sessions/flood_pace.ts";
import { delay } from "../../src/system/waiting.ts";

const CASES = [
  ["no agent has had a message", [], "goes on"],
  ["only it has had a message", ["flood"], "goes on"],
  ["another agent has had a message since", ["flood", "quiet"], "gives way"],
  ["it has had the latest message", ["quiet", "flood"], "goes on"],
];

for (const [when, messagesTo, expected] of CASES) {
  Deno.test(`a flood ${expected} when ${when}`, async () => {
    const pace = new FloodPace();
    for (const agent of messagesTo) pace.noteMessageTo(agent);
    const pause = pace.beginBurst("flood");
    // A burst that takes 20 ms to store. Timers fire in the order of their deadlines, however slow the machine.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    const ends = [delay(25).then(() => "gives way"), pause().then(() => "goes on")];
    assert.equal(await Promise.race(ends), expected);
    await Promise.all(ends);
  });
}
