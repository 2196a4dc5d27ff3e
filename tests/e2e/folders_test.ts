/** The folder table, cell by cell, from real connections. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { BareMachine, needsToDropRoot } from "../support/bare_machine.ts";
import { callersOf, startOver, treeOf } from "../support/callers.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { needs, test } from "../support/world.ts";

const [MISSING, OUTSIDE] = ["remote.cwd_missing", "remote.cwd_outside_roots"];

test("every cell of the folder table", async (world, t) => {
  const box = scriptedMachine(world, "box");
  const { work: root } = box;
  const out = box.mkdir("elsewhere");
  for (const folder of ["work/app", "work-twin", "elsewhere/app", "elsewhere/notes"]) box.mkdir(folder);
  box.write("work/notes", "a file");
  Deno.symlinkSync(`${root}/app`, `${root}/inward`);
  Deno.symlinkSync(out, `${root}/outward`);
  Deno.symlinkSync(`${out}/nowhere`, `${root}/dangling`);
  Deno.symlinkSync(`${root}/app`, `${out}/back`);
  const { peer, bridged, remote } = await callersOf(box);

  const outside = (tryCwd, more) => ({ reason: OUTSIDE, roots: [root], tryCwd, ...more });
  const unusable = { reason: MISSING, cause: "unusable" };
  const missing = { reason: MISSING, cause: "missing" };
  // The folder; what a peer gets; what a remote caller gets. A string is the folder of an accepted start.
  const TABLE = [
    [root, root, root],
    [`${root}//app/.`, `${root}/app`, `${root}/app`],
    [`${root}/inward`, `${root}/app`, `${root}/app`],
    [`${out}/back`, `${root}/app`, `${root}/app`],
    [`${out}/../work/app`, `${root}/app`, `${root}/app`],
    [`${out}/app`, outside(`${root}/app`), { reason: OUTSIDE }],
    [`${out}/notes`, outside(root), { reason: OUTSIDE }],
    [`${root}-twin`, outside(`${root}/work-twin`), { reason: OUTSIDE }],
    [`${root}/outward`, outside(root), { reason: OUTSIDE }],
    [`${root}/../elsewhere`, outside(`${root}/elsewhere`), { reason: OUTSIDE }],
    [`${root}/new/deep`, `${root}/new/deep`, missing],
    [`${out}/new`, outside(`${root}/new`, { cause: "missing" }), missing],
    ["/dev/null/x", outside(`${root}/x`, { cause: "unusable" }), unusable],
    ["work/app", unusable, unusable],
    [`${root}/notes`, unusable, unusable],
    [`${root}/notes/below`, unusable, unusable],
    [`${root}/dangling`, unusable, unusable],
    [`${root}/outward/new`, unusable, unusable],
    [`${root}/inward/new`, unusable, unusable],
    [`${root}/ghost/../../elsewhere`, unusable, unusable],
    ["~/work/app", `${root}/app`, `${root}/app`],
    ["~/work/tilde", `${root}/tilde`, missing],
    ["~/elsewhere/app", outside(`${root}/app`, { cwd: `${out}/app` }), { reason: OUTSIDE }],
  ];
  const disk = () => [root, out, `${box.acpmuxHome}/agents`].map(treeOf);

  for (const [cwd, forPeer, forRemote] of TABLE) {
    await t.step(cwd.replace(box.home, ""), async () => {
      for (const [servedAs, wire, expected] of [["remote", remote, forRemote], ["peer", peer, forPeer]]) {
        const before = disk();
        const { session, error } = await startOver(wire, cwd);
        if (typeof expected === "string") {
          assert.equal(session?.cwd, expected, JSON.stringify(error));
          await wire.call("_acpmux/kill", { session: session.name, purge: true });
          continue;
        }
        assert.equal(error?.code, -32602);
        assert.deepEqual(error.data, { fields: ["cwd"], servedAs, ...expected });
        assert.deepEqual(disk(), before, "a refused start leaves nothing");
        if (servedAs === "remote") assert.ok(!JSON.stringify(error).replaceAll(cwd, "").includes(world.root));
      }
    });
  }

  for (const made of ["new", "new/deep", "tilde"]) {
    assert.equal(Deno.statSync(`${root}/${made}`).mode & 0o777, 0o700);
  }
  assert.deepEqual((await startOver(remote)).error.data, {
    reason: OUTSIDE,
    fields: ["cwd"],
    servedAs: "remote",
  });
  for (const wire of [peer, bridged]) {
    assert.ok((await startOver(wire)).session.cwd.startsWith(`${box.acpmuxHome}/scratch/`));
  }
  const { error } = await startOver(peer, `${root}/never`, { policy: "approve-all" });
  assert.deepEqual([error.data.fields, existsSync(`${root}/never`)], [["policy"], false]);
});

test("a folder that the daemon's user may not use is unusable", needs(...needsToDropRoot), async (world) => {
  const box = new BareMachine(world, "box", world.binary);
  await box.ok(["root", "add", box.work]);
  await box.shell("mkdir -m 500 read-only && mkdir -m 0 shut && mkdir -m 100 hall", "/bin/sh");
  const { peer, remote } = await callersOf(box);
  for (const wire of [peer, remote]) {
    for (const folder of ["read-only/new", "shut", "shut/new"]) {
      const { data } = (await startOver(wire, `${box.work}/${folder}`, { harness: "demo" })).error;
      assert.deepEqual([data.reason, data.cause], [MISSING, "unusable"], folder);
    }
  }
  assert.ok((await startOver(peer, `${box.work}/hall`, { harness: "demo" })).session);
  await box.shell("/bin/chmod 700 *", "/bin/sh");
});

test("some folders are never roots, and roots apply at once", async (world) => {
  const box = scriptedMachine(world, "box", { webRoots: ["/", "~", world.root, "~/.acpmux"] });
  const { peer } = await callersOf(box);
  assert.deepEqual((await box.json(["root", "ls"])).roots, []);
  for (const folder of ["/", box.home, world.root, box.acpmuxHome]) {
    assert.equal((await box.refused(["root", "add", folder])).data.reason, "root.invalid");
  }
  const refused = { reason: OUTSIDE, fields: ["cwd"], servedAs: "peer", roots: [] };
  assert.deepEqual((await startOver(peer, box.work)).error.data, refused);

  Deno.symlinkSync(box.work, box.path("spelled"));
  await box.ok(["root", "add", "~/spelled"]);
  assert.equal((await startOver(peer, "~/spelled/a")).session.cwd, `${box.work}/a`);
  await box.ok(["root", "rm", box.work]);
  assert.deepEqual((await startOver(peer, box.work)).error.data, refused);
});
