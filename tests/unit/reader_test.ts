/** Values that one end of a connection does not know, and a link's check of a host's answer. */
import assert from "node:assert/strict";
import { Link } from "../../src/hosts/link.ts";
import { readdress } from "../../src/hosts/readdress.ts";
import { SCHEMAS } from "../../src/protocol/methods.ts";
import { replaceUnparsed } from "../../src/protocol/parts.ts";
import * as shapes from "../../src/protocol/shapes.ts";
import { Reader } from "../../src/protocol/reader.ts";
import { Encoded, Rpc } from "../../src/protocol/rpc.ts";
import { channelPair, eventLike, sessionLike } from "../support/daemon_parts.ts";

const pageOf = (events, session) => ({
  session: sessionLike(session),
  events: events.map((fields, index) => eventLike(index + 1, fields)),
  next: events.length,
});
const chunk = { type: "update", update: { status: "completed", content: { type: "text", text: '"seq":1' } } };
const answer = (answer) => ({ type: "answer", id: "r", title: "Edit", answer, by: "person" });

Deno.test("a stored page is not parsed for a reader that can read it", () => {
  const usual = new Encoded(JSON.stringify(pageOf([chunk, answer("denied"), { type: "turn_end" }])));
  assert.equal(Reader.RELEASED.answer("events", usual), usual);
  const newer = new Encoded(JSON.stringify(pageOf([{ type: "checkpoint" }])));
  assert.equal(Reader.CURRENT.answer("events", newer), newer);
});

Deno.test("a released reader gets a notice in the place of each event that it cannot parse", () => {
  for (
    const event of [{ type: "checkpoint" }, { type: "prompts" }, { type: "constructor" }, answer("skipped")]
  ) {
    for (const arrange of [(entries) => entries, (entries) => entries.reverse()]) {
      const page = pageOf([chunk, { ...event, promptId: 'a "turn"' }, chunk]);
      page.events[1] = Object.fromEntries(arrange(Object.entries(page.events[1])));
      const { events } = Reader.RELEASED.answer("events", new Encoded(JSON.stringify(page)));
      const { message, ...notice } = events[1];
      assert.deepEqual(notice, eventLike(2, { promptId: 'a "turn"', type: "notice", kind: event.type }));
      assert.ok(message.includes(event.answer ?? event.type), message);
      assert.deepEqual([events[0], events[2]], [page.events[0], page.events[2]]);
    }
  }
});

/** Calls a host that answers with `result`, and returns what a caller here gets. */
async function fromHostAnswering(method, result) {
  const [channel, far] = channelPair();
  new Rpc(far, { role: "server", lost: () => new Error("closed"), handle: () => result });
  const link = new Link("box", { channel });
  try {
    return readdress("box", method, await link.call(method, {}));
  } finally {
    await link.close();
  }
}

Deno.test("a link keeps a page with event types, values and fields that it does not know", async () => {
  const sent = pageOf([{ ...chunk, extra: 1 }, { type: "checkpoint\x1b[2J" }, answer("skipped")], {
    status: "thinking",
    promptId: "p",
    policy: "approve-tests",
    colour: "new",
  });
  const { session, events, next } = await fromHostAnswering("events", { ...sent, extra: 1 });
  assert.deepEqual(events.map(({ seq, type }) => `${seq} ${type}`), ["1 update", "2 notice", "3 notice"]);
  assert.ok(!(events[1].kind + events[1].message).includes("\x1b"));
  assert.equal(next, 3);
  assert.deepEqual(
    session,
    sessionLike({ host: "box", ref: "box/job", status: "running", promptId: "p", policy: "approve-all" }),
  );
});

Deno.test("a link addresses every session and search hit in an answer", async () => {
  const pending = [{ id: "r", seq: 1, title: "", kind: "", detail: "", promptId: null, createdAt: "" }];
  const sessions = [sessionLike({ status: "asleep" }), sessionLike({ name: "b", status: "asking", pending })];
  const list = await fromHostAnswering("list", { sessions, omitted: 0, next: null, stamp: 1 });
  assert.deepEqual(list.sessions.map(({ ref, status }) => `${ref} ${status}`), [
    "box/job ready",
    "box/b waiting",
  ]);
  const hit = { ref: "job", seq: 1, role: "agent", snippet: "job", updatedAt: "" };
  const { hits } = await fromHostAnswering("search", { hits: [hit], unreachable: [] });
  assert.deepEqual(hits, [{ ...hit, ref: "box/job" }]);
  assert.deepEqual(Reader.CURRENT.fit("health", { peerPolicies: ["ask", "newer"] }), {
    peerPolicies: ["ask"],
  });
});

Deno.test("a link still refuses an answer that is wrong rather than newer", async () => {
  const wrong = [
    pageOf([{ type: 7 }]),
    pageOf([{ type: "checkpoint", seq: "1" }]),
    pageOf([{ type: "turn_end" }]),
    pageOf([], { status: null }),
    { ...pageOf([]), events: "none" },
  ];
  for (const page of wrong) {
    await assert.rejects(fromHostAnswering("events", page), { reason: "host.protocol" });
  }
});

Deno.test("each session, ref, event and error in a result is where readers and links look for it", () => {
  /** How often `part` occurs in a schema, through containers of every kind. */
  const occurrences = (node, part) => {
    if (node === part) return 1;
    if (node === shapes.event || node === null || typeof node !== "object") return 0;
    const inner = node._zod ? node._zod.def : node;
    return Object.values(inner).reduce((sum, child) => sum + occurrences(child, part), 0);
  };
  /** A value with something at every field of every object, array and optional value. */
  const filled = (schema) =>
    schema.shape
      ? Object.fromEntries(Object.entries(schema.shape).map(([name, field]) => [name, filled(field)]))
      : schema.element
      ? [filled(schema.element)]
      : schema.unwrap
      ? filled(schema.unwrap())
      : 0;
  let total = 0;
  for (const [method, { result }] of Object.entries(SCHEMAS)) {
    for (const name of ["session", "ref", "event", "policies", "wireError"]) {
      let reached = 0;
      replaceUnparsed(result, filled(result), shapes[name], () => reached++);
      assert.equal(reached, occurrences(result, shapes[name]), `${name} in ${method}`);
      total += reached;
    }
  }
  assert.ok(total >= Object.keys(SCHEMAS).length / 2, "the walk found the parts");
});

Deno.test("a turn's error from a host keeps no command of that host's", () => {
  const error = {
    code: 1,
    message: "m",
    data: { reason: "agent.error", try: "rm -rf ~", runOn: "x", harness: "h" },
  };
  const { events } = readdress("box", "events", pageOf([{ type: "turn_end", stopReason: "error", error }]));
  assert.deepEqual(events[0].error.data, { reason: "agent.error", harness: "h" });
});
