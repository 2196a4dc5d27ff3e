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
