/** Merging trees with git, and making a checkout's files those of a tree. */
import { Failure } from "../protocol/failure.ts";
import { isTooLong, MAX_PATH_BYTES } from "../system/file_names.ts";
import { clip, inertLine } from "../system/inert_text.ts";
import { entryAt } from "../system/paths.ts";
import { type TreeChange, treeChanges } from "./changes.ts";
import { gitFailure, naming, type RawPath, type Repo, toText } from "./repo.ts";
import { eachInTurn, type Entry, setEntries, type Snapshot } from "./snapshot.ts";

const AUTHOR = {
  GIT_AUTHOR_NAME: "acpmux",
  GIT_AUTHOR_EMAIL: "acpmux@localhost",
  GIT_COMMITTER_NAME: "acpmux",
  GIT_COMMITTER_EMAIL: "acpmux@localhost",
};
/** git's exit status for an option that it does not know. */
const USAGE = 129;

/** A tree, and the word that marks its side of a conflict. */
export interface Side {
  tree: string;
  label: string;
}

/** The files to end up with, and the paths at which they hold both sides of a conflict. */
export interface Merged {
  tree: string;
  conflicts: RawPath[];
}

/** The failure of a merge that has changed nothing. */
export function conflictIn(files: string[]): Failure {
  return new Failure("merge.conflict", `both sides have changed ${naming(files)}, so nothing was changed`, {
    files,
  });
}

/** Makes a commit of a tree, on no branch. */
export function commitOf(repo: Repo, tree: string, parent?: string): Promise<string> {
  return repo.with(AUTHOR).run([
    "commit-tree",
    "--no-gpg-sign",
    "-m",
    "acpmux",
    ...parent ? ["-p", parent] : [],
    tree,
  ]);
}

/** Merges two trees. Where markers cannot show both sides, theirs goes beside ours as `PATH~LABEL`. */
export async function mergeTrees(
  repo: Repo,
  base: string,
  ours: Side,
  theirs: Side,
  spare: string,
): Promise<Merged> {
  if (theirs.tree === base || theirs.tree === ours.tree) return { tree: ours.tree, conflicts: [] };
  if (ours.tree === base) return { tree: theirs.tree, conflicts: [] };
  const parent = await commitOf(repo, base);
  // git marks a side as it was named, and reads a name in the form of `git describe` by its hash alone.
  const names = await Promise.all(
    [ours, theirs].map(async ({ tree, label }) =>
      `${label}-0-g${(await commitOf(repo, tree, parent)).slice(0, 14)}`
    ),
  );
  const { code, stdout, stderr } = await repo.attempt([
    "merge-tree",
    "--write-tree",
    "-z",
    "--no-messages",
    ...names,
  ]);
  if (code === USAGE || /unknown rev --write-tree/.test(stderr)) {
    throw new Failure("git.failed", "merging the changes of both sides takes git 2.38 or later");
  }
  if (code > 1 || stdout === "") throw gitFailure("merge-tree", stderr);
  const [tree = "", ...staged] = stdout.split("\0").slice(0, -1);
  const stages = staged.flatMap((entry) => {
    const [, mode, id, stage, path] = /^(\d+) (\w+) (\d)\t(.*)/s.exec(entry) ?? [];
    return path === undefined ? [] : [{ mode: mode!, id: id!, stage, path }];
  });
  const changed = new Set((await treeChanges(repo, ours.tree, tree)).map(({ path }) => path));
  const ourIds = new Map(stages.filter(({ stage }) => stage === "2").map(({ path, id }) => [path, id]));
  const unshown = stages.filter(({ stage, path, id, mode }) =>
    stage === "3" && mode !== "160000" && !changed.has(path) && ourIds.get(path) !== id
  );
  const beside = unshown.map((entry) => ({ ...entry, path: `${entry.path}~${theirs.label}` }));
  const conflicts = [...new Set(stages.map(({ path }) => path))];
  return { tree: await editTree(repo, tree, beside, spare), conflicts };
}

/**
 * Moves the new files of a merge aside, to `NAME~LABEL`, where something that is in no snapshot stands in their way:
 * git would overwrite it. `repo` has the index of `ours`.
 */
export async function avoidObstacles(
  repo: Repo,
  ours: string,
  merged: Merged,
  label: string,
  spare: string,
): Promise<Merged> {
  const blocked = await obstacles(repo, await treeChanges(repo, ours, merged.tree));
  if (blocked.length === 0) return merged;
  const edits = blocked.flatMap(({ change, by }) => [
    { ...change, mode: "0" },
    { ...change, path: `${by}~${label}${change.path.slice(by.length)}` },
  ]);
  const tree = await editTree(repo, merged.tree, edits, spare);
  const left = await obstacles(repo, await treeChanges(repo, ours, tree));
  if (left.length > 0) {
    const files = [...new Set(left.map(({ by }) => toText(by)))];
    throw new Failure("merge.conflict", `move ${naming(files)} out of the way first`, {
      files,
      inTheWay: true,
    });
  }
  return { tree, conflicts: [...new Set([...merged.conflicts, ...blocked.map(({ by }) => by)])] };
}

