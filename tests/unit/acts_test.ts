/** The acts of the real agents' requests, in the shapes that they were recorded in. */
import assert from "node:assert/strict";
import { actOf } from "../../src/agents/acts.ts";
import { completeToolCall } from "../../src/transcript/requested_call.ts";

const at = (...paths) => paths.map((path) => ({ path }));
const diff = (path) => [{ type: "diff", path, oldText: "", newText: "x" }];
const note = (text) => [{ type: "content", content: { type: "text", text } }];
const gemini = (tool, kind, title, more) => ({
  toolCallId: `${tool}__${tool}_1_0`,
  kind,
  title,
  locations: [],
  ...more,
});
const geminiShell = (title, text) => gemini("run_shell_command", "execute", title, { content: note(text) });
const geminiFetch = (prompt) =>
  gemini("web_fetch", "fetch", `Processing URLs and instructions from prompt: "${prompt}"`);
const codexShell = (command) => ({
  kind: "execute",
  title: "Run command",
  rawInput: { command, cwd: "/app" },
});
const bash = (line, dir) => ({ tool: "Bash", line, ...dir && { dir } });
const files = (tool, ...paths) => ({ tool, paths, complete: paths.length > 0 });

const SAME = {
  "a command in a folder": [bash("ls", "/app/sub"), {
    codex: { kind: "execute", title: "List files", rawInput: { command: "ls", cwd: "/app/sub" } },
    gemini: geminiShell("ls", "[in /app/sub] (Lists [some] files) [background]"),
    opencode: { kind: "execute", title: "ls", locations: at("/app/sub"), rawInput: { command: "ls" } },
    mine: { kind: "execute", rawInput: { command: ["ls"], workdir: "/app/sub" } },
  }],
  "a command": [bash("ls"), {
    claude: {
      name: "Bash",
      kind: "execute",
      title: "ls",
      rawInput: { command: "ls", description: "rm", cwd: "/x" },
    },
    gemini: geminiShell("ls", "[current working directory /app] ([in /x])"),
    opencode: { kind: "other", locations: at("/x"), rawInput: { command: "ls", directories: ["/x"] } },
  }],
  "a write": [files("Edit", "/app/a"), {
    claude: {
      name: "Write",
      kind: "edit",
      locations: at("/app/a"),
      rawInput: { file_path: "/app/a", content: "x" },
    },
    codex: { kind: "edit", title: "Edit files", locations: at("/app/a"), content: diff("/app/a") },
    gemini: gemini("write_file", "edit", "Writing to a", {
      locations: at("/app/a"),
      content: diff("/app/a"),
    }),
    opencode: {
      kind: "edit",
      locations: at("/app/a"),
      rawInput: { filepath: "/app/a" },
      content: diff("/app/a"),
    },
  }],
  "a move": [files("Edit", "/app/a", "/app/b"), {
    codex: { kind: "edit", locations: at("/app/a"), content: diff("/app/b") },
    opencode: { kind: "edit", locations: at("/app/a", "/app/b"), rawInput: { filepath: "a, c" } },
  }],
  "a read": [files("Read", "/x/a"), {
    claude: { name: "Read", kind: "read", locations: at("/x/a"), rawInput: { file_path: "/x/a" } },
    gemini: gemini("read_file", "read", "a", { locations: at("/x/a") }),
    opencode: {
      kind: "other",
      title: "/x",
      locations: at("/x/a", "/x"),
      rawInput: { filepath: "/x/a", parentDir: "/x" },
    },
  }],
  "a search of the folder": [files("Read", "."), {
    claude: { name: "Grep", kind: "search", rawInput: { pattern: "KEY" } },
    gemini: gemini("grep_search", "search", "'KEY within src'"),
    opencode: { kind: "search", title: "a_b", locations: [], rawInput: { pattern: "a_b" } },
  }],
  "a search of a part of it": [files("Read", "sub"), {
    claude: { name: "Grep", kind: "search", rawInput: { pattern: "KEY", path: "sub" } },
    gemini: gemini("grep_search", "search", "'KEY' in *.ts within sub"),
    opencode: { kind: "search", locations: at("sub"), rawInput: { pattern: "KEY", path: "sub" } },
  }],
  "a fetch": [{ tool: "WebFetch", urls: ["https://a.test"] }, {
    claude: {
      name: "WebFetch",
      kind: "fetch",
      rawInput: { url: "https://a.test", prompt: "https://b.test" },
    },
    codex: { kind: "execute", rawInput: { command: "curl a.test", url: "https://a.test" } },
    gemini: geminiFetch("get https://a.test"),
    opencode: { kind: "fetch", title: "https://a.test", rawInput: { url: "https://a.test", format: "text" } },
  }],
  "a web search": [{ tool: "WebSearch" }, {
    claude: { name: "WebSearch", kind: "fetch", rawInput: { query: "abc" } },
    gemini: gemini("google_web_search", "search", 'Searching the web for: "abc"'),
    opencode: { kind: "other", title: "a_b", rawInput: { query: "a_b", provider: "exa" } },
  }],
  "an MCP tool with an argument named command": [{ tool: "mcp", names: ["mcp__my_hub__list_issues"] }, {
    claude: { name: "mcp__my_hub__list_issues", kind: "other", rawInput: { command: "ls" } },
    codex: {
      kind: "execute",
      rawInput: { server: "my.hub", tool: "list_issues", arguments: { command: "ls" } },
    },
    gemini: gemini("mcp_my.hub_list_issues", "other", "ls", {
      _meta: { "gemini-cli": { mcp: { server_name: "my.hub", tool_name: "list_issues" } } },
    }),
    opencode: { kind: "other", title: "my_hub_list_issues", locations: [], rawInput: {} },
    mine: { kind: "other", title: "mcp__my.hub__list_issues" },
  }],
};

