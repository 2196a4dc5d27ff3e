/** A stored conversation of each agent, and a throw-away home to import it into. */
import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { exportConversation, importConversation } from "../../src/agents/conversation_transfer.ts";

export const OLD = "11111111-1111-4111-8111-111111111111";
/** Stands in for opencode: it keeps the one document that it has imported in its home folder. */
const OPENCODE = `#!/bin/sh
case $1 in
  import) cat "$2" >"$HOME/stored"; grep -q refused "$2" && exit 1; cat "$2" ;;
  export) cat "$HOME/stored" 2>/dev/null || { echo "Session not found" >&2; exit 1; } ;;
  session) rm "$HOME/stored" ;;
esac
`;

export const jsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
export const recordsIn = (path) =>
  Deno.readTextFileSync(path).trim().split("\n").map((line) => JSON.parse(line));

/** A throw-away home and folder for one harness. */
export function place(name) {
  const root = Deno.realPathSync(Deno.makeTempDirSync());
  const [home, cwd] = [`${root}/home`, `${root}/work`];
  const write = (path, content) => {
    Deno.mkdirSync(dirname(`${root}/${path}`), { recursive: true });
    Deno.writeFileSync(
      `${root}/${path}`,
      typeof content === "string" ? new TextEncoder().encode(content) : content,
    );
    return `${root}/${path}`;
  };
  for (const folder of [home, cwd]) Deno.mkdirSync(folder);
  const program = `${root}/agent`;
  // A child writes it, so that no other test's child can inherit it open for writing.
  new Deno.Command("sh", { args: ["-c", 'printf %s "$1" >"$2"; chmod +x "$2"', "sh", OPENCODE, program] })
    .outputSync();
  const env = { HOME: home, PATH: "/usr/bin:/bin" };
  const launch = { harness: { name, argv: [program] }, env, cwd, home: root, untrustedFolder: true };
  return {
    root,
    launch,
    write,
    import: (text) => importConversation(launch, write("incoming", text)),
    export: async (id) => (await exportConversation(launch, id, `${root}/out`), recordsIn(`${root}/out`)),
    /** Everything in the home folder. */
    stored: () => readdirSync(home, { recursive: true }).map((path) => `${home}/${path}`),
    [Symbol.dispose]: () => Deno.removeSync(root, { recursive: true }),
  };
}

export const G = "zqgrant";
const entry = (uuid, parentUuid, fields) => ({ uuid, parentUuid, sessionId: OLD, cwd: G, ...fields });
export const codex = (type, payload, ordinal) => ({
  timestamp: "2026-01-01T00:00:00Z",
  ordinal,
  type,
  payload,
});
export const said = (role, text) => ({ type: "message", role, content: [{ type: "input_text", text }] });

/** By harness: a conversation in which the two `zqkept` must arrive, and no `zqgrant`. */
export const CONVERSATIONS = {
  demo: [{ cwd: G }, { content: { text: "zqkept" } }, { content: { text: "zqkept" } }],
  claude: [
    ...[
      "permission-mode",
      "worktree-state",
      "agent-setting",
      "bridge-session",
      "file-history-snapshot",
      "later",
    ]
      .map((type) => ({ type, value: G })),
    entry("a", null, {
      type: "user",
      message: { role: "user", content: "zqkept" },
      permissionMode: G,
      slug: G,
      toolUseResult: { id: G },
    }),
    ...["hook_deferred_tool", "goal_status", "session_cron_carry", "prompt_snapshot", "command_permissions"]
      .map((type) => entry(type, "a", { type: "attachment", attachment: { type, value: G } })),
    entry("b", "goal_status", {
      type: "attachment",
      attachment: { type: "queued_command", prompt: "zqkept" },
    }),
    entry("c", null, { type: "system", subtype: "compact_boundary", compactMetadata: { later: G } }),
  ],
  codex: [
    codex("session_meta", {
      id: OLD,
      cwd: G,
      history_mode: "paginated",
      runtime_workspace_roots: [G],
      base_instructions: { text: G },
      dynamic_tools: [G],
      history_base: { thread_id: G },
      model_provider: G,
      multi_agent_version: G,
    }),
    ...["turn_context", "world_state", "dynamic_tools_updated", "session_meta"].map((type) =>
      codex(type, { value: G })
    ),
    ...["thread_settings_applied", "thread_goal_updated"].map((type) =>
      codex("event_msg", { type, value: G })
    ),
    codex("event_msg", { type: "item_completed", thread_id: OLD }),
    codex("response_item", said("developer", G)),
    codex("response_item", { type: "additional_tools", tools: [G] }),
    { ...codex("response_item", said("user", "zqkept")), metadata: G },
    codex("compacted", {
      resume_metadata: G,
      replacement_history: [said("developer", G), said("user", "zqkept")],
    }),
  ],
  gemini: [
    { sessionId: OLD, projectHash: G, directories: [G], kind: G },
    { $set: { directories: [G], sessionId: G, memoryScratchpad: G } },
    { sessionId: G, projectHash: G, directories: [G] },
    {
      id: "a",
      type: "gemini",
      toolCalls: [{ result: "zqkept", resultDisplay: { filePath: G }, agentId: G }],
    },
    { $set: { messages: [{ id: "b", content: "zqkept", toolCalls: [{ resultDisplay: G }] }] } },
  ],
  opencode: [
    {
      id: OLD,
      title: "t",
      version: "1",
      slug: G,
      permission: [G],
      share: { url: G },
      revert: G,
      parentID: G,
      agent: G,
    },
    {
      info: { id: `msg_${G}`, role: "user", time: { created: 1 }, system: G, tools: { [G]: true }, agent: G },
      parts: [
        { id: G, messageID: G, sessionID: OLD, type: "text", text: "zqkept" },
        { type: "subtask", prompt: G },
        { type: "file", url: `file:///${G}` },
      ],
    },
    {
      info: { id: G, parentID: `msg_${G}`, role: "assistant", time: { created: 2 }, path: { cwd: G } },
      parts: [
        { type: "step-start", snapshot: G },
        { type: "patch", files: [G] },
        {
          type: "tool",
          state: { output: "zqkept", metadata: { sessionId: G }, attachments: [{ type: "file", url: G }] },
        },
      ],
    },
  ],
};
