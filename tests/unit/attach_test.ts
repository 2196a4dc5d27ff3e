/** `attach` against a daemon of the test's own, for what depends on the order of its calls. */
import assert from "node:assert/strict";
import { attachTo } from "../../src/cli/terminal/attach/attach.ts";
import { Feed } from "../support/until.ts";

const OPTIONS = { sanitizeOps: false, sanitizeResources: false };

function attached(events, state) {
  const feed = new Feed();
  const world = { events, state, calls: [], screen: "", typed: [], feed };
  const session = () => ({
    ...{ sessionId: "s", ref: "s", host: null, harness: "h", policy: "ask", pending: [] },
    ...{ lastSeq: events.length, revision: events.length, ...world.state },
  });
  async function call(method, params, signal) {
    world.calls.push({ method, ...params });
    feed.changed();
    if (method !== "events") return { ended: true };
    signal?.addEventListener("abort", () => feed.changed());
    if (params.wait) await feed.first(() => signal.aborted || events.length > params.since, () => "events");
    signal?.throwIfAborted();
    const page = events.slice(params.since, params.since + (params.limit ?? 10));
    return { session: session(), events: page, next: params.since + page.length };
  }
  const io = {
    out(text) {
      world.screen += text;
      feed.changed();
    },
    err() {},
    env() {},
    setRaw() {},
    isTerminal: () => false,
    size: () => ({ columns: 80, rows: 24 }),
    onSignal: () => null,
    stdin: {
      read: async (buffer) =>
        new TextEncoder().encodeInto(await feed.first(() => world.typed.shift(), () => "a key"), buffer)
          .written,
    },
  };
  const home = { drafts: "/nonexistent" };
  const done = attachTo(
    { io, home, daemon: { call }, redirectMessages: () => () => {}, say() {} },
    session(),
  );
  return Object.assign(world, {
    until: (check) => feed.first(check, () => `${check}`, 10_000),
    type: (keys) => world.typed.push(keys) && feed.changed(),
    leave: () => (world.type("\x04"), done),
  });
}

Deno.test("Ctrl-C cancels the turn that is on the screen, by name", OPTIONS, async () => {
  const world = attached([], { status: "running", promptId: "first" });
  await world.until(() => world.screen.includes("running"));
  world.type("\x03");
  const cancel = await world.until(() => world.calls.find(({ method }) => method === "cancel"));
  await world.leave();
  assert.equal(cancel.promptId, "first");
});

Deno.test("what arrives during a question is not kept, but asked for again", OPTIONS, async () => {
  const request = { type: "permission", id: "1", seq: 1, kind: "edit", title: "T", detail: "", asked: true };
  const world = attached([{ ...request, toolCall: {}, options: [] }], {
    status: "waiting",
    pending: [request],
  });
  await world.until(() => world.calls.some(({ wait }) => wait));
  const lines = Array.from({ length: 50 }, (_, n) => `<${n}>`);
  for (const line of lines) world.events.push({ type: "notice", message: line });
  world.feed.changed();
  await world.until(() => world.calls.some(({ since }) => since === 51));
  assert.doesNotMatch(world.screen, /<\d+>/);

  const before = world.calls.length;
  world.state = { status: "running" };
  world.events.push({ type: "answer", answer: "denied", by: "local", title: "T" });
  world.feed.changed();
  await world.until(() => world.screen.includes("denied by local"));
  await world.leave();
  assert.deepEqual(world.screen.match(/<\d+>/g), lines);
  assert.equal(world.calls[before].since, 1);
});
