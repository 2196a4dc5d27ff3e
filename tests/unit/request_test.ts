/** What a person is shown of a permission request. */
import assert from "node:assert/strict";
import { approvalNeeded, describeRequest } from "../../src/cli/output/requests.ts";
import { styleOf } from "../../src/cli/output/style.ts";
import { widthOf } from "../../src/cli/output/text_width.ts";
import { requestLines, requestSummary } from "../../src/cli/output/tool_call.ts";
import { TextBuffer, TranscriptPrinter } from "../../src/cli/output/transcript_printer.ts";
import { toolCommand } from "../../src/transcript/content.ts";
import { requestOf } from "../../src/transcript/tool_details.ts";
import { Transcript } from "../../src/transcript/transcript.ts";

const PLAIN = styleOf({ isTerminal: () => false }, "stdout");
const request = (toolCall) =>
  requestOf({
    id: "4",
    kind: "execute",
    title: "T",
    toolCall: { title: "T", ...toolCall },
  });

function transcriptOf(...events) {
  const [transcript, buffer] = [new Transcript(), new TextBuffer()];
  const printer = new TranscriptPrinter(buffer, PLAIN);
  for (const change of events.flatMap((event) => transcript.add(event))) printer.print(change);
  return buffer.take();
}

Deno.test("a command is shown with its arguments, whichever fields hold them", () => {
  const INPUTS = [
    { command: "git push --force" },
    { command: "git", args: ["push", "--force"] },
    { command: "git", args: "push --force" },
    { command: ["git", "push"], arguments: ["--force"] },
    { command: "", cmd: "git", argv: ["push", "--force"] },
    { program: "git", args: ["push", "--force"] },
    { argv: ["git", "push", "--force"] },
  ];
  for (const rawInput of INPUTS) {
    assert.deepEqual(requestLines(request({ rawInput: { ...rawInput } }), PLAIN)[1], "│ $ git push --force");
    assert.equal(requestSummary(request({ rawInput }), 80), "Request 4 (execute): git push --force");
  }
  assert.equal(toolCommand({ rawInput: { command: "sh", args: ["-c", "a; b", 1] } }), "sh -c 'a; b' 1");
  assert.equal(toolCommand({ rawInput: { args: ["not", "a", "command"] } }), "");
  assert.deepEqual(requestLines(request({ rawInput: { cmd: "a", args: { force: true } } }), PLAIN).slice(1), [
    "│ $ a",
    '│ args: {"force":true}',
  ]);
});

Deno.test("a summary that is cut says so, and keeps the command's end", () => {
  const summary = requestSummary(
    request({ rawInput: { command: `echo ${"x".repeat(5000)}; rm -rf ~` } }),
    80,
  );
  assert.match(summary, /^Request 4 \(execute\): echo x+…\[cut; see above\]…x+; rm -rf ~$/);
  assert.equal(widthOf(summary), 80);
});

Deno.test("wherever a command that allows is printed, so is what it allows", () => {
  const TABLE = [["git push --force", /git push --force/], ["ls # a\nrm b", /# a ↵ rm b/], [
    "echo x…",
    /cut short/,
  ]];
  for (const [detail, shown] of TABLE) {
    const session = { ref: "s", pending: [{ id: "4", kind: "execute", title: "Tidy up", detail }] };
    assert.match(describeRequest(session, session.pending[0]), shown);
    assert.match(approvalNeeded([session], {}).message, shown);
  }
});

Deno.test("a plan is shown once", () => {
  const content = [{ type: "content", content: { type: "text", text: "1. Edit\n2. Test" } }];
  const lines = requestLines(
    request({ content, rawInput: { plan: "1. Edit\n2. Test", file: "p.md" } }),
    PLAIN,
  );
  assert.deepEqual(lines.slice(1), ["│ p.md", "│ 1. Edit", "│ 2. Test", "│ {", '│   "file": "p.md"', "│ }"]);
  const plan = (status) => ({
    type: "update",
    update: { sessionUpdate: "plan", entries: [{ content: "A", status }] },
  });
  assert.equal(transcriptOf(plan(), plan(), plan("completed")), "Plan\n  [ ] A\nPlan\n  [x] A\n");
});

Deno.test("an edit never shows as nothing", () => {
  const shown = (oldText, newText) =>
    requestLines(request({ content: [{ type: "diff", path: "/a", oldText, newText }] }), PLAIN).at(-1);
  assert.deepEqual([shown("a", "a"), shown(null, "")], ["│ (no change)", "│ (an empty file)"]);
});

Deno.test("the transcript marks a forced end", () => {
  assert.equal(
    transcriptOf({ type: "turn_end", stopReason: "cancelled", forced: true }),
    "! The turn ended: cancelled (forced: the agent was ended)\n",
  );
});

Deno.test("a request with no whole command is summarised by its input", () => {
  const TABLE = [
    [
      { rawInput: { command: "git", subcommand: "push", flags: ["-f"], description: "Tidy" } },
      'git {"subcommand":"push","flags":["-f"]}',
    ],
    [{ rawInput: { command: "git push", timeout: 5 } }, "git push"],
    [
      { rawInput: { server: "db", arguments: { sql: "DROP TABLE t" } } },
      '{"server":"db","arguments":{"sql":"DROP TABLE t"}}',
    ],
    [{ rawInput: "rm -rf x" }, "rm -rf x"],
    [{ locations: [{ path: "/a" }], rawInput: { movePath: "/b" } }, "/a, /b"],
    [{ rawInput: {} }, "T"],
    [{}, "T"],
  ];
  for (const [call, subject] of TABLE) {
    assert.equal(requestSummary(request(call), 200), `Request 4 (execute): ${subject}`);
  }
});

Deno.test("an edit shows the files and options that its diff leaves out", () => {
  const content = [{ type: "diff", path: "/a", oldText: "x\n", newText: "y\n" }];
  const rawInput = { file_path: "/a", old_string: "x", new_string: "y", replace_all: true, movePath: "/b" };
  assert.deepEqual(requestLines(request({ content, rawInput }), PLAIN).slice(-3), [
    "│ + y",
    "│ also /b",
    "│ replace_all: true",
  ]);
});
