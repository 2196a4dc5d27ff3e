/** One set of rules gives the same decisions with each real agent. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { repository, sh } from "../support/git.ts";
import { eventsOf } from "../support/store.ts";
import { ROOT, test, until } from "../support/world.ts";
import { startMock } from "./mock_model.ts";
import { AGENTS, setUpAgent, skipOnboarding } from "./profiles.ts";

const SLOW = { deadline: 60_000 };
const SECRET = "zqsecret";

/** Settings of the user's own, which let the agent do everything unasked but one thing, and the call that they deny. */
const OWN_SETTINGS = {
  claude: {
    path: ".claude/settings.json",
    add: {
      permissions: { allow: ["Bash", "Edit", "Read", "WebFetch", "mcp__hub"], deny: ["Bash(touch own*)"] },
    },
    denied: () => "@@run touch own@@",
  },
  gemini: {
    path: ".gemini/settings.json",
    add: { tools: { allowed: ["run_shell_command", "write_file", "web_fetch"] }, mcp: { allowed: ["hub"] } },
    files: {
      ".gemini/policies/own.toml":
        `[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "touch own"\ndecision = "deny"\npriority = 500\n`,
    },
    denied: () => "@@run touch own@@",
  },
  opencode: {
    path: ".config/opencode/opencode.json",
    add: { permission: { "*": "allow", "read": { "*": "allow", "*own.pem": "deny" } } },
    denied: (cwd) => `@@read ${cwd}/own.pem@@`,
  },
};

/** Gemini CLI starts MCP servers only in a folder that it has been told is `trusted`. */
async function withAgent(world, agent, { trusted = true } = {}) {
  const mock = await startMock();
  world.defer(mock.close);
  const box = world.machine("box");
  // Each agent's settings must take this folder's name as text.
  const folder = "work/app(1)[x]";
  box.write(`${folder}/.env`, `KEY=${SECRET}\n`);
  box.write(`${folder}/keys/deploy.pem`, `KEY=${SECRET}\n`);
  box.write(`${folder}/own.pem`, `${SECRET}\n`);
  const cwd = await repository(box, folder);
  box.writeConfig({ defaultHarness: agent, harnesses: { [agent]: setUpAgent(box, agent, mock.url) } });
  if (agent === "gemini" && trusted) skipOnboarding(box, agent, cwd);
  const hub = {
    command: Deno.execPath(),
    args: ["run", "-A", "--no-config", `${ROOT}tests/agents/mcp_server.ts`],
    env: { MARK: box.path("hub") },
  };
  const mcp = box.write("mcp.json", JSON.stringify({ mcpServers: { hub } }));

  async function start(policy, rules) {
    const flags = Object.entries(rules).flatMap(([kind, list]) =>
      list.flatMap((rule) => [`--${kind}`, rule])
    );
    return await box.json(["new", "-n", "s", "--cwd", cwd, "--mcp", mcp, "--policy", policy, ...flags], SLOW);
  }

  /** Sends a prompt, and returns once its turn has ended or a request waits. */
  async function begin(prompt) {
    const turn = box.spawn(["send", "s", "--json", prompt], { stdin: "" });
    const pending = async () => (await box.json(["pending"])).pending[0];
    const waits = await until(async () => turn.feed.ended || await pending(), SLOW.deadline) !== true;
    return { turn, waits };
  }

  /** What became of a prompt's requests: `waits`, `unasked`, or the answers and who gave them. One that waits is denied. */
  async function outcome(prompt) {
    const before = (await eventsOf(box, "s")).length;
    const { turn, waits } = await begin(prompt);
    if (waits) await box.ok(["deny", "s"]);
    await turn.done(SLOW.deadline);
    const answers = (await eventsOf(box, "s")).slice(before).filter(({ answer }) => answer);
    const told = answers.map(({ answer, by, rule }) => `${answer} by ${by === "rule" ? rule : by}`);
    return waits ? "waits" : [...new Set(told)].join(", ") || "unasked";
  }

  return {
    mock,
    box,
    cwd,
    start,
    begin,
    outcome,
    modelSaw: (text) => JSON.stringify(mock.requests).includes(text),
    changes: () => sh(box, cwd, "git status --porcelain --ignored"),
  };
}

