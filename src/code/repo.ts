/** One checkout's git, for plumbing. */
import { Buffer } from "node:buffer";
import type { Environment } from "../agents/environment.ts";
import { Failure, messageOf } from "../protocol/failure.ts";
import { clip, inertQuote } from "../system/inert_text.ts";
import { collectText } from "../system/run_program.ts";
import { chunksOf } from "../system/chunks.ts";
import type { Git } from "../workspace/git.ts";
import type { GitDirs } from "../workspace/git_files.ts";

/** A name in git need not be UTF-8. This is one as git has it, with a character for each byte. */
export type RawPath = string;

/** A path as git has it. */
export const toRaw = (text: string): RawPath => Buffer.from(text).toString("latin1");
/** A path, or any other output of git's, as text. */
export const toText = (raw: RawPath): string => Buffer.from(raw, "latin1").toString();

/** Whatever the user's config says, these commands see every file, write one index, and leave the rest alone. */
const SETTINGS = [
  "core.sparseCheckout=false",
  "index.sparse=false",
  "core.splitIndex=false",
  "core.ignoreStat=false",
  "core.safecrlf=false",
  "core.protectHFS=true",
  "core.protectNTFS=true",
  "core.bigFileThreshold=32m",
  "pack.compression=1",
  "submodule.recurse=false",
  "checkout.workers=0",
  "gc.auto=0",
  "lfs.skipDownloadErrors=true",
];

const TIMEOUT_MS = 900_000;

/** A partial clone would otherwise ask its remote for any object that another machine names. */
const OFFLINE = { GIT_ALLOW_PROTOCOL: "none", GIT_NO_LAZY_FETCH: "1" };

/** Where a checkout is. A repository with no files has its git dir as `top`. */
export interface RepoPlace extends GitDirs {
  top: string;
}

/** What a command reads, and where its output goes if it is not to be returned. */
interface Streams {
  input?: RawPath | AsyncIterable<Uint8Array>;
  output?(chunks: AsyncIterable<Uint8Array>): Promise<unknown>;
}

/** Runs git on one checkout, with no hooks and no network. Its output is raw. */
export class Repo implements RepoPlace {
  readonly top: string;
  readonly gitDir: string;
  readonly commonDir: string;

  constructor(
    readonly git: Git,
    { top, gitDir, commonDir }: RepoPlace,
    private readonly signal?: AbortSignal,
    readonly env: Environment = OFFLINE,
  ) {
    [this.top, this.gitDir, this.commonDir] = [top, gitDir, commonDir];
  }

  /** The same checkout, with more variables. */
  with(env: Environment): Repo {
    return new Repo(this.git, this, this.signal, { ...this.env, ...env });
  }

  /** Another checkout, for the same caller. */
  at(place: RepoPlace): Repo {
    return new Repo(this.git, place, this.signal);
  }

  /** The repository without the checkout, whose folder may be gone. */
  get bare(): Repo {
    const { commonDir } = this;
    return this.at({ top: commonDir, gitDir: commonDir, commonDir });
  }

  /** The same with its HEAD, for commands that need no files. */
  get withoutFiles(): Repo {
    return this.at({ ...this, top: this.gitDir });
  }

  /** The same checkout, whose commands end when `signal` aborts, or without one never. */
  until(signal: AbortSignal | undefined): Repo {
    return new Repo(this.git, this, signal, this.env);
  }

  /** The same checkout, but a partial clone may fetch what it lacks from its own remote. */
  online(): Repo {
    const env = Object.entries(this.env).filter(([name]) => !(name in OFFLINE));
    return new Repo(this.git, this, this.signal, Object.fromEntries(env));
  }

  /** The same, but new objects go into `folder`, so that the repository itself gets none. */
  quarantined(folder: string): Repo {
    Deno.mkdirSync(`${folder}/pack`, { recursive: true, mode: 0o700 });
    // A path in this list is quoted as in C, or a colon would split it.
    const own = `"${this.commonDir.replace(/["\\]/g, "\\$&")}/objects"`;
    return this.with({ GIT_OBJECT_DIRECTORY: folder, GIT_ALTERNATE_OBJECT_DIRECTORIES: own });
  }

  /** The variables that say where its objects are, without the one that names its index. */
  get objectsEnv(): Environment {
    return Object.fromEntries(Object.entries(this.env).filter(([name]) => name !== "GIT_INDEX_FILE"));
  }

  /** Runs a command, whatever its exit status. */
  async attempt(
    args: string[],
    { input = "", output }: Streams = {},
  ): Promise<{ code: number; stdout: RawPath; stderr: string }> {
    const child = this.#spawn(args);
    // A filter that hangs must not hold a session for ever. Reading or writing a pack takes as long as it takes.
    using _limit = output || typeof input !== "string" ? null : endAfter(child, TIMEOUT_MS);
    const stderr = collectText(child.stderr, 8000);
    const parts: Uint8Array[] = [];
    const gather = async () => {
      for await (const part of child.stdout) parts.push(part);
    };
    try {
      await Promise.all([feed(child.stdin, input), output ? output(chunksOf(child.stdout)) : gather()]);
    } catch (error) {
      // It may have ended already.
      await Promise.try(() => child.kill()).catch(() => {});
      await child.status;
      await stderr.finish();
      throw error;
    }
    const [{ code }, said] = [await child.status, await stderr.finish()];
    this.signal?.throwIfAborted();
    return { code, stdout: Buffer.concat(parts).toString("latin1"), stderr: said };
  }

