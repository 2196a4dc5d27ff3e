/** Time limits that are too long to wait for in the quick tests. */
import assert from "node:assert/strict";
import { treeOf } from "../support/callers.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { test } from "../support/world.ts";

test("an agent that never answers initialize is given up on, and leaves nothing", async (world) => {
  const laptop = scriptedMachine(world, "laptop", {
    harnesses: { mute: { argv: ["sh", "-c", "echo stuck >&2; exec sleep 600"] } },
  });
  const [{ code, stderr }, inJson] = await Promise.all([
    laptop.run(["new", "-m", "mute"], { deadline: 60_000 }),
    laptop.run(["new", "-m", "mute", "--json"], { deadline: 60_000 }),
  ]);
  const { error } = JSON.parse(inJson.stderr.trim().split("\n").at(-1));
  assert.deepEqual([code, error.data.reason], [1, "agent.timeout"]);
  assert.match(stderr, /waiting for the agent to start[^]*did not answer initialize[^]*stuck/);
  assert.deepEqual([treeOf(`${laptop.acpmuxHome}/agents`), world.processes().length], [[], 1]);
});
