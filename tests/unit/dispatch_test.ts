/** Dispatch, routing and connections, over a daemon's parts in memory. */
import assert from "node:assert/strict";
import { serveConnection } from "../../src/daemon/connection.ts";
import { dispatch } from "../../src/daemon/dispatch.ts";
import { principalFor } from "../../src/guard/authority.ts";
import { Failure } from "../../src/protocol/failure.ts";
import { Rpc } from "../../src/protocol/rpc.ts";
import { channelPair, eventLike, fakeServices, requestBy } from "../support/daemon_parts.ts";

Deno.test("a call goes where its declared route says, whatever its parameters are called", async () => {
  const error = { code: 1, message: "no", data: { reason: "agent.error" } };
  // The method and its parameters, then what the host is sent, if anything.
  const TABLE = [
    ["info", { session: "job" }],
    ["info", { session: "box/far" }, { session: "far" }],
    ["rename", { session: "box/far", name: "x" }, { session: "far", name: "x" }],
    ["folders", { host: "box", prefix: "/" }, { prefix: "/" }],
    ["start", { host: "box", name: "x" }, { name: "x" }],
    ["list", { host: "box" }],
    ["explain", { session: "box/far", error }],
    ["lease", { host: "box", sessionId: "x" }],
  ];
  for (const [method, params, sent] of TABLE) {
    const services = fakeServices();
    await dispatch(method, params, requestBy("local", services));
    assert.deepEqual(services.forwarded, sent ? [[method, sent]] : [], method);
  }
});

Deno.test("a host hears of the person that this daemon confirmed, not the one that was claimed", async () => {
  for (const [role, relay] of [["person", "person"], ["editor", "editor"], ["local", undefined]]) {
    const services = fakeServices();
    await dispatch("allow", { session: "box/far", relay: "person" }, requestBy(role, services));
    await dispatch("start", { host: "box", relay: "person" }, requestBy(role, services));
    await dispatch("deny", { session: "box/far" }, requestBy(role, services));
    assert.deepEqual(services.forwarded.map(([, params]) => params.relay), [relay, relay, undefined]);
  }
});

Deno.test("a refused call reaches no host", async () => {
  const TABLE = [
    ["peer", "info", { session: "box/far" }, "access.denied"],
    ["peer", "list", { host: "box" }, "access.denied"],
    ["remote", "start", { host: "box" }, "access.denied"],
    ["peer", "stop", {}, "access.denied"],
    ["remote", "roots", {}, "access.denied"],
    ["remote", "info", { session: "job" }, "session.not_found"],
    ["local", "info", { session: "nowhere/far" }, "host.unknown"],
    ["local", "info", { session: "/far" }, "host.unknown"],
    ["local", "info", { session: "job", host: "box" }, "rpc.invalid_params"],
  ];
  for (const [role, method, params, reason] of TABLE) {
    const services = fakeServices();
    await assert.rejects(
      dispatch(method, params, requestBy(role, services)),
      { reason },
      `${role} ${method}`,
    );
    assert.deepEqual(services.forwarded, []);
  }
});

Deno.test("only a local caller's start runs under a lease", async () => {
  const services = fakeServices();
  await dispatch("start", { host: "box", lease: "always" }, requestBy("local", services));
  await dispatch("info", { session: "job" }, requestBy("local", services));
  const invalid = dispatch("start", { ensure: true, lease: "always" }, requestBy("peer", services));
  await assert.rejects(invalid, /ensure needs a name/);
  assert.deepEqual(services.leased, [42]);
});

Deno.test("a failure names its host, and only a local caller is told of the hosts' sessions", async () => {
  const hostAnswers = () => Promise.reject(new Failure("queue.full", "it is full"));
  const ask = (role, session) =>
    dispatch("info", { session }, requestBy(role, fakeServices({ hostAnswers })));
  await assert.rejects(ask("local", "box/far"), {
    message: "on box: it is full",
    facts: { host: "box", try: "acpmux queue box/far", runOn: undefined },
  });
  await assert.rejects(ask("local", "far"), /did you mean "box\/far"/);
  await assert.rejects(ask("peer", "far"), { message: "there is none" });
});

Deno.test("a connection is sent what it says that it understands, and keeps its principal", async () => {
  const services = fakeServices({ events: [eventLike(1, { type: "checkpoint" })] });
  for (const [acpmux, type] of [[undefined, "notice"], [{}, "notice"], [{ understands: [] }, "checkpoint"]]) {
    const [near, far] = channelPair();
    const server = serveConnection(far, { principal: principalFor("peer") }, services);
    const client = new Rpc(near, { role: "client", lost: () => new Error("closed") });
    if (acpmux) {
      const said = await client.call("initialize", { _meta: { acpmux: { ...acpmux, human: "person" } } });
      assert.deepEqual([said._meta.acpmux.servedAs, said._meta.acpmux.human], ["peer", undefined]);
    }
    const { events } = await client.call("_acpmux/events", { session: "job" });
    assert.deepEqual(events.map((event) => [event.seq, event.type]), [[1, type]]);
    await Promise.all([client.close(), server.closed]);
  }
});
