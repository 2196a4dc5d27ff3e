/** When a lease removes its session, with the store and the processes in memory. */
import assert from "node:assert/strict";
import { Leases } from "../../src/daemon/leases.ts";
import { Failure } from "../../src/protocol/failure.ts";
import { sessionLike } from "../support/daemon_parts.ts";

function setUp() {
  const state = { stored: new Map(), killed: [], alive: true, down: false, session: sessionLike() };
  const store = {
    load: () => [...state.stored.values()].map((lease) => ({ ...lease })),
    save: (lease) => state.stored.set(lease.id, { ...lease, starting: undefined }),
    delete: (id) => state.stored.delete(id),
    withReserve: (write) => write(),
  };
  const context = {
    api(method, { session }) {
      if (!state.session) return Promise.reject(new Failure("session.not_found", "there is none"));
      if (method === "kill") state.killed.push(session);
      return Promise.resolve({ session: state.session });
    },
    isDown: () => state.down,
    log() {},
  };
  const processes = { identify: (pid) => ({ pid }), isAlive: () => state.alive, bootId: () => state.boot };
  const open = () => new Leases(store, context, processes);
  const leases = open();
  const caller = new AbortController();
  const start = (params, answer = () => ({ session: state.session })) =>
    leases.start(params, 42, caller.signal, (sent) => Promise.try(answer, sent));
  return Object.assign(state, { leases, open, caller, start });
}

Deno.test("a session is removed once its owner has ended, by a later daemon too", async () => {
  const state = setUp();
  await state.start({ lease: "always" });
  await state.leases.sweep();
  assert.deepEqual(state.killed, []);
  state.alive = false;
  await state.open().sweep();
  assert.deepEqual([state.killed, state.stored.size], [["id-1"], 0]);
});

Deno.test("an owner from before a reboot has ended, whichever process has its id now", async () => {
  const state = setUp();
  await state.start({ lease: "always" });
  state.boot = "next";
  await state.open().sweep();
  assert.deepEqual(state.killed, ["id-1"]);
});

Deno.test("no lease outlives an answered start, an ensure or a start that failed", async () => {
  const state = setUp();
  await state.start({ lease: "unanswered" });
  await state.start({ lease: "always", ensure: true });
  await state.start({});
  await assert.rejects(state.start({ lease: "always" }, () => Promise.reject(new Failure("name.taken", ""))));
  state.alive = false;
  await state.leases.sweep();
  assert.deepEqual([state.killed, state.stored.size], [[], 0]);
});

Deno.test("a start that nobody heard of is removed, unless it has been prompted since", async () => {
  for (const [queued, killed] of [[0, ["id-1"]], [1, []]]) {
    const state = setUp();
    state.session.queued = queued;
    state.caller.abort();
    await state.start({ lease: "unanswered" });
    state.alive = false;
    await state.leases.sweep();
    assert.deepEqual([state.killed, state.stored.size], [killed, 0]);
  }
});

Deno.test("a start whose link dropped is looked for until its host has it", async () => {
  const state = setUp();
  const lost = () => Promise.reject(new Failure("host.link_lost", ""));
  await assert.rejects(state.start({ lease: "always", host: "box" }, lost));
  const [{ session }] = state.stored.values();
  assert.match(session, /^box\/./);
  for (const change of [{ alive: false, down: true }, { down: false, session: undefined }]) {
    await Object.assign(state, change).leases.sweep();
    assert.deepEqual([state.killed, state.stored.size], [[], 1]);
  }
  state.session = sessionLike();
  await state.leases.sweep();
  assert.deepEqual([state.killed, state.stored.size], [[session], 0]);
});
