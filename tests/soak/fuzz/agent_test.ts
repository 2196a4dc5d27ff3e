/** Nonsense from an agent. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { scriptedMachine } from "../../support/fleet.ts";
import { scripted } from "../../support/scripted.ts";
import { test } from "../../support/world.ts";
import { anything, mostly, pick, sample } from "./arbitraries.ts";
import { watchDaemon } from "./checks.ts";

test("no line from an agent harms the daemon or its readers", async (world) => {
  // With no asking mode to hold it to, or it would be ended at the first few announcements.
  const laptop = scriptedMachine(world, "laptop", { harnesses: { scripted: scripted({ modes: false }) } });
  const unharmed = await watchDaemon(laptop);
  const loose = (fields) =>
    mostly(
      fc.record(Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, mostly(value)])), {
        requiredKeys: [],
      }),
    );
  const block = loose({
    type: pick("text", "diff", "content", "image", "resource", "resource_link"),
    data: fc.base64String(),
    uri: fc.string(),
    mimeType: fc.string(),
    resource: loose({ uri: fc.string(), text: fc.string(), blob: fc.string() }),
    text: fc.string(),
    path: fc.string(),
    oldText: fc.string(),
    newText: fc.string(),
  });
  const toolCall = {
    toolCallId: pick("a", "b"),
    title: fc.string(),
    kind: pick("edit", "read", "execute"),
    rawOutput: loose({ output: fc.string(), exit_code: fc.integer() }),
    _meta: loose({
      terminal_output_delta: loose({ data: fc.string() }),
      terminal_exit: loose({ signal: fc.string() }),
    }),
    status: pick("completed", "pending", "failed"),
    content: fc.oneof(block, fc.array(block)),
    locations: fc.array(block),
    rawInput: loose({ command: fc.string() }),
  };
  const kinds = pick(
    "agent_message_chunk",
    "agent_thought_chunk",
    "plan",
    "tool_call",
    "tool_call_update",
    "current_mode_update",
    "config_option_update",
    "usage_update",
    "session_info_update",
  );
  const option = loose({
    id: pick("mode", "model"),
    category: pick("mode", "model"),
    currentValue: fc.string(),
    options: fc.array(anything),
  });
  const update = loose({
    sessionUpdate: kinds,
    ...toolCall,
    entries: fc.array(loose({ content: fc.string(), status: fc.string() })),
    configOptions: fc.array(option),
    currentModeId: fc.string(),
    used: fc.nat(),
    size: fc.nat(),
    cost: loose({ amount: fc.double(), currency: fc.string() }),
  });
  const options = fc.array(fc.record({ optionId: fc.string(), kind: pick("allow_once", "reject_once") }));
  const field = loose({
    type: pick("string", "array", "integer"),
    enum: fc.array(fc.string()),
    items: anything,
    default: anything,
  });
  const requestedSchema = loose({
    properties: fc.dictionary(fc.string(), field, { maxKeys: 3 }),
    required: fc.array(fc.string()),
  });
  const lines = fc.oneof(
    fc.record({
      id: fc.string(),
      method: pick("elicitation/create"),
      params: mostly(fc.record({ message: fc.string(), requestedSchema })),
    }),
    fc.record({ method: pick("session/update"), params: fc.record({ update }) }),
    fc.record({
      id: fc.string(),
      method: pick("session/request_permission"),
      params: loose({ toolCall: loose(toolCall), options }),
    }),
    loose({
      id: fc.integer({ min: 1e6 }),
      method: pick("$/cancel_request", "fs/read_text_file"),
      params: anything,
      result: anything,
      error: anything,
    }).filter((line) => !(typeof line?.id === "number" && line.id < 1e6)),
  );
  const file = laptop.write(
    "lines",
    `${(await sample(lines, 4000)).map((line) => JSON.stringify(line)).join("\n")}\n`,
  );
  const { sessionId } = await laptop.json(["new", "-n", "s", "--policy", "approve-edits", "--questions"]);
  const turn = await laptop.run([
    "send",
    "s",
    "--on-permission",
    "deny",
    `sh cat ${file} >>${laptop.acpmuxHome}/agents/${sessionId}/out`,
  ]);
  assert.ok([0, 5].includes(turn.code), turn.stderr.slice(-500));
  for (
    const args of [
      ["log", "s", "-v"],
      ["export", "s"],
      ["fork", "s", "-m", "demo"],
      ["info", "s"],
      ["ls"],
      ["last", "s", "--save", "out"],
      ["pending"],
      ["search", "a"],
      [
        "harness",
        "ls",
      ],
    ]
  ) await laptop.ok(args);
  assert.ok((await laptop.json(["info", "s"])).lastSeq > 1000);
  await unharmed();
});
