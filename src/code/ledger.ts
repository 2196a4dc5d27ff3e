/** What is stored about a folder that acpmux made, beside its session. Both files are part of the stored format. */
import { readIfPresent, replaceFile } from "../system/files.ts";
import type { Home } from "../system/home.ts";
import type { Marks } from "./manifest.ts";
import type { Repo, RepoPlace } from "./repo.ts";
import type { Entry } from "./snapshot.ts";

/** One checkout in the folder. */
export interface LedgerCheckout extends RepoPlace {
  path: string;
  plain?: boolean;
  /** The branch that was made for it in its project's repository. */
  branch?: string;
  /** The commits by which the user's checkouts of this project are known, where it was sent. */
  known?: string[];
  /** The commits that have come back, besides the last. */
  returnedHeads?: string[];
  /** For each checkout, what it has pulled since it was last merged with. */
  pulls?: Record<string, { work: string; head: string | null; commit: string }[]>;
  /** The user's commit and index that it was last given. */
  sentHead: string | null;
  sentIndex?: string;
  marks: Marks;
  /** The files that are kept off the disk, because an agent would obey them. */
  heldBack?: Entry[];
}

/** The folder's checkouts, the top's first. */
export interface Ledger {
  checkouts: LedgerCheckout[];
  /** The version of each file of `--copy`, as it was sent. */
  copied: Record<string, string>;
  /** Changes with each `sync`. */
  epoch: string;
  /** How many turns the session had before it came here. */
  earlierTurns: number;
}

/** The files at one moment. One is written only when they differ from the last. */
export interface Checkpoint {
  /** `2N - 1` before turn N, and `2N` after it. Null for one that an undo or a sync has saved. */
  place: number | null;
  /** A tree for each checkout; null when they could not be taken. */
  trees: string[] | null;
  epoch: string;
  marks: Marks[];
}

/** The folder that has a session's ledger. */
export const ledgerFolder = (home: Home, id: string) => `${home.checkpoints}/${id}`;

/** The refs that keep a session's trees in a repository. They name no commit, so `git log --all` does not show them. */
export const refsOf = (id: string) => `refs/acpmux/${id}`;

/** The ledger in a folder; null when there is none. */
export function loadLedger(folder: string): Ledger | null {
  return JSON.parse(readIfPresent(`${folder}/ledger.json`) ?? "null");
}

/** Stores a ledger. It is on the disk when this returns. */
export function saveLedger(folder: string, ledger: Ledger): void {
  Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
  replaceFile(`${folder}/ledger.json`, JSON.stringify(ledger));
}

/** The checkpoints, oldest first. A line that a crash cut short is passed over. */
export function loadCheckpoints(folder: string): Checkpoint[] {
  return (readIfPresent(`${folder}/checkpoints.jsonl`) ?? "").split("\n").flatMap((line) => {
    try {
      return [JSON.parse(line)];
    } catch {
      return [];
    }
  });
}

/** Adds a checkpoint. */
export function addCheckpoint(folder: string, checkpoint: Checkpoint): void {
  Deno.writeTextFileSync(`${folder}/checkpoints.jsonl`, `\n${JSON.stringify(checkpoint)}`, {
    append: true,
    mode: 0o600,
  });
}

/** The commands for `update-ref --stdin` that keep these objects from git's garbage collection. */
export function keeping(id: string, objects: (string | null | undefined)[]): string[] {
  return [...new Set(objects)].flatMap((object) =>
    object ? [`update ${refsOf(id)}/${object} ${object}`] : []
  );
}

/** Changes refs, all together or not at all. */
export async function updateRefs(repo: Repo, commands: string[]): Promise<void> {
  if (commands.length > 0) await repo.run(["update-ref", "--stdin"], { input: `${commands.join("\n")}\n` });
}

/** Makes the git dir in which a folder with no repository has its checkpoints. It converts nothing. */
export function makePlainGitDir(folder: string, top: string): RepoPlace {
  const gitDir = `${folder}/git`;
  for (const name of ["objects", "refs", "info"]) {
    Deno.mkdirSync(`${gitDir}/${name}`, { recursive: true, mode: 0o700 });
  }
  Deno.writeTextFileSync(`${gitDir}/info/attributes`, "* -text -filter -ident !working-tree-encoding\n");
  Deno.writeTextFileSync(
    `${gitDir}/config`,
    "[core]\n\trepositoryformatversion = 0\n\texcludesFile = /dev/null\n",
  );
  Deno.writeTextFileSync(`${gitDir}/HEAD`, "ref: refs/heads/main\n");
  return { top, gitDir, commonDir: gitDir };
}
