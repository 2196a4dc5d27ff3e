/** Purging a session of a million indexed events, and what that does to another caller. */
import assert from "node:assert/strict";
import { toDaemon } from "./clients.ts";
import { report, timed } from "./measure.ts";
import { benchMachine } from "./peers.ts";

const EVENTS = 1_000_000;
/** Calls go on this long after the purge has answered, so that work it leaves for later is counted too. */
const AFTERWARDS_MS = 5000;

export async function purge(world) {
  const laptop = await benchMachine(world);
  await laptop.ok(["new", "-n", "quiet"]);
  await laptop.ok(["run", "-n", "long", "-q", `stream ${EVENTS} 100`], { deadline: 300_000 });
  // A search answers once everything has been indexed.
  const lastChunk = ["search", `${EVENTS - 1}`];
  assert.equal((await laptop.json(lastChunk, { deadline: 300_000 })).hits.length, 1);

  const [purger, other] = [await toDaemon(laptop), await toDaemon(laptop)];
  const waits = [];
  let end = Infinity;
  const callMeanwhile = async () => {
    while (performance.now() < end) {
      waits.push(await timed(() => other.call("_acpmux/info", { session: "quiet" })));
    }
  };
  const calling = callMeanwhile();
  const ms = await timed(() => purger.call("_acpmux/kill", { session: "long", purge: true }));
  end = performance.now() + AFTERWARDS_MS;
  await calling;
  assert.deepEqual((await laptop.json(lastChunk)).hits, []);

  report("purging 1,000,000 indexed events", ms, "ms");
  const longest = waits.reduce((most, wait) => Math.max(most, wait));
  report("the longest that another call waits meanwhile", longest, "ms", {
    note: `of ${waits.length}`,
    most: 100,
  });
}