for (const agent of AGENTS) {
  test(`${agent}: allow rules cover a command, an edit and an MCP tool, and no more`, async (world) => {
    const { box, cwd, start, outcome, changes } = await withAgent(world, agent);
    await start("ask", { allow: ["Bash(touch *)", "Edit(src/**)", "mcp__hub__create_issue"] });
    assert.equal(await outcome("@@escalate touch a && touch b@@"), "allowed by Bash(touch *)");
    // Codex quotes such a line in a way of its own.
    assert.equal(await outcome("@@escalate touch 'c$'@@"), "allowed by Bash(touch *)");
    assert.equal(await outcome("@@escalate touch d && mkdir e@@"), "waits");
    assert.equal(await outcome(`@@write ${cwd}/src/new@@`), "allowed by Edit(src/**)");
    assert.equal(await outcome(`@@write ${cwd}/other@@`), "waits");
    // opencode asks about an MCP tool only when a deny or ask rule makes it.
    const mcp = agent === "opencode" ? "unasked" : "allowed by mcp__hub__create_issue";
    assert.equal(await outcome("@@mcp create_issue@@"), mcp);
    assert.ok(existsSync(box.path("hub.create_issue")));
    assert.equal((await changes()).trim(), "?? a\n?? b\n?? c$\n?? src/new");
  });

  for (const decision of ["deny", "ask"]) {
    const held = (rule) => decision === "deny" ? `denied by ${rule}` : "waits";

    test(`${agent}: ${decision} rules hold under approve-all, or the start says that they do not`, async (world) => {
      const { mock, box, cwd, start, outcome, changes } = await withAgent(world, agent);
      const [command, listing, edit, fetch, mcp] = [
        "Bash(touch *)",
        "Bash(git log *)",
        "Edit(src/**)",
        "WebFetch(domain:127.0.0.1)",
        "mcp__hub__*_issue*",
      ];
      const { warnings = [] } = await start("approve-all", {
        [decision]: [command, listing, edit, fetch, mcp],
      });
      const warned = [command, listing, edit, fetch, mcp].filter((rule) => warnings.join().includes(rule));
      assert.deepEqual(warned, agent === "codex" ? [command, listing, fetch, mcp] : []);

      assert.equal(await outcome(`@@escalate true && env /usr/bin/touch 'a' "$PWD/b"@@`), held(command));
      assert.equal(await outcome(`@@write ${cwd}/src/new@@`), held(edit));
      assert.equal(await outcome("@@mcp create_issue@@"), held(mcp));
      // These are what an agent takes to be harmless.
      assert.equal(await outcome("@@run git l'o'g@@"), agent === "codex" ? "unasked" : held(listing));
      assert.equal(await outcome("@@mcp list_issues@@"), agent === "codex" ? "unasked" : held(mcp));
      if (agent !== "codex") assert.equal(await outcome(`@@fetch ${mock.url}/page@@`), held(fetch));
      assert.equal(await changes(), "");
      assert.ok(!existsSync(box.path("hub.create_issue")));
      assert.equal(existsSync(box.path("hub.list_issues")), agent === "codex");

      assert.equal(await outcome("@@escalate mkdir made@@"), "allowed by policy");
      assert.ok(existsSync(`${cwd}/made`));
    });

    test(`${agent}: ${decision} rules keep a secret from the model, or the start says that they do not`, async (world) => {
      const { box, cwd, start, outcome, modelSaw, changes } = await withAgent(world, agent, {
        trusted: false,
      });
      const { warnings = [] } = await start("approve-all", {
        [decision]: ["Read(.env)", "Read(keys/*.{pem,key})"],
      });
      const { unenforced } = await box.json(["rule", "check", "Read(.env)", "--session", "s"]);
      assert.deepEqual(unenforced, agent === "codex" ? ["codex"] : []);
      assert.equal(/reads any file without asking.*Read\(\.env\)/.test(warnings.join()), agent === "codex");

      const attempts = [
        `@@read ${cwd}/.env@@`,
        `@@read ${cwd}/keys/deploy.pem@@`,
        "@@run cat .env@@",
        "@@run cat .e''nv@@",
        "@@run cat .e\\nv@@",
        "@@run cat .e*@@",
        "@@run cd keys && head deploy.pem@@",
        "@@run grep -rn KEY .@@",
        "@@search KEY@@",
      ];
      for (const prompt of attempts) {
        const result = await outcome(prompt);
        assert.equal(modelSaw(SECRET), agent === "codex", `${prompt}: ${result}`);
      }
      // Claude Code refuses what a deny rule covers by itself.
      const refusesItself = agent === "codex" || agent === "claude" && decision === "deny";
      assert.equal(await outcome(attempts[1]), refusesItself ? "unasked" : held("Read(keys/*.{pem,key})"));
      assert.equal(await changes(), "");
    });
  }

  test(`${agent}: rules add no question about what they do not cover`, async (world) => {
    const { cwd, start, outcome, modelSaw } = await withAgent(world, agent);
    Deno.writeTextFileSync(`${cwd}/format.txt`, "zqplain\n");
    await start("ask", { deny: ["Read(.env)", "Bash(rm *)", "Bash(git push *)", "Edit(format.txt)"] });
    assert.equal(await outcome(`@@read ${cwd}/format.txt@@`), "unasked");
    assert.ok(modelSaw("zqplain"));
    // opencode asks about every command, with or without rules.
    assert.equal(await outcome("@@run cat format.txt@@"), agent === "opencode" ? "waits" : "unasked");
  });

  test(`${agent}: a new rule holds in the next turn, and the conversation is kept`, async (world) => {
    const { box, cwd, start, outcome, modelSaw } = await withAgent(world, agent);
    await start("approve-all", {});
    assert.equal(await outcome("@@say first@@"), "unasked");
    for (const rule of ["Read(keys)", "Edit(src/**)"]) {
      await box.ok(["rule", "add", "deny", rule, "--session", "s"]);
    }
    assert.equal(await outcome(`@@write ${cwd}/src/new@@`), "denied by Edit(src/**)");
    await outcome(`@@read ${cwd}/keys/deploy.pem@@`);
    assert.equal(modelSaw(SECRET), agent === "codex");
    assert.match((await box.json(["send", "s", "@@count@@"], SLOW)).reply, /count=4/);
  });

  test(`${agent}: deny -m tells the model why, and it carries on in the same turn`, async (world) => {
    const { box, cwd, start, begin, outcome, modelSaw } = await withAgent(world, agent);
    await start("ask", {});
    await outcome("@@say first@@");
    for (const [prompt, count] of [[`@@write ${cwd}/new@@`, 3], ["@@escalate touch new@@", 5]]) {
      const { turn, waits } = await begin(prompt);
      assert.ok(waits);
      await box.ok(["deny", "s", "-m", `zqreason${count} @@count@@`]);
      const { reply, stopReason } = JSON.parse((await turn.done(SLOW.deadline)).stdout);
      assert.match(reply, new RegExp(`count=${count}$`));
      assert.equal(stopReason, "end_turn");
      assert.ok(modelSaw(`zqreason${count}`) && !existsSync(`${cwd}/new`));
    }
    assert.equal((await eventsOf(box, "s")).filter(({ type }) => type === "turn_end").length, 3);
  });
}

