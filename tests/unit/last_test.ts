import assert from "node:assert/strict";
import { last } from "../../src/cli/commands/turn/last.ts";

Deno.test("last says that a turn was forced to end", async () => {
  const end = { type: "turn_end", stopReason: "cancelled", forced: true };
  const session = { ref: "s", sessionId: "s", lastSeq: 1, lastTurn: { ...end, promptId: "p", since: 0 } };
  const told = [];
  const context = {
    json: true,
    io: { isTerminal: () => false },
    daemon: { call: () => Promise.resolve({ session, events: [end], next: 1 }) },
    session: (ref) => ref,
    say: (text) => told.push(text),
    print: ({ forced }) => told.push(forced),
  };
  await last.run(context, {}, ["s"]);
  assert.deepEqual(told, ["acpmux: the turn ended with cancelled (forced)", true]);
});
