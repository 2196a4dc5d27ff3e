import { parentOf } from "../system/paths.ts";
import { selfBinary, userEnvironment } from "../system/self.ts";
import { smallFileText } from "../system/strict_paths.ts";
import type { Harness } from "./harnesses.ts";
import { LoginShell } from "./login_shell.ts";

/** Variables by name. */
export type Environment = Record<string, string>;

/** How tools tell their children that they run inside an agent. Some agents refuse to start under them. */
const INSIDE_AN_AGENT = new Set([
  "ACPMUX_SESSION",
  "AGENT",
  "CLAUDECODE",
  "CLAUDE_CODE_ENTRYPOINT",
  "CLAUDE_CODE_SESSION_ID",
  "CLAUDE_CODE_SSE_PORT",
  "CODEX_SANDBOX",
  "CODEX_SANDBOX_NETWORK_DISABLED",
  "CODEX_THREAD_ID",
  "CURSOR_AGENT",
  "GEMINI_CLI",
  "OPENCODE",
  "OPENCODE_PID",
]);

/** What a login has before its shell reads any file. */
const AT_LOGIN = ["HOME", "USER", "LOGNAME", "SHELL", "LANG", "TMPDIR", "XDG_RUNTIME_DIR", "XDG_CACHE_HOME"];
const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin";
/** The folders that a desktop or a service manager puts on a `PATH` that no shell has added to. */
const SYSTEM_FOLDER = /^(\/usr(\/local)?|\/snap)?\/(s?bin|games)\/?$|^$/;

/** The user's shell, and the one to ask when that gives no answer. */
let loginShells: Promise<[LoginShell, LoginShell]> | undefined;

/** The environment without the marks of the agent that it may have come from. */
export function outsideAgents(env: Environment): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !INSIDE_AN_AGENT.has(name)));
}

/** The environment of a login, whichever shell happened to start the daemon. */
export async function loginEnvironment(): Promise<Environment> {
  const [usual, fallback] = await (loginShells ??= findLoginShells());
  const env = await usual.environment() ?? await fallback.environment() ?? usual.base;
  const binary = selfBinary();
  const folders = [...(env.PATH ?? SYSTEM_PATH).split(":"), `${usual.base.HOME}/.local/bin`];
  return { ...env, PATH: [...new Set(binary ? [...folders, parentOf(binary)] : folders)].join(":") };
}

/**
 * The environment for an agent that a shell here starts: that shell's. A command run by `ssh HOST COMMAND` has
 * had no login, so it gets one's variables under its own.
 */
export async function environmentFor(shell: Environment | undefined): Promise<Environment> {
  if (shell && (shell.SSH_CONNECTION === undefined || shell.SSH_TTY !== undefined)) return shell;
  return await withLogin(shell);
}

/**
 * The environment for an agent that an editor starts. An editor that was opened from the desktop has had no
 * login, which shows in a `PATH` that is bare or lacks the agent. It gets a login's variables under its own.
 */
export function environmentForEditor(
  editor: Environment,
  findsAgent: (searchPath: string) => boolean,
): Promise<Environment> {
  const { PATH = "" } = editor;
  const bare = PATH.split(":").every((folder) => SYSTEM_FOLDER.test(folder));
  return bare || !findsAgent(PATH) ? withLogin(editor) : environmentFor(editor);
}

async function withLogin(caller: Environment | undefined): Promise<Environment> {
  const login = await loginEnvironment();
  const usual = login.PATH!.split(":");
  const added = caller?.PATH?.split(":").filter((folder) => folder && !usual.includes(folder)) ?? [];
  // System folders that only the caller has must not hide what the login put first.
  const chosen = added.filter((folder) => !SYSTEM_FOLDER.test(folder));
  return { ...login, ...caller, PATH: [...new Set([...chosen, ...usual, ...added])].join(":") };
}

async function findLoginShells(): Promise<[LoginShell, LoginShell]> {
  const own = Object.entries(userEnvironment()).filter(([name]) => AT_LOGIN.includes(name));
  const base: Environment = { ...Object.fromEntries(own), PATH: SYSTEM_PATH };
  base.SHELL ||= await accountShell();
  // Interactive first: version managers such as nvm put agents on the PATH from the shell's rc file.
  return [new LoginShell([base.SHELL, "-l", "-i"], base), new LoginShell(["/bin/sh", "-l"], base)];
}

/** The user's shell in the password database, for a daemon that was started without `SHELL`. */
async function accountShell(): Promise<string> {
  try {
    return (await import("node:os")).userInfo().shell || "/bin/sh";
  } catch {
    // A container may run as a user that has no entry.
    return "/bin/sh";
  }
}

/** How a process of an agent is run. */
export interface Launch {
  harness: Harness;
  env: Environment;
  /** What its session was given, which wins over the harness's variables. */
  own?: Environment;
  cwd: string;
  /** `$ACPMUX_HOME`. */
  home: string;
  untrustedFolder: boolean;
  /** More than that: the folder's files came from a sender that no person has vouched for. */
  untrustedFiles?: boolean;
  /** Ends a probe early. */
  signal?: AbortSignal;
}

/** The launch for a folder whose files no person has vouched for. */
export async function withUntrustedFiles(launch: Launch): Promise<Launch> {
  const { harness, env } = launch;
  const text = harness.userEnvFile && smallFileText(harness.userEnvFile({ ...env, ...harness.env }));
  const users = text ? (await import("node:util")).parseEnv(text) as Environment : {};
  return { ...launch, env: { ...users, ...env }, untrustedFolder: true, untrustedFiles: true };
}

/** An agent's whole environment. `id` marks all that runs inside it. */
export function agentEnvironment(
  { harness, env, own, cwd, home, untrustedFolder, untrustedFiles }: Launch,
  id: string,
): Environment {
  return {
    ...harness.defaultEnv,
    ...outsideAgents(env),
    ...harness.env,
    ...own,
    ...harness.askingEnv?.(untrustedFolder),
    ...untrustedFiles && harness.untrustedFilesEnv,
    PWD: cwd,
    ACPMUX_HOME: home,
    ACPMUX_SESSION: id,
  };
}
