/** What deny and ask rules become in each agent's own settings. `tests/agents` shows that the agents obey them. */
import assert from "node:assert/strict";
import { dirname } from "node:path";
import { builtInHarness } from "../../src/agents/harnesses.ts";
import { ownRules, whyUnenforced } from "../../src/agents/own_rules.ts";
import { lineClues, readClues } from "../../src/agents/own_rules/clues.ts";
import { parseRule } from "../../src/protocol/rule_syntax.ts";

const parsed = (texts) => texts.map((text) => parseRule(text, "deny"));

/** The settings for an agent in `HOME/app`, whose user has these files. `HOME` is spelled `/h` in the result. */
function settings(agent, { deny = [], ask = [] }, { files = {}, ...place } = {}) {
  const home = Deno.makeTempDirSync();
  try {
    for (const [path, content] of Object.entries(files)) {
      Deno.mkdirSync(dirname(`${home}/${path}`), { recursive: true });
      Deno.writeTextFileSync(
        `${home}/${path}`,
        typeof content === "string" ? content : JSON.stringify(content),
      );
    }
    const where = { cwd: `${home}/app`, userHome: home, dir: "/own", env: {}, meta: {}, ...place };
    const own = ownRules(builtInHarness(agent), { deny: parsed(deny), ask: parsed(ask) }, where);
    return JSON.parse(JSON.stringify(own).replaceAll(home, "/h"));
  } finally {
    Deno.removeSync(home, { recursive: true });
  }
}

const claudeLists = (rules, place) =>
  settings("claude", rules, place).meta.claudeCode.options.settings.permissions;
const geminiPolicy = (rules, files) => Object.values(settings("gemini", rules, { files }).files)[0];
const priorities = (policy) => [...new Set(policy.match(/(?<=^priority = )\d+/gm))].map(Number).sort();
function opencodePermission(rules, permission) {
  const files = { ".config/opencode/opencode.jsonc": `// Mine\n${JSON.stringify({ permission })}` };
  return JSON.parse(settings("opencode", rules, { files }).env.OPENCODE_PERMISSION);
}

Deno.test("a rule's clue is in every spelling of what it covers", () => {
  const commands = [
    ["Bash(rm -rf *)", ["rm "]],
    ["Bash(/usr/bin/git push --force *)", ["git", "push"]],
    ["Bash(A=b npm run:*)", ["npm", "run"]],
    ["Bash(cat ./x)", ["cat "]],
    ["Bash(* --force)", []],
    ["Bash", []],
  ];
  for (const [rule, clue] of commands) {
    assert.ok(lineClues(parsed([rule]), "/h/app").some((found) => String(found) === String(clue)), rule);
  }
  const paths = [
    ["Read(**/.env)", [[".env"]]],
    ["Read(secrets/**)", [["secrets"]]],
    ["Read(keys/id_*.{pem,key})", [["id_", ".key"], ["id_", ".pem"]]],
    ["Read(my [ck]afé (1))", [["my", "af", "1"]]],
    ["Read(~/.ssh)", [[".ssh"]]],
    // A relative path need not name a folder that the session is in.
    ["Read(~/app/**)", [[]]],
    ["Read(../*)", [[]]],
  ];
  for (const [rule, clues] of paths) assert.deepEqual(readClues(parsed([rule]), "/h/app"), clues, rule);
});

Deno.test("the settings do not depend on the rules' order, and are empty where an agent needs none", () => {
  const deny = [
    "Read(.env)",
    "Bash(rm *)",
    "Read(~/.ssh)",
    "mcp__b",
    "mcp__a__x",
    "WebSearch",
    "Edit(a)",
    "WebFetch",
  ];
  for (const agent of ["claude", "codex", "gemini", "opencode"]) {
    assert.deepEqual(
      settings(agent, { deny }),
      settings(agent, { deny: [...deny, ...deny].reverse() }),
      agent,
    );
    assert.deepEqual(settings(agent, {}), {}, agent);
  }
  for (const agent of ["codex", "opencode", "demo"]) {
    assert.deepEqual(settings(agent, { deny: ["Bash(rm *)", "Edit(a)"] }), {}, agent);
  }
});

