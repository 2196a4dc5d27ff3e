/** Exporting and importing the agents' stored conversations, and which of a project's files are agent settings. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { zstdCompressSync } from "node:zlib";
import { exportConversation } from "../../src/agents/conversation_transfer.ts";
import { isProjectSetting, mustBeHeldBack } from "../../src/agents/project_settings.ts";
import {
  codex,
  CONVERSATIONS,
  G,
  jsonLines,
  OLD,
  place,
  recordsIn,
  said,
} from "../support/stored_conversations.ts";

for (const [name, records] of Object.entries(CONVERSATIONS)) {
  Deno.test(`${name}: an import keeps what was said under a new id, grants nothing, and can be undone`, async () => {
    using here = place(name);
    const { id, undo } = await here.import(jsonLines(records));
    const files = here.stored().filter((path) => Deno.statSync(path).isFile);
    const text = [...files, ...files.map((path) => Deno.readTextFileSync(path))].join("\n");
    assert.equal(text.match(/zqkept/g).length, 2);
    assert.doesNotMatch(text, new RegExp(`${G}|${OLD}`));
    assert.ok(text.includes(id) && text.includes(here.launch.cwd));
    if (name !== "opencode") {
      for (const path of here.stored()) assert.equal(Deno.statSync(path).mode & 0o077, 0, path);
      assert.match(JSON.stringify(await here.export(id)), /zqkept/);
      assert.equal(Deno.statSync(`${here.root}/out`).mode & 0o777, 0o600);
      await assert.rejects(here.export(id), Deno.errors.AlreadyExists);
    }
    await undo();
    assert.deepEqual(here.stored(), []);
  });

  Deno.test(`${name}: a malformed file is refused, and leaves nothing`, async () => {
    using here = place(name);
    const good = jsonLines(records);
    const deep = `{"a":${"[".repeat(600)}${"]".repeat(600)}}`;
    for (const text of ["", "\n", "{}\n", "\0\xff", "null\n", `${good}[]\n`, `${good}{"cut`, good + deep]) {
      await assert.rejects(here.import(text), { reason: "archive.invalid" }, text.slice(-20));
      assert.deepEqual(here.stored(), []);
    }
  });

  Deno.test(`${name}: a conversation that is not stored is not found`, async () => {
    using here = place(name);
    here.write("home/secret.jsonl", "{}\n");
    here.write("home/.claude/projects/p/other.jsonl", "{}\n");
    for (const id of [OLD, "ses_none", "../../../secret", "--help"]) {
      await assert.rejects(here.export(id), { reason: "conversation.not_found" }, id);
    }
    assert.ok(!existsSync(`${here.root}/out`));
  });
}

Deno.test("a harness whose storage is unknown exports nothing, and imports nothing", async () => {
  using here = place("constructor");
  assert.equal(await exportConversation(here.launch, OLD, `${here.root}/out`), false);
  await assert.rejects(here.import("{}\n"), { reason: "agent.unsupported" });
});

Deno.test("a line over the limit is refused", async () => {
  using here = place("demo");
  await assert.rejects(here.import("x".repeat(65 << 20)), { reason: "archive.invalid", message: /64 MiB/ });
});

Deno.test("each agent's own variable says where its conversations are", async () => {
  const variables = {
    claude: "CLAUDE_CONFIG_DIR",
    codex: "CODEX_HOME",
    gemini: "GEMINI_CLI_HOME",
    demo: "XDG_STATE_HOME",
  };
  for (const [name, variable] of Object.entries(variables)) {
    using here = place(name);
    here.launch.own = { [variable]: `${here.root}/elsewhere` };
    const { id } = await here.import(jsonLines(CONVERSATIONS[name]));
    assert.ok(existsSync(`${here.root}/elsewhere`) && here.stored().length === 0, name);
    assert.match(JSON.stringify(await here.export(id)), /zqkept/);
  }
});

Deno.test("claude: an entry that is left out keeps its place, and a line that was cut short is not exported", async () => {
  using here = place("claude");
  const { id } = await here.import(jsonLines(CONVERSATIONS.claude));
  Deno.writeTextFileSync(here.stored().find((path) => path.includes(id)), '{"cut', { append: true });
  const places = (records) => records.flatMap(({ uuid, parentUuid }) => uuid ? [[uuid, parentUuid]] : []);
  assert.deepEqual(places(await here.export(id)), places(CONVERSATIONS.claude));
});

Deno.test("codex: a fork is exported with its part of a compressed parent, and numbered anew", async () => {
  using here = place("codex");
  const fork = crypto.randomUUID();
  const message = (text, ordinal) => codex("response_item", said("user", text), ordinal);
  const parent = [
    codex("session_meta", { id: OLD }, 0),
    codex("turn_context", { multi_agent_version: "v2" }, 1),
    message("one", 2),
    message("later", 3),
  ];
  const header = {
    id: fork,
    history_mode: "paginated",
    history_base: { thread_id: OLD, end_ordinal_exclusive: 3 },
  };
  const name = (id) => `rollout-2026-01-01T00-00-00-${id}.jsonl`;
  here.write(
    `home/.codex/sessions/2026/01/01/${name(fork)}`,
    jsonLines([codex("session_meta", header, 3), message("two", 4)]),
  );
  await assert.rejects(here.export(fork), { reason: "conversation.not_found" });

  here.write(`home/.codex/archived_sessions/${name(OLD)}.zst`, zstdCompressSync(jsonLines(parent)));
  const { id } = await here.import(jsonLines(await here.export(fork)));
  const records = recordsIn(here.stored().find((path) => path.includes(id)));
  assert.deepEqual(
    records.map(({ ordinal, payload }) => [ordinal, payload.multi_agent_version ?? payload.content[0].text]),
    [[0, "v2"], [1, "one"], [2, "two"]],
  );
});

Deno.test("gemini: the folder that it lists is used, and a file with no message is passed over", async () => {
  using here = place("gemini");
  here.write("home/.gemini/projects.json", JSON.stringify({ projects: { [here.launch.cwd]: "work-1" } }));
  const { id } = await here.import(jsonLines(CONVERSATIONS.gemini));
  assert.ok(here.stored().some((path) => /tmp\/work-1\/chats\/session-/.test(path)));
  const empty = [{ sessionId: id }, { id: "a", content: [{ text: "<session_context>" }] }];
  here.write(`home/.gemini/tmp/work-1/chats/session-2000-${id.slice(0, 8)}.jsonl`, jsonLines(empty));
  assert.match(JSON.stringify(await here.export(id)), /zqkept/);
});

Deno.test("opencode: new ids keep the order and the links, and no message lies in the future", async () => {
  using here = place("opencode");
  const records = structuredClone(CONVERSATIONS.opencode);
  records[1].info.time.created = Date.now() + 1e9;
  await here.import(jsonLines(records));
  const [{ messages: [user, reply] }] = recordsIn(here.stored()[0]);
  assert.equal(reply.info.parentID, user.info.id);
  assert.ok(user.info.id < reply.info.id && reply.parts[0].id < reply.parts[1].id);
  assert.ok(user.info.time.created <= reply.info.time.created && reply.info.time.created <= Date.now());
});

Deno.test("opencode: its document is split into lines, and one that it refuses is removed", async () => {
  using here = place("opencode");
  const [info, ...messages] = CONVERSATIONS.opencode;
  await assert.rejects(here.import(jsonLines([{ ...info, title: "refused" }])), {
    reason: "archive.invalid",
  });
  assert.deepEqual(here.stored(), []);
  here.write("home/stored", JSON.stringify({ info, messages }));
  await assert.rejects(here.export("ses_1"), { reason: "agent.protocol" });
  here.write("home/stored", JSON.stringify({ info, messages }, null, 2));
  assert.deepEqual(await here.export("ses_1"), CONVERSATIONS.opencode);
});

const PATHS = {
  "held back": [
    ...[".codex", ".codex/rules", ".codex/rules/default.rules", ".codex/config.toml", ".codex/hooks.json"],
    ...[".codex/agents/a.toml", ".codex/rules/new\nline.rules", ".codex/skills/a/.codex/config.toml"],
    ...[".claude", ".claude/scheduled_tasks.json", "opencode.json", "opencode.jsonc", ".opencode"],
    ...[
      ".opencode/opencode.json",
      ".opencode/plugin",
      ".opencode/plugins/a.ts",
      ".co\u200cdex/rules/a.rules",
    ],
  ],
  "switched off": [
    ...[
      ".claude/settings.json",
      ".claude/settings.local.json",
      ".claude/hooks/a.sh",
      ".claude/skills/a/SKILL.md",
    ],
    ...[
      ".claude/commands/AGENTS.md",
      ".mcp.json",
      ".codex/skills/a/SKILL.md",
      ".agents",
      ".agents/skills/a/SKILL.md",
    ],
    ...[
      ".gemini",
      ".gemini/settings.json",
      ".gemini/.env",
      ".opencode/tools/a.ts",
      ".opencode/agents/build.md",
    ],
  ],
  ordinary: [
    ...[".env", ".env.local", "CLAUDE.md", "AGENTS.md", "GEMINI.md", ".claude/CLAUDE.md", ".codex/AGENTS.md"],
    ...[
      "codex/rules/a.rules",
      "my.codex/config.toml",
      ".codex.md",
      "opencode.json.bak",
      "mcp.json",
      "plugins/a.js",
    ],
  ],
};

Deno.test("a path is a project's setting, or held back, at any depth and in any letter case", () => {
  for (const [expected, paths] of Object.entries(PATHS)) {
    for (const path of paths.flatMap((path) => [path, `a b/c/${path}`, path.toUpperCase(), `./${path}/`])) {
      assert.deepEqual([isProjectSetting(path), mustBeHeldBack(path)], [
        expected !== "ordinary",
        expected === "held back",
      ], path);
    }
  }
});
