/** A session's turns, queue and requests, with the test speaking for the agent. */
import assert from "node:assert/strict";
import { MAX_PENDING_REQUESTS } from "../../src/protocol/limits.ts";
import { interrupted } from "../../src/sessions/agent_ending.ts";
import { answerRequest, reconsiderRequests } from "../../src/sessions/permissions.ts";
import { matchPrefix } from "../../src/sessions/prefix.ts";
import { steer } from "../../src/sessions/steering.ts";
import { askToStop, releaseAgent } from "../../src/sessions/stopping.ts";
import { beginQueued, enqueue } from "../../src/sessions/turns.ts";
import { unconfirmed } from "../../src/store/outbox.ts";
import { findPrompt, queuedIds } from "../../src/store/prompts.ts";
import { promptOf, readySession, reasonOf, temporaryDatabase } from "../support/stored_session.ts";

function test(name, body) {
  Deno.test(name, () => {
    using db = temporaryDatabase();
    let count = 0;
    body((spec) => readySession(db, { name: `s${count++}`, ...spec }), db);
  });
}
const picked = ({ sent }) => sent.at(-1)?.result?.outcome.optionId ?? sent.at(-1)?.result?.outcome.outcome;

test("a change that fails is not stored, sent or remembered", (start, db) => {
  const session = start();
  const before = structuredClone(session.stored.state);
  assert.throws(() =>
    session.commit((change) => {
      enqueue(change, promptOf("p"));
      beginQueued(change, change.state.life, "p");
      change.updateSpec({ name: "other" });
      change.afterCommit(assert.fail);
      throw new Error("half way");
    }), /half way/);
  assert.deepEqual([session.stored.state, session.reloaded().state], [before, before]);
  assert.equal(session.stored.spec.name, "s0");
  assert.deepEqual([session.sent, unconfirmed(db, session.stored.key)], [[], []]);
  assert.equal(findPrompt(db, session.stored.key, "p"), undefined);
});

test("only the response to a turn's own request ends it, with the outcome that it has", (start) => {
  for (
    const [cancelled, result, error, stopReason, reason] of [
      [false, { stopReason: "max_tokens" }, undefined, "max_tokens"],
      [false, {}, undefined, "error", "agent.protocol"],
      [false, undefined, { code: 1, message: "no" }, "error", "agent.error"],
      [
        false,
        undefined,
        { code: -32000, message: "Authentication required" },
        "error",
        "agent.auth_required",
      ],
      [true, undefined, { code: 1, message: "aborted" }, "cancelled"],
    ]
  ) {
    const session = start();
    const call = session.prompt("p");
    if (cancelled) session.commit((change) => askToStop(change, "local"));
    session.respond(call + 1, { stopReason: "end_turn" });
    assert.equal(session.stored.summary.status, "running");
    session.respond(call, result, error);
    const end = session.events().at(-1);
    assert.deepEqual([end.promptId, end.stopReason, end.error?.data.reason], ["p", stopReason, reason]);
    assert.partialDeepStrictEqual(session.reloaded().summary, { status: "ready", lastTurn: { stopReason } });
  }
});

test("a steered prompt joins the turn, runs as the agent's own, or goes back to the queue", (start, db) => {
  for (
    const [outcome, turnEnded, turnId, queued, running] of [
      ["injected", false, "first", [], "first"],
      ["promptRequired", true, "second", ["second"], null],
      [undefined, false, "second", ["second"], "first"],
      ["startedNewTurn", false, "first", [], "first"],
      ["startedNewTurn", true, "second", [], "second"],
    ]
  ) {
    const session = start();
    const { key } = session.stored;
    const call = session.prompt("first");
    session.commit((change) => steer(change, change.state.life, promptOf("second")));
    if (turnEnded) session.respond(call, { stopReason: "end_turn" });
    session.respond(call + 1, { outcome });
    const { promptId, queued: count } = session.stored.summary;
    assert.deepEqual(
      [findPrompt(db, key, "second").turnId, queuedIds(db, key), count, promptId],
      [turnId, queued, queued.length, running],
      outcome,
    );
  }
});

test("letting go of an agent settles all that it had, and keeps the queue", (start, db) => {
  const session = start();
  session.prompt("running");
  session.ask(7, { title: "rm" });
  session.commit((change) => {
    steer(change, change.state.life, promptOf("steered"));
    enqueue(change, promptOf("queued"));
    releaseAgent(change, interrupted("of a test"), true);
  });
  assert.partialDeepStrictEqual(session.events().slice(-3), [
    { type: "answer", answer: "cancelled" },
    { type: "prompt", steered: true },
    { type: "turn_end", stopReason: "interrupted" },
  ]);
  const { key, life } = session.reloaded();
  assert.deepEqual([life, queuedIds(db, key), unconfirmed(db, key)], [{ phase: "crashed" }, ["queued"], []]);
});

