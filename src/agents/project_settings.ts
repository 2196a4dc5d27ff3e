/**
 * Which files of a checkout make an agent act unasked. A path is relative to the top of the checkout, and names a file
 * or a link. Since a link can stand for a folder, the folders that lead to such a file count too.
 */

/** Matches a path with a slash before it, where the last names are these. */
function endingIn(...patterns: string[]): RegExp {
  return new RegExp(`/(${patterns.join("|")})$`, "s");
}

const PROJECT_SETTING = endingIn(
  "\\.(claude|codex|gemini|opencode|agents)(/.*)?",
  "\\.mcp\\.json",
  "opencode\\.jsonc?",
);
/** Instructions are only read by the model. */
const INSTRUCTIONS = endingIn("(claude|claude\\.local|agents|gemini)\\.md");
/** Further down in an agent's folder, a Markdown file of any name can be a subagent or a command. */
const LOADED_BY_FOLDER = endingIn("\\.(claude|codex|gemini|opencode|agents)/.+/[^/]+");

const HELD_BACK = endingIn(
  // Codex's adapter trusts every folder, so its config, rules, hooks and roles are all loaded.
  "\\.codex(/(?!skills/).*)?",
  // Claude Code runs these prompts, whichever settings it loads.
  "\\.claude(/scheduled_tasks\\.json)?",
  // opencode has a second loader of plugins, which ignores `OPENCODE_DISABLE_PROJECT_CONFIG`.
  "\\.opencode(/plugins?(/.*)?)?",
  "opencode\\.jsonc?",
);

/** A path as the most forgiving file system compares it, with a slash before each name. */
function fold(path: string): string {
  const names = path.normalize("NFKD").replace(/\p{Cf}/gu, "").toUpperCase().toLowerCase().split("/");
  return names.filter((name) => name !== "" && name !== ".").map((name) => `/${name}`).join("");
}

/** Whether a project can use this path for hooks, allow rules, servers, plugins, tools, skills or modes. */
export function isProjectSetting(path: string): boolean {
  const folded = fold(path);
  return PROJECT_SETTING.test(folded) && (!INSTRUCTIONS.test(folded) || LOADED_BY_FOLDER.test(folded));
}

/** Whether a project's setting takes effect even when the agent is launched with `untrustedFolder`. */
export function mustBeHeldBack(path: string): boolean {
  return isProjectSetting(path) && HELD_BACK.test(fold(path));
}
