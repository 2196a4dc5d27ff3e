/** The changes that could make something run on this machine unasked, or that `git status` would not show. */
import type { Environment } from "../agents/environment.ts";
import { isProjectSetting } from "../agents/project_settings.ts";
import { ProtectedFiles } from "../workspace/protected_files.ts";
import type { TreeChange } from "./changes.ts";
import { nulEnded, type Repo, toText, under } from "./repo.ts";
import { eachInTurn } from "./snapshot.ts";

/** An attribute that has git run one of the user's programs on a file, or an LFS pointer that could stand for one. */
const NAMES_A_PROGRAM = /(^|\s)(filter|merge|diff)=|^oid sha256:/m;

/** The paths, from the folder's `top`, of the hooks, agents' settings and ignored files among a checkout's changes. */
export async function guardedChanges(
  repo: Repo,
  prefix: string,
  top: string,
  changes: TreeChange[],
  env: Environment,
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
  // The checkout's own index decides, since ours may have taken in ignored files. `./` keeps a name from being a pathspec.
  const own = repo.at(repo);
  const input = nulEnded(changes.map(({ path }) => `./${path}`));
  const ignored = changes.length > 0
    ? (await own.attempt(["check-ignore", "-z", "--stdin"], { input })).stdout
    : "";
  for (const raw of ignored.split("\0").slice(0, -1)) guarded.add(raw.slice(2));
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
