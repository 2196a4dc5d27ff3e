import assert from "node:assert/strict";
import { scripted } from "../support/scripted.ts";
import { test } from "../support/world.ts";

test("an agent that never answers its set-up is given up, and leaves no session", async (world) => {
  const laptop = world.machine("laptop", { config: { harnesses: { mute: scripted({ silent: ["initialize"] }) } } });
  assert.equal((await laptop.refused(["new", "-m", "mute"], { deadline: 90_000 })).data.reason, "agent.timeout");
  assert.deepEqual((await laptop.json(["ls", "--all"])).sessions, []);
});
