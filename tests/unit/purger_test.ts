import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Database } from "../../src/store/database.ts";
import { writeBatch } from "../../src/store/event_log.ts";
import { SearchIndex } from "../../src/store/search_index.ts";
import { findDamage } from "../../src/store/integrity.ts";
import { Purger } from "../../src/store/purger.ts";
import { insertSession, updateState } from "../../src/store/session_rows.ts";

const SESSIONS = 30;

// Interleaved rows of uneven size make SQLite move rows between pages, which leaves copies behind.
Deno.test("a purge leaves no word of a session in the files, and every word of the others", async () => {
  let state = Number(Deno.env.get("SEED") ?? 1);
  const random = () => (state = state * 48271 % 2147483647) / 2147483647;
  const folder = Deno.makeTempDirSync();
  const path = `${folder}/acpmux.db`;
  const db = new Database(path, { log() {}, damaged() {}, lost() {}, ownsHome: () => true });
  try {
    const [index, purger] = [new SearchIndex(db, assert.fail), new Purger(db, () => {})];
    const words = Array.from({ length: SESSIONS + 1 }, () => []);
    for (let key = 1; key <= SESSIONS; key++) {
      const row = { id: `s${key}`, spec: "{}", state: "{}" };
      db.transaction(
        "unsynced",
        (tx) => insertSession(tx, row, { name: row.id, shared: false, closedAt: null }, 0),
      );
    }
    for (let round = 0; round < 1500; round++) {
      const key = 1 + Math.floor(random() * SESSIONS);
      const word = () => `zq${key}x${random().toString(36).slice(2, 8)}`;
      const text = Array.from({ length: 1 + random() ** 4 * 300 }, word).join(" ");
      const seq = words[key].push(text.split(" ")[0]);
      const line = JSON.stringify({ seq, type: "prompt", prompt: [{ type: "text", text }] });
      db.transaction("unsynced", (tx) => {
        writeBatch(tx, key, { firstSeq: seq, promptId: null, lines: [line] });
        updateState(tx, key, JSON.stringify({ text }), seq);
      });
      if (round % 300 === 299) await index.catchUp();
    }
    const files = () => readFileSync(path, "latin1") + readFileSync(`${path}-wal`, "latin1");
    for (let key = 2; key <= SESSIONS; key += 2) {
      assert.ok(files().includes(`zq${key}x`));
      purger.begin(key, { id: `s${key}`, name: `s${key}` });
      await purger.finish([`s${key}`]);
      for (let gone = 2; gone <= key; gone += 2) {
        assert.ok(!files().includes(`zq${gone}x`), `${gone} after ${key}`);
      }
    }
    for (let key = 1; key <= SESSIONS; key += 2) {
      for (const word of words[key]) {
        assert.equal((await index.search(word, false, 5))[0]?.ref, `s${key}`, word);
      }
    }
    db.transaction("unsynced", (tx) => tx.run("INSERT INTO messages (messages) VALUES ('integrity-check')"));
    assert.equal(findDamage(path), null);
  } finally {
    db.close();
    Deno.removeSync(folder, { recursive: true });
  }
});
