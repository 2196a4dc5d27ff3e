/** `session/cancel` against a daemon that, like the first release, cancels whichever turn is running. */
import assert from "node:assert/strict";
import { AcpServer } from "../../src/acp/server.ts";
import { Failure } from "../../src/protocol/failure.ts";

// Where the client's prompt is, whose turn runs, and what the cancel may end.
const TABLE = [
  ["waits", "theirs", ["removed mine"]],
  ["runs", "mine", ["cancelled mine"]],
  ["has just ended", "theirs", []],
];

for (const [state, running, expected] of TABLE) {
  Deno.test(`a cancel while the client's prompt ${state}`, { sanitizeOps: false }, async () => {
    const left = new AbortController();
    const ended = [];
    const session = { sessionId: "s", host: null, lastSeq: 0, pending: [], promptId: running };
    const methods = {
      info: () => ({ session }),
      send: () => ({ repeated: false }),
      events: () => new Promise(() => {}),
      queue({ remove }) {
        if (state !== "waits") throw new Failure("prompt.not_found", "it does not wait");
        ended.push(`removed ${remove}`);
      },
      cancel({ promptId }) {
        if (promptId) throw new Failure("daemon.version_skew", "it is too old");
        return ended.push(`cancelled ${running}`);
      },
    };
    const api = (method, params) => Promise.try(methods[method], params);
    const server = new AcpServer({}, api, { signal: left.signal });
    const prompt = { sessionId: "s", prompt: [{ type: "text" }], _meta: { acpmux: { promptId: "mine" } } };
    const prompting = server.handle("session/prompt", prompt, left.signal);
    await server.handle("session/cancel", { sessionId: "s" }, left.signal);
    left.abort();
    await assert.rejects(prompting);
    assert.deepEqual(ended, expected);
  });
}