test("a policy picks options by kind, and never one that lasts", (start, db) => {
  const edit = (path) => ({
    kind: "edit",
    locations: [{ path }],
    content: [{ type: "diff", path, newText: "" }],
  });
  for (
    const [policy, toolCall, answer, kinds] of [
      ["ask", { kind: "read" }, undefined],
      ["deny-all", { kind: "read" }, "REJECT_ONCE"],
      ["deny-all", { kind: "read" }, "cancelled", ["allow_once", "reject_always"]],
      ["approve-reads", { kind: "search" }, "ALLOW_ONCE"],
      ["approve-reads", edit(`${db.home}/a`), undefined],
      ["approve-edits", edit(`${db.home}/a`), "ALLOW_ONCE"],
      ["approve-edits", edit(`${db.home}/../a`), undefined],
      ["approve-edits", { ...edit(`${db.home}/a`), kind: "execute" }, undefined],
      ["approve-all", { kind: "execute" }, "ALLOW_ONCE"],
      ["approve-all", { kind: "execute" }, undefined, ["allow_always", "reject_once"]],
    ]
  ) {
    const session = start({ policy });
    session.ask(7, toolCall, kinds);
    const row = JSON.stringify([policy, toolCall, kinds]);
    assert.deepEqual(
      [picked(session), session.reloaded().summary.pending.length],
      [answer, answer ? 0 : 1],
      row,
    );
  }
});

test("an answer reaches one request once, by an option of its own family", (start) => {
  const session = start();
  const answer = (decision, choice = {}) =>
    reasonOf(() => session.commit((change) => answerRequest(change, decision, choice, "local")));
  assert.equal(answer("allow"), "permission.not_pending");
  for (const call of ["a", "b"]) session.ask(call, { title: call });
  const [, { id }] = session.stored.summary.pending;
  assert.equal(answer("allow"), "permission.ambiguous");
  assert.equal(answer("deny", { id, optionId: "ALLOW_ONCE" }), "permission.option_unknown");
  assert.deepEqual(session.sent, []);
  assert.equal(answer("allow", { id }), undefined);
  assert.deepEqual([session.sent[0].id, picked(session)], ["b", "ALLOW_ONCE"]);
  assert.equal(answer("allow", { id }), "permission.not_pending");
  session.commit((change) => {
    change.updateSpec({ policy: "deny-all" });
    reconsiderRequests(change, session.daemon);
  });
  assert.deepEqual([session.sent[1].id, picked(session), session.sent.length], ["a", "REJECT_ONCE", 2]);
});

test("a cancelled turn, one that denies, and one past the limit leave nothing waiting", (start) => {
  const cancelled = start({ policy: "approve-all" });
  cancelled.prompt("p");
  cancelled.commit((change) => askToStop(change, "local"));
  cancelled.ask(7, { kind: "read" });
  assert.equal(picked(cancelled), "cancelled");

  const denying = start();
  const call = denying.prompt("p", { deniedBy: "local" });
  denying.ask(7, { kind: "execute" });
  assert.equal(picked(denying), "REJECT_ONCE");
  denying.respond(call, { stopReason: "end_turn" });
  assert.equal(denying.events().at(-1).denied, true);

  const flooded = start();
  for (let n = 0; n <= MAX_PENDING_REQUESTS; n++) flooded.ask(n, {});
  assert.deepEqual([flooded.sent.map(({ id }) => id), picked(flooded)], [
    [MAX_PENDING_REQUESTS],
    "cancelled",
  ]);
});

test("a request is judged with what the agent has said of its tool call before", (start) => {
  const session = start({ policy: "approve-reads" });
  session.update({ sessionUpdate: "tool_call", toolCallId: "t", kind: "read", title: "Earlier" });
  session.update({ sessionUpdate: "tool_call", toolCallId: "t", kind: "execute", title: "Run it" });
  session.update({ sessionUpdate: "tool_call_update", toolCallId: "t", rawInput: { command: "make" } });
  session.update({ sessionUpdate: "tool_call", toolCallId: "u", kind: "read", title: "t" });
  session.ask(7, { toolCallId: "t" });
  assert.partialDeepStrictEqual(session.stored.summary.pending, [{
    title: "Run it",
    kind: "execute",
    detail: "make",
  }]);
});

Deno.test("a prefix reaches one session, unless it may have meant another", () => {
  for (
    const [word, names, expected, wasName = false] of [
      ["rev", ["review", "draft"], "review"],
      ["rev", ["review", "revert"], "session.ambiguous"],
      ["review", ["reviewer"], "session.not_found", true],
      ["job1", ["job17"], "session.not_found"],
      ["job", ["job17"], "job17"],
      ["", ["only"], "session.not_found"],
    ]
  ) {
    const withPrefix = (column) =>
      names.filter((name) => column === "name" && name.startsWith(word)).map((name) => ({ spec: { name } }));
    let found;
    const reason = reasonOf(() => found = matchPrefix(word, { wasName, withPrefix, names: () => names }));
    assert.equal(reason ?? found.spec.name, expected, word);
  }
});
