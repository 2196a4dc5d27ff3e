/** What the ledger of a worktree or a scratch folder begins with. A copy gets its own as it is made. */
import { Failure } from "../protocol/failure.ts";
import { entryAt, realPath } from "../system/paths.ts";
import type { Git } from "../workspace/git.ts";
import { gitDirsOf } from "../workspace/git_files.ts";
import type { OwnedBy } from "../workspace/own_folder.ts";
import { type LedgerCheckout, makePlainGitDir } from "./ledger.ts";
import { Repo, toText, under } from "./repo.ts";

/** The tree with nothing in it, in a repository that uses SHA-1. */
export const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
/** The marks of a folder that began with nothing. */
export const emptyMarks = () => ({ base: EMPTY_TREE, common: {}, returnedHead: null });

/** The checkouts of a folder that has no ledger yet, which is to be kept in `folder`. */
export async function firstCheckouts(
  { cwd, worktree, copy }: OwnedBy,
  folder: string,
  git: Git,
): Promise<LedgerCheckout[]> {
  if (copy) {
    throw new Failure(
      "checkpoint.not_found",
      `${folder}, which has the record of the session's files, is gone`,
    );
  }
  if (!worktree) {
    return [{ ...makePlainGitDir(folder, cwd), path: "", plain: true, sentHead: null, marks: emptyMarks() }];
  }
  const found: LedgerCheckout[] = [];
  const waiting = [{ path: "", commit: worktree.base }];
  for (const { path, commit } of waiting) {
    const top = path === "" ? worktree.path : `${worktree.path}/${path}`;
    const dirs = realPath(top) === top ? gitDirsOf(top) : null;
    if (!dirs && path === "") {
      throw new Failure("cwd.unusable", `${top} is no longer a worktree`, { cwd: top });
    }
    if (!dirs) continue;
    const repo = new Repo(git, { top, ...dirs });
    // The first release did not note the commit, but the branch's reflog begins with it.
    const sentHead = commit ??
      (await repo.lines(["rev-list", "-g", `refs/heads/${worktree.branch}`])).at(-1) ??
      await repo.run(["rev-parse", "HEAD"]);
    const base = await repo.attempt(["rev-parse", "-q", "--verify", `${sentHead}^{tree}`]);
    if (base.code !== 0 && path !== "") continue;
    found.push({
      top,
      ...dirs,
      path,
      sentHead,
      marks: { base: base.stdout.trim(), common: {}, returnedHead: sentHead },
    });
    if (!entryAt(`${top}/.gitmodules`)) continue;
    for (
      const [, id, inner] of (await repo.run(["ls-tree", "-r", "-z", sentHead])).matchAll(
        /(?:^|\0)160000 commit (\w+)\t([^\0]+)/g,
      )
    ) {
      waiting.push({ path: under(path, toText(inner!)), commit: id! });
    }
  }
  return found;
}
