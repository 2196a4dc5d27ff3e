/** The branch on which a session's commits arrive. */
import { Failure } from "../protocol/failure.ts";
import { MAX_PULLS } from "../protocol/methods/code.ts";
import { type Repo, toRaw } from "./repo.ts";

/** What is put on a branch. `owner` tells this session's earlier pulls from any other's. */
export interface Pulled {
  branch: string;
  owner: string;
  ref: string;
  head: string | null;
  work: string;
}

/** Puts the commits on the branch, with one more for the uncommitted files, and returns the last. */
export async function putOnBranch(
  repo: Repo,
  { branch, owner, ref: session, head, work }: Pulled,
): Promise<string> {
  const [ref, note] = [`refs/heads/${branch}`, `acpmux pull ${owner}`];
  const refuse = (why: string) => new Failure("branch.refused", `the branch ${branch} ${why}`, { branch });
  if (branch.startsWith("-") || (await repo.attempt(["check-ref-format", ref])).code !== 0) {
    throw refuse("has a name that git does not take");
  }
  const tip = await repo.commit(ref);
  const log = tip
    ? await repo.lines(["log", "-g", "--no-show-signature", "--format=%H %T %P%x09%gs", ref])
    : [];
  const pulls = log.filter((line) => line.endsWith(`\t${note}`)).map((line) =>
    line.split("\t")[0]!.split(" ")
  );
  const [last, lastTree, lastParent = ""] = pulls[0] ?? [];
  const adopted = await adoptedPull(repo, pulls.slice(0, MAX_PULLS).map(([id]) => id!), head);

  let commit = head;
  if (head === null || adopted || await repo.run(["rev-parse", `${head}^{tree}`]) !== work) {
    commit = last && lastTree === work && (head === null || lastParent === head)
      ? last
      : await commitFiles(repo, work, [head, adopted], session);
  }
  if (tip !== null && await repo.isAncestor(commit!, tip) && (tip !== last || tip === commit)) return commit!;
  if (tip !== null && tip !== last && !await repo.isAncestor(tip, commit!)) {
    throw refuse("has commits that did not come from this session, so it was left as it is");
  }
  if ((await repo.lines(["worktree", "list", "--porcelain"])).includes(toRaw(`branch ${ref}`))) {
    throw refuse("is checked out, and a pull touches no file");
  }
  const { code, stderr } = await repo.attempt([
    "update-ref",
    "--no-deref",
    "--create-reflog",
    "-m",
    note,
    ref,
    commit!,
    tip ?? "",
  ]);
  if (code !== 0) throw refuse(`cannot be written: ${stderr.trim().split("\n")[0]}`);
  return commit!;
}

/** The latest commit of uncommitted work that the user has merged. The next has to follow it, or it would conflict. */
async function adoptedPull(repo: Repo, pulls: string[], head: string | null): Promise<string | null> {
  for (const id of pulls) {
    if (await repo.isAncestor(id, "HEAD")) {
      return head !== null && await repo.isAncestor(id, head) ? null : id;
    }
  }
  return null;
}

async function commitFiles(
  repo: Repo,
  tree: string,
  parents: (string | null)[],
  session: string,
): Promise<string> {
  const known = (await repo.attempt(["var", "GIT_COMMITTER_IDENT"])).code === 0;
  const author = known ? [] : ["-c", "user.name=acpmux", "-c", "user.email=acpmux@localhost"];
  const message = `Uncommitted work of ${session}`;
  return await repo.run([
    ...author,
    "commit-tree",
    "--no-gpg-sign",
    "-m",
    message,
    ...parents.flatMap((parent) => parent ? ["-p", parent] : []),
    tree,
  ]);
}