  /** What a command prints, without the last newline. @throws {Failure} When it fails. */
  async run(args: string[], streams?: Streams): Promise<RawPath> {
    const { code, stdout, stderr } = await this.attempt(args, streams);
    if (code !== 0) throw gitFailure(args[0]!, stderr);
    return stdout.replace(/\n$/, "");
  }

  /** The entries that a command prints, each ended by NUL. */
  async entries(args: string[], input?: RawPath): Promise<RawPath[]> {
    return (await this.run(args, { input })).split("\0").slice(0, -1);
  }

  /** The lines that a command prints. */
  async lines(args: string[], input?: RawPath): Promise<RawPath[]> {
    return (await this.run(args, { input })).split("\n").filter(Boolean);
  }

  /** The commit that a name stands for; null when there is none. */
  async commit(name: string): Promise<string | null> {
    const { code, stdout, stderr } = await this.attempt(["rev-parse", "-q", "--verify", `${name}^{commit}`]);
    if (code > 1) throw gitFailure("rev-parse", stderr);
    return code === 0 ? stdout.trim() : null;
  }

  /** Whether the commit `older` is in the history of `newer`. */
  async isAncestor(older: string, newer: string): Promise<boolean> {
    return (await this.attempt(["merge-base", "--is-ancestor", older, newer])).code === 0;
  }

  /** The type of each of these objects that the repository has. */
  async typesOf(ids: (string | null | undefined)[]): Promise<Map<string, string>> {
    const asked = [...new Set(ids)].filter((id) => typeof id === "string");
    const types = new Map<string, string>();
    // A partial clone that may not fetch gives up at the first object that it lacks, so the rest are asked again.
    while (asked.length > 0) {
      const check = ["cat-file", "--batch-check=%(objectname) %(objecttype)"];
      const answers = (await this.attempt(check, { input: `${asked.join("\n")}\n` })).stdout.split("\n");
      for (const [index, line] of answers.entries()) {
        const [id, type] = line.split(" ");
        if (type && type !== "missing" && id === asked[index]) types.set(id!, type);
      }
      asked.splice(0, answers.length);
    }
    return types;
  }

  /** The id of the tree that has nothing in it. */
  emptyTree(): Promise<string> {
    return this.run(["mktree"]);
  }

  #spawn(args: string[]): Deno.ChildProcess {
    this.signal?.throwIfAborted();
    // git-lfs has its own transport, and a tracked `.lfsconfig` could send it to a server.
    const settings = [...SETTINGS, `lfs.url=${fileUrl(this.commonDir)}`].flatMap((
      setting,
    ) => ["-c", setting]);
    const place = [`--git-dir=${this.gitDir}`, `--work-tree=${this.top}`];
    const env = { GIT_TERMINAL_PROMPT: "0", GIT_NO_REPLACE_OBJECTS: "1", LC_ALL: "C", ...this.env };
    try {
      return this.git.spawn(this.top, [...place, ...settings, ...args], env, this.signal);
    } catch (cause) {
      throw new Failure("git.failed", `cannot run git, which has to be installed: ${messageOf(cause)}`, {}, {
        cause,
      });
    }
  }
}

function endAfter(child: Deno.ChildProcess, ms: number): Disposable {
  const timer = setTimeout(() => Promise.try(() => child.kill()).catch(() => {}), ms);
  return { [Symbol.dispose]: () => clearTimeout(timer) };
}

async function feed(stdin: WritableStream<Uint8Array>, input: NonNullable<Streams["input"]>): Promise<void> {
  const writer = stdin.getWriter();
  try {
    for await (const chunk of typeof input === "string" ? [Buffer.from(input, "latin1")] : input) {
      // A command that stops reading says why as it ends.
      if (chunk.length > 0 && await writer.write(chunk).then(() => false, () => true)) break;
    }
  } finally {
    await writer.close().catch(() => {});
  }
}

/** The URL of a folder on this machine. */
export function fileUrl(path: string): string {
  return `file://${path.split("/").map(encodeURIComponent).join("/")}`;
}

/** The failure of a git command. */
export function gitFailure(command: string, stderr: string): Failure {
  return new Failure("git.failed", `git ${command} failed: ${inertQuote(clip(stderr.trim(), 2000))}`);
}

/** Input for a command that reads entries ended by NUL. */
export function nulEnded(entries: RawPath[]): RawPath {
  return entries.map((entry) => `${entry}\0`).join("");
}

/** A path in a checkout that is at `prefix` in the whole folder. */
export function under(prefix: string, path: string): string {
  return [prefix, path].filter(Boolean).join("/");
}

/** A few of these paths for a message, and how many more there are. */
export function naming(paths: string[], most = 10): string {
  const more = paths.length > most ? ` and ${paths.length - most} more` : "";
  return paths.slice(0, most).map((path) => clip(path, 200)).join(", ") + more;
}
