/** The part of an agent's environment that is stored: what says where it keeps its conversations, and `PATH`. */
import type { Environment } from "./environment.ts";

/** The variables that are known to name a place, even when the value is a bare word. */
const KNOWN_PLACES = [
  ...["HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "CODEX_SQLITE_HOME", "GEMINI_CLI_HOME"],
  ...["OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_DB"],
  ...["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"],
  // `approve-edits` must know these files, because they can name hooks.
  ...["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"],
];
/** How other agents tend to name such variables. */
const NAMES_A_PLACE = /(^|_)(HOME|(CONFIG|DATA|STATE|SESSIONS?)_DIR)$/;

/** An unknown variable counts only if its value is a path, so that a secret under such a name stays off the disk. */
function isStorageVariable([name, value]: [string, string]): boolean {
  return KNOWN_PLACES.includes(name) || NAMES_A_PLACE.test(name) && /^(\/|~\/|\.)/.test(value);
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
