import type { Config } from "../config/schema.ts";
import { Failure } from "../protocol/failure.ts";
import { didYouMean } from "../system/closest.ts";
import { findProgram } from "../system/paths.ts";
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
  /** It reads any file on the host without asking. */
  readsAnywhere?: boolean;
  /** A longer message ends it. */
  maxMessageBytes?: number;
  /** The command that installs a tested version. */
  install?: string[];
  /** The command that logs it in. */
  login?: string[];
}

/** The limit of the ACP SDK that the Claude Code and Codex adapters are built on. */
const SDK_MESSAGE_BYTES = 32 << 20;

/** In the order in which a default is looked for. */
const BUILT_IN: Harness[] = [
  {
    name: "claude",
    argv: ["claude-agent-acp"],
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
    install: ["npm", "install", "-g", "@agentclientprotocol/claude-agent-acp@0.101.0"],
    login: ["claude-agent-acp", "--cli", "auth", "login"],
  },
  {
    name: "codex",
    argv: ["codex-acp"],
    askingModes: ["read-only"],
    maxMessageBytes: SDK_MESSAGE_BYTES,
    askingEnv: () => ({ INITIAL_AGENT_MODE: "read-only" }),
    readsAnywhere: true,
    install: ["npm", "install", "-g", "@agentclientprotocol/codex-acp@2.13.0"],
    login: ["codex-acp", "cli", "login"],
  },
  {
    name: "gemini",
    argv: ["gemini", "--acp"],
    askingModes: ["default", "plan"],
    install: ["npm", "install", "-g", "@google/gemini-cli@0.72.0"],
    login: ["gemini"],
  },
  {
    name: "opencode",
    argv: ["opencode", "acp"],
    askingModes: ["build", "plan"],
    askingEnv: (untrustedFolder) => ({
      OPENCODE_PERMISSION: JSON.stringify({ edit: "ask", bash: "ask" }),
      ...untrustedFolder && { OPENCODE_DISABLE_PROJECT_CONFIG: "1" },
    }),
    install: ["npm", "install", "-g", "opencode-ai@1.19.5"],
    login: ["opencode", "auth", "login"],
  },
  { name: "demo", argv: [...selfCommand(), "demo-agent"], askingModes: ["ask"] },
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

/** Where the harness's program is, or null. */
export function programOf(harness: Harness, searchPath: string): string | null {
  return findProgram(harness.argv[0]!, harness.env?.PATH ?? searchPath);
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
