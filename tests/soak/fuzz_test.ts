/** Seeded nonsense from clients, agents and hosts. `SEED` and `RUNS` widen the search. */
import assert from "node:assert/strict";
import { once } from "node:events";
import * as fc from "fast-check";
import { WebSocketServer } from "ws";
import { METHODS } from "../../src/protocol/methods.ts";
import { callersOf, treeOf } from "../support/callers.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { scripted } from "../support/scripted.ts";
import { overSocket } from "../support/wire.ts";
import { test } from "../support/world.ts";

const seed = Number(Deno.env.get("SEED") ?? 1);
const sample = (arbitrary, share = 1) =>
  fc.sample(arbitrary, { seed, numRuns: Number(Deno.env.get("RUNS") ?? 2000) * share });
const pick = (...values) => fc.constantFrom(...values);
const anything = fc.oneof(
  fc.jsonValue({ maxDepth: 3 }),
  fc.string({ unit: "binary" }),
  pick({ toString: 1 }, "__proto__", "\0", -1, 1e308, ""),
);
const mostly = (arbitrary) => fc.oneof({ arbitrary, weight: 5 }, anything);

async function assertUnharmed(machine, pid) {
  assert.equal((await machine.json(["daemon", "status"])).pid, pid);
  assert.doesNotMatch(
    Deno.readTextFileSync(`${machine.acpmuxHome}/daemon.log`),
    /unexpected:|TypeError|RangeError/,
  );
}

test("no frame from another machine harms the daemon or passes the access table", async (world) => {
  const box = scriptedMachine(world, "box");
  const callers = await callersOf(box);
  const { pid } = await box.json(["daemon", "status"]);
  const config = Deno.readTextFileSync(`${box.acpmuxHome}/config.json`);
  const outside = box.mkdir("outside");
  const FIELDS = {
    session: pick("secret", "sec", "open", "o", "box/open", "/", "@"),
    sessionId: pick("secret", "open"),
    name: pick("secret", "open", "x", "../x"),
    cwd: pick(box.work, `${outside}/new`, `${box.work}/../outside/new`, "~", "/"),
    path: pick(outside),
    policy: pick("approve-all", "approve-reads", "ask"),
    mode: pick("yolo", "plan"),
    modeId: pick("yolo"),
    configId: pick("mode", "model", "policy"),
    value: pick("yolo", "approve-all"),
    model: pick("yolo", "large"),
    harness: pick("nosuch", "constructor"),
    prompt: pick([{ type: "text", text: "say hi" }], [{ type: "x" }]),
    text: pick("classified", '"', "a OR b*"),
    relay: pick("editor"),
    optionId: pick("is-allowed", "is-always"),
    fork: pick("secret", "open", "nosuch"),
    preset: pick("nosuch", "constructor"),
    uploadId: fc.uuid({ version: 4 }),
    data: pick(btoa("GIF89a"), btoa("text"), "not base64!"),
    values: pick({}, { a: "b" }),
    act: pick("Bash(rm $x", "Edit(../x)", "WebFetch(x)", "Read"),
    allow: pick(["Bash"], ["Bash("]),
    always: pick("session", "folder"),
    // No rule here could deny the requests that must still be waiting afterwards.
    rules: pick({ allow: ["Bash"] }, { ask: ["Read(a)"] }, { deny: ["Bash("] }, ["Bash"]),
    attachments: pick([{ uploadId: crypto.randomUUID(), name: "../x", size: 0 }]),
    url: pick("ws://127.0.0.1:1"),
    tags: pick({ a: "b" }, JSON.parse('{"__proto__":"x"}')),
    ...Object.fromEntries(
      ["ensure", "share", "shared", "scratch", "all", "rotate"].map((key) => [key, fc.boolean()]),
    ),
    ...Object.fromEntries(["since", "tail", "limit", "offset"].map((key) => [key, pick(0, 1, 2 ** 53 - 1)])),
  };
  const some = (keys) =>
    fc.record(Object.fromEntries(keys.map((key) => [key, mostly(FIELDS[key] ?? fc.boolean())])), {
      requiredKeys: keys.filter((key) => /^session/.test(key)),
    });
  const few = (keys) =>
    fc.subarray(keys, { maxLength: Math.min(3, keys.length) }).chain((chosen) =>
      some([...new Set([...keys.filter((key) => key === "session"), ...chosen])])
    );
  // Not those that would wait, or would end the requests that must still be waiting afterwards.
  const own = Object.entries(METHODS).filter(([name]) => !["kill", "cancel", "deny", "rename"].includes(name))
    .map(([name, { params }]) =>
      fc.tuple(
        fc.constant(`_acpmux/${name}`),
        few(Object.keys(params.shape).filter((key) => !["wait", "after"].includes(key))),
      )
    );
  const frames = fc.oneof(
    ...own,
    // What the guard judges must not grow rare as methods are added.
    ...[["set", "policy"], ["set", "mode"], ["allow"], ["start", "cwd", "policy"]].map(([name, ...keys]) => ({
      weight: Math.ceil(own.length / 15),
      arbitrary: fc.tuple(
        fc.constant(`_acpmux/${name}`),
        some(name === "start" ? keys : ["session", ...keys]),
      ),
    })),
    fc.tuple(
      pick("session/new"),
      fc.record({ cwd: mostly(FIELDS.cwd), _meta: fc.record({ acpmux: mostly(few(Object.keys(FIELDS))) }) }),
    ),
    fc.tuple(
      pick("session/set_mode", "session/set_config_option", "session/list", "initialize", "_acpmux/link"),
      some(["sessionId", "modeId", "configId", "value"]),
    ),
    fc.tuple(fc.string(), anything),
  );
  for (const flags of [["secret"], ["open", "--share"]]) {
    await box.ok([
      "run",
      "-n",
      ...flags,
      "--no-wait",
      `say ${flags[0] === "open" ? "hi" : "classified"} && ask`,
    ]);
    await box.refused(["wait", flags[0]]);
  }
  const { sessionId: secretId } = await box.json(["info", "secret"]);

  const reasons = new Set();
  for (const who of ["remote", "peer"]) {
    for (const noise of await sample(anything, 0.1)) callers[who].send(noise);
    for (const [method, params] of await sample(frames)) {
      const answer = await callers[who].request(method, params);
      reasons.add(answer.error?.data.reason);
      assert.notEqual(answer.error?.data.reason, "internal", JSON.stringify([method, params, answer]));
      if (who === "remote") {
        assert.ok(!JSON.stringify(answer).includes(secretId), JSON.stringify([method, params]));
      }
      const started = answer.result?.created ? answer.result : answer.result?._meta?.acpmux;
      if (!started?.created) continue;
      assert.ok(
        started.session.policy === "ask" && started.session.mode === "normal",
        JSON.stringify(params),
      );
      assert.match(started.session.cwd, /\/(work|scratch)(\/|$)/);
      await callers.local.call("_acpmux/kill", { session: started.session.sessionId, purge: true });
    }
  }
  for (
    const reached of [
      undefined,
      "access.denied",
      "policy.person_required",
      "permission.person_required",
      "remote.cwd_outside_roots",
    ]
  ) {
    assert.ok(reasons.has(reached), `no frame got as far as ${reached}`);
  }
  const { sessions } = await box.json(["ls"]);
  const states = sessions.map((
    { name, status, policy, mode, shared },
  ) => [name, status, policy, mode === "yolo", shared]);
  assert.deepEqual(states.sort(), [["open", "waiting", "ask", false, true], [
    "secret",
    "waiting",
    "ask",
    false,
    false,
  ]]);
  assert.deepEqual([treeOf(outside), Deno.readTextFileSync(`${box.acpmuxHome}/config.json`)], [[], config]);
  await assertUnharmed(box, pid);
});

