/** `acpmux stdio`, driven by the official ACP SDK's client. */
import assert from "node:assert/strict";
import * as acp from "@agentclientprotocol/sdk";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { repository } from "../support/git.ts";
import { promptsIn, streamed } from "../support/scripted.ts";
import { needs, test, until, within } from "../support/world.ts";

const pick = (kind) => ({ options }) => ({
  outcome: { outcome: "selected", optionId: options.find((option) => option.kind === kind).optionId },
});

/** An editor. `answer` decides its permission requests; `text(kind)` takes what it has been told since last time. */
async function openEditor(machine, flags) {
  const program = machine.spawn(["stdio", ...flags]);
  const input = new ReadableStream({
    start(controller) {
      program.onStdout = (text) => controller.enqueue(new TextEncoder().encode(text));
    },
  });
  const editor = { program, updates: [], asked: [], answer: pick("allow_once") };
  const output = new WritableStream({ write: (bytes) => program.write(bytes) });
  const { agent } = acp.client({ name: "editor" })
    .onNotification("session/update", ({ params }) => void editor.updates.push(params.update))
    .onRequest(
      "session/request_permission",
      ({ params }) => editor.asked.push(params) && editor.answer(params),
    )
    .connect(acp.ndJsonStream(output, input));
  return Object.assign(editor, {
    agent,
    greeting: await agent.request("initialize", {
      protocolVersion: acp.PROTOCOL_VERSION,
      clientCapabilities: {},
    }),
    start: () => agent.request("session/new", { cwd: machine.work, mcpServers: [] }),
    prompt: (sessionId, text) =>
      within(agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] }), () => text),
    text: (kind = "agent_message_chunk") =>
      editor.updates.splice(0).filter((update) => update.sessionUpdate === kind).map(({ content }) =>
        content.text
      ).join(""),
  });
}

hereAndOnHost("an editor starts, prompts, approves, cancels and tunes", async ({ laptop, owner, where }) => {
  const editor = await openEditor(laptop, where);
  const { agent } = editor;
  const { sessionId, modes, configOptions } = await editor.start();
  assert.equal(modes.currentModeId, "normal");
  assert.deepEqual(configOptions.map(({ id }) => id), ["model", "effort", "mode"]);
  const said = async (text) => {
    assert.equal((await editor.prompt(sessionId, text)).stopReason, "end_turn");
    return editor.text();
  };

  assert.equal(await said("stream 500"), streamed(500));
  const cwd = await said("show cwd");
  assert.ok(owner === laptop ? cwd === laptop.work : cwd.startsWith(`${owner.acpmuxHome}/scratch/`), cwd);
  assert.equal(await said("ask edit Write it"), "allowed");
  assert.equal(editor.asked[0].toolCall.title, "Write it");
  editor.answer = pick("reject_once");
  assert.equal(await said("ask"), "denied");

  const hanging = editor.prompt(sessionId, "hang");
  await agent.notify("session/cancel", { sessionId });
  assert.equal((await hanging).stopReason, "cancelled");

  await agent.request("session/set_mode", { sessionId, modeId: "plan" });
  const set = await agent.request("session/set_config_option", {
    sessionId,
    configId: "model",
    value: "large",
  });
  assert.equal(set.configOptions[0].currentValue, "large");
  assert.equal(await said("show mode && show model"), "planlarge");
  const widening = agent.request("session/set_mode", { sessionId, modeId: "yolo" });
  await (owner === laptop
    ? widening
    : assert.rejects(widening, ({ data }) => data.reason === "mode.person_required"));
  await assert.rejects(editor.prompt(sessionId, "fail out of credit"), /out of credit/);
});

hereAndOnHost("a session outlives its editor and its daemon", async ({ laptop, owner, where }) => {
  const first = await openEditor(laptop, where);
  const { sessionId } = await first.start();
  const turn = first.prompt(sessionId, `stream 5 && gate ${laptop.path("go")} && say end`);
  await until(() => first.updates.length >= 5);
  await laptop.killDaemon();
  laptop.write("go", "");
  assert.equal((await turn).stopReason, "end_turn");
  assert.equal(first.text(), `${streamed(5)}end`);

  first.answer = () => new Promise(() => {});
  first.agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text: "ask" }] });
  await until(() => first.asked.length === 1);
  await first.program.end();
  assert.equal((await first.program.done()).code, 0);

  const second = await openEditor(laptop, where);
  const { loadSession, sessionCapabilities } = second.greeting.agentCapabilities;
  assert.deepEqual([loadSession, Object.keys(sessionCapabilities).sort()], [true, ["list", "resume"]]);
  const { sessions } = await second.agent.request("session/list", { cwd: laptop.work });
  assert.deepEqual(sessions.map((session) => session.sessionId), [sessionId]);
  await second.agent.request("session/load", { sessionId, cwd: laptop.work, mcpServers: [] });
  await until(() => second.updates.some(({ content }) => content?.text === "allowed"));
  assert.equal(second.text(), `${streamed(5)}endallowed`);

  const third = await openEditor(laptop, where);
  await third.agent.request("session/resume", { sessionId, cwd: laptop.work });
  await third.prompt(sessionId, "say again");
  assert.equal(third.text(), "again");
  await until(() => second.updates.length >= 2);
  assert.equal(second.text("user_message_chunk"), "say again", "one editor sees what another sends");
  assert.equal(promptsIn(owner.path("journal")).length, 3);
});

