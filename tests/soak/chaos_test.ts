import assert from "node:assert/strict";
import { chaos, PROGRAMS } from "../chaos/chaos.ts";
import { DEFECTS } from "../chaos/defects.ts";
import { patchSource } from "../support/patched_source.ts";
import { needs, test } from "../support/world.ts";

const WORK = ["queued prompt", "request allowed", "request denied", "allow rule", "deny rule", "question"]
  .concat("attachment", "when-online", "sleep", "wake", "start --sync", "sync", "apply", "move", "purge");

test("all kinds of work lose nothing through every kind of fault", needs(...PROGRAMS), async (world) => {
  const { work } = await chaos(world, { seed: 1, faults: 30 });
  assert.deepEqual(WORK.filter((kind) => !work[kind]), []);
});

test("each deliberate defect of the chaos run still has its place in the source", (world) => {
  patchSource(`${world.root}/source`, Object.values(DEFECTS).flatMap(({ edits }) => edits));
});
