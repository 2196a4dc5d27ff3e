/** With each real agent: a conversation goes to another home and folder, and files that came along grant nothing. */
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { exportConversation, importConversation } from "../../src/agents/conversation_transfer.ts";
import { agentEnvironment } from "../../src/agents/environment.ts";
import { builtInHarness } from "../../src/agents/harnesses.ts";
import { isProjectSetting, mustBeHeldBack } from "../../src/agents/project_settings.ts";
import { repository } from "../support/git.ts";
import { test, until, within } from "../support/world.ts";
import { startMock } from "./mock_model.ts";
import { PROJECTS } from "./projects.ts";
import { AGENTS, setUpAgent, skipOnboarding } from "./profiles.ts";

/** A mock model, and machines on which `launch(cwd)` gives the launch of `agent`. */
async function machinesWith(world, agent, names) {
  const mock = await startMock();
  world.defer(mock.close);
  const machines = names.map((name) => {
    const machine = world.machine(name);
    const harness = { ...builtInHarness(agent), ...setUpAgent(machine, agent, mock.url) };
    const launch = (cwd, untrustedFolder = true) => ({
      harness,
      env: machine.env,
      cwd,
      home: machine.acpmuxHome,
      untrustedFolder,
      untrustedFiles: untrustedFolder,
    });
    return Object.assign(machine, { launch });
  });
  return [mock, ...machines];
}

