/** Whether deleting a checkout would lose changes to its files. Each check throws when it cannot tell. */
import { entriesIn, entryIfAny } from "../system/strict_paths.ts";
import type { Git, IndexEntry } from "./git.ts";
import { isPlaceholder } from "./git_files.ts";

/** Few enough paths to fit on any system's command line. */
const PATHS_AT_ONCE = 200;
/** The commands that `git lfs install` writes. */
const LFS_FILTER = /^git-lfs (filter-process|clean -- %f)( --skip)?$/;

/** Whether a checkout has a changed or untracked file. Its submodules are checkouts of their own. */
export async function hasUncommittedFiles(git: Git, checkout: string): Promise<boolean> {
  // git passes over a `.git` that it cannot use, and would answer for the repository above.
  if (await git.output(checkout, "rev-parse", "--show-toplevel") !== checkout) return true;
  const entries = await git.unusualEntries(checkout);
  for (const { path } of entries.filter(({ commit }) => commit !== null)) {
    const place = `${checkout}/${path}`;
    // `git status` does not look into the folder of a submodule that is not checked out.
    const checkedOut = entryIfAny(`${place}/.git`) && !isPlaceholder(`${place}/.git`);
    if (!checkedOut && entriesIn(place).length > 0) return true;
  }
  if (await differFromIndex(git, checkout, entries.filter(({ commit }) => commit === null))) return true;
  // The line that `--branch` adds tells a clean tree from output that never arrived.
  const options = ["--porcelain", "--branch", "--untracked-files=normal", "--ignore-submodules=dirty"];
  return !/^## [^\n]*$/.test(await git.output(checkout, "--no-optional-locks", "status", ...options));
}

/** Whether a repository's own config names a program, other than git-lfs, that `git status` would run. */
export async function hasOwnFilter(git: Git, checkout: string): Promise<boolean> {
  const filters = "^filter\\..*\\.(clean|process)$";
  const [all, users] = await Promise.all([
    git.settings(checkout, filters),
    git.settings("/", filters),
  ]);
  return all.some(([, command]) => !LFS_FILTER.test(command) && !users.some(([, own]) => own === command));
}

/**
 * Whether any of these files that is there differs from its entry. No filter is run, so a file that git converted
 * when it checked it out counts as different.
 */
async function differFromIndex(git: Git, checkout: string, entries: IndexEntry[]): Promise<boolean> {
  const files: IndexEntry[] = [];
  for (const entry of entries.filter(({ unwatched }) => unwatched)) {
    const place = `${checkout}/${entry.path}`;
    const found = entryIfAny(place);
    if (found === null) continue;
    if (modeInIndex(found) !== entry.mode) return true;
    if (found.isFile) files.push(entry);
    else if (
      Deno.readLinkSync(place) !== (await git.run(checkout, "cat-file", "blob", entry.object)).stdout
    ) {
      return true;
    }
  }
  while (files.length > 0) {
    const batch = files.splice(-PATHS_AT_ONCE);
    const paths = batch.map(({ path }) => path);
    const hashes = await git.output(checkout, "hash-object", "--no-filters", "--", ...paths);
    if (hashes !== batch.map(({ object }) => object).join("\n")) return true;
  }
  return false;
}

function modeInIndex({ isFile, isSymlink, mode }: Deno.FileInfo): string | null {
  if (isSymlink) return "120000";
  if (!isFile) return null;
  return (mode ?? 0) & 0o100 ? "100755" : "100644";
}
