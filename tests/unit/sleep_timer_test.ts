import assert from "node:assert/strict";
import { SleepTimer } from "../../src/sessions/sleep_timer.ts";

const daemon = { config: { current: { sleepAfter: "1m" } } };
const idleFor = (ms) => ({
  state: { life: { phase: "idle" }, updatedAt: new Date(Date.now() - ms).toISOString() },
});

Deno.test("agents that are due together take turns, and one that is used meanwhile stays awake", async () => {
  const sessions = [idleFor(61_000), idleFor(61_000), idleFor(61_000), idleFor(1000)];
  const timers = sessions.map((session) => new SleepTimer(session, daemon, () => false));
  const answers = timers.map((timer) => timer.isDue());
  assert.equal(await timers[2].isDue(), false, "it is not queued twice");
  await answers[0];
  sessions[1].state = idleFor(0).state;
  assert.deepEqual(await Promise.all(answers), [true, false, true, false]);
  assert.equal(await timers[0].isDue(), false, "one that could not sleep is not tried again at once");
});
