/** `--env`, `--mcp`, `--add-dir`, `--system-prompt` and presets, here and through a host's refusal. */
import assert from "node:assert/strict";
import { callersOf, paste, startOver, tab, treeOf } from "../support/callers.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { latestCall, promptsIn } from "../support/scripted.ts";
import { filesWith } from "../support/store.ts";
import { threeWays } from "../support/three_ways.ts";
import { needs, test } from "../support/world.ts";

const SECRET = "zqsecret 'a' $b";
const SERVERS = { db: { command: "db", args: [SECRET], env: { KEY: SECRET } } };
const AS_ACP = [{ name: "db", command: "db", args: [SECRET], env: [{ name: "KEY", value: SECRET }] }];
const reply = async (machine, ref, text) => (await machine.json(["send", ref, text])).reply;

test("start flags last through a restart, with their secrets in one owner-only file", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const [journal, other] = [laptop.path("journal"), laptop.mkdir("other")];
  const mcp = laptop.write(
    "mcp.json",
    JSON.stringify({ mcpServers: { ...SERVERS, web: { type: "http", url: "http://x.invalid/${TOKEN}" } } }),
  );
  const flags = [
    "--env",
    `KEY=${SECRET}`,
    "--mcp",
    mcp,
    "--add-dir",
    "../other",
    "--system-prompt",
    "Be brief",
  ];
  const { stdout, stderr } = await laptop.run(["new", "-n", "s", ...flags], { env: { TOKEN: "zqsecret" } });
  assert.equal(stdout, "s\n", stderr);
  assert.match(stderr, /takes no system prompt[^]*takes no additional folders[^]*takes no http MCP servers/);
  await laptop.ok(["send", "s", "/help"]);
  await laptop.ok(["send", "s", "first"]);
  await laptop.ok(["daemon", "stop", "--end-agents"]);
  await laptop.ok(["send", "s", "second"]);
  assert.deepEqual(promptsIn(journal).map((text) => text.replace(/^.*\n\nBe brief\n\n/, "+")), [
    "/help",
    "+first",
    "second",
  ]);
  const { mcpServers, additionalDirectories } = latestCall(journal, "session/resume");
  assert.deepEqual(mcpServers, [...AS_ACP, {
    type: "http",
    name: "web",
    url: "http://x.invalid/zqsecret",
    headers: [],
  }]);
  assert.deepEqual(additionalDirectories.map((path) => Deno.realPathSync(path)), [other]);

  for (const args of [["info", "s", "--json"], ["log", "s", "--json"], ["export", "s"]]) {
    assert.doesNotMatch(await laptop.ok(args), /zqsecret/);
  }
  const [file, ...others] = await filesWith(laptop, "zqsecret");
  assert.deepEqual([file.split("/")[0], others, Deno.statSync(`${laptop.acpmuxHome}/${file}`).mode & 0o777], [
    "secrets",
    [],
    0o600,
  ]);
  assert.equal(await reply(laptop, "s", "env KEY"), SECRET);
  await laptop.ok(["kill", "s", "--purge"]);
  assert.deepEqual(await filesWith(laptop, "zqsecret"), []);

  await laptop.ok(["new", "-m", "demo", "-n", "d", "--system-prompt", "Be brief"]);
  assert.match(await reply(laptop, "d", "recall"), /"systemPrompt":"Be brief"/);
});

test("an MCP file is read as users save it, or refused with the cause", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const plain = JSON.stringify({ mcpServers: SERVERS }, null, 2);
  await laptop.ok([
    "new",
    "--mcp",
    laptop.write("é.json", `\ufeff// mine\r\n${plain.replaceAll("\n", "\r\n")}`),
  ]);
  assert.deepEqual(latestCall(laptop.path("journal"), "session/new").mcpServers, AS_ACP);
  const TABLE = [
    ['{"mcpServers": {\n"a": zqsecret}}', /line 2/],
    ["{}", /no "mcpServers"/],
    ['{"mcpServers": {"a": {}}}', /mcpServers\.a: give it a command or a url/],
    ['{"mcpServers": {"a": {"command": "${UNSET}"}}}', /UNSET}, which is not set/],
    ["[".repeat(100_000), /mcp\.json/],
  ];
  for (const [text, cause] of TABLE) {
    const { data, message } = await laptop.refused(["new", "--mcp", laptop.write("mcp.json", text)]);
    assert.equal(data.reason, "mcp.invalid");
    assert.match(message, cause);
    assert.doesNotMatch(message, /zqsecret/);
  }
});

test("a preset applies under the flags, and shows no secret", async (world) => {
  const review = {
    description: "Careful",
    model: "large",
    policy: "deny-all",
    tags: { a: "1" },
    env: { KEY: SECRET, B: "1" },
    mcpServers: SERVERS,
  };
  const laptop = scriptedMachine(world, "laptop", { presets: { review } });
  const session = await laptop.json([
    "new",
    "-n",
    "s",
    "-p",
    "review",
    "--policy",
    "ask",
    "--tag",
    "b=2",
    "--env",
    "B=2",
  ]);
  assert.partialDeepStrictEqual(session, {
    model: "large",
    policy: "ask",
    tags: { a: "1", b: "2" },
    preset: "review",
  });
  assert.equal(await reply(laptop, "s", "env KEY && env B"), `${SECRET}2`);
  for (const flags of [[], ["--json"]]) {
    assert.doesNotMatch(await laptop.ok(["preset", "ls", ...flags]), /zqsecret/);
  }
  assert.match(await laptop.ok(["preset", "ls"]), /review .* KEY,B +db +Careful/);
  assert.deepEqual(await tab(laptop, "new -p "), ["review"]);
  const refusal = await laptop.refused(["run", "-p", "reveiw", "show model"]);
  assert.equal(refusal.data.reason, "preset.unknown");
  assert.match(await paste(refusal, laptop), /large/);
});

