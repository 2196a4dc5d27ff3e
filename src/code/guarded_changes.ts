/** The changes that could make something run on this machine unasked, or that `git status` would not show. */
import type { Environment } from "../agents/environment.ts";
import { isProjectSetting } from "../agents/project_settings.ts";
import { ProtectedFiles } from "../workspace/protected_files.ts";
import type { TreeChange } from "./changes.ts";
import { ignoredNow, ignoredUnder } from "./ignore_rules.ts";
import { toText, under } from "./repo.ts";
import { eachInTurn, type Snapshot } from "./snapshot.ts";

/** An attribute that has git run one of the user's programs on a file, or an LFS pointer that could stand for one. */
const NAMES_A_PROGRAM = /(^|\s)(filter|merge|diff)=|^oid sha256:/m;

/** What a merge would do to the checkout at `prefix`. */
export interface Proposed {
  snapshot: Snapshot;
  prefix: string;
  tree: string;
  changes: TreeChange[];
}

/** The paths, from the folder's `top`, of the hooks, agents' settings and ignored files among the changes. */
export async function guardedChanges(
  { snapshot: { repo, submodules }, prefix, tree, changes }: Proposed,
  top: string,
  env: Environment,
  spare: string,
): Promise<string[]> {
  const files = new ProtectedFiles(top, env);
  const guarded = new Set<string>();
  await eachInTurn(changes, ({ path: raw }) => {
    const path = under(prefix, toText(raw));
    if (isProjectSetting(path) || /(^|\/)\.lfsconfig$/i.test(path) || isProtected(files, `${top}/${path}`)) {
      guarded.add(raw);
    }
  });
  for (const { path, id, status } of changes.filter(({ path }) => /(^|\/)\.gitattributes$/i.test(path))) {
    if (status !== "D" && NAMES_A_PROGRAM.test(await repo.run(["cat-file", "-p", id]))) guarded.add(path);
  }
  const pathsOf = (changes: TreeChange[]) => changes.map(({ path }) => path);
  const added = pathsOf(changes.filter(({ status }) => status === "A"));
  for (const raw of await ignoredNow(repo, pathsOf(changes), submodules)) guarded.add(raw);
  for (const raw of await ignoredUnder(repo, tree, added, spare)) guarded.add(raw);
  return [...guarded].map((raw) => under(prefix, toText(raw))).sort();
}

function isProtected(files: ProtectedFiles, path: string): boolean {
  try {
    return files.has(path);
  } catch {
    // What cannot be read is left to a person.
    return true;
  }
}
