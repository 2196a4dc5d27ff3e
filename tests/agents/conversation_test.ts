/** The whole conversation with each real agent, on a peer. */
import assert from "node:assert/strict";
import { paste } from "../support/paste.ts";
import { repository, sh } from "../support/git.ts";
import { png } from "../support/png.ts";
import { asPerson } from "../support/pty.ts";
import { eventsOf } from "../support/store.ts";
import { tmux } from "../support/tmux.ts";
import { ROOT, test, until } from "../support/world.ts";
import { startMock } from "./mock_model.ts";
import { AGENTS, setUpAgent, skipOnboarding } from "./profiles.ts";

const SLOW = { deadline: 120_000 };

async function twoMachines(world, agent) {
  const mock = await startMock();
  world.defer(mock.close);
  const [laptop, box] = [world.machine("laptop"), world.machine("box")];
  const cwd = await repository(box, "work/app");
  box.writeConfig({
    webRoots: [box.work],
    peerPolicies: ["approve-all"],
    defaultHarness: agent,
    harnesses: { [agent]: setUpAgent(box, agent, mock.url) },
  });
  await world.link(laptop, box);
  return {
    mock,
    laptop,
    box,
    cwd,
    start: ["new", "--host", "box", "--cwd", cwd, "-n", "s", "--policy", "approve-all"],
    reply: async (ref, ...args) => (await laptop.json(["send", ref, ...args], SLOW)).reply,
    /** The JSON of the request to which the model gave this answer. */
    requestFor: (text) => JSON.stringify(mock.requests.findLast(({ step }) => step?.text === text).body),
    prompts: async (ref) =>
      (await eventsOf(laptop, ref)).flatMap(({ prompt }) => prompt?.map(({ text }) => text).join("") ?? []),
  };
}

