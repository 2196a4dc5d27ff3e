/** The part of an agent's environment that is stored: what says where it keeps its conversations, and `PATH`. */
import type { Environment } from "./environment.ts";

/** `CLAUDE_CONFIG_DIR`, `CODEX_HOME`, `GEMINI_CLI_HOME`, `XDG_DATA_HOME`, and what other agents name alike. */
const NAMES_A_PLACE = /(^|_)(HOME|(CONFIG|DATA|STATE|SESSIONS?)_DIR)$|^OPENCODE_(CONFIG|DB)$/;

/** A place is a path, so that a secret under such a name still stays off the disk. */
function isStorageVariable([name, value]: [string, string]): boolean {
  return NAMES_A_PLACE.test(name) && /^(\/|~\/|\.)/.test(value);
}

/** The variables of `env` that are stored with a session. */
export function variablesToStore(env: Environment): Environment {
  return Object.fromEntries(
    Object.entries(env).filter((entry) => entry[0] === "PATH" || isStorageVariable(entry)),
  );
}

/**
 * `env` with the storage variables of a session's first start in place of its own. One that was unset then stays
 * unset, or the agent would look for its conversation elsewhere.
 */
export function withStorageVariables(env: Environment, stored: Environment): Environment {
  return Object.fromEntries([
    ...Object.entries(env).filter((entry) => !isStorageVariable(entry)),
    ...Object.entries(stored).filter(isStorageVariable),
  ]);
}