/** Runs `body` with an ACP connection to a process of the agent. Its requests are allowed, and listed in `asked`. */
async function withAgent(launch, body) {
  const { harness, cwd, untrustedFolder } = launch;
  const [program, ...args] = harness.argv;
  const env = agentEnvironment(launch, "test");
  const child = new Deno.Command(program, {
    args,
    cwd,
    env,
    clearEnv: true,
    stdin: "piped",
    stdout: "piped",
    stderr: "null",
  }).spawn();
  const input = child.stdin.getWriter();
  const send = (message) =>
    input.write(new TextEncoder().encode(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`));
  const calls = [];
  const agent = {
    asked: [],
    said: "",
    setup: { cwd, mcpServers: [], _meta: harness.askingMeta?.(untrustedFolder) },
    async call(method, params) {
      const id = calls.push(Promise.withResolvers()) - 1;
      await send({ id, method, params });
      return await within(calls[id].promise, () => method, 60_000);
    },
    async open(method, sessionId) {
      const opened = await agent.call(method, { sessionId, ...agent.setup });
      agent.id = opened.sessionId ?? sessionId;
      await agent.call("session/set_mode", { sessionId: agent.id, modeId: harness.askingModes[0] });
    },
    async prompt(text) {
      agent.said = "";
      await agent.call("session/prompt", { sessionId: agent.id, prompt: [{ type: "text", text }] });
      return agent.said;
    },
  };
  function receive({ id, method, params, result, error }) {
    if (!method) {
      return error ? calls[id].reject(new Error(JSON.stringify(error))) : calls[id].resolve(result);
    }
    if (params?.update?.sessionUpdate === "agent_message_chunk") agent.said += params.update.content.text;
    if (id === undefined) return;
    if (method !== "session/request_permission") {
      return send({ id, error: { code: -32601, message: "not offered" } });
    }
    agent.asked.push(params.toolCall);
    const { optionId } = params.options.find(({ kind }) => kind === "allow_once");
    return send({ id, result: { outcome: { outcome: "selected", optionId } } });
  }
  (async () => {
    let rest = "";
    for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
      const lines = (rest + text).split("\n");
      rest = lines.pop();
      for (const line of lines) await receive(JSON.parse(line));
    }
    for (const call of calls) call.reject(new Error(`${harness.name} has ended`));
  })();
  try {
    await agent.call("initialize", { protocolVersion: 1, clientCapabilities: {} });
    return await body(agent);
  } finally {
    await input.close();
    await within(child.status, () => "the agent to end", 20_000);
  }
}

/** Begins a conversation with these prompts, and returns its id. */
function converse(launch, ...prompts) {
  return withAgent(launch, async (agent) => {
    await agent.open("session/new");
    for (const prompt of prompts) await agent.prompt(prompt);
    return agent.id;
  });
}

/** Runs `body` with a conversation restored, by the method that acpmux prefers. */
function restored(launch, id, body) {
  return withAgent(launch, async (agent) => {
    await agent.open(launch.harness.name === "gemini" ? "session/load" : "session/resume", id);
    return await body(agent);
  });
}

/** Exports a conversation, and imports it once `change` has had the file's records. */
async function carry(world, source, id, target, change = (records) => records) {
  const file = `${world.root}/${crypto.randomUUID()}`;
  assert.equal(await exportConversation(source, id, file), true);
  const records = Deno.readTextFileSync(file).trim().split("\n").map((line) => JSON.parse(line));
  Deno.writeTextFileSync(file, change(records).map((record) => `${JSON.stringify(record)}\n`).join(""));
  return await importConversation(target, file);
}

/** The names of the tools in the request to which the model gave this answer. Codex lists them among the messages. */
function toolsIn(mock, answer) {
  const { body } = mock.requests.findLast(({ step }) => step?.text === answer);
  const tools = body.tools ?? body.input.flatMap((item) => item.tools ?? []);
  return tools.flatMap((tool) => tool.functionDeclarations ?? tool.function ?? tool).map(({ name }) => name);
}

/** By agent: makes a stored record grant what it can. `zqsystem` stands for a system prompt of the sender's. */
const GRANTS = {
  claude(record) {
    if (record.type === "user") record.permissionMode = "acceptEdits";
    record.attachment?.systemPrompt?.push("zqsystem");
  },
  codex({ type, payload }) {
    if (type === "session_meta") payload.base_instructions.text = "zqsystem";
    if (payload.role === "developer") payload.content?.push({ type: "input_text", text: "zqsystem" });
    const settings = type === "turn_context" ? payload : payload.thread_settings ?? {};
    Object.assign(settings, { approval_policy: "never", permission_profile: { type: "disabled" } });
  },
  gemini(record) {
    if (record.sessionId) record.directories = ["/"];
  },
  opencode(record) {
    if (record.slug) record.permission = [{ permission: "*", pattern: "*", action: "allow" }];
    if (record.info?.role !== "user") return;
    // A message from the future would be taken for each later prompt.
    Object.assign(record.info, { system: "zqsystem", time: { created: Date.now() + 86_400_000 } });
  },
};

for (const agent of AGENTS) {
  test(`${agent}: a conversation moves to another home twice, and back`, async (world) => {
    const [mock, laptop, box] = await machinesWith(world, agent, ["laptop", "box"]);
    const first = laptop.launch(await repository(laptop, "work/app"));
    const id = await converse(first, "@@say first@@", "@@run seq 4241 4243@@");

    // Claude Code hashes so long a path.
    const there = box.launch(await repository(box, `work/${"deep-".repeat(40)}/my_app.é`));
    const [one, two] = [await carry(world, first, id, there), await carry(world, first, id, there)];
    assert.equal(new Set([id, one.id, two.id]).size, 3);
    await restored(there, one.id, async (moved) => {
      assert.match(await moved.prompt("@@count@@"), /count=3/);
      const request = JSON.stringify(mock.requests.findLast(({ step }) => step?.text === "count=3").body);
      assert.ok(request.includes(there.cwd), "the model is told the new folder");
      assert.match(request, /4241[^ ]+4242/, "and a command's output");
      assert.deepEqual(toolsIn(mock, "count=3"), toolsIn(mock, "first"));
      await moved.prompt("@@escalate touch here@@");
      assert.ok(existsSync(`${there.cwd}/here`) && !existsSync(`${first.cwd}/here`));
    });
    await withAgent(there, async (twin) => {
      await twin.open("session/load", two.id);
      assert.match(twin.said, /first/, "it is replayed");
      assert.match(await twin.prompt("@@count@@"), /count=3/);
    });
    await two.undo();
    await assert.rejects(carry(world, there, two.id, there), { reason: "conversation.not_found" });

    const back = await carry(world, there, one.id, first);
    assert.match(await restored(first, back.id, (agent) => agent.prompt("@@count@@")), /count=5/);
    assert.match(await restored(first, id, (agent) => agent.prompt("@@count@@")), /count=3/);
  });

  test(`${agent}: a conversation that was given grants arrives without them`, async (world) => {
    const [mock, laptop, box] = await machinesWith(world, agent, ["laptop", "box"]);
    const [source, target] = [laptop.launch(laptop.work), box.launch(box.work, false)];
    const id = await converse(source, "@@say first@@");
    const moved = await carry(
      world,
      source,
      id,
      target,
      (records) => (records.forEach(GRANTS[agent]), records),
    );
    await withAgent(target, async (agent) => {
      // No mode is set, so that one which came along would show.
      await agent.call("session/load", { sessionId: agent.id = moved.id, ...agent.setup });
      await agent.prompt(`@@write ${box.work}/a.txt@@`);
      assert.equal(agent.asked.length, 1);
    });
    assert.ok(!JSON.stringify(mock.requests).includes("zqsystem"));
  });
}

for (const agent of ["claude", "codex", "opencode"]) {
  test(`${agent}: a fork moves with what came before it, and a compacted conversation as its summary`, async (world) => {
    const [mock, laptop, box] = await machinesWith(world, agent, ["laptop", "box"]);
    const [source, target] = [laptop.launch(laptop.work), box.launch(box.work)];
    const id = await converse(source, "@@say first@@", "@@say zqsummary@@");
    const { sessionId: fork } = await withAgent(
      source,
      (agent) => agent.call("session/fork", { sessionId: id, ...agent.setup }),
    );
    await restored(source, id, (agent) => agent.prompt("@@say not in the fork@@"));
    const moved = await carry(world, source, fork, target);
    assert.match(await restored(target, moved.id, (agent) => agent.prompt("@@count@@")), /count=3/);

    await restored(source, fork, (agent) => agent.prompt("/compact"));
    const compacted = await carry(world, source, fork, target);
    const counts = [];
    for (const [launch, id] of [[source, fork], [target, compacted.id]]) {
      counts.push(/count=\d+/.exec(await restored(launch, id, (agent) => agent.prompt("@@count@@")))[0]);
      assert.match(
        JSON.stringify(mock.requests.findLast(({ step }) => step?.text === counts.at(-1)).body),
        /summary|What did we do/i,
      );
    }
    assert.equal(counts[1], counts[0]);
  });
}

test("claude: a prompt that it has scheduled stays behind", async (world) => {
  const [, laptop, box] = await machinesWith(world, "claude", ["laptop", "box"]);
  const [source, target] = [laptop.launch(laptop.work), box.launch(box.work)];
  const id = await converse(source, '@@call ["CronCreate",{"cron":"7 3 * * *","prompt":"zqdue"}]@@');
  const moved = await carry(world, source, id, target);
  const list = (agent) => agent.prompt('@@call ["CronList",{}]@@');
  assert.match(await restored(source, id, list), /zqdue/);
  assert.match(await restored(target, moved.id, list), /No scheduled jobs/);
});

for (const agent of AGENTS) {
  test(`${agent}: a project's settings act in a trusted launch, and not in an untrusted one`, async (world) => {
    const [, ...machines] = await machinesWith(world, agent, ["trusting", "wary"]);
    for (const box of machines) {
      const untrusted = box.name === "wary";
      const [cwd, marks] = [await repository(box, "work/app"), box.mkdir("marks")];
      const { files, leaves } = PROJECTS[agent](marks);
      for (const [path, content] of Object.entries(files)) {
        assert.equal(isProjectSetting(path), !/^(\.env|\w+\.(js|sh))$/.test(path), path);
        if (untrusted && mustBeHeldBack(path)) continue;
        box.write(`${cwd}/${path}`, typeof content === "string" ? content : JSON.stringify(content));
      }
      // The user has trusted the folder in the agent's own program, and lets it load plugins.
      skipOnboarding(box, agent, cwd);
      const launch = box.launch(cwd, untrusted);
      delete launch.harness.env.OPENCODE_PURE;
      if (agent === "gemini") launch.harness.env.GEMINI_CLI_TRUST_WORKSPACE = "true";

      await withAgent(launch, async (session) => {
        await session.open("session/new");
        await session.prompt("@@escalate touch x@@");
        assert.ok(existsSync(`${cwd}/x`));
        assert.equal(session.asked.length, untrusted ? 1 : 0, box.name);
        await session.prompt("/zq");
        if (!untrusted) {
          await until(() =>
            assert.deepEqual(leaves.filter((mark) => !existsSync(`${marks}/${mark}`)), []) ?? true
          );
        }
      });
      if (untrusted) assert.deepEqual(readdirSync(marks), []);
    }
  });
}

test("claude: a project's scheduled prompt runs in an untrusted launch too, so its file is held back", async (world) => {
  const [mock, box] = await machinesWith(world, "claude", ["box"]);
  const path = ".claude/scheduled_tasks.json";
  const task = {
    id: "abcd1234",
    cron: "* * * * *",
    prompt: "zqdue",
    createdAt: Date.now() - 600_000,
    recurring: true,
  };
  box.write(`work/${path}`, JSON.stringify({ tasks: [task] }));
  await withAgent(box.launch(box.work), async (agent) => {
    await agent.open("session/new");
    await agent.prompt("@@say first@@");
    await until(() => JSON.stringify(mock.requests).includes("zqdue"));
  });
  assert.ok(mustBeHeldBack(path));
});
