import assert from "node:assert/strict";
import * as fc from "fast-check";
import { TurnPrinter } from "../../src/cli/output/turn_printer.ts";
import { applyChange } from "../../src/transcript/items.ts";
import * as make from "../../src/transcript/make_update.ts";
import { MAX_OPEN_CALLS } from "../../src/transcript/open_calls.ts";
import { completeToolCall, lacksDiffs } from "../../src/transcript/requested_call.ts";
import { PIECE_LENGTH, SearchMessages } from "../../src/transcript/search_messages.ts";
import { ToolTitles } from "../../src/transcript/tool_titles.ts";
import { Transcript } from "../../src/transcript/transcript.ts";
import { modeIn, updateKind } from "../../src/transcript/updates.ts";

const SEEDED = { seed: Number(Deno.env.get("SEED") ?? 1), numRuns: Number(Deno.env.get("RUNS") ?? 300) };

const update = (sessionUpdate, fields) => ({ type: "update", update: { sessionUpdate, ...fields } });
const say = (text, messageId) =>
  update("agent_message_chunk", { content: { type: "text", text }, messageId });
const think = (text) => update("agent_thought_chunk", { content: { type: "text", text } });
const start = (toolCallId, title, more) => update("tool_call", { toolCallId, title, ...more });
const change = (toolCallId, fields) => update("tool_call_update", { toolCallId, ...fields });
const plan = (status) => update("plan", { entries: [{ content: "Test", status }] });
const prompt = (text) => ({ type: "prompt", prompt: [{ type: "text", text }] });
const ask = (toolCallId, title) => ({
  type: "permission",
  title,
  toolCall: { toolCallId, title },
  asked: true,
});
const end = (stopReason = "end_turn") => ({ type: "turn_end", stopReason });
const PLACEHOLDER = { status: "pending", rawInput: {} };
const DIFF = { path: "/a", oldText: "", newText: "x" };

const numbered = (events) => events.map((event, index) => ({ ...event, seq: index + 1 }));

function changesOf(events) {
  const transcript = new Transcript();
  return numbered(events).flatMap((event) => transcript.add(event));
}

function itemsOf(events) {
  const items = new Map();
  for (const change of changesOf(events)) applyChange(items, change);
  return [...items.values()];
}

Deno.test("events become items, which later events update in place", () => {
  const TABLE = [
    [[prompt("hi"), say("a"), say("b"), end()], "1 prompt hi, 2 message ab, 4 turn_end"],
    [[think("a"), think("b"), say("c"), think("d")], "1 thought ab, 3 message c, 4 thought d"],
    [[say("a"), think(""), say("b")], "1 message ab"],
    [[say("a", "1"), say("b"), say("c", "2")], "1 message ab, 3 message c"],
    [[say("a"), end(), say("b")], "1 message a, 2 turn_end, 3 message b"],
    [[say("a"), start("t", "T"), say("b")], "1 message a, 2 tool_call T pending, 3 message b"],
    [
      [start("t", "T"), say("a"), change("t", { title: null, status: "completed" }), say("b")],
      "1 tool_call T completed, 2 message ab",
    ],
    [[start("t", "T"), change("t", { title: "U", status: "paused" })], "1 tool_call U running"],
    [[start("t", "T", { status: "failed" }), start("t", "U")], "1 tool_call T failed, 2 tool_call U pending"],
    [[start("t", "T"), end("cancelled")], "1 tool_call T unfinished, 2 turn_end"],
    [[start("t", "T"), end("dropped")], "1 tool_call T pending, 2 turn_end"],
    [[plan(), plan("completed"), end(), plan("completed")], "1 plan, 3 turn_end, 4 plan"],
    // A reader may begin in the middle of a turn.
    [[change("t", { status: "completed" }), say("a")], "2 message a"],
    [[change("t", { title: "T", status: "completed" })], "1 tool_call T completed"],
    // What is unknown is passed over, and does not even end a message.
    [[say("a"), { type: "checkpoint" }, update("usage_update"), update({}), say("b")], "1 message ab"],
  ];
  const brief = ({ seq, type, text, title, status }) =>
    [seq, type, text, title, status].filter(Boolean).join(" ");
  for (const [events, expected] of TABLE) assert.equal(itemsOf(events).map(brief).join(", "), expected);
});

