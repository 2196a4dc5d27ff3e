import assert from "node:assert/strict";
import { makeFolder } from "../../src/guard/folder_maker.ts";
import { treeOf } from "../support/tree.ts";
import { test } from "../support/world.ts";

function make(root, path) {
  using _made = makeFolder(root, path);
}

test("the maker follows no link and no .., and leaves nothing when it fails", (world) => {
  const box = world.machine();
  const [root, outside] = [box.work, box.mkdir("outside")];
  Deno.symlinkSync(`${outside}/nowhere`, `${root}/dangling`);
  Deno.symlinkSync(outside, `${root}/outward`);
  Deno.symlinkSync(outside, box.path("swapped"));
  const TABLE = [
    [root, `${root}/dangling`],
    [root, `${root}/dangling/new`],
    [root, `${root}/outward/new`],
    [root, `${root}/new/../../outside/new`],
    [root, `${outside}/new`],
    [root, `${root}/new/${"x".repeat(300)}`],
    [box.path("swapped"), box.path("swapped/new")],
    [box.path("no-root"), box.path("no-root/new")],
  ];
  const before = treeOf(box.home);
  for (const [base, path] of TABLE) {
    assert.throws(() => make(base, path), Error, path);
    assert.deepEqual(treeOf(box.home), before, path);
  }
  make(root, `${root}/a/b`);
  assert.deepEqual(["a", "a/b"].map((name) => Deno.statSync(`${root}/${name}`).mode & 0o777), [0o700, 0o700]);
});

test("raced by a folder that keeps becoming a link, it makes nothing outside", async (world) => {
  const box = world.machine();
  const outside = box.mkdir("outside");
  box.mkdir("work/folder");
  Deno.symlinkSync(outside, `${box.work}/link`);
  const swap = `console.log("swapping"); for (;;) for (const name of ["folder", "link"]) {
    Deno.renameSync(name, "base");
    Deno.renameSync("base", name);
  }`;
  await box.start([Deno.execPath(), "eval", swap]).waitFor("swapping");
  const outcomes = { made: 0, refused: 0 };
  for (let n = 0, end = Date.now() + 60_000; Math.min(outcomes.made, outcomes.refused) < 200; n++) {
    assert.ok(Date.now() < end, `the race went only one way: ${JSON.stringify(outcomes)}`);
    try {
      // Below a base that must be there, so that the swapper alone decides what it is.
      using made = makeFolder(`${box.work}/base`, `${box.work}/base/${n}/deep`);
      assert.deepEqual(treeOf(outside), []);
      made.undo();
      outcomes.made++;
    } catch (error) {
      if (error instanceof assert.AssertionError) throw error;
      if (error.errno !== 2) outcomes.refused++;
    }
  }
  assert.deepEqual(treeOf(outside), []);
});
