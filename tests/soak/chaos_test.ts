import assert from "node:assert/strict";
import { chaos } from "../chaos/chaos.ts";
import { test } from "../support/world.ts";

test("twenty sessions lose nothing through fifteen faults", async (world) => {
  const { prompts, requests } = await chaos(world, { seed: 1, faults: 15 });
  assert.ok(prompts >= 60 && requests > 0);
});