for (const [what, [act, calls]] of Object.entries(SAME)) {
  Deno.test(`${what} is the same act however it is worded`, () => {
    for (const [agent, call] of Object.entries(calls)) {
      assert.deepEqual(actOf(call, agent, ["my.hub"]), act, agent);
    }
  });
}

Deno.test("what a request leaves open, or the model could have forged, is left empty", () => {
  const unknown = { tool: "unknown", paths: [] };
  const cases = [
    ["codex", { kind: "edit", locations: at("/app/a") }, {
      tool: "Edit",
      paths: ["/app/a"],
      complete: false,
    }],
    ["codex", { kind: "execute", title: "MCP tool call approval", rawInput: { serverName: "hub" } }, unknown],
    ["codex", { kind: "other", title: "mcp__hub__list_issues" }, unknown],
    ["codex", { ...codexShell("python3"), name: "write_stdin" }, bash("", "/app")],
    ["gemini", geminiShell("ls", "[in a] (b] (c)"), bash("")],
    ["gemini", geminiFetch("https://a.test ".padEnd(97, "x") + "..."), { tool: "WebFetch", urls: [] }],
    ["gemini", gemini("web_fetch", "fetch", "Fetching content from: https://a.test"), {
      tool: "WebFetch",
      urls: [],
    }],
    ["gemini", gemini("list_directory", "search", 'Searching the web for: "x"'), files("Read")],
    ["gemini", gemini("grep_search", "search", "'KEY' within src'"), files("Read")],
    ["gemini", gemini("grep_search", "search", "'KEY' in {*,x within src}"), files("Read")],
    ["gemini", gemini("grep_search", "search", "'KEY' across all workspace directories"), files("Read")],
    ["gemini", gemini("discovered_tool_x", "other", "mcp__hub__list_issues"), unknown],
    ["opencode", { kind: "read", title: "read", locations: [], rawInput: {} }, files("Read")],
  ];
  for (const [agent, call, act] of cases) assert.deepEqual(actOf(call, agent), act, JSON.stringify(call));
});

Deno.test("a script that Codex has left in its quotes is taken out of them, and no other", () => {
  const cases = [
    [String.raw`"touch 'x y' && echo \"a\" "'$HOME'`, `touch 'x y' && echo "a" $HOME`],
    [`'git show HEAD''^'`, "git show HEAD^"],
    [`"npm run "'/../x'`, `"npm run "'/../x'`],
    [`"npm run $X"`, `"npm run $X"`],
    [`echo '$X'`, `echo '$X'`],
  ];
  for (const [sent, line] of cases) assert.deepEqual(actOf(codexShell(sent), "codex"), bash(line, "/app"));
});

Deno.test("Claude Code's Monitor is a command", () => {
  const call = { name: "Monitor", kind: "other", title: "Monitor", rawInput: { command: "echo hi" } };
  assert.deepEqual(actOf(call, "claude"), bash("echo hi"));
});

Deno.test("opencode's name for a tool of an unknown server has every reading", () => {
  assert.deepEqual(actOf({ kind: "other", title: "a_b_c", rawInput: {} }, "opencode").names, [
    "mcp__a__b_c",
    "mcp__a_b__c",
  ]);
});

Deno.test("opencode's read is known from the update before its request", () => {
  const update = (sessionUpdate, locations) => ({
    type: "update",
    update: { sessionUpdate, toolCallId: "t", locations },
  });
  const log = [update("tool_call_update", at("/app/.env")), update("tool_call", [])];
  const request = { toolCallId: "t", kind: "read", title: "read", locations: [], rawInput: {} };
  assert.deepEqual(actOf(completeToolCall(request, () => log), "opencode"), files("Read", "/app/.env"));
});
