/** The client library, over channels in memory. */
import assert from "node:assert/strict";
import { Client } from "../../src/client/client.ts";
import { followEvents } from "../../src/client/follow.ts";
import { callWithRetry } from "../../src/client/retry.ts";
import { Failure } from "../../src/protocol/failure.ts";
import { Rpc } from "../../src/protocol/rpc.ts";
import { channelPair, eventLike, sessionLike } from "../support/daemon_parts.ts";

/** A client of a daemon that answers with `handle(params, drop)`. `calls` has the parameters of each call. */
function clientOf(handle, greeting = { build: "same" }) {
  const [calls, greeted] = [[], []];
  const client = new Client({
    build: "same",
    connect() {
      const [near, far] = channelPair();
      const server = new Rpc(far, {
        role: "server",
        lost: () => new Error("closed"),
        handle(method, params) {
          if (method !== "initialize") return calls.push(params) && handle(params, () => server.close());
          greeted.push(params._meta.acpmux);
          return { _meta: { acpmux: greeting } };
        },
      });
      return Promise.resolve(near);
    },
  });
  return { call: client.call, calls, greeted, [Symbol.asyncDispose]: () => client.close() };
}

Deno.test("a follower gets each event once across dropped connections", async () => {
  let count = 0;
  await using client = clientOf(({ since = 0 }, drop) =>
    ++count % 2 === 0 ? drop() : {
      session: sessionLike({ lastSeq: 3 }),
      events: [eventLike(since + 1, { type: "new" })],
      next: since + 1,
    }
  );
  const pages = await Array.fromAsync(followEvents(client.call, { session: "job" }));
  assert.deepEqual(pages.flatMap(({ events }) => events).map(({ seq }) => seq), [1, 2, 3]);
  assert.deepEqual(client.greeted.map(({ understands }) => Array.isArray(understands)), [true, true, true]);
});

Deno.test("a call whose answer is lost is repeated only if its declaration says that it is safe", async () => {
  const TABLE = [
    ["info", {}, true],
    ["send", { promptId: "p" }, true],
    ["send", {}, false],
    ["allow", { id: "r" }, true],
    ["allow", {}, false],
    ["start", { ensure: true }, true],
    ["start", { ensure: false }, false],
    ["rename", {}, false],
  ];
  for (const [method, params, repeated] of TABLE) {
    await using client = clientOf((_, drop) => client.calls.length === 1 ? drop() : { done: true });
    const outcome = await callWithRetry(client.call, method, params, {}).catch(({ reason }) => reason);
    assert.deepEqual(outcome, repeated ? { done: true } : "daemon.disconnected", method);
  }
});

Deno.test("a newer parameter is sent only to a daemon that has announced it", async () => {
  const start = { name: "job", lease: "always" };
  for (const [features, sent] of [[undefined, { name: "job" }], [["start.lease"], start]]) {
    await using client = clientOf(() => ({}), { features });
    await client.call("start", start);
    assert.deepEqual(client.calls, [sent]);
  }
});

Deno.test("a method that the daemon lacks is version skew only if it is another build", async () => {
  for (const [build, reason] of [["same", "rpc.method_not_found"], ["other", "daemon.version_skew"]]) {
    await using client = clientOf(() => Promise.reject(new Failure("rpc.method_not_found", "")), { build });
    await assert.rejects(client.call("lease", {}), { reason });
  }
});
