/** The stored copy of a host's session list. */
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { Mirror } from "../../src/hosts/mirror.ts";
import { deleteOtherMirrors } from "../../src/store/mirrors.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { temporaryDatabase } from "../support/stored_session.ts";
import { test, until } from "../support/world.ts";

/** The names in the stored copies of a machine whose daemon may be running. */
function storedNames(machine) {
  using db = new DatabaseSync(`${machine.acpmuxHome}/acpmux.db`, { readOnly: true });
  const rows = db.prepare("SELECT sessions FROM mirrors").all();
  return rows.flatMap(({ sessions }) => JSON.parse(sessions).map(({ name }) => name));
}

async function mirrored(world, names) {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
  await world.link(laptop, box);
  for (const name of names) await laptop.ok(["new", "--host", "box", "-n", name]);
  await until(() => storedNames(laptop).length === names.length);
  return { laptop, box };
}

test("a purged session leaves the stored copy at once, wherever it was purged", async (world) => {
  const { laptop, box } = await mirrored(world, ["here", "there", "kept"]);
  await laptop.ok(["kill", "box/here", "--purge"]);
  assert.deepEqual(storedNames(laptop), ["there", "kept"]);
  await box.ok(["kill", "there", "--purge"]);
  await until(async () => (await laptop.json(["ls"])).sessions.length === 1);
  assert.deepEqual(storedNames(laptop), ["kept"]);
  await laptop.ok(["host", "rm", "box"]);
  assert.deepEqual(storedNames(laptop), []);
});

test("the copy of a host that left the config while no daemon ran is deleted", async (world) => {
  const { laptop } = await mirrored(world, ["job"]);
  await laptop.ok(["daemon", "stop"]);
  laptop.updateConfig({ peers: {} });
  await laptop.ok(["daemon", "start"]);
  assert.deepEqual(storedNames(laptop), []);
});

/** A mirror by itself, for orders of answers that a real host gives only by chance. */
function loneMirror(world) {
  const db = temporaryDatabase();
  const mirror = new Mirror("box", "ws://box", db, () => {});
  world.defer(() => {
    mirror.close();
    db[Symbol.dispose]();
  });
  return { db, mirror, stored: () => db.all("SELECT sessions FROM mirrors").map(({ sessions }) => sessions) };
}

const job = (revision) => ({ sessionId: "id", name: "job", status: "ready", pending: [], revision });

test("a late answer does not bring a purged session back", (world) => {
  const { mirror, stored } = loneMirror(world);
  mirror.apply({ sessions: [job(1)], ids: ["id"], next: 2 });
  mirror.apply({ sessions: [], ids: [], next: 5 });
  mirror.noteResult({ session: job(3) });
  assert.deepEqual([mirror.list(), stored()], [[], ["[]"]]);

  // The host lists it anew. Then it is purged from here, ahead of a page that still has it.
  mirror.noteResult({ session: job(6) });
  assert.equal(mirror.list().length, 1);
  mirror.noteResult({ session: job(8), purged: true });
  mirror.apply({ sessions: [job(7)], ids: ["id"], next: 7 });
  assert.deepEqual([mirror.list(), stored()], [[], ["[]"]]);
});

test("an answer that comes after its host was removed stores nothing", (world) => {
  const { db, mirror, stored } = loneMirror(world);
  mirror.close();
  deleteOtherMirrors(db, []);
  mirror.noteResult({ session: job(1) });
  // Closing runs a save that is due, as its timer would.
  mirror.close();
  assert.deepEqual(stored(), []);
});
