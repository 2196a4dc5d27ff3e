/** Talking to an agent, with the test as the agent. */
import assert from "node:assert/strict";
import { parseAgentLine } from "../../src/agents/agent_messages.ts";
import { initializeAgent, openConversation } from "../../src/agents/handshake.ts";
import { applySetting, readOffers, setRequest, updateOffers } from "../../src/agents/settings.ts";
import { variablesToStore, withStorageVariables } from "../../src/agents/storage_variables.ts";
import { Failure } from "../../src/protocol/failure.ts";

/** An agent that answers each method from a table. An error there is thrown. */
function agentWith(answers) {
  const methods = [];
  const call = (method) => {
    methods.push(method);
    return answers[method] instanceof Error
      ? Promise.reject(answers[method])
      : Promise.resolve(answers[method]);
  };
  return { harness: "agent", methods, call };
}
const refusal = (words) => new Failure("agent.error", `agent answered: ${words}`);
const modeOption = (currentValue) => ({
  configOptions: [{
    id: "m",
    category: "mode",
    currentValue,
    options: [{ options: [{ value: "ask" }] }, { value: "yolo" }],
  }],
});

Deno.test("a line is a message only if it is JSON-RPC, as strictly as the agent writes that", () => {
  for (
    const [line, lenient, strict] of [
      ['{"jsonrpc":"2.0","id":1,"result":null}', "response", "response"],
      ['{"id":1,"result":{}}', "response", undefined],
      ['{"id":1,"error":"x","level":"warn"}', undefined, undefined],
      ['{"jsonrpc":"2.0","id":1}', undefined, undefined],
      ['{"id":"a","method":"session/request_permission"}', "request", "request"],
      ['{"id":1,"method":"GET"}', "request", undefined],
      ['{"method":"session/update","params":{"update":{}}}', "update", "update"],
      ['{"method":"session/update","params":{}}', undefined, undefined],
      [`{"method":"a/b","params":${"[".repeat(600)}${"]".repeat(600)}}`, undefined, undefined],
      ["[]", undefined, undefined],
      ["starting...", undefined, undefined],
    ]
  ) {
    const kinds = [false, true].map((strict) => parseAgentLine(line, { strict })?.kind);
    assert.deepEqual(kinds, [lenient, strict], line.slice(0, 60));
  }
});

Deno.test("an agent's abilities are read from its greeting, which must be of version 1", async () => {
  const agentCapabilities = { loadSession: true, sessionCapabilities: { resume: {} } };
  const hello = { protocolVersion: 1, agentCapabilities, _meta: { steering: { supported: true } } };
  assert.partialDeepStrictEqual(await initializeAgent(agentWith({ initialize: hello })), {
    steering: true,
    restoreMethods: ["session/resume", "session/load"],
  });
  const plain = await initializeAgent(agentWith({ initialize: { protocolVersion: 1 } }));
  assert.deepEqual([plain.steering, plain.restoreMethods], [false, []]);
  await assert.rejects(initializeAgent(agentWith({ initialize: { protocolVersion: 2 } })), {
    reason: "agent.protocol",
  });
});

Deno.test("a conversation is given up only when it cannot be restored, and never for want of a login", async () => {
  const both = ["session/resume", "session/load"];
  for (
    const [restoreMethods, answers, expected, methods] of [
      [both, { "session/resume": {} }, "old", ["session/resume"]],
      [both, { "session/resume": refusal("no /home/login/x"), "session/load": {} }, "old", both],
      [both, { "session/resume": refusal("Please log in") }, "agent.auth_required", ["session/resume"]],
      [both, { "session/resume": new Failure("agent.crashed", "gone") }, "agent.crashed", ["session/resume"]],
      [[], {}, "new, lost", ["session/new"]],
    ]
  ) {
    const agent = agentWith({ "session/new": { sessionId: "new" }, ...answers });
    const outcome = await openConversation(agent, { restoreMethods }, {}, "old", new AbortController().signal)
      .then(({ sessionId, lost }) => lost ? `${sessionId}, lost` : sessionId, ({ reason }) => reason);
    assert.deepEqual([outcome, agent.methods], [expected, methods]);
  }
});

Deno.test("a setting is found by its category, and set the way that it was offered", () => {
  const older = readOffers({ modes: { currentModeId: "a", availableModes: [{ id: "a" }] } });
  assert.deepEqual(setRequest(older, "c", "mode", "a"), ["session/set_mode", {
    sessionId: "c",
    modeId: "a",
  }]);
  const newer = updateOffers(older, modeOption("ask"));
  assert.deepEqual(newer, { mode: { current: "ask", values: ["ask", "yolo"], configId: "m" } });
  assert.equal(setRequest(newer, "c", "mode", "ask")[0], "session/set_config_option");
  assert.deepEqual(updateOffers(newer, { configOptions: [{ id: "other" }] }), {});
});

Deno.test("a mode that the agent refuses, or does not take, is a failure", async () => {
  const set = (answer) =>
    applySetting(
      agentWith({ "session/set_config_option": answer }),
      "c",
      readOffers(modeOption("yolo")),
      "mode",
      "ask",
    );
  assert.equal((await set({})).mode.current, "ask");
  for (const answer of [refusal("no"), modeOption("yolo")]) {
    await assert.rejects(set(answer), { reason: "agent.mode_failed" });
  }
});

Deno.test("only PATH and the places where an agent keeps its files are stored", () => {
  const kept = { PATH: "/bin", CODEX_HOME: "/c", CLAUDE_CONFIG_DIR: "~/c" };
  assert.deepEqual(variablesToStore({ ...kept, API_KEY: "/k", SECRET_HOME: "hunter2" }), kept);
  assert.deepEqual(withStorageVariables({ XDG_DATA_HOME: "/now", API_KEY: "k" }, { CODEX_HOME: "/c" }), {
    API_KEY: "k",
    CODEX_HOME: "/c",
  });
});
