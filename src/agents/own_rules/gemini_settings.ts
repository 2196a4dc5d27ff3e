/** What the user's own settings for Gemini CLI allow and deny, and at which priorities. */
import { absolute, expandHome, isFolder, parentOf } from "../../system/paths.ts";
import { entriesIn } from "../../system/strict_paths.ts";
import type { AgentPlace } from "./shapes.ts";
import { objectAt, parseSettings, textOfFile } from "./user_settings.ts";

/** Priorities are those of the user's tier, from 0 to 999. */
export interface GeminiSettings {
  /** What it would load if no `--policy` were added, since that flag replaces it. */
  policyPaths: string[];
  /** 1000 when nothing is denied. */
  lowestDenial: number;
  /** The tools that its settings allow, perhaps only for commands with a prefix. */
  allowed: { tool: string; prefix?: string; priority: number }[];
}

type Settings = Record<string, unknown>;

const SYSTEM = Deno.build.os === "darwin" ? "/Library/Application Support/GeminiCli" : "/etc/gemini-cli";
/** A list of allowed tools denies, ten below its own priority, what it leaves out. */
const [CORE, ALLOWED, EXCLUDED, MCP_EXCLUDED] = [250, 300, 400, 900];

/** Reads the settings of a Gemini CLI that is started with `argv`. */
export function geminiSettings({ env, cwd, userHome }: AgentPlace, argv: string[]): GeminiSettings {
  const home = env.GEMINI_CLI_HOME || env.HOME || userHome;
  const system = env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || `${SYSTEM}/settings.json`;
  const defaults = env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || `${parentOf(system)}/system-defaults.json`;
  const read = (path: string) => parseSettings(textOfFile(absolute(path, cwd)));
  const own = [defaults, `${home}/.gemini/settings.json`, system].map(read);
  const resolve = (path: string) => absolute(expandHome(path, home), cwd);

  const flagged = argv.flatMap((word, at) =>
    argv[at - 1] === "--policy" ? word : /^--policy=(.*)/.exec(word)?.[1] ?? []
  )
    .flatMap((list) => list.split(",")).map(resolve);
  const listed = own.flatMap(({ policyPaths }) => textsIn(policyPaths)).map(resolve);
  const policyPaths = flagged.length > 0 ? [] : listed.length > 0 ? listed : [`${home}/.gemini/policies`];
  // A repository's settings count only for what they deny, as it may not be trusted.
  const denials = [
    ...[...own, read(".gemini/settings.json")].flatMap(settingDenials),
    ...[...flagged, ...policyPaths].flatMap(policyDenials),
  ];
  return { policyPaths, lowestDenial: Math.min(1000, ...denials), allowed: own.flatMap(allowedBy) };
}

function textsIn(list: unknown): string[] {
  return Array.isArray(list) ? list.filter((item) => typeof item === "string") : [];
}

function settingDenials(settings: Settings): number[] {
  const { core, allowed, exclude } = objectAt(settings, "tools");
  return [
    ...core ? [CORE - 10] : [],
    ...textsIn(allowed).some((tool) => tool.includes("(")) ? [ALLOWED - 10] : [],
    ...textsIn(exclude).length > 0 ? [EXCLUDED] : [],
    ...textsIn(objectAt(settings, "mcp").excluded).length > 0 ? [MCP_EXCLUDED] : [],
  ];
}

function allowedBy(settings: Settings): GeminiSettings["allowed"] {
  const { core, allowed } = objectAt(settings, "tools");
  return ([[core, CORE], [allowed, ALLOWED]] as const).flatMap(([list, priority]) =>
    textsIn(list).map((entry) => {
      const [, tool = entry, prefix] = /^([\w-]+)\((.*)\)$/.exec(entry) ?? [];
      return { tool: tool === "ShellTool" ? "run_shell_command" : tool, prefix, priority };
    })
  );
}

/** The priorities of the rules that may be denials. One whose priority is not plain to see counts as the lowest. */
function policyDenials(path: string): number[] {
  const files = isFolder(path) ? entriesIn(path).map(({ name }) => `${path}/${name}`) : [path];
  return files.filter((file) => file.endsWith(".toml"))
    .flatMap((file) => textOfFile(file).split(/^\s*\[\[/m))
    .filter((table) => /["']deny["']/.test(table))
    .map((table) => Number(/^\s*priority\s*=\s*(\d+)\s*(#.*)?$/m.exec(table)?.[1] ?? 0));
}
