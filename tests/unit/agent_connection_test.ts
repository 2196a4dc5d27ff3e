import assert from "node:assert/strict";
import { KeeperFolder } from "../../src/agents/keeper.ts";
import { AgentConnection } from "../../src/sessions/agent_connection.ts";
import { AgentWatch } from "../../src/sessions/agent_watch.ts";
import { makeFifo } from "../../src/system/libc.ts";
import { readySession, temporaryDatabase } from "../support/stored_session.ts";
import { until } from "../support/until.ts";

const note = (method) => `${JSON.stringify({ jsonrpc: "2.0", method, params: { text: "x".repeat(200) } })}\n`;

Deno.test(
  "an agent that is found gone while its output is stored ends only after all that it wrote meanwhile",
  { sanitizeOps: false, sanitizeResources: false },
  async () => {
    using db = temporaryDatabase();
    // Its run is from another boot, so any check finds it gone.
    const { stored } = readySession(db);
    const dir = `${db.home}/keeper`;
    Deno.mkdirSync(dir);
    makeFifo(`${dir}/in`);
    Deno.writeTextFileSync(`${dir}/out`, note("first"));
    const watch = new AgentWatch(() => {});
    let [heard, heardAtEnd] = [0, null];
    const listener = {
      message(change, { method }) {
        heard++;
        if (method !== "first") return;
        Deno.writeTextFileSync(`${dir}/out`, note("later").repeat(2000), { append: true });
        change.afterCommit(() => connection.check());
      },
      ended(why) {
        heardAtEnd = heard;
        connection.close(why);
      },
    };
    const connection = new AgentConnection(stored, new KeeperFolder(dir, 0), listener, watch, () => {});
    try {
      connection.pump();
      await until(() => heardAtEnd !== null);
      assert.equal(heardAtEnd, 2001);
    } finally {
      watch.close();
    }
  },
);
