/** Which of an agent's variables are stored. */
import assert from "node:assert/strict";
import { variablesToStore, withStorageVariables } from "../../src/agents/storage_variables.ts";

const KNOWN = [
  ...["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"],
  ...["OPENCODE_DB", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"],
];

Deno.test("a known variable is stored and restored whatever its value", () => {
  for (const name of KNOWN) {
    const stored = variablesToStore({ [name]: "relative" });
    assert.deepEqual(withStorageVariables({ [name]: "other" }, stored), { [name]: "relative" });
    assert.deepEqual(withStorageVariables({ [name]: "other" }, {}), {});
  }
});

Deno.test("a variable that is only named like a place is stored if its value is a path", () => {
  const env = { VAULT_HOME: "wombat", OPENCODE_CONFIG_CONTENT: "{}", API_KEY: "/x", MINE_HOME: "/mine" };
  assert.deepEqual(variablesToStore(env), { MINE_HOME: "/mine" });
});
