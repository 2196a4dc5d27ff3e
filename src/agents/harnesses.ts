import type { Config } from "../config/schema.ts";
import { Failure } from "../protocol/failure.ts";
import { didYouMean } from "../system/closest.ts";
import { demoFile } from "./demo/conversation_file.ts";
import { absolute, findProgram } from "../system/paths.ts";
import { selfCommand } from "../system/self.ts";

/** How to run one kind of agent so that it asks. */
export interface Harness {
  name: string;
  argv: string[];
  env?: Record<string, string>;
  /** The first is the start mode. Empty: it has no modes and always asks. Absent: unknown. */
  askingModes?: string[];
  /** Settings that keep it asking. They win over every other source. */
  askingEnv?(untrustedFolder: boolean): Record<string, string>;
  askingMeta?(untrustedFolder: boolean): Record<string, unknown>;
  /** What else keeps it from obeying files that no person has vouched for. It holds in its own terminal program too. */
  untrustedFilesEnv?: Record<string, string>;
  /** The user's own file of variables, such as a key, which it no longer reads with `untrustedFilesEnv`. */
  userEnvFile?(env: Record<string, string>): string;
  /** It reads any file on the host without asking. */
  readsAnywhere?: boolean;
  /** A longer message ends it. */
  maxMessageBytes?: number;
  /** Variables that it gets unless the user sets them. */
  defaultEnv?: Record<string, string>;
  /** The arguments that give it more folders, since it does not take them over ACP. */
  folderArgs?(folders: string[]): string[];
  /**
   * It takes a `file://` link's path as it is written, passes over a file that it believes git ignores, and drops
   * the images of a prompt that has such a link.
   */
  literalLinks?: boolean;
  /** What keeps it from starting the MCP servers that it is given. */
  mcpCaveat?: string;
  /** Prints all its conversations as a JSON list of ACP's session infos, since `session/list` has one project's. */
  listCommand?: string[];
  /** It looks for a conversation only among those of the folder that it is given. */
  findsByFolder?: boolean;
  /** Where it keeps a conversation. Only an agent that is part of acpmux says, so that a purge reaches it. */
  conversationFile?(env: Record<string, string>, id: string): string;
  /** It deletes conversations that have not been used for some weeks. */
  deletesConversations?: boolean;
  /** It runs each command in a process group of its own. */
  detachesCommands?: boolean;
  /** The tested version of its npm package. */
  npmPackage?: string;
  /** The command that logs it in. A built-in one begins with `PROGRAM`. */
  login?: string[];
  /** The command that opens the conversation `{id}` in its own terminal program. */
  native?: string[];
}

/** The limit of the ACP SDK that the Claude Code and Codex adapters are built on. */
const SDK_MESSAGE_BYTES = 32 << 20;

/** Stands for the harness's own program, wherever the config says that it is. */
const PROGRAM = "{program}";

/** In the order in which a default is looked for. */
const BUILT_IN: Harness[] = [
  {
    name: "claude",
    argv: ["claude-agent-acp"],
    deletesConversations: true,
    detachesCommands: true,
    askingModes: ["default", "plan"],
    maxMessageBytes: SDK_MESSAGE_BYTES,
    askingMeta: (untrustedFolder) => ({
      claudeCode: {
        options: {
          ...untrustedFolder && { settingSources: ["user"] },
          allowDangerouslySkipPermissions: false,
          // Without these, plan mode hands shell commands to a classifier instead of asking.
          settings: { disableAutoMode: "disable", useAutoModeDuringPlan: false },
        },
      },
    }),
    // Under Node 20, an install without a version silently picks a far older release.
    npmPackage: "@agentclientprotocol/claude-agent-acp@0.101.0",
    // After each turn it would send the whole context to the model again, for a suggestion that nobody is shown.
    defaultEnv: { CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION: "false" },
    login: [PROGRAM, "--cli", "auth", "login"],
    native: [PROGRAM, "--cli", "--resume", "{id}"],
  },
  {
    name: "codex",
    argv: ["codex-acp"],
    detachesCommands: true,
    askingModes: ["read-only"],
    maxMessageBytes: SDK_MESSAGE_BYTES,
    askingEnv: () => ({ INITIAL_AGENT_MODE: "read-only" }),
    readsAnywhere: true,
    npmPackage: "@agentclientprotocol/codex-acp@2.13.0",
    login: [PROGRAM, "cli", "login"],
    // Otherwise a background server goes on holding the conversation after the program has exited.
    native: [PROGRAM, "cli", "resume", "--no-daemon", "{id}"],
  },
  {
    name: "gemini",
    argv: ["gemini", "--acp"],
    deletesConversations: true,
    detachesCommands: true,
    askingModes: ["default", "plan"],
    // It wins over every way of trusting a folder. A trusted one's `.env` could set any variable, such as `BASH_ENV`.
    untrustedFilesEnv: { GEMINI_RESTRICTED_MODE: "true" },
    userEnvFile: (env) => `${env.GEMINI_CLI_HOME || env.HOME}/.gemini/.env`,
    folderArgs: (folders) => folders.map((folder) => `--include-directories=${folder}`),
    findsByFolder: true,
    literalLinks: true,
    mcpCaveat:
      "gemini starts MCP servers only in a folder that its own terminal program has been told to trust",
    npmPackage: "@google/gemini-cli@0.72.0",
    login: [PROGRAM],
    native: [PROGRAM, "--resume", "{id}"],
  },
  {
    name: "opencode",
    argv: ["opencode", "acp"],
    detachesCommands: true,
    askingModes: ["build", "plan"],
    askingEnv: (untrustedFolder) => ({
      OPENCODE_PERMISSION: JSON.stringify({ edit: "ask", bash: "ask" }),
      ...untrustedFolder && { OPENCODE_DISABLE_PROJECT_CONFIG: "1" },
    }),
    // A skill in `.claude` or `.agents` is also a slash command, whose text can run commands unasked.
    untrustedFilesEnv: { OPENCODE_DISABLE_EXTERNAL_SKILLS: "1" },
    listCommand: [
      PROGRAM,
      "db",
      "--format=json",
      "select id as sessionId, directory as cwd, title, strftime('%Y-%m-%dT%H:%M:%fZ', time_updated / 1000.0, 'unixepoch') " +
      "as updatedAt from session where parent_id is null",
    ],
    npmPackage: "opencode-ai@1.19.5",
    login: [PROGRAM, "auth", "login"],
    native: [PROGRAM, "--session", "{id}"],
  },
  {
    name: "demo",
    argv: [...selfCommand(), "demo-agent"],
    askingModes: ["ask"],
    login: [...selfCommand(), "demo-agent", "--login"],
    native: [...selfCommand(), "demo-agent", "--chat", "{id}"],
    conversationFile: demoFile,
  },
];

