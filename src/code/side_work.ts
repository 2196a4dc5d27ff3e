/** A copy's work that is not on its `HEAD`. Its repository is shared, so the worktree's own reflog tells what is its own. */
import { entriesIn } from "../system/strict_paths.ts";
import { type LedgerCheckout, updateRefs } from "./ledger.ts";
import { type Repo, toText } from "./repo.ts";

const DETACHED = "(no branch)";
/** The reflog entries of the commands that make a commit. */
const MAKES_COMMIT =
  /^(commit|merge|pull|cherry-pick|revert|am|rebase)\b(?!.*(: Fast-forward$|\((start|abort)\): ))/;

/** What a worktree's reflog says. */
interface Trail {
  /** The branches that it has been on, or whose last commit was made in it. */
  names: Set<string>;
  /** The commits that were made in it, and those of them that it has left on a detached `HEAD`. */
  made: Set<string>;
  left: string[];
}

async function reflog(repo: Repo, ref: string): Promise<{ id: string; subject: string }[]> {
  const { stdout } = await repo.attempt(["log", "-g", "--no-show-signature", "--format=%H %gs", ref, "--"]);
  return [...toText(stdout).matchAll(/^(\w+) (.*)$/gm)].map((match) => ({
    id: match[1]!,
    subject: match[2]!,
  }));
}

async function branchesOf(repo: Repo): Promise<Map<string, string>> {
  const lines = await repo.lines([
    "for-each-ref",
    "--format=%(refname:lstrip=2) %(objectname)",
    "refs/heads",
  ]);
  return new Map(lines.map((line) => toText(line).split(" ") as [string, string]));
}

async function trailOf(
  repo: Repo,
  head: string,
  branches: Map<string, string>,
  own?: string,
): Promise<Trail> {
  const entries = await reflog(repo, head);
  const made = new Set(entries.filter(({ subject }) => MAKES_COMMIT.test(subject)).map(({ id }) => id));
  const visited = entries.flatMap(({ subject }) =>
    /^checkout: moving from (\S+) to (\S+)$/.exec(subject)?.slice(1) ?? []
  );
  const isCommit = (name: string) => /^[\da-f]{40,}$/.test(name);
  const names = new Set([
    ...own ? [own] : [],
    ...visited.map((name) => isCommit(name) ? DETACHED : name),
    // Another session may have been started from a commit of this one's.
    ...[...branches].filter(([name, tip]) => made.has(tip) && !name.startsWith("acpmux/")).map(([name]) =>
      name
    ),
  ]);
  return { names, made, left: [...new Set(visited.filter((name) => made.has(name)))] };
}

/** The branch that each stash was made on, the latest first. */
async function stashes(repo: Repo): Promise<string[]> {
  return (await reflog(repo, "refs/stash")).map(({ subject }) =>
    /^(?:WIP on|On) ([^:]+):/.exec(subject)?.[1] ?? ""
  );
}

async function isBehind(repo: Repo, tip: string, others: (string | null)[]): Promise<boolean> {
  const safe = others.filter((id) => id !== null);
  return safe.includes(tip) ||
    await repo.run(["rev-list", "-1", "--ignore-missing", tip, "--not", ...safe]) === "";
}

/** Its branches, detached commits and stashes that have not come back, each in a few words. */
export async function sideWorkOf(
  repo: Repo,
  { branch, marks, returnedHeads = [] }: LedgerCheckout,
): Promise<string[]> {
  const branches = await branchesOf(repo);
  const { names, left } = await trailOf(repo, "HEAD", branches, branch);
  const found: string[] = [];
  const safe = [await repo.commit("HEAD"), marks.returnedHead, ...returnedHeads];
  for (const [name, tip] of branches) {
    if (names.has(name) && !await isBehind(repo, tip, safe)) found.push(`the branch ${name}`);
  }
  for (const id of left) {
    if (!await isBehind(repo, id, [...safe, ...branches.values()])) {
      found.push(`the commit ${id.slice(0, 10)}`);
    }
  }
  if ((await stashes(repo)).some((name) => names.has(name))) found.push("a stash");
  return found;
}

/**
 * Deletes the branches of a copy that is going, if they have come back. With `discard` it deletes those that it has
 * committed on too, and its stashes. Whatever another worktree has had a hand in stays.
 */
export async function removeSideWork(
  repo: Repo,
  { branch, gitDir, commonDir, marks, returnedHeads = [] }: LedgerCheckout,
  discard: boolean,
): Promise<void> {
  const branches = await branchesOf(repo);
  const own = gitDir.slice(gitDir.lastIndexOf("/") + 1);
  const { names, made } = await trailOf(repo, `worktrees/${own}/HEAD`, branches);
  const stashed = discard ? await stashes(repo) : [];
  if (names.size > 0) {
    for (const { name } of entriesIn(`${commonDir}/worktrees`).filter(({ name }) => name !== own)) {
      for (const shared of (await trailOf(repo, `worktrees/${name}/HEAD`, branches)).names) {
        names.delete(shared);
      }
    }
  }
  if (branch) names.add(branch);
  for (const [name, tip] of [...branches].filter(([name]) => names.has(name))) {
    const goes = discard && (name === branch || made.has(tip)) ||
      (name === branch || !name.startsWith("acpmux/")) &&
        await isBehind(repo, tip, [marks.returnedHead, ...returnedHeads]);
    if (goes) await updateRefs(repo, [`delete refs/heads/${name} ${tip}`]);
  }
  const dropped = stashed.flatMap((name, at) => names.has(name) ? [`refs/stash@{${at}}`] : []).toReversed();
  if (dropped.length === 0) return;
  if (dropped.length === stashed.length) await updateRefs(repo, ["delete refs/stash"]);
  else await repo.run(["reflog", "delete", "--updateref", "--rewrite", ...dropped]);
}
