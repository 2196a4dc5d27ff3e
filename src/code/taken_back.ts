/** Uncommitted work of the user's that a merge takes away, as when the agent has tidied its own copy. */
import { shellJoin } from "../system/shell_words.ts";
import { type TreeChange, treeChanges } from "./changes.ts";
import { commitOf } from "./merge.ts";
import { naming, type Repo, toText } from "./repo.ts";

const MAX_NAMED = 20;

/** One checkout's merge: from the files `ours` to `merged`, where both sides once had `common`. */
interface Merge {
  ours: string;
  merged: string;
  common: string;
  changes: TreeChange[];
}

/**
 * The warning about files whose uncommitted state the merge deletes or reverts, with the command that brings it back.
 * `reader` has the merge's objects, and `repo` is the checkout itself, which has `common`.
 */
export async function warnOfTakenBack(
  repo: Repo,
  reader: Repo,
  { ours, merged, common, changes }: Merge,
): Promise<string[]> {
  if (changes.length === 0) return [];
  const head = await repo.commit("HEAD") ?? await reader.emptyTree();
  const [before, after] = await Promise.all([
    treeChanges(reader, head, ours),
    treeChanges(reader, head, merged),
  ]);
  const [touched, arriving] = [
    new Map(changes.map(({ path, status }) => [path, status])),
    new Set(changes.map(({ id }) => id)),
  ];
  const remaining = new Set(after.filter(({ status }) => status !== "D").map(({ path }) => path));
  const lost = before
    .filter(({ path, status, mode, id }) =>
      status !== "D" && mode !== "160000" && touched.has(path) && !remaining.has(path) && !arriving.has(id)
    )
    .map(({ path }) => toText(path));
  if (lost.length === 0) return [];
  // git keeps what a new commit holds for two weeks, though no ref names it.
  const saved = (await commitOf(repo, common)).slice(0, 12);
  const restore = shellJoin([
    "git",
    "-C",
    repo.top,
    "--literal-pathspecs",
    "restore",
    `--source=${saved}`,
    "--",
    ...lost.length > MAX_NAMED ? ["FILE"] : lost,
  ]);
  return [
    `the session has dropped uncommitted work that you had in ${naming(lost)}; to get it back: ${restore}`,
  ];
}