for (const agent of AGENTS) {
  test(`${agent}: a command's output and status are shown, and no call is wasted`, async (world) => {
    const { mock, laptop, start, reply } = await twoMachines(world, agent);
    await laptop.ok(start, SLOW);
    const { stderr } = await laptop.run(["send", "box/s", `@@run sh -c 'seq 101 103; exit 3'@@`], SLOW);
    // Gemini CLI tells only the model.
    const status = agent === "gemini" ? "exit status not reported" : "exit 3";
    for (const shown of [stderr, await laptop.ok(["log", "box/s"])]) {
      assert.match(shown, new RegExp(`${status}[^│]*│ 101\n.*│ 102\n.*│ 103\n`));
    }
    for (const word of ["one", "two", "three"]) assert.equal(await reply("box/s", `@@say ${word}@@`), word);
    const { title, lastLine, usage } = await laptop.json(["info", "box/s"]);
    assert.ok(title && lastLine === "three" && (usage?.size > 0 || agent === "opencode"));
    const withContext = mock.requests.filter(({ step }) => step && step.text !== "ok");
    assert.equal(withContext.length, 5, "two calls for the command, and one for each word");
  });

  test(`${agent}: an image, a file and a system prompt reach the model, after a restart too`, async (world) => {
    const { laptop, box, cwd, start, reply, requestFor } = await twoMachines(world, agent);
    await laptop.ok([...start, "--system-prompt", "Answer like a zebra"], SLOW);
    Deno.writeFileSync(laptop.path("shot.png"), png());
    await reply(
      "box/s",
      "--attach",
      laptop.path("shot.png"),
      "--attach",
      laptop.write("my notes.txt", "zqnotes\n"),
      "@@say seen@@",
    );
    assert.match(requestFor("seen"), /iVBORw0KGgo/);
    assert.match(requestFor("seen"), /like a zebra/);
    // An agent either puts the file in the prompt, or names it for the model to read.
    if (!requestFor("seen").includes("zqnotes")) {
      const [path] = /\/tmp\/[^"\s]*\.acpmux-files-\w+\/my(%20| )notes\.txt/.exec(requestFor("seen"));
      assert.match(await reply("box/s", `@@read ${decodeURI(path)}@@`), /zqnotes/);
    }
    assert.equal(await sh(box, cwd, "git status --porcelain"), "");
    await box.ok(["cancel", "s", "--force"]);
    await reply("box/s", "@@say again@@");
    assert.match(requestFor("again"), /like a zebra/);
  });

  test(`${agent}: variables, an MCP server and another folder arrive by the refusal's command`, async (world) => {
    const { laptop, box, cwd, start, reply } = await twoMachines(world, agent);
    const server = {
      command: Deno.execPath(),
      args: ["run", "-A", "--no-config", `${ROOT}tests/agents/mcp_server.ts`],
      env: { MARK: box.path("mcp-ran") },
    };
    const mcp = laptop.write("mcp.json", JSON.stringify({ mcpServers: { probe: server } }));
    if (agent === "gemini") skipOnboarding(box, agent, cwd);
    const other = box.write("other/file.txt", "zqother\n");
    await paste(
      await laptop.refused([
        ...start,
        "--env",
        "COLOUR=zqteal",
        "--mcp",
        mcp,
        "--add-dir",
        box.path("other"),
      ]),
      laptop,
      box,
    );
    await box.ok(["daemon", "stop", "--end-agents"]);
    await box.ok(["daemon", "start"]);
    assert.match(await reply("box/s", "@@run printenv COLOUR@@"), /zqteal/);
    assert.match(await reply("box/s", `@@read ${other}@@`), /zqother/);
    await until(() => Deno.statSync(box.path("mcp-ran")));
  });

  test(`${agent}: a conversation is resumed and forked`, async (world) => {
    const { laptop, box, cwd, start, reply, prompts, requestFor } = await twoMachines(world, agent);
    await laptop.ok(start, SLOW);
    await reply("box/s", "@@say first@@");
    await laptop.ok(["fork", "box/s", "-n", "f"], SLOW);
    await box.ok(["cancel", "f", "--force"]);
    assert.match(await reply("box/f", "@@count@@"), /count=2/);
    assert.match(
      await laptop.ok(["log", "box/f"]),
      agent === "gemini" ? /cannot fork[^]*summary/ : /^\n> @@say first@@\n\nfirst\n! this session is a fork/,
    );
    assert.equal(await reply("box/s", "@@say second@@"), "second");
    assert.doesNotMatch(requestFor("second"), /@@count/);

    const listing = ["conversations", "--host", "box", "-m", agent];
    let id;
    if (agent === "gemini") {
      assert.equal((await laptop.refused(listing, SLOW)).data.reason, "agent.unsupported");
      id = /"sessionId":"([^"]+)"/.exec(
        (await box.shell("cat $(grep -rl second ~/.gemini/tmp/*/chats)")).stdout,
      )[1];
    } else id = (await laptop.json(listing, SLOW)).conversations.find(({ ref }) => ref === "box/s").id;
    const resume = (
      id,
    ) => ["new", "--host", "box", "-n", "r", "--resume", id, ...agent === "gemini" ? ["--cwd", cwd] : []];
    assert.equal((await laptop.refused(resume(id), SLOW)).data.reason, "conversation.in_use");
    assert.equal(
      (await laptop.refused(resume(crypto.randomUUID()), SLOW)).data.reason,
      "conversation.not_found",
    );
    await laptop.ok(["kill", "box/s", "--purge"]);
    assert.equal((await laptop.json(resume(id), SLOW)).cwd, cwd);
    assert.deepEqual(await prompts("box/r"), ["@@say first@@", "@@say second@@"]);
    assert.match(await reply("box/r", "@@count@@"), /count=3/);
  });

  test(`${agent}: native opens the conversation, and takes back what was said`, async (world) => {
    const { box, cwd, laptop, start, reply, prompts } = await twoMachines(world, agent);
    await laptop.ok(start, SLOW);
    await reply("box/s", "@@say first@@");
    const { ready, leave } = skipOnboarding(box, agent, cwd);
    const terminal = await tmux(box, "trap : INT; acpmux native s; trap '' INT", { columns: 120, rows: 40 });
    const shows = (pattern) =>
      until(async () => assert.match(await terminal.text(), pattern) ?? true, 60_000);
    await shows(ready);
    await terminal.paste("please @@say inside@@ ");
    await shows(/say inside/);
    await until(
      async () => (await terminal.press("Enter"), /inside[^]*[^y] inside/.test(await terminal.text())),
      60_000,
    );
    await until(async () => {
      await terminal.press(...leave);
      return assert.match(await terminal.text(), /has the conversation back/) ?? true;
    }, 30_000);
    assert.deepEqual((await prompts("box/s")).map((text) => text.trim()), [
      "@@say first@@",
      "please @@say inside@@",
    ]);
    assert.match(await reply("box/s", "@@count@@"), /count=3/);
  });
}

for (const agent of ["claude", "codex"]) {
  test(`${agent}: its question is answered`, async (world) => {
    const { laptop, start, reply } = await twoMachines(world, agent);
    assert.equal((await asPerson(laptop, [...start, "-d"])).code, 0);
    // Codex asks only while it plans.
    if (agent === "codex") await reply("box/s", "/plan");
    const turn = reply("box/s", "@@ask@@");
    const { type } = await until(async () => (await laptop.json(["pending"])).pending[0], 30_000);
    assert.equal(type, "question");
    await laptop.ok(["answer", "box/s", "blue"]);
    assert.match(await turn, /blue/);
  });
}