Deno.test("thousands of rules still fit in one argument or variable", () => {
  const deny = Array.from({ length: 1000 }, (_, n) => [`Bash(tool${n} *)`, `Read(file${n})`, `mcp__s${n}`])
    .flat();
  const lists = claudeLists({ deny });
  assert.deepEqual(lists.ask, ["Grep", "Read", "mcp__*", "Bash"]);
  assert.ok(lists.deny.length > 500 && lists.deny.join().length <= 24_000);
  assert.deepEqual(Object.keys(opencodePermission({ deny }, {})), [
    "*_* *",
    "grep *",
    "glob *",
    "list *",
    "read *",
    "task *",
  ]);
});

Deno.test("Claude Code denies by itself only what a Read rule surely covers", () => {
  const cases = [
    ["Read(.env)", ["Read(//h/app/**/.env)"]],
    ["Read(/etc/*.{a,b})", [
      "Read(//etc/*.a)",
      "Read(//etc/*.b)",
      "Read(//h/app/etc/*.a)",
      "Read(//h/app/etc/*.b)",
    ]],
    ["Read(../x)", ["Read(//h/x)"]],
    ["Read(~/a(1)\\*)", [String.raw`Read(//h/a\(1\)\\*)`]],
    ["Read(key?)", []],
    ["Edit(a)", []],
  ];
  for (const [rule, denied] of cases) assert.deepEqual(claudeLists({ deny: [rule] }).deny, denied, rule);
  assert.deepEqual(claudeLists({ ask: ["Read(.env)"] }).deny, []);
});

Deno.test("Claude Code keeps the rest of its _meta", () => {
  const around = (permissions) => ({
    x: 1,
    claudeCode: { options: { y: 2, settings: { z: 3, permissions } } },
  });
  assert.deepEqual(
    settings("claude", { ask: ["WebSearch"] }, { meta: around({ deny: ["Agent"] }) }).meta,
    around({ deny: ["Agent"], ask: ["WebSearch"] }),
  );
});

Deno.test("Codex's web search is turned off beside the user's other overrides", () => {
  const { env } = settings("codex", { deny: ["WebSearch"] }, { env: { CODEX_CONFIG: '{"model":"m"}' } });
  assert.deepEqual(JSON.parse(env.CODEX_CONFIG), { model: "m", web_search: "disabled" });
});

Deno.test("Gemini CLI still loads the user's policies, and none of the repository's", () => {
  const args = (files) => settings("gemini", { deny: ["WebFetch"] }, { files }).args;
  const ours = "--policy=/own/gemini-policy.toml";
  assert.deepEqual(args({ "app/.gemini/settings.json": { policyPaths: ["x"] } }), [
    "--policy=/h/.gemini/policies",
    ours,
  ]);
  assert.deepEqual(args({ ".gemini/settings.json": { policyPaths: ["~/p"] } }), ["--policy=/h/p", ours]);
  assert.throws(() => settings("gemini", { deny: ["WebFetch"] }, { dir: "/a,b" }), /comma/);
});

Deno.test("Gemini CLI's rules stay under the user's denials, and above the allowances of its settings", () => {
  const rule = (decision, priority) =>
    `[[rule]]\ntoolName = "x"\ndecision = "${decision}"\npriority = ${priority}\n`;
  const cases = [
    [{}, [999]],
    [{ ".gemini/policies/a.toml": rule("allow", 10) + rule("deny", 200) }, [199]],
    [{ ".gemini/policies/a.toml": rule("deny", "0x10") }, [0]],
    [{ "app/.gemini/settings.json": { tools: { exclude: ["x"] } } }, [399]],
    [{ ".gemini/settings.json": { tools: { allowed: ["run_shell_command(git)"] } } }, [289, 301]],
    [{ ".gemini/settings.json": { tools: { core: ["run_shell_command"] } } }, [239, 251]],
  ];
  for (const [files, expected] of cases) {
    assert.deepEqual(
      priorities(geminiPolicy({ deny: ["Bash(git push *)"] }, files)),
      expected,
      JSON.stringify(files),
    );
  }
});

