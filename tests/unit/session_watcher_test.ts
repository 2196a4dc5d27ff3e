import assert from "node:assert/strict";
import { watchAll } from "../../src/daemon/session_watcher.ts";
import { sessionLike } from "../support/daemon_parts.ts";

Deno.test("a watcher that throws stops neither the commit nor the other watchers, and is logged once", () => {
  const [heard, logged] = [[], []];
  const faulty = () => assert.fail("a faulty watcher");
  const watcher = watchAll([faulty, (_, after) => heard.push(after.lastSeq)], (line) => logged.push(line));
  for (const lastSeq of [1, 2, 3]) watcher(undefined, sessionLike({ lastSeq }));
  assert.deepEqual(heard, [1, 2, 3]);
  assert.equal(logged.length, 1);
  assert.match(logged[0], /^unexpected: .*a faulty watcher/);
});
