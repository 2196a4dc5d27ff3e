import assert from "node:assert/strict";
import { Reply } from "../../src/transcript/reply.ts";
import { Transcript } from "../../src/transcript/transcript.ts";

const update = (fields) => ({ type: "update", update: fields });
const text = (text, messageId) =>
  update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text }, messageId });
const THOUGHT = update({ sessionUpdate: "agent_thought_chunk", content: { type: "text", text: "hm" } });
const TOOL = update({ sessionUpdate: "tool_call" });

Deno.test("messages are one blank line apart, however their text is cut", () => {
  const TABLE = [
    [["a", TOOL, "b"], "a\n\nb"],
    [["a\n", TOOL, TOOL, "b"], "a\n\nb"],
    [["a\n\n\n", TOOL, "\n \n  b\n"], "a\n\n  b\n"],
    [["a\r\n\r\n", TOOL, "\r\nb"], "a\r\n\nb"],
    [["a", TOOL, "\n", TOOL, "b"], "a\n\nb"],
    [[TOOL, "a", TOOL], "a"],
    [["\n\n", TOOL, "\na\n\n", TOOL, "\n"], "a\n"],
    [["\n a\n\n\n", "b\n\n"], "\n a\n\n\nb\n\n"],
    [["a", { type: "permission", toolCall: {} }, "b", update({ sessionUpdate: "plan" }), "c"], "a\n\nb\n\nc"],
    [[THOUGHT, "a", THOUGHT, "b"], "a\n\nb"],
    [[text("a", "1"), THOUGHT, text("b", "1")], "ab"],
    [["a", update({ sessionUpdate: "tool_call_update" }), "b"], "ab"],
    [[text("a", "1"), text("b", "1"), "c", text("d", "2"), text("e", null)], "abc\n\nde"],
  ];
  for (const [parts, expected] of TABLE) {
    for (const cut of [(part) => [part], (part) => [...part]]) {
      const events = parts.flatMap((part) => typeof part === "string" ? cut(part).map((s) => text(s)) : part);
      const [transcript, reply] = [new Transcript(), new Reply()];
      const changes = [...events, { type: "turn_end" }].flatMap((event) => transcript.add(event));
      assert.equal(changes.map((change) => reply.add(change)).join(""), expected);
    }
  }
});
