import { parentOf } from "../system/paths.ts";
import { runProgram } from "../system/run_program.ts";
import { selfBinary, userEnvironment } from "../system/self.ts";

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
const MARK = "acpmux-environment:";
const SHELL_TIMEOUT_MS = 5000;
/** A burst of starts shares one login. */
const FRESH_MS = 1000;

let latest: Promise<Environment> | undefined;

/** The environment without the marks of the agent that it may have come from. */
export function outsideAgents(env: Environment): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !INSIDE_AN_AGENT.has(name)));
}

/** The environment of a fresh login, whichever shell happened to start the daemon. */
export function loginEnvironment(): Promise<Environment> {
  return latest ??= readLogin().finally(() => setTimeout(() => latest = undefined, FRESH_MS));
}

/**
 * The environment for an agent that a shell here starts: that shell's. A command run by `ssh HOST COMMAND` has
 * had no login, so it gets one's variables under its own.
 */
export async function environmentFor(shell: Environment | undefined): Promise<Environment> {
  if (shell && (shell.SSH_CONNECTION === undefined || shell.SSH_TTY !== undefined)) return shell;
  const login = await loginEnvironment();
  const usual = login.PATH!.split(":");
  const added = shell?.PATH?.split(":").filter((folder) => !usual.includes(folder)) ?? [];
  return { ...login, ...shell, PATH: [...added, ...usual].join(":") };
}

async function readLogin(): Promise<Environment> {
  const own = Object.entries(userEnvironment()).filter(([name]) => AT_LOGIN.includes(name));
  const base: Environment = { ...Object.fromEntries(own), PATH: SYSTEM_PATH };
  // Interactive first: version managers such as nvm put agents on the PATH from the shell's rc file.
  const env = await askShell([base.SHELL ?? "/bin/sh", "-l", "-i"], base) ??
    await askShell(["/bin/sh", "-l"], base) ??
    base;
  const binary = selfBinary();
  const folders = [...(env.PATH ?? SYSTEM_PATH).split(":"), `${base.HOME}/.local/bin`];
  return { ...env, PATH: [...new Set(binary ? [...folders, parentOf(binary)] : folders)].join(":") };
}

async function askShell(shell: string[], env: Environment): Promise<Environment | undefined> {
  const run = await runProgram([...shell, "-c", `printf ${MARK}; /usr/bin/env -0`], {
    env,
    timeoutMs: SHELL_TIMEOUT_MS,
  }).catch(() => undefined);
  const start = run?.stdout.indexOf(MARK) ?? -1;
  if (!run || start < 0) return undefined;
  const entries = run.stdout.slice(start + MARK.length).split("\0").slice(0, -1)
    .map((entry) => /^([^=]+)=(.*)$/s.exec(entry)?.slice(1) ?? []).filter((pair) => pair.length > 0);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
