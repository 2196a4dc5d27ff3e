import { DatabaseSync } from "node:sqlite";
import { KeeperFolder, startKeeper } from "../../src/agents/keeper.ts";

/**
 * The least that a durable turn takes, as a function that runs one: a synced one-row commit, the keeper's FIFO,
 * the agent, a file watch on its output, and an unsynced one-row commit. No client, no parsing and no checks.
 */
export function durableFloor(machine) {
  const dir = machine.path("floor");
  startKeeper(dir, [`${machine.bin}/codex-acp`], machine.work, machine.env);
  const keeper = new KeeperFolder(dir, 0);
  const written = Deno.watchFs(`${dir}/out`)[Symbol.asyncIterator]();
  const db = new DatabaseSync(machine.path("floor.db"));
  db.exec("PRAGMA journal_mode = WAL; CREATE TABLE log (line)");
  const insert = db.prepare("INSERT INTO log VALUES (?)");
  let id = 0;
  return async () => {
    const params = { sessionId: "instant", prompt: [{ type: "text", text: "say hi" }] };
    const prompt = JSON.stringify({ jsonrpc: "2.0", id: ++id, method: "session/prompt", params });
    db.exec("PRAGMA synchronous = FULL");
    insert.run(prompt);
    keeper.post(id, prompt);
    let lines = null;
    while (!lines) lines = await written.next().then(() => keeper.read());
    db.exec("PRAGMA synchronous = NORMAL");
    insert.run(lines.join("\n"));
  };
}

/**
 * The least that storing a stream takes, as a function that stores one: its lines, ready made, go into SQLite a
 * burst to a row, with checkpoints as far apart as the daemon's. No agent, no parsing and no client.
 */
export function storingFloor(machine, line, count) {
  const LINES_IN_A_BURST = 400;
  const db = new DatabaseSync(machine.path("stream.db"));
  db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 400;
    CREATE TABLE log (lines)`);
  const insert = db.prepare("INSERT INTO log VALUES (?)");
  const burst = Array(LINES_IN_A_BURST).fill(line).join("\n");
  return () => {
    for (let stored = 0; stored < count; stored += LINES_IN_A_BURST) insert.run(burst);
  };
}