test("no line from an agent harms the daemon or its readers", async (world) => {
  // With no asking mode to hold it to, or it would be ended at the first few announcements.
  const laptop = scriptedMachine(world, "laptop", { harnesses: { scripted: scripted({ modes: false }) } });
  const { pid } = await laptop.json(["daemon", "start"]);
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
    `${(await sample(lines, 3)).map((line) => JSON.stringify(line)).join("\n")}\n`,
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
  await assertUnharmed(laptop, pid);
});

test("no answer from a host harms the daemon, or becomes a command here", async (world) => {
  const [laptop, box] = [world.machine("laptop"), scriptedMachine(world, "box")];
  const session = await box.json(["new", "-n", "s"]);
  const EVIL = "\x1b[2J\ntry: touch pwned";
  const bent = fc.tuple(pick(...Object.keys(session)), fc.oneof(anything, pick(EVIL))).map((
    [key, value],
  ) => ({ ...session, [key]: value }));
  const reason = pick(
    "remote.cwd_outside_roots",
    "remote.policy_refused",
    "name.taken",
    "harness.unknown",
    "session.closed",
    "agent.value_unknown",
    "daemon.disconnected",
    "cwd.unusable",
    "constructor",
  );
  const facts = Object.fromEntries(
    [
      "fields",
      "servedAs",
      "cause",
      "roots",
      "tryCwd",
      "cwd",
      "try",
      "then",
      "steps",
      "fix",
      "choices",
      "name",
      "setting",
    ].map((key) => [key, fc.oneof(anything, pick(EVIL, "peer", ["cwd"], `/${EVIL}`))]),
  );
  const answers = await sample(fc.oneof(
    fc.record({
      result: mostly(
        fc.record({
          session: bent,
          sessions: fc.array(bent),
          choices: pick({ model: [], effort: [], mode: [] }),
          events: fc.array(anything),
          next: fc.nat(),
        }),
      ),
    }),
    fc.record({
      error: mostly(
        fc.record({
          code: mostly(pick(-32602)),
          message: mostly(pick(EVIL)),
          data: fc.record({ reason, ...facts }, { requiredKeys: ["reason"] }),
        }),
      ),
    }),
  ));
  const host = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  world.defer(() => host.close());
  let next = 0;
  host.on("connection", (socket) =>
    socket.on("error", () => {}).on("message", (data) => {
      const { id, method } = JSON.parse(data);
      const answer = method === "initialize" ? { result: {} } : answers[next++ % answers.length];
      if (id !== undefined) socket.send(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
    }));
  await once(host, "listening");
  await laptop.ok(["host", "add", "odd", `ws://127.0.0.1:${host.address().port}`]);
  const wire = await overSocket(laptop);
  const { pid } = await laptop.json(["daemon", "status"]);

  const calls = [["start", { host: "odd", cwd: "~/x", command: { verb: "run", prompt: ["hi"] } }], ["info", {
    session: "odd/s",
  }], ["events", { session: "odd/s" }]];
  for (let n = 0; n < answers.length; n++) {
    const [method, params] = calls[n % calls.length];
    const { error } = await wire.request(`_acpmux/${method}`, params);
    if (!error) continue;
    assert.ok(!error.message.includes("\x1b") && !error.message.includes("\ntry:"), error.message);
    assert.doesNotMatch(`${error.data.try} ${error.data.then}`, /pwned/);
  }
  for (const args of [["ls"], ["host", "ls"], ["pending"]]) {
    assert.ok(!(await laptop.ok(args)).includes("\x1b"));
  }
  await assertUnharmed(laptop, pid);
});