hereAndOnHost(
  "an editor is not the person for a session that it did not start",
  async ({ laptop, start }) => {
    const ref = await start("theirs");
    const editor = await openEditor(laptop, []);
    await editor.agent.request("session/resume", { sessionId: ref, cwd: laptop.work });
    await laptop.ok(["send", ref, "--no-wait", "ask"]);
    await until(() => editor.updates.some(({ content }) => /only a person may allow/.test(content?.text)));
    assert.equal((await laptop.json(["info", ref])).status, "waiting");

    // Cancelling its own waiting prompt leaves the other's turn alone.
    const queued = editor.prompt(ref, "say never");
    await editor.agent.notify("session/cancel", { sessionId: ref });
    assert.equal((await queued).stopReason, "cancelled");
    const { status, queued: waiting } = await laptop.json(["info", ref]);
    assert.deepEqual([status, waiting], ["waiting", 0]);
  },
);

test("an agent on acpmux stdio is no editor", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const start = JSON.stringify({
    jsonrpc: "2.0",
    id: 1,
    method: "session/new",
    params: { cwd: laptop.work },
  });
  const answer = async (env) => {
    const program = laptop.spawn(["stdio", "--mode", "yolo"], { env });
    program.write(`${start}\n`);
    return JSON.parse((await program.waitFor(/^.*\n/))[0]);
  };
  assert.equal((await answer({})).result.modes.currentModeId, "yolo");
  assert.equal((await answer({ ACPMUX_SESSION: "some-agent" })).error.data.reason, "mode.person_required");
});

hereAndOnHost("an editor's cancel leaves another client's turn alone", async ({ laptop, where }) => {
  const editor = await openEditor(laptop, where);
  const { sessionId } = await editor.start();
  await editor.prompt(sessionId, "say mine");
  const stopped = Promise.withResolvers();
  editor.answer = () => stopped.promise;
  await laptop.ok(["send", sessionId, "--no-wait", "ask"]);
  await until(() => editor.asked.length === 1);

  // ACP has a client that cancels answer every open request with `cancelled`.
  await editor.agent.notify("session/cancel", { sessionId });
  stopped.resolve({ outcome: { outcome: "cancelled" } });
  // A second cancel, whose effect can be awaited, goes the same way behind them.
  await laptop.ok(["info", sessionId]);
  const queued = editor.prompt(sessionId, "say never");
  await editor.agent.notify("session/cancel", { sessionId });
  assert.equal((await queued).stopReason, "cancelled");
  assert.equal((await laptop.json(["info", sessionId])).status, "waiting");
});

hereAndOnHost("an editor hears of settings that are changed elsewhere", async ({ laptop, where }) => {
  const editor = await openEditor(laptop, where);
  const { sessionId } = await editor.start();
  const all = (kind) => editor.updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  const modes = () => all("current_mode_update").map(({ currentModeId }) => currentModeId).join();
  const options = () => all("config_option_update").at(-1).configOptions.map((o) => o.currentValue).join();

  await laptop.ok(["set", sessionId, "mode=plan"]);
  await until(() => modes() === "plan" && options() === "small,low,plan", 10_000);
  await laptop.ok(["set", sessionId, "model=large", "effort=high"]);
  await until(() => options() === "large,high,plan");
  await editor.prompt(sessionId, "mode yolo");
  await until(() => modes() === "plan,yolo,plan");
  await editor.prompt(sessionId, "mode normal");
  await until(() => modes() === "plan,yolo,plan,normal" && options() === "large,high,normal");
});

test("session/list finds a folder's sessions however it is spelled", needs("git"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const repo = await repository(laptop, "work/repo");
  Deno.symlinkSync(repo, laptop.path("link"));
  await laptop.ok(["new", "-n", "plain", "--cwd", repo]);
  const { cwd } = await laptop.json(["new", "-n", "lead", "--cwd", `${repo}/src`, "--worktree"]);
  await laptop.ok(["new", "-n", "helper", "--cwd", cwd, "--worktree"]);
  const { agent } = await openEditor(laptop, []);
  const TABLE = [
    [repo, "helper,lead,plain"],
    [`${repo}/`, "helper,lead,plain"],
    [laptop.path("link"), "helper,lead,plain"],
    [`${repo}/src`, "helper,lead"],
    [cwd, "helper,lead"],
    [laptop.work, ""],
    [laptop.path("missing"), ""],
  ];
  for (const [cwd, names] of TABLE) {
    const { sessions } = await agent.request("session/list", { cwd });
    assert.equal(sessions.map(({ title }) => title).sort().join(), names, cwd);
  }
});

hereAndOnHost("the error for an unknown session names it", async ({ laptop, owner }) => {
  const { agent } = await openEditor(laptop, []);
  const sessionId = owner === laptop ? "nonesuch" : "box/nonesuch";
  const REQUESTS = {
    "session/load": { cwd: laptop.work, mcpServers: [] },
    "session/resume": { cwd: laptop.work },
    "session/prompt": { prompt: [{ type: "text", text: "hi" }] },
    "session/set_mode": { modeId: "plan" },
    "session/set_config_option": { configId: "model", value: "large" },
  };
  for (const [method, params] of Object.entries(REQUESTS)) {
    const { code, data } = await agent.request(method, { sessionId, ...params }).catch((error) => error);
    assert.deepEqual([code, data.sessionId, data.reason], [-32002, sessionId, "session.not_found"], method);
  }
});