Deno.test("a tool call has typed fields, and keeps its diff when its output replaces that", () => {
  const input = { cmd: "git", args: ["a b"], cwd: "/" };
  const [call, request] = itemsOf([
    start("t", "T", { kind: "edit", rawInput: input, locations: [{ path: "/b" }, 7] }),
    change("t", { content: [{ type: "diff", ...DIFF, oldText: null }] }),
    ask("t", "May I"),
    change("t", {
      status: "completed",
      content: [{ type: "content", content: { type: "text", text: "ok" } }],
    }),
  ]);
  assert.deepEqual(call, {
    ...{ type: "tool_call", seq: 1, id: "t", title: "T", kind: "edit", status: "completed" },
    ...{ command: "git 'a b'", commandFields: ["cmd", "args"], input, paths: ["/b"], diffs: [DIFF] },
    ...{ texts: ["ok"], awaitsInput: false, asked: true },
    ...{ media: [], output: "ok", exitStatus: undefined, signal: undefined },
  });
  assert.partialDeepStrictEqual(request, { type: "request", seq: 3, call: { id: "t", title: "May I" } });
});

Deno.test("calls that never end do not pile up", () => {
  const transcript = new Transcript();
  const events = numbered(Array.from({ length: MAX_OPEN_CALLS + 2 }, (_, n) => start(n, `${n}`)));
  const givenUp = events.flatMap((event) => transcript.add(event)).filter(({ status }) =>
    status === "unfinished"
  );
  assert.deepEqual(givenUp.map(({ title }) => title), ["0", "1"]);
  assert.equal(transcript.openCalls.length, MAX_OPEN_CALLS);
});

Deno.test("a title is given once, and a placeholder only if nothing replaces it", () => {
  const held = start("t", "Terminal", PLACEHOLDER);
  const TABLE = [
    [[start("t", "ls"), change("t", { title: "ls -l", status: "completed" })], ["ls"]],
    [[held, change("t", { title: "ls" }), change("t", { status: "completed" })], ["ls"]],
    [[held, ask("t", "rm")], ["rm"]],
    [[held, change("t", { status: "in_progress" })], ["Terminal"]],
    [[held, say("a")], ["Terminal"]],
    [[held, end()], ["Terminal"]],
    [[held, think("a"), change("t", { rawInput: { a: 1 } }), end("cancelled")], []],
    [[start("t", "Run the tests", { status: "pending" }), end("error")], ["Run the tests"]],
  ];
  for (const [events, expected] of TABLE) {
    const titles = new ToolTitles();
    assert.deepEqual(changesOf(events).flatMap((change) => titles.add(change)), expected);
  }
});

Deno.test("search gets finished messages in order, and where to resume", () => {
  const held = start("t", "Terminal", PLACEHOLDER);
  const TABLE = [
    [[prompt("hi"), say("a"), think("x"), say("b")], "1 user hi", 1],
    [[say("a"), say("b"), end(), think("x")], "1 agent ab", 4],
    [[say("a"), held, change("t", { title: "ls" })], "1 agent a", 1],
    [
      [held, change("t", { title: "ls" }), change("t", { title: "ls -l", status: "failed" })],
      "1 tool ls -l",
      3,
    ],
    [[held, ask("t", "rm"), change("t", { status: "completed" })], "1 tool rm", 3],
    [[held, say("a"), start("u", "U", { status: "completed" })], "", 0],
    [[held, say("a"), end("cancelled")], "1 tool Terminal, 2 agent a", 3],
    [[held, prompt("hi")], "1 tool Terminal, 2 user hi", 2],
    [[change("t", { title: "indexed before", status: "completed" }), start("u"), end()], "", 3],
  ];
  for (const [events, ...expected] of TABLE) {
    const reader = new SearchMessages(0);
    const found = reader.add(numbered(events)).map(({ seq, role, text }) => `${seq} ${role} ${text}`);
    assert.deepEqual([found.join(", "), reader.resumeAfter], expected);
  }
});

Deno.test("search holds back little of a long reply, even behind a call that stays open", () => {
  const reader = new SearchMessages(0);
  const word = `${"x".repeat(1023)} `;
  const pieces = reader.add(numbered([start("t", "T"), ...Array(1000).fill(say(word))]));
  assert.deepEqual(pieces.slice(0, 2).map(({ text }) => text.length), [1, PIECE_LENGTH]);
  assert.deepEqual(reader.flush().map(({ text }) => text.length), [1000 * word.length % PIECE_LENGTH]);
  assert.equal(reader.resumeAfter, 1001);
});

