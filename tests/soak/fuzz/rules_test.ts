/** Rules, their files, and the requests that they judge. `../shell_rules_test.ts` holds them to real shells. */
import assert from "node:assert/strict";
import { builtInHarness } from "../../../src/agents/harnesses.ts";
import { readClaudeRules } from "../../../src/cli/commands/rule/claude_settings.ts";
import { parseRule } from "../../../src/protocol/rule_syntax.ts";
import { actOf, blanketRules, ownRules } from "../../../src/rules/engine.ts";
import { edit, read, ruledFolder } from "../../support/rules.ts";
import { reasonOf, show, Tally } from "./checks.ts";
import { mutateBytes, mutateJson } from "./mutate.ts";
import { Random, runs } from "./random.ts";
import { lineText, pathText, ruleText } from "./rule_texts.ts";

const HARNESSES = ["claude", "codex", "gemini", "opencode"];
const FOLDER = { files: { "a/b": "" }, links: { loop: "loop", up: ".." } };
/** The daemon does nothing else while it judges. This is far above the usual, to allow for a busy machine. */
const SLOW_MS = 3000;

/** The outcome of a task, which is quick, and fails only with a reason. */
function outcomeOf(input, task) {
  const began = performance.now();
  try {
    return task();
  } catch (error) {
    if (!error.reason) throw new Error(`It threw for ${show(input)}`, { cause: error });
    return reasonOf(error.toWire(), input);
  } finally {
    assert.ok(performance.now() - began < SLOW_MS, `slow for ${show(input)}`);
  }
}

function validRule(random, decision) {
  for (;;) {
    const text = ruleText(random);
    if (outcomeOf(text, () => parseRule(text, decision)) !== "rule.invalid") return text;
  }
}

/** A request as some agent words it. */
function toolCall(random) {
  const [command, path] = [lineText(random), pathText(random)];
  return random.pick([
    { kind: "execute", title: command, rawInput: { command, cwd: "a" } },
    { kind: "execute", rawInput: { command: ["bash", "-lc", command] } },
    { kind: "edit", title: path, locations: [{ path }], content: [{ type: "diff", path, newText: "" }] },
    {
      kind: "read",
      rawInput: { file_path: path, pattern: path },
      _meta: { claudeCode: { toolName: "Glob" } },
    },
    { kind: "fetch", title: "Fetch", rawInput: { url: `https://${random.text()}`, prompt: random.text() } },
    {
      kind: "other",
      title: "mcp__a__b",
      toolCallId: "mcp_a_b-1",
      rawInput: { server: "a", tool: random.text() },
    },
  ]);
}

Deno.test("every request is judged quickly, and adding a restraint never allows more", () => {
  using folder = ruledFolder(FOLDER);
  const [random, tally] = [new Random(), new Tally()];
  for (let run = 0; run < runs(600); run++) {
    const [allow, deny] = ["allow", "deny"].map((decision) => [validRule(random, decision)]);
    const [harness, call] = [random.pick(HARNESSES), mutateJson(random, toolCall(random))];
    const act = random.pick([
      () => lineText(random),
      () => random.pick([edit, read])(pathText(random)),
      () => outcomeOf([harness, call], () => actOf(call, harness, ["a"])),
    ])();
    const input = { act, allow, deny };
    const judged = (rules) => outcomeOf(input, () => folder.under(rules)(act));
    const [free, restrained] = [judged({ allow }), judged({ allow, deny })];
    tally.add(restrained);
    if (restrained === "allow") assert.equal(free, "allow", show(input));
    if (restrained === "deny") assert.equal(judged({ allow, ask: deny }), "ask", show(input));
    const proposed = outcomeOf(input, () => folder.suggest(act));
    if (proposed.length > 0) assert.equal(judged({ allow: proposed }), "allow", show([input, proposed]));
    outcomeOf(input, () => blanketRules(allow, folder));
  }
  tally.assertReached("allow", "ask", "deny", "policy");
});

Deno.test("every deny and ask rule can be put into each agent's own settings", () => {
  using folder = ruledFolder(FOLDER);
  const [random, tally] = [new Random(), new Tally()];
  const place = { ...folder, dir: `${folder.userHome}/own`, meta: {} };
  for (let run = 0; run < runs(1000); run++) {
    const [harness, texts] = [random.pick(HARNESSES), [validRule(random, "deny"), validRule(random, "ask")]];
    const [deny, ask] = texts.map((text) => [parseRule(text, "deny")]);
    const own = outcomeOf([harness, texts], () => ownRules(builtInHarness(harness), { deny, ask }, place));
    tally.add(typeof own === "string" ? own : Object.keys(own).length > 0 ? harness : "nothing");
  }
  tally.assertReached(...HARNESSES);
});

Deno.test("a changed file of rules is refused, or loses no restraint without saying so", () => {
  using folder = ruledFolder();
  const [random, tally, file] = [new Random(), new Tally(), `${folder.cwd}/settings.json`];
  const context = { path: (path) => path, home: { user: folder.userHome } };
  for (let run = 0; run < runs(600); run++) {
    const permissions = { allow: [ruleText(random), "Bash(ls *)"], ask: ["Task"], deny: [ruleText(random)] };
    const settings = mutateJson(random, { model: "x", permissions });
    const [whole, isCut] = [
      new TextEncoder().encode(`// Mine\n${JSON.stringify(settings)}`),
      random.chance(0.4),
    ];
    const bytes = isCut ? mutateBytes(random, whole) : whole;
    Deno.writeFileSync(file, bytes);
    const taken = outcomeOf(new TextDecoder().decode(bytes), () => readClaudeRules(context, file));
    if (tally.add(typeof taken === "string" ? taken : "ok") !== "ok" || isCut) continue;
    const named = [...taken.rules.deny ?? [], ...taken.skipped.map(({ rule }) => rule)];
    for (const rule of settings.permissions?.deny ?? []) assert.ok(named.includes(rule), show(settings));
  }
  tally.assertReached("ok", "rule.invalid", "rule.unreadable");
});
