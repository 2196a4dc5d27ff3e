/** Running git for a session. */
import type { Environment } from "../agents/environment.ts";
import { messageOf } from "../protocol/failure.ts";
import { findProgram } from "../system/paths.ts";
import { type ProgramResult, runProgram } from "../system/run_program.ts";
import { userEnvironment } from "../system/self.ts";

const GIT_TIMEOUT_MS = 300_000;
/** Any other variable of git's, such as a `GIT_DIR` in the calling shell, could point it at another repository. */
const KEPT_VARIABLES = /^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|EXEC_PATH|LFS_SKIP_SMUDGE)$/;
/** Starting or removing a session must not run the repository's code unasked. */
const NO_HOOKS = ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"];

/** Options that run git on the git dir that it is in, even one whose own checkout is gone. */
export const AS_GIT_DIR = ["--git-dir=.", "--work-tree=."];

/** git as a session's user has it, with the filters on their `PATH`, and with no hooks. */
export class Git {
  readonly #env: Environment;

  /** `overrides` are set whatever the user's environment says. */
  constructor(user: Environment, overrides: Environment = {}) {
    const kept = Object.entries(user).filter(([name]) =>
      !name.startsWith("GIT_") || KEPT_VARIABLES.test(name)
    );
    // A relative entry would find a filter's program in the repository itself.
    const folders = [user.PATH, userEnvironment().PATH].flatMap((path) => path?.split(":") ?? [])
      .filter((folder) => folder.startsWith("/"));
    this.#env = { ...Object.fromEntries(kept), PATH: [...new Set(folders)].join(":"), ...overrides };
  }

  /** The same git, unable to reach a repository that is not on this machine. */
  offline(): Git {
    return new Git(this.#env, { GIT_ALLOW_PROTOCOL: "file" });
  }

  /** Runs git in a folder. A git that cannot be started has the code 127. */
  async run(folder: string, ...args: string[]): Promise<ProgramResult> {
    try {
      const program = findProgram("git", this.#env.PATH!) ?? "git";
      const argv = [program, "-C", folder, ...NO_HOOKS, ...args];
      return await runProgram(argv, { env: this.#env, timeoutMs: GIT_TIMEOUT_MS });
    } catch (error) {
      return { code: 127, stdout: "", stderr: `cannot run git: ${messageOf(error)}`, timedOut: false };
    }
  }

  /** Starts git in a folder, with pipes. `env` is added to the user's. */
  spawn(folder: string, args: string[], env: Environment, signal?: AbortSignal): Deno.ChildProcess {
    return new Deno.Command(findProgram("git", this.#env.PATH!) ?? "git", {
      args: ["-C", folder, ...NO_HOOKS, ...args],
      env: { ...this.#env, ...env },
      clearEnv: true,
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
      signal,
    }).spawn();
  }

  /** One of the user's variables, as git gets it. */
  variable(name: string): string | undefined {
    return this.#env[name];
  }

  /**
   * What git prints, without the last newline.
   * @throws {Error} With git's own message, when it fails.
   */
  async output(folder: string, ...args: string[]): Promise<string> {
    return outputOf(await this.run(folder, ...args));
  }

  /** The settings whose keys match, as pairs. `source` is the options that say which config to read. */
  async settings(folder: string, pattern: string, ...source: string[]): Promise<[string, string][]> {
    const result = await this.run(folder, "config", "--null", ...source, "--get-regexp", pattern);
    if (result.code === 1 && result.stderr === "") return [];
    return outputOf(result).split("\0").slice(0, -1).map((entry) => {
      const [key = "", value = ""] = entry.split(/\n(.*)/s);
      return [key, value];
    });
  }

  /** The submodules and the unwatched files in a checkout's index. */
  async unusualEntries(checkout: string): Promise<IndexEntry[]> {
    const listing = await this.output(checkout, "ls-files", "-z", "-v", "--stage");
    // Only the unusual entries are parsed: a large repository has a million others.
    return [...listing.matchAll(/(?:^|\0)(?!H 1[02])(\S) (\d+) (\w+) \d\t([^\0]+)/g)].map((match) => ({
      path: match[4]!,
      mode: match[2]!,
      object: match[3]!,
      commit: match[2] === "160000" ? match[3]! : null,
      unwatched: match[1] !== "H",
    }));
  }
}

/** An entry of the index that `git status` does not tell all about. */
export interface IndexEntry {
  path: string;
  /** In octal, such as `100644`. */
  mode: string;
  /** The id of its contents. */
  object: string;
  /** The commit of a submodule; null for a file. */
  commit: string | null;
  /** It is marked `assume-unchanged` or `skip-worktree`, so a change to it is not reported. */
  unwatched: boolean;
}

function outputOf({ code, stdout, stderr, timedOut }: ProgramResult): string {
  if (code === 0) return stdout.replace(/\n$/, "");
  throw new Error(timedOut ? "git took too long" : stderr.trim() || `git exited with status ${code}`);
}
