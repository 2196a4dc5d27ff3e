/** The pure parts of seeing and carrying on a conversation. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { approvalValues, elicitation, fieldsOf } from "../../src/agents/elicitation.ts";
import { withDefaults } from "../../src/config/presets.ts";
import { checkAnswer } from "../../src/daemon/answer_check.ts";
import { safeFileName } from "../../src/system/file_names.ts";
import { addToDigest, emptyDigest } from "../../src/transcript/digest.ts";
import { History } from "../../src/transcript/history.ts";
import { messageUpdate, promptUpdate } from "../../src/transcript/make_update.ts";
import { codeBlock, contained } from "../../src/transcript/markdown.ts";
import { Summary } from "../../src/transcript/summary.ts";
import { Transcript } from "../../src/transcript/transcript.ts";

const SEEDED = { seed: Number(Deno.env.get("SEED") ?? 1), numRuns: Number(Deno.env.get("RUNS") ?? 300) };
const text = (text) => ({ type: "text", text });
const shown = (words) => [{ type: "content", content: text(words) }];

Deno.test("a command's output and status are read as each agent gives them", () => {
  const delta = (data) => ({ _meta: { terminal_output_delta: { data } } });
  const claude = { _meta: { claudeCode: {} } };
  const TABLE = [
    [
      "claude",
      [{
        ...claude,
        status: "failed",
        rawOutput: "Exit code 3\na",
        content: shown("```\nExit code 3\na\n```"),
      }],
      "a",
      3,
    ],
    ["claude", [{ ...claude, status: "completed", rawOutput: "a" }], "a", 0],
    [
      "claude, in the background",
      [{ ...claude, status: "completed", rawOutput: "a", rawInput: { run_in_background: true } }],
      "a",
      undefined,
    ],
    [
      "codex",
      [delta("a\n"), delta("b"), { status: "failed", _meta: { terminal_exit: { exit_code: 2 } } }],
      "a\nb",
      2,
    ],
    [
      "gemini",
      [{ status: "in_progress", content: shown("[current working directory /w]") }, { status: "completed" }],
      "",
      undefined,
    ],
    ["gemini", [{ status: "completed", content: shown("a") }], "a", undefined],
    [
      "opencode",
      [{ status: "completed", rawOutput: { output: "Exit code 9\n", metadata: { exit: 3 } } }],
      "Exit code 9\n",
      3,
    ],
    ["a description is no output", [{ content: shown("Lists files") }, { status: "failed" }], "", undefined],
    ["fenced", [{ status: "completed", content: shown("```console\na\n```\n") }], "a", undefined],
  ];
  for (const [what, updates, output, exitStatus] of TABLE) {
    const transcript = new Transcript();
    const call = [{ sessionUpdate: "tool_call", title: "t", kind: "execute" }, ...updates].flatMap((
      update,
      seq,
    ) =>
      transcript.add({
        type: "update",
        seq,
        update: { sessionUpdate: "tool_call_update", toolCallId: "t", ...update },
      })
    ).at(-1);
    assert.deepEqual([call.output, call.exitStatus], [output, exitStatus], what);
  }
});

Deno.test("the last line does not depend on how the reply is cut into chunks", () => {
  const chunk = fc.string({ unit: fc.constantFrom("a", "b", " ", "\n"), maxLength: 6 });
  fc.assert(
    fc.property(fc.array(chunk), (chunks) => {
      const digest = emptyDigest();
      for (const words of chunks) addToDigest(digest, { type: "update", update: messageUpdate(words) });
      assert.equal(digest.lastLine?.trimEnd() ?? "", chunks.join("").trim().split("\n").at(-1).trim());
    }),
    SEEDED,
  );
});

Deno.test("an answer is checked against its field, and given that field's type", () => {
  const colours = { oneOf: [{ const: "r", title: "Red" }, { const: "b, c", title: "Blue" }] };
  const TABLE = [
    [colours, "r", "r"],
    [colours, "red", "r"],
    [colours, "pink", /cannot be "pink"; the choices are "r", "b, c"/],
    [colours, undefined, /needs a value/],
    [{ ...colours, default: "r" }, undefined, "r"],
    [colours, ["r"], /one value/],
    [{ type: "array", items: { anyOf: colours.oneOf } }, ["b, c", "Red"], ["b, c", "r"]],
    [{ type: "array", items: { enum: ["x", "y"] }, maxItems: 1 }, "x,y", /at most 1/],
    [{ type: "array", items: { enum: ["x"] } }, "X,".repeat(1e6), /64 KiB at most/],
    [{ type: "integer", minimum: 2 }, "3", 3],
    [{ type: "integer", minimum: 2 }, "1", /at least 2/],
    [{ type: "integer" }, "1.5", /whole number/],
    [{ type: "number" }, " ", /a number/],
    [{ type: "boolean" }, "No", false],
    [{ type: "boolean" }, "maybe", /yes or no/],
    [{ format: "email" }, "me", /format email/],
    [{ maxLength: 1 }, "😀", "😀"],
    [{ pattern: "^a+$" }, "ab", /has to match/],
    [{ pattern: "^(a+)+$" }, `${"a".repeat(60)}b`, `${"a".repeat(60)}b`],
  ];
  for (const [f, value, expected] of TABLE) {
    const fields = fieldsOf(
      elicitation.parse({ message: "", requestedSchema: { properties: { f }, required: ["f"] } }),
    );
    const check = () => checkAnswer(fields, value === undefined ? {} : { f: value });
    if (expected instanceof RegExp) assert.throws(check, expected);
    else assert.deepEqual(check(), { f: expected });
  }
});

Deno.test("a form is an approval if it is marked as one, or asks for nothing", () => {
  const TABLE = [
    [{}, undefined, {}],
    [{ persist: {} }, undefined, { persist: "once" }],
    [{ note: {} }, { codex_approval_kind: "mcp_tool_call" }, {}],
    [{ note: {} }, { codex: {} }, undefined],
    [{ mcp_tool_call_approval_1: { enum: ["Allow for this session", "Allow"] } }, undefined, {
      mcp_tool_call_approval_1: "Allow",
    }],
  ];
  for (const [properties, _meta, expected] of TABLE) {
    const form = elicitation.parse({ message: "", requestedSchema: { properties }, _meta });
    assert.deepEqual(approvalValues(form, fieldsOf(form)), expected);
  }
});

Deno.test("a later replay gives only what is new, even when a prompt is repeated", () => {
  const replay = (...prompts) => {
    const history = new History();
    for (const words of prompts) {
      for (const update of [promptUpdate(text(words)), messageUpdate("ok")]) history.add(update, 1);
    }
    return history;
  };
  const promptsOf = (events) => events.flatMap(({ prompt }) => prompt?.[0].text ?? []);
  const seen = replay("<session_context>…", "a", "go on").keys();
  assert.deepEqual(promptsOf(replay("a", "go on", "go on", "b").events(seen)), ["go on", "b"]);
  assert.deepEqual(promptsOf(replay("go on", "b").events(seen)), ["b"], "after a compaction");
  assert.deepEqual(replay("a", "go on").events(seen), []);
});

Deno.test("a summary fits, and keeps the first prompt and the last reply", () => {
  const summary = new Summary();
  for (let n = 0; n < 500; n++) {
    summary.add([
      { type: "prompt", prompt: [text(`task ${n}.`)] },
      { type: "update", update: messageUpdate(`${"word ".repeat(5000)}result ${n}.`) },
    ]);
  }
  const written = summary.text();
  assert.ok(written.length < 49_000, `${written.length}`);
  assert.match(written, /^User: task 0\.[^]*left out[^]*result 499\.$/);
});

Deno.test("an agent's Markdown cannot reach past itself", () => {
  const TABLE = [
    ["```js\n<b>", "```js\n<b>\n```"],
    ["````\n```\n````\n<!-- x", "````\n```\n````\n&lt;!-- x"],
    ["a < b, `<T>` and </details>", "a < b, `<T>` and &lt;/details>"],
    ["![x](http://example.invalid/x)", "&#33;[x](http://example.invalid/x)"],
    ["- a\n  ```\n  x\n<img src=x>\n  ```\n<b>", "- a\n```\nx\n<img src=x>\n```\n&lt;b>"],
    ["> ```\n> x\n> ```\n<b>", "```\nx\n```\n&lt;b>"],
    ["`a\n`<b> `", "\\`a\n`<b> `"],
    ["\x1b[2J", "\\x1b[2J"],
  ];
  for (const [given, expected] of TABLE) assert.equal(contained(given), expected);
  assert.equal(codeBlock("a\n````"), "`````\na\n````\n`````");
});

Deno.test("a file's name stays in its folder", () => {
  const TABLE = [["../../x.png", "x.png"], ["..", ""], ["a\\b\n\0c", "b__c"], [
    "é".repeat(300) + ".txt",
    "é".repeat(98) + ".txt",
  ]];
  for (const [given, expected] of TABLE) assert.equal(safeFileName(given), expected);
});

Deno.test("flags win over defaults, and add to their lists", () => {
  const defaults = {
    harness: "a",
    model: "m",
    policy: "ask",
    env: { A: "1", B: "1" },
    mcpServers: [{ name: "x" }, { name: "y" }],
  };
  const merged = withDefaults(defaults, {
    policy: undefined,
    env: { B: "2" },
    mcpServers: [{ name: "y", own: true }],
  });
  assert.partialDeepStrictEqual(merged, { model: "m", policy: "ask", env: { A: "1", B: "2" } });
  assert.deepEqual(merged.mcpServers, [{ name: "x" }, { name: "y", own: true }]);
  assert.equal(withDefaults(defaults, { harness: "b" }).model, undefined);
});
