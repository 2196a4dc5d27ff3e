/** The short cuts that a flood takes give what the long way gives. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseAgentLine } from "../../src/agents/agent_messages.ts";
import { readEvents } from "../../src/store/event_log.ts";
import { readySession, temporaryDatabase } from "../support/stored_session.ts";

const seed = Number(Deno.env.get("SEED") ?? 1);
const START = '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"c","update":';
const chunk = (text, sessionUpdate = "agent_message_chunk") =>
  JSON.stringify({ sessionUpdate, content: { type: "text", text } });

for (
  const [name, rest, keepsJson] of [
    ["a piece of a reply", `${chunk('é "}}}\\')}}}`, true],
    [
      "a thought, spelled with spaces",
      `${chunk("a", "agent_thought_chunk").replaceAll(":", " :\t")}}}`,
      true,
    ],
    ["a tool call, whose stored text is searched", `${chunk("a", "tool_call")}}}`, false],
    ["an update with _meta after it", `${chunk("a")},"_meta":{"a":{}}}}`, false],
    ["a second update, and a seq between them", `${chunk("a")},"seq":9,"update":${chunk("b")}}}`, false],
    ["fields after the params", `${chunk("a")}},"more":{"a":{}}}`, false],
    ["a carriage return at the end", `${chunk("a")}}}\r`, false],
  ]
) {
  Deno.test(`the usual envelope: ${name}`, () => {
    const [{ params }, dialect] = [JSON.parse(START + rest), {}];
    const { update, meta, chunkJson } = parseAgentLine(START + rest, dialect);
    assert.deepEqual([update, meta, dialect.strict], [params.update, params._meta, true]);
    assert.deepEqual(chunkJson && JSON.parse(chunkJson), keepsJson ? update : undefined);
  });
}

Deno.test("the usual envelope around what is no object is no message", () => {
  for (const rest of [`${chunk("a")}}}}`, `[${chunk("a")}}}`]) {
    assert.equal(parseAgentLine(START + rest, {}), null);
  }
});

Deno.test("recent events are what the log has, or absent", async () => {
  const step = fc.oneof(
    { weight: 6, arbitrary: fc.string({ unit: "binary" }) },
    fc.constantFrom("next turn", "failed commit", "x".repeat(40_000), "x".repeat(30_000)),
  );
  let served = 0;
  await fc.assert(
    fc.property(fc.array(step, { maxLength: 30, size: "max" }), (steps) => {
      using db = temporaryDatabase();
      const { stored, hear, prompt, respond, commit } = readySession(db);
      let call = prompt("p0");
      for (const [n, step] of steps.entries()) {
        if (step === "next turn") {
          respond(call, { stopReason: "end_turn" });
          call = prompt(`p${n + 1}`);
        } else if (step === "failed commit") {
          assert.throws(() => commit((change) => (change.appendChunk({}, "{}", null), assert.fail())));
        } else hear(parseAgentLine(`${START}${chunk(step)}}}`, {}));
      }
      const { lastSeq } = stored.state;
      for (let since = 0; since <= lastSeq; since++) {
        for (const promptId of [undefined, "p0"]) {
          const recent = stored.recent.after({ since, promptId });
          if (!recent) continue;
          served++;
          assert.equal(recent.json, readEvents(db, stored.key, { since, promptId, lastSeq }).json);
          assert.equal(JSON.stringify(recent.events), recent.json);
        }
      }
    }),
    { seed, numRuns: 25 },
  );
  assert.ok(served > 100);
});