Deno.test("a rule's text cannot add to Gemini CLI's policy", () => {
  const policy = geminiPolicy({ deny: ['Read(a"\ndecision = "allow"\n(b|c)+\\\\)'] });
  assert.deepEqual([...new Set(policy.match(/^decision.*/gm))].sort(), [
    'decision = "ask_user"',
    'decision = "deny"',
  ]);
  assert.doesNotMatch(policy, /b\|c/);
});

Deno.test("no pattern is one that Gemini CLI would drop", () => {
  const long = Array(6).fill("𠀀".repeat(30)).join("*").replace(
    /(\*[^*]*){3}$/,
    (rest) => rest.replaceAll("*", " "),
  );
  const policy = geminiPolicy({ deny: [`Read(${long})`, `Edit(${long})`] });
  const patterns = policy.match(/(?<=^argsPattern = ).*/gm).map((text) => JSON.parse(text));
  const longest = Math.max(...patterns.map(({ length }) => length));
  assert.ok(longest > 1000 && longest <= 2048, `${longest}`);
  assert.doesNotMatch(patterns.join("\n"), /\)[*+?{]/);
});

Deno.test("opencode is told again what the user denies", () => {
  const cases = [
    ["WebFetch", { "*": "allow" }, { "webfetch *": { "*": "ask" } }],
    ["WebFetch", "deny", { "webfetch *": { "*": "deny" } }],
    ["WebFetch", { "*": "deny", "webfetch": "allow" }, { "webfetch *": { "*": "ask" } }],
    ["mcp__hub", { hub_delete: "deny", other_x: "deny" }, {
      "hub_* *": { "*": "ask" },
      "hub_delete *": { "*": "deny" },
    }],
    ["mcp__hub", { "*_delete": "deny" }, { "hub_* *": { "*": "ask" }, "*_delete *": { "*": "deny" } }],
    ["Read(.env)", { read: { "*": "allow", "a/*": "deny", "a/b": "allow" } }, {
      "grep *": { "*": "ask" },
      "read *": { "*.env*": "ask", "*.ENV*": "ask", "a/*": "deny", "a/b": "ask" },
    }],
  ];
  for (const [rule, user, expected] of cases) {
    // The order decides.
    assert.equal(
      JSON.stringify(opencodePermission({ ask: [rule] }, user)),
      JSON.stringify({ ...expected, "task *": { "*": "deny" } }),
    );
  }
});

Deno.test("whyUnenforced names what each agent does unasked", () => {
  const rules = ["Bash", "Edit", "Read", "WebFetch", "WebSearch", "mcp__hub"];
  const gaps = (harness, decision) =>
    rules.filter((rule) => whyUnenforced(harness, parsed([rule])[0], decision));
  for (const name of ["claude", "gemini", "opencode", "demo"]) {
    assert.deepEqual(gaps(builtInHarness(name), "ask"), []);
  }
  assert.deepEqual(gaps(builtInHarness("codex"), "deny"), ["Bash", "Read", "WebFetch", "mcp__hub"]);
  assert.deepEqual(gaps(builtInHarness("codex"), "ask"), [
    "Bash",
    "Read",
    "WebFetch",
    "WebSearch",
    "mcp__hub",
  ]);
  assert.deepEqual(gaps({ name: "mine", askingModes: [] }, "deny"), ["Read", "WebSearch"]);
  assert.deepEqual(gaps({ name: "mine" }, "deny"), rules);
});