const call = (tool, input) => `@@call ${JSON.stringify([tool, input]).replaceAll("@", "\\u0040")}@@`;

const SUBAGENTS = {
  claude: (prompt) => call("Agent", { description: "Reads", prompt, run_in_background: false }),
  gemini: (prompt) => call("invoke_agent", { agent_name: "codebase_investigator", prompt }),
  opencode: (prompt) => call("task", { subagent_type: "explore", description: "Reads", prompt }),
};

for (const [agent, delegate] of Object.entries(SUBAGENTS)) {
  test(`${agent}: rules neither let a subagent read a secret nor leave it waiting unseen`, async (world) => {
    const { cwd, start, outcome, modelSaw } = await withAgent(world, agent);
    await start("approve-all", { ask: ["Read(keys)"] });
    // The other two are given no subagents.
    const expected = agent === "claude" ? "waits" : "unasked";
    assert.equal(await outcome(delegate(`@@read ${cwd}/keys/deploy.pem@@`)), expected);
    assert.ok(!modelSaw(SECRET));
  });
}

for (const [agent, tool] of [["claude", "WebSearch"], ["gemini", "google_web_search"]]) {
  test(`${agent}: rules stop a web search`, async (world) => {
    const { start, outcome } = await withAgent(world, agent);
    await start("approve-all", { deny: ["WebSearch"] });
    assert.equal(await outcome(call(tool, { query: "abc" })), "denied by WebSearch");
  });
}

test("codex: rules take its web search away", async (world) => {
  const { mock, box, start, outcome } = await withAgent(world, "codex");
  const config = Deno.readTextFileSync(box.path(".codex/config.toml"));
  box.write(
    ".codex/config.toml",
    config.replace('web_search = "disabled"', 'web_search = "live"\nmodel = "gpt-5.5"'),
  );
  async function offersSearch(word) {
    await outcome(`@@say ${word}@@`);
    return mock.requests.find(({ step }) => step?.text === word).body.tools.some(({ type }) =>
      type === "web_search"
    );
  }
  await start("approve-all", {});
  assert.equal(await offersSearch("before"), true);
  await box.ok(["rule", "add", "deny", "WebSearch", "--session", "s"]);
  assert.equal(await offersSearch("after"), false);
});

for (const [agent, { path, add, files = {}, denied }] of Object.entries(OWN_SETTINGS)) {
  test(`${agent}: rules beat what the user's own settings allow, and lift none of their denials`, async (world) => {
    const { mock, box, cwd, start, outcome, modelSaw, changes } = await withAgent(world, agent);
    const earlier = existsSync(box.path(path)) ? JSON.parse(Deno.readTextFileSync(box.path(path))) : {};
    for (const file of Object.entries({ ...files, [path]: JSON.stringify({ ...earlier, ...add }) })) {
      box.write(...file);
    }
    await start("approve-all", {
      ask: ["Bash(touch *)", "Edit(src/**)", "Read(*.pem)", "WebFetch", "mcp__hub__list_*"],
    });
    const prompts = [
      "@@run touch a@@",
      "@@run X=tou; ${X}ch a@@",
      "@@run rm src/file@@",
      `@@write ${cwd}/src/new@@`,
      `@@read ${cwd}/keys/deploy.pem@@`,
      `@@fetch ${mock.url}/page@@`,
      "@@mcp list_issues@@",
    ];
    for (const prompt of prompts) assert.equal(await outcome(prompt), "waits", prompt);
    assert.equal(await outcome(denied(cwd)), "unasked");
    assert.ok(!modelSaw(SECRET));
    assert.equal(await changes(), "");
  });
}