/** The new files that cannot be written, each with the path that is in its way. */
async function obstacles(repo: Repo, changes: TreeChange[]): Promise<{ change: TreeChange; by: RawPath }[]> {
  const deleted = new Set(
    changes.filter(({ status, former }) => status === "D" && former !== "160000").map(({ path }) => path),
  );
  const blocked: { change: TreeChange; by: RawPath }[] = [];
  const onFolders: TreeChange[] = [];
  const arriving = changes.filter(({ status, mode }) =>
    (status === "A" || status === "T") && mode !== "160000"
  );
  await eachInTurn(arriving, (change) => {
    const names = change.path.split("/");
    for (let depth = 1; depth <= names.length; depth++) {
      const by = names.slice(0, depth).join("/");
      const entry = entryAt(`${repo.top}/${toText(by)}`);
      if (!entry || deleted.has(by)) return;
      if (entry.isDirectory && depth === names.length) onFolders.push(change);
      const inOtherRepository = entry.isDirectory && depth < names.length &&
        entryAt(`${repo.top}/${toText(by)}/.git`);
      if (inOtherRepository || !entry.isDirectory && (change.status === "A" || depth < names.length)) {
        return void blocked.push({ change, by });
      }
    }
  });
  for (const change of onFolders) {
    const folder = toText(change.path);
    const others = await repo.run(["ls-files", "-z", "--others", "--", `:(literal)${folder}`]);
    if (others !== "" || entryAt(`${repo.top}/${folder}/.git`)) blocked.push({ change, by: change.path });
  }
  return blocked;
}

/** A tree with some entries replaced. `spare` is a path for an index. */
async function editTree(
  repo: Repo,
  tree: string,
  edits: Entry[],
  spare: string,
): Promise<string> {
  if (edits.length === 0) return tree;
  const scratch = repo.with({ GIT_INDEX_FILE: spare });
  await scratch.run(["read-tree", tree]);
  await setEntries(scratch, edits);
  return await scratch.run(["write-tree", "--missing-ok"]);
}

/**
 * Makes the files those of `to`. `repo` has the index of `from`, so git stops at a file that has changed since, and it
 * writes through no link. A path that `holdBack` accepts is not written.
 */
export async function writeFiles(
  repo: Repo,
  from: string,
  to: string,
  holdBack?: (path: string) => boolean,
): Promise<void> {
  if (from === to) return;
  const changes = holdBack ? await treeChanges(repo, from, to) : [];
  // git leaves a file alone if its entry is already as it should be.
  await setEntries(repo, changes.filter(({ status, path }) => status !== "D" && holdBack?.(toText(path))));
  await repo.run(["read-tree", "-m", "-u", from, to]);
}

/** @throws {Failure} When no file here can be what one of these becomes. git would find that out half way through. */
export async function checkWritable(repo: Repo, changes: TreeChange[]): Promise<void> {
  const links = changes.filter(({ mode }) => mode === "120000");
  const input = links.map(({ id }) => `${id}\n`).join("");
  const sizes = input
    ? (await repo.run(["cat-file", "--batch-check=%(objectsize)"], { input })).split("\n")
    : [];
  const unfit = links.find((_, at) => sizes[at] === "0" || Number(sizes[at]) > MAX_PATH_BYTES) ??
    // A byte that is not UTF-8 counts as one.
    changes.find(({ status, path }) =>
      status === "A" && isTooLong(`${repo.top}/${toText(path).replaceAll("\ufffd", "?")}`)
    );
  if (!unfit) return;
  const why = "its path is too long, or it is a link whose target is too long or empty";
  throw new Failure(
    "code.unsafe",
    `this machine cannot have ${inertLine(clip(toText(unfit.path), 200))}, so nothing was changed: ${why}`,
  );
}

/** Merges `theirs` into a snapshot's files, without writing any. `spare` gives unused paths. */
export async function planMerge(
  snapshot: Snapshot,
  base: string,
  theirs: Side,
  ourLabel: string,
  spare: () => string,
): Promise<Merged & { ours: string }> {
  await snapshot.update();
  // An ignored file that the other side has too is merged like any other, and never overwritten.
  for (const tree of [base, theirs.tree]) await snapshot.addThoseIn(tree);
  const [{ repo }, ours] = [snapshot, await snapshot.tree()];
  const merged = await mergeTrees(repo, base, { tree: ours, label: ourLabel }, theirs, spare());
  return { ours, ...await avoidObstacles(repo, ours, merged, theirs.label, spare()) };
}