/** The built-in harness of this name, before any config. */
export function builtInHarness(name: unknown): Harness | undefined {
  return BUILT_IN.find((harness) => harness.name === name);
}

/** The built-in harnesses, overridden field by field, then the configured ones. */
export function allHarnesses(config: Pick<Config, "harnesses">): Harness[] {
  const entries = new Map(Object.entries(config.harnesses));
  const names = new Set([...BUILT_IN.map(({ name }) => name), ...entries.keys()]);
  return [...names].map((name) => ({ name, argv: [name], ...builtInHarness(name), ...entries.get(name) }));
}

/** @throws {Failure} When no harness has this name. */
export function harnessNamed(name: string, config: Config): Harness {
  const harnesses = allHarnesses(config);
  const harness = harnesses.find((harness) => harness.name === name);
  if (harness) return harness;
  const names = harnesses.map(({ name }) => name);
  const message = `there is no harness "${name}" among ${names.join(", ")}${didYouMean(name, names)}`;
  throw new Failure("harness.unknown", message, { choices: names });
}

/** The config's default, else the first real agent that is installed, else the first built in. */
export function defaultHarness(config: Config, searchPath: string): string {
  const installed = (harness: Harness) => harness.name !== "demo" && programOf(harness, searchPath);
  return config.defaultHarness ?? (allHarnesses(config).find(installed) ?? BUILT_IN[0]!).name;
}

/** The npm prefix under which `harness install` puts an agent. */
export function installPrefix(name: string): string {
  return absolute(`.local/share/acpmux/harnesses/${name}`, Deno.env.get("HOME"));
}

/** Where the harness's program is, or null. One that acpmux has installed comes first, being the tested version. */
export function programOf(harness: Harness, searchPath: string): string | null {
  const installed = harness.npmPackage ? `${installPrefix(harness.name)}/bin:` : "";
  return findProgram(harness.argv[0]!, installed + (harness.env?.PATH ?? searchPath));
}

/** The harness's `login` or `native` command, with its program found. `id` is the conversation's. */
export function terminalCommand(
  harness: Harness,
  kind: "login" | "native",
  searchPath: string,
  id = "",
): string[] {
  const { name, [kind]: argv } = harness;
  if (!argv) {
    const message =
      `acpmux knows no ${kind} command for ${name}; give one as harnesses.${name}.${kind} in config.json`;
    throw new Failure("agent.unsupported", message, { harness: name });
  }
  const words = withProgram(harness, argv).map((word) => word.replaceAll("{id}", () => id));
  return commandOf({ ...harness, argv: words }, searchPath);
}

/** One of a harness's commands, with its own program in it. */
export function withProgram(harness: Harness, argv: string[]): string[] {
  return argv.map((word) => word === PROGRAM ? harness.argv[0]! : word);
}

/** The harness's argv with its program found. */
export function commandOf(harness: Harness, searchPath: string): string[] {
  const program = programOf(harness, searchPath);
  if (program) return [program, ...harness.argv.slice(1)];
  const searched = harness.env?.PATH ?? searchPath;
  const where = harness.argv[0]!.includes("/")
    ? "is not an executable file"
    : `is not on the PATH ${searched}`;
  throw new Failure(
    "harness.not_installed",
    `cannot run ${harness.name}: ${harness.argv[0]} ${where}. Install it, or give its full path as ` +
      `harnesses.${harness.name}.argv in config.json; -m demo needs nothing installed`,
    { harness: harness.name, searchPath: searched },
  );
}