test(
  "a peer gets the host's preset, whose variables apply and whose policy is judged",
  needs("sshd", "ssh"),
  async (world) => {
    const { laptop, box } = await threeWays(world);
    box.updateConfig({
      presets: {
        p: { env: { KEY: "box" }, mcpServers: SERVERS },
        wide: { policy: "approve-edits", env: { KEY: "wide" } },
      },
    });
    laptop.updateConfig({ presets: { p: { model: "large" } } });
    const { stderr } = await laptop.run(["new", "--host", "peer", "-n", "s", "-p", "p"]);
    assert.match(stderr, /peer has a preset "p" of its own/);
    assert.equal(await reply(laptop, "peer/s", "env KEY && show model"), "boxsmall");
    await laptop.ok(["kill", "peer/s"]);
    await laptop.ok(["ensure", "peer/s"]);
    assert.deepEqual((await tab(laptop, "new --host peer -p ")).sort(), ["p", "wide"]);
    assert.equal(
      (await laptop.refused(["new", "--host", "peer", "-p", "p", "--env", "A=1"])).data.reason,
      "remote.field_refused",
    );

    const refusal = await laptop.refused(["new", "--host", "box", "-n", "w", "-p", "wide"]);
    assert.equal(refusal.data.reason, "remote.policy_refused");
    await paste(refusal, laptop, box);
    assert.deepEqual([(await box.json(["info", "w"])).policy, await reply(laptop, "box/w", "env KEY")], [
      "approve-edits",
      "wide",
    ]);

    // A link with the token alone gets this machine's.
    await laptop.ok(["new", "--host", "web", "--cwd", box.work, "-n", "t", "-p", "p"]);
    assert.equal(await reply(laptop, "web/t", "env KEY && show model"), "(unset)large");
    assert.equal((await laptop.refused(["preset", "ls", "--host", "web"])).data.reason, "access.denied");
    const { remote } = await callersOf(box);
    assert.equal(
      (await startOver(remote, box.work, { preset: "p" })).error.data.reason,
      "remote.field_refused",
    );
  },
);

for (const host of ["box", "peer", "web"]) {
  test(
    `a refused start that needs something from here ends with a command that works (${host})`,
    needs("sshd", "ssh"),
    async (world) => {
      const { laptop, box } = await threeWays(world);
      laptop.updateConfig({
        presets: { mine: { env: { KEY: SECRET }, mcpServers: SERVERS, systemPrompt: "Two\nlines" } },
      });
      const opened = () => latestCall(box.path("journal"), "session/new");
      const hasEnv = async (ref) => assert.equal(await reply(laptop, ref, "env KEY"), SECRET);
      const hasServers = () => assert.deepEqual(opened().mcpServers, AS_ACP);
      const hasFile = () =>
        assert.equal(latestCall(box.path("journal"), "session/prompt").prompt[1].name, "notes.txt");
      const NEEDS = [
        [["--env", `KEY=${SECRET}`], hasEnv],
        [["--mcp", laptop.write("mcp.json", JSON.stringify({ mcpServers: SERVERS }))], hasServers],
        [
          ["--add-dir", box.mkdir("more")],
          () => assert.deepEqual(opened().additionalDirectories, [box.path("more")]),
        ],
        [["-p", "mine"], (ref) => hasServers() ?? hasEnv(ref)],
        ...host === "web" ? [] : [[["--attach", laptop.write("notes.txt", "text")], hasFile]],
      ];
      const REFUSALS = [["--cwd", box.work], ["--cwd", box.work, "--policy", "approve-all"], [
        "--cwd",
        box.mkdir("out"),
      ], ["--cwd", box.path("out/new"), "--mode", "plan"]];
      let count = 0;
      for (const [flags, check] of NEEDS) {
        for (const refused of REFUSALS.slice(flags[0] === "--attach" ? 1 : 0)) {
          const name = `s${++count}`;
          const error = await laptop.refused([
            "run",
            "--host",
            host,
            "-n",
            name,
            ...refused,
            ...flags,
            "say hello",
          ]);
          if (host === "box") assert.doesNotMatch(JSON.stringify(error), /zqsecret/);
          assert.match(await paste(error, laptop, box), /hello/);
          await check(`${host}/${name}`);
          await box.ok(["kill", name, "--purge"]);
        }
        if (host !== "box" || flags[0] === "--attach") continue;
        await laptop.ok(["run", "--host", host, "-n", "fixed", "--fix", ...flags, "say hello"]);
        await check("box/fixed");
        await box.ok(["kill", "fixed", "--purge"]);
      }
      if (host === "box") assert.deepEqual(treeOf(`${laptop.acpmuxHome}/outgoing`), []);
    },
  );
}
