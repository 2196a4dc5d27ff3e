/** Finding the checkouts in a folder, and taking a snapshot of each. */
import { createHash } from "node:crypto";
import { Failure } from "../protocol/failure.ts";
import { inertLine } from "../system/inert_text.ts";
import { isFolder, realPath } from "../system/paths.ts";
import { shellJoin } from "../system/shell_words.ts";
import { entryIfAny } from "../system/strict_paths.ts";
import type { Git } from "../workspace/git.ts";
import { gitDirsOf, hasGitHead } from "../workspace/git_files.ts";
import { hasOwnFilter } from "../workspace/unsaved_work.ts";
import { gitFailure, naming, Repo, under } from "./repo.ts";
import { Snapshot, type SnapshotOptions } from "./snapshot.ts";
import type { TemporaryFolder } from "./temporary_folder.ts";

/** The files that mark an unfinished operation, and the command that it belongs to. */
const OPERATIONS = [
  ["rebase-apply/applying", "am"],
  ["rebase-merge", "rebase"],
  ["rebase-apply", "rebase"],
  ["MERGE_HEAD", "merge"],
  ["CHERRY_PICK_HEAD", "cherry-pick"],
  ["REVERT_HEAD", "revert"],
] as const;

/** A repository at `path` in a folder. The top's path is empty. A `plain` one is only ours, for a folder that has none. */
export interface Checkout {
  path: string;
  repo: Repo;
  plain?: boolean;
}

/** A checkout as it stands: its commit, and the trees of its index and of its files. */
export interface Taken extends Checkout {
  snapshot: Snapshot;
  head: string | null;
  index: string;
  work: string;
}

/** A short hash, to name a project or a checkout by. */
export function keyOf(...parts: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 20);
}

/** The key by which a session knows this checkout. */
export function checkoutKeyOf({ gitDir }: Repo): string {
  // Not the host name, which on a laptop changes with the network, nor if it can be helped the path.
  const { ino, birthtime } = Deno.statSync(gitDir);
  return keyOf(ino, birthtime?.getTime() || gitDir);
}

/** The checkout that a folder is in, and the folder's path in it. */
export async function repoAt(
  git: Git,
  cwd: string,
  signal?: AbortSignal,
): Promise<{ repo: Repo; subfolder: string }> {
  const folder = realPath(cwd);
  if (folder === null || !isFolder(folder)) {
    throw new Failure("cwd.unusable", `there is no folder ${cwd}`, { cwd });
  }
  const { code, stdout, stderr } = await git.run(folder, "rev-parse", "--show-toplevel");
  if (code === 127) throw gitFailure("rev-parse", `${stderr}; it has to be installed`);
  const top = code === 0 ? realPath(stdout.replace(/\n$/, "")) : null;
  const dirs = top === null ? null : gitDirsOf(top);
  if (top === null || !dirs) {
    const said = inertLine(stderr.split("\n")[0]!.replace(/^fatal: /, ""));
    const why = said.startsWith("not a git repository (or any") ? "" : `: ${said}`;
    const bare = (await git.run(folder, "rev-parse", "--git-dir")).code === 0 || undefined;
    throw new Failure("code.not_repository", `${folder} is not in a git checkout${why}`, {
      cwd: folder,
      bare,
    });
  }
  return { repo: new Repo(git, { top, ...dirs }, signal), subfolder: folder.slice(top.length + 1) };
}

/** @throws {Failure} When a merge or the like is under way, whose state could not go along or be merged with. */
export function checkSettled({ top, gitDir }: Repo, unmerged: boolean): void {
  const operation = OPERATIONS.find(([file]) => entryIfAny(`${gitDir}/${file}`))?.[1];
  if (!operation && !unmerged) return;
  const git = (...args: string[]) => shellJoin(["git", "-C", top, ...args]);
  const message = operation
    ? `a git ${operation} is under way in ${top}; finish it with ${
      git(operation, "--continue")
    }, or give it up with ${git(operation, "--abort")}`
    : `${top} has files in conflict; resolve them, and mark each with git add`;
  throw new Failure("code.unfinished", message, { cwd: top, operation });
}

/** How the checkouts in a folder are taken. */
export interface Taking {
  temp: TemporaryFolder;
  /** Only these, besides the top. */
  only?: string[];
  /** The repositories get no new objects. */
  quarantined?: boolean;
  /** A merge may be under way, and the index is of no interest. */
  filesOnly?: boolean;
  /** Whether a repository in the folder may be anybody's, so that its own config must not be obeyed. */
  distrusts?(path: string): boolean;
  optionsFor?(checkout: Checkout): SnapshotOptions;
}

/** Takes the top and each repository in it, the outer ones first. `warnings` say what is left out. */
export async function takeCheckouts(
  top: Checkout,
  how: Taking,
): Promise<{ taken: Taken[]; warnings: string[] }> {
  const [taken, waiting]: [Taken[], Checkout[]] = [[], [top]];
  const [absent, skipped, refused]: [string[], string[], string[]] = [[], [], []];
  for (const checkout of waiting) {
    const { repo, path } = checkout;
    const writer = how.quarantined ? repo.quarantined(how.temp.next()) : repo;
    const [snapshot, head] = await Promise.all([
      Snapshot.ofIndex(writer, how.temp.next(), how.optionsFor?.(checkout)),
      repo.commit("HEAD"),
    ]);
    if (!how.filesOnly) checkSettled(repo, snapshot.unmerged);
    const index = how.filesOnly ? "" : await snapshot.tree();
    await snapshot.update();
    taken.push({ ...checkout, snapshot, head, index, work: await snapshot.tree() });

    const { nested, submodules } = snapshot;
    absent.push(...submodules.filter((inner) => !nested.includes(inner)).map((inner) => under(path, inner)));
    refused.push(...snapshot.refused.map((file) => under(path, file)));
    for (const inner of nested) {
      const [innerPath, folder] = [under(path, inner), `${repo.top}/${inner}`];
      const dirs = realPath(folder) === folder ? gitDirsOf(folder) : null;
      const usable = dirs && hasGitHead(dirs.gitDir) && (how.only?.includes(innerPath) ?? true) &&
        !(how.distrusts?.(innerPath) && await hasOwnFilter(repo.git, folder));
      if (usable) waiting.push({ path: innerPath, repo: repo.at({ top: folder, ...dirs }) });
      else skipped.push(innerPath);
    }
  }
  return {
    taken,
    warnings: [
      ...leftOut(absent, "submodules that are not checked out"),
      ...leftOut(skipped, "repositories inside the folder"),
      ...leftOut(refused, "files whose names git refuses"),
    ],
  };
}

/** The warning that names these paths, if there are any. */
export function leftOut(paths: string[], what: string): string[] {
  return paths.length > 0 ? [`left out, as ${what}: ${naming(paths)}`] : [];
}
