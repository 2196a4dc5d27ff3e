/** `acpmux mcp`, through the official client. */
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { codeTest } from "../support/code.ts";
import { latestCall, question, scripted, streamed } from "../support/scripted.ts";
import { BINARY, test } from "../support/world.ts";

/** Connects to a server as ACP describes one. `call` gives a result's JSON, and `refused` an error's data. */
async function connect(world, machine, { command = BINARY, args = ["mcp"], env = [] } = {}) {
  const client = new Client({ name: "test", version: "1" });
  const variables = { ...machine.env, ...Object.fromEntries(env.map(({ name, value }) => [name, value])) };
  await client.connect(new StdioClientTransport({ command, args, env: variables, cwd: machine.work }));
  world.defer(() => client.close());
  const run = async (fails, name, input = {}) => {
    const { isError = false, content: [{ text }] } = await client.callTool({ name, arguments: input });
    assert.equal(isError, fails, `${name} ${JSON.stringify(input)}: ${text}`);
    return text.startsWith("{") ? JSON.parse(text) : { error: { data: { reason: "schema" } } };
  };
  return {
    client,
    call: (...args) => run(false, ...args),
    refused: async (...args) => (await run(true, ...args)).error.data,
  };
}

/** The tools as the latest agent of a machine was given them. */
function toolsOfLatest(world, machine) {
  return connect(world, machine, latestCall(machine.path("journal"), "session/new").mcpServers.at(-1));
}

function useScripted(...machines) {
  for (const machine of machines) {
    machine.updateConfig({
      defaultHarness: "scripted",
      harnesses: { scripted: scripted({ journal: machine.path("journal") }) },
    });
  }
}

codeTest("the tools start, prompt, wait, page, answer, cancel and kill", async ({ world, laptop, repo }) => {
  useScripted(laptop);
  const { client, call, refused } = await connect(world, laptop);
  assert.deepEqual((await client.listTools()).tools.map(({ name }) => name), [
    "start",
    "send",
    "wait",
    "last",
    "list",
    "diff",
    "answer",
    "cancel",
    "kill",
  ]);
  assert.equal(
    (await call("start", {
      name: "a",
      cwd: repo,
      sync: true,
      questions: true,
      tag: "job=1",
      prompt: "sh echo x >made",
    })).ref,
    "a",
  );
  assert.equal((await call("wait", { session: "a" })).sessions[0].status, "ready");
  assert.match((await call("diff", { session: "a" })).patch, /^\+x$/m);

  let page = await call("send", { session: "a", prompt: "stream 500 100" });
  const pages = [page.reply];
  while (page.next) pages.push((page = await call(page.next.tool, page.next.arguments)).reply);
  assert.deepEqual([pages.length, pages.join("")], [3, streamed(500, 100)]);

  const late = await call("send", { session: "a", prompt: "hang", timeout: 0.2 });
  const again = await call(late.next.tool, { ...late.next.arguments, timeout: 0.2 });
  assert.deepEqual([late.timedOut, again.running], [true, ["a"]]);
  const bulk = await call("send", { tag: "job", prompt: "say queued", timeout: 0.5 });
  assert.deepEqual([bulk.timedOut, bulk.next.arguments.session], [true, ["a"]]);
  assert.equal((await call("cancel", { tag: "job" })).results[0].cancelled, true);

  await refused("send", { session: "a", prompt: question({ colour: { type: "string" } }) });
  await call("answer", { session: "a", values: "red" });
  await call("wait", { session: "a" });
  assert.match((await call("last", { session: "a" })).reply, /"red"/);
  assert.match((await refused("send", { session: "a", prompt: "ask" })).try, /^acpmux (allow|pending) /);
  await refused("answer", { session: "a", values: "allow" });
  assert.equal((await call("list", { status: "waiting" })).sessions.length, 1);
  assert.equal((await call("kill", { session: "a", purge: true, discard: true })).purged, true);
});