const ids = fc.constantFrom("t", "u", "v");
const titles = fc.constantFrom("Terminal", "ls", "rm");
const statuses = fc.constantFrom(undefined, "pending", "in_progress", "completed", "failed");
const texts = fc.constantFrom("a", " b", "c\n", "\n\n", "", "word ".repeat(2000));
const anyEvent = fc.oneof(
  { weight: 4, arbitrary: fc.tuple(texts, fc.constantFrom(undefined, "1", "2")).map((args) => say(...args)) },
  fc.tuple(ids, titles, statuses).map(([id, title, status]) => start(id, title, { status })),
  fc.tuple(ids, fc.option(titles), statuses).map(([id, title, status]) => change(id, { title, status })),
  fc.tuple(ids, titles).map((args) => ask(...args)),
  fc.constantFrom(think("x"), plan(), prompt("hi"), end(), end("dropped"), { type: "checkpoint" }),
);
/** A session's events, cut into pages at random. */
const anyPages = fc.array(fc.array(anyEvent, { maxLength: 6 })).map((pages) => {
  let seq = 0;
  return pages.map((page) => page.map((event) => ({ ...event, seq: ++seq })));
});

Deno.test("what is printed does not depend on page boundaries", async () => {
  const printed = async (pages) => {
    let screen = "";
    const io = {
      out: (text) => screen += text,
      err: (text) => screen += text,
      isTerminal: () => true,
      env() {},
    };
    const printer = new TurnPrinter({ io }, false);
    for (const page of pages) await printer.show(page);
    return screen;
  };
  await fc.assert(
    fc.asyncProperty(
      anyPages,
      async (pages) => assert.equal(await printed(pages), await printed([pages.flat()])),
    ),
    SEEDED,
  );
});

Deno.test("search finds the same messages if it is stopped and resumed after every page", async () => {
  const property = fc.property(anyPages, (pages) => {
    const events = pages.flat();
    const whole = new SearchMessages(0);
    const expected = [...whole.add(events), ...whole.flush()];
    const found = [];
    let [reader, read] = [new SearchMessages(0), 0];
    for (const page of pages) {
      const since = reader.resumeAfter;
      reader = new SearchMessages(since);
      found.push(...reader.add(events.slice(since, read += page.length)));
    }
    assert.deepEqual([...found, ...reader.flush()], expected);
    assert.deepEqual(expected, expected.toSorted((a, b) => a.seq - b.seq));
  });
  await fc.assert(property, SEEDED);
});

Deno.test("no value in any field of an update makes the reducer fail", async () => {
  const fields = ["toolCallId", "title", "kind", "status", "content", "locations", "rawInput", "entries"];
  const values = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constant({ toString: 1, command: [null, {}] }));
  const malformed = fc.tuple(
    fc.constantFrom("agent_message_chunk", "tool_call", "tool_call_update", "plan"),
    fc.dictionary(fc.constantFrom(...fields), values),
  ).map((args) => update(...args));
  await fc.assert(fc.property(fc.array(malformed), (events) => void itemsOf(events)), SEEDED);
});

Deno.test("updates are classified, those that acpmux makes included", () => {
  const TABLE = [
    [make.messageUpdate("a"), "message"],
    [make.thoughtUpdate(""), "thought"],
    [make.promptUpdate({}), "prompt"],
    [make.modeUpdate("plan"), "mode"],
    [make.configUpdate([]), "config"],
    [{ sessionUpdate: "available_commands_update" }, "commands"],
    [{ sessionUpdate: "tool_call_content_chunk" }, "unknown"],
  ];
  for (const [one, kind] of TABLE) assert.equal(updateKind(one), kind);
  assert.deepEqual([modeIn(make.modeUpdate("plan")), modeIn({ currentModeId: 1 })], ["plan", undefined]);
});

Deno.test("a request's call is completed from its own earlier updates, newest first", () => {
  const log = [
    start("t", "An earlier call with the same id", { rawInput: { command: "rm" } }),
    start("t", "Old", { kind: "read", locations: [{ path: "/a" }] }),
    change("t", { title: "New" }),
    change("u", { content: [DIFF] }),
  ];
  const whole = completeToolCall({ toolCallId: "t", kind: "edit" }, () => log.toReversed());
  assert.deepEqual([whole.title, whole.kind, whole.rawInput, whole.content], [
    "New",
    "edit",
    undefined,
    undefined,
  ]);
  assert.deepEqual([lacksDiffs(whole), lacksDiffs({ ...whole, content: [DIFF] })], [true, false]);
});

Deno.test("the end of a queued prompt leaves the running turn's calls and plan alone", () => {
  const own = (event) => ({ ...event, promptId: "running" });
  const changes = changesOf([
    own(plan("pending")),
    own(start("t", "ls")),
    { ...end("cancelled"), promptId: "queued" },
    own(change("t", { status: "completed" })),
    own(plan("completed")),
  ]);
  const of = (type) => changes.filter((change) => change.type === type);
  assert.deepEqual(of("tool_call").map(({ status }) => status), ["pending", "completed"]);
  assert.deepEqual(of("plan").map(({ seq }) => seq), [1, 1]);
});
