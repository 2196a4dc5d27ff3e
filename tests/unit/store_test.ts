/** Transactions, large strings, secrets and the copy that a migration keeps. */
import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { Database } from "../../src/store/database.ts";
import { Purger } from "../../src/store/purger.ts";
import { ROLLBACK_SUFFIX } from "../../src/store/rollback.ts";
import { loadSecrets, withSecrets } from "../../src/store/secrets.ts";
import { readySession, temporaryDatabase } from "../support/stored_session.ts";

async function purge(db, { stored: { key, spec } }) {
  const purger = new Purger(db, () => {});
  purger.begin(key, spec);
  await purger.finish([spec.id]);
}
const filesOf = ({ path }) => readFileSync(path, "latin1") + readFileSync(`${path}-wal`, "latin1");

Deno.test("a transaction does not nest or outlive its work, and is synced as it asks", () => {
  using db = temporaryDatabase();
  assert.throws(() => db.transaction("unsynced", () => db.transaction("synced", () => {})), /open already/);
  const leaked = db.transaction("unsynced", (tx) => tx);
  assert.throws(() => leaked.run("DELETE FROM leases"), /has ended/);
  const [NORMAL, FULL] = [1, 2];
  for (
    const [durability, level] of [["synced", FULL], ["unsynced", NORMAL], ["ending", FULL], ["cleanup", FULL]]
  ) {
    assert.equal(
      db.transaction(durability, (tx) => tx.get("PRAGMA synchronous").synchronous),
      level,
      durability,
    );
  }
});

Deno.test("a large string is stored once, and stays until the last session that has it is purged", async () => {
  using db = temporaryDatabase();
  const text = `zqlarge "é\n\x01${"x".repeat(100_000)}`;
  const lookalike = `\x01${"0".repeat(64)}`;
  const sessions = ["a", "b"].map((name) => readySession(db, { name }));
  for (const session of [...sessions, ...sessions]) session.update({ text, lookalike });
  const { stored, inRows } = db.get(
    "SELECT (SELECT count(*) FROM blobs) AS stored, total(length(lines)) AS inRows FROM events",
  );
  assert.ok(stored === 1 && inRows < 2000);
  await purge(db, sessions[0]);
  assert.deepEqual(sessions[1].events().map(({ update }) => update), Array(2).fill({ text, lookalike }));
  await purge(db, sessions[1]);
  assert.ok(!filesOf(db).includes("zqlarge"));
});

Deno.test("MCP servers' variables are kept in an owner-only file, which a purge deletes", async () => {
  using db = temporaryDatabase();
  const mcpServers = [
    { name: "plain", command: "x", env: [] },
    { name: "local", command: "x", env: [{ name: "KEY", value: "zqsecret" }] },
    { name: "web", type: "http", headers: [{ name: "Authorization", value: "zqsecret" }] },
  ];
  const session = readySession(db, { mcpServers });
  const { spec } = session.reloaded();
  const file = `${db.home}/secrets/${spec.id}.json`;
  assert.ok(!filesOf(db).includes("zqsecret"));
  assert.equal(Deno.statSync(file).mode & 0o777, 0o600);
  assert.deepEqual(withSecrets(spec.mcpServers, loadSecrets(db.home, spec.id)), mcpServers);
  await purge(db, session);
  assert.ok(!existsSync(file));
});

Deno.test("the file from before a migration stays until the first acknowledgement", () => {
  for (
    const [durability, stays] of [["unsynced", true], ["cleanup", true], ["synced", false], ["ending", false]]
  ) {
    const home = Deno.makeTempDirSync();
    const path = `${home}/acpmux.db`;
    cpSync(new URL("../fixtures/format-1/home", import.meta.url), home, { recursive: true });
    const open = () => new Database(path, { log() {}, damaged() {}, lost() {}, ownsHome: () => true });
    open().close();
    {
      using kept = new DatabaseSync(path + ROLLBACK_SUFFIX, { readOnly: true });
      assert.equal(kept.prepare("PRAGMA user_version").get().user_version, 1);
    }
    // It need not be the daemon that migrated it.
    const db = open();
    db.transaction(durability, (tx) => tx.run("DELETE FROM leases"));
    assert.equal(existsSync(path + ROLLBACK_SUFFIX), stays, durability);
    db.close();
    Deno.removeSync(home, { recursive: true });
  }
});