codeTest(
  "inside an agent they reach only its descendants, and give those nothing that it lacks",
  async (t) => {
    const { world, laptop, box, repo, json } = t;
    useScripted(laptop, box);
    await json(["new", "-n", "stranger", "--tag", "job=1"]);
    const lead = await json([
      "new",
      "-n",
      "lead",
      "--orchestrate",
      "--policy",
      "approve-edits",
      "--cwd",
      "src",
      "--deny",
      "Read(**/.env)",
    ], { env: { OF_LEAD: "yes" } });
    const { call, refused } = await toolsOfLatest(world, laptop);
    const child = await call("start", { name: "child", tag: ["job=1"] });
    assert.deepEqual([child.parent, child.policy, child.cwd], [lead.sessionId, "approve-edits", lead.cwd]);
    assert.equal((await call("send", { session: "child", prompt: "env OF_LEAD" })).reply, "yes");
    assert.equal((await json(["rule", "check", "Read(.env)", "--session", "child"])).decision, "deny");
    assert.equal((await call("start", { name: "far", host: "box", policy: "ask" })).ref, "box/far");
    assert.deepEqual((await call("list")).sessions.map(({ ref }) => ref).sort(), ["box/far", "child"]);
    assert.deepEqual((await call("cancel", { tag: "job" })).results.map(({ ref }) => ref), ["child"]);
    for (const session of ["stranger", "lead", "@", "str", lead.sessionId]) {
      for (const tool of ["last", "kill", "diff", "wait"]) {
        assert.equal(
          (await refused(tool, { session })).reason,
          "session.not_found",
        );
      }
    }

    await t.here("ln -s .. src/out; echo secret >src/.env; echo say from a file >src/task");
    assert.equal(
      (await call("send", { session: "child", "prompt-file": "task" })).reply.trim(),
      "from a file",
    );
    const REFUSED = [
      ...[{ policy: "approve-all" }, { cwd: repo }, { cwd: "out" }, { sync: true }, { worktree: true }, {
        host: "box",
        cwd: "~",
      }].map((input) => [input, "family.refused"]),
      ...["../.gitignore", "out/.gitignore", ".env"].map((
        attach,
      ) => [{ prompt: "hi", attach }, "family.refused"]),
      ...["env", "mcp", "mode", "share", "fix", "allow", "preset", "add-dir", "resume"].map((
        flag,
      ) => [{ [flag]: "x" }, "schema"]),
      [{ host: "box" }, "remote.policy_refused"],
    ];
    for (const [input, reason] of REFUSED) {
      const data = await refused("start", input);
      assert.deepEqual([data.reason, !!data.try], [reason, reason !== "schema"], JSON.stringify(input));
    }
    assert.equal((await json(["ls"])).sessions.length, 4);
    await t.here((await refused("start", { policy: "approve-all", name: "wide" })).try);
    assert.equal((await json(["info", "wide"])).policy, "approve-all");
  },
);

codeTest(
  "a peer's family stays in the roots and on that host, and the token alone gives no tools",
  async (t) => {
    const { world, laptop, box, json } = t;
    useScripted(laptop, box);
    await world.link(box, laptop);
    await json(["new", "--host", "box", "--sync", "-n", "lead", "--orchestrate"]);
    const { call, refused } = await toolsOfLatest(world, box);
    assert.match((await call("start", { name: "plain" })).cwd, /\/scratch\//);
    assert.equal(
      (await call("send", {
        session: (await call("start", { sync: true })).ref,
        prompt: "sh test -e src/file",
      })).reply.includes('"code":0'),
      true,
    );
    assert.equal((await call("start", { host: "auto", scratch: true })).host, null);
    assert.equal((await refused("start", { host: "laptop" })).reason, "family.refused");
    const outside = await refused("start", { cwd: "src" });
    assert.deepEqual([outside.reason, !!outside.try], ["remote.cwd_outside_roots", true]);

    const guest = world.machine("guest");
    await world.link(guest, box, { as: "remote" });
    const { data } = await guest.refused(["new", "--host", "box", "--orchestrate", "--cwd", box.work]);
    assert.deepEqual([data.reason, data.fields.includes("orchestrate")], ["remote.field_refused", true]);
  },
);

test("a family has a limit in depth and in size, even in a burst", async (world) => {
  const laptop = world.machine("laptop", { config: {} });
  useScripted(laptop);
  laptop.updateConfig({ familyLimits: { depth: 2, sessions: 5 } });
  await laptop.json(["new", "-n", "lead", "--orchestrate"]);
  const generations = [await toolsOfLatest(world, laptop)];
  for (const name of ["child", "grandchild"]) {
    await generations.at(-1).call("start", { name, orchestrate: true });
    generations.push(await toolsOfLatest(world, laptop));
  }
  assert.equal((await generations[2].refused("start")).reason, "family.too_large");
  const burst = await Promise.all(
    [1, 2, 3, 4].map(() => generations[0].client.callTool({ name: "start", arguments: {} })),
  );
  assert.equal(burst.filter(({ isError }) => !isError).length, 2);
  await generations[0].call("kill", { session: "grandchild" });
  const { ref } = await generations[1].call("start");
  await generations[0].call("kill", { session: "child", purge: true });
  await generations[0].call("kill", { session: ref });
});

codeTest("no tool shows or sends a file that its agent may not read", { remote: false }, async (t) => {
  const { world, laptop, here, json } = t;
  useScripted(laptop);
  await here("echo secret >.env");
  for (const restraint of [["--deny", "Read(src/file)"], ["--policy", "deny-all"]]) {
    const lead = await json(["new", "--orchestrate", ...restraint]);
    const { call, refused } = await toolsOfLatest(world, laptop);
    const { ref: session } = await call("start");
    await here("echo secret >>src/file");
    for (
      const [tool, input] of [["send", { session, "prompt-file": "src/file" }], ["diff", { session }], [
        "start",
        { sync: true, copy: ".env" },
      ]]
    ) {
      assert.equal((await refused(tool, input)).reason, "family.refused", `${tool} ${restraint}`);
    }
    assert.equal((await call("diff", { session, stat: true })).files.length, 1);
    assert.deepEqual((await json(["info", (await json(["fork", lead.ref])).ref])).given.mcpServers, [
      "acpmux",
    ]);
  }
});
