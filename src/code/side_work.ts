/** A copy's work that is not on its `HEAD`. Its repository is shared, so the worktree's own reflog tells what is its own. */
import type { LedgerCheckout } from "./ledger.ts";
import { type Repo, toText } from "./repo.ts";

/** The branches that it has been on and that have commits of their own, and its stashes, each in a few words. */
export async function sideWorkOf(
  repo: Repo,
  { branch, marks, returnedHeads = [] }: LedgerCheckout,
): Promise<string[]> {
  const reflog = async (ref: string) =>
    (await repo.attempt(["log", "-g", "--no-show-signature", "--format=%gs", ref, "--"])).stdout;
  const moves = (await reflog("HEAD")).matchAll(/^checkout: moving from (\S+) to (\S+)$/gm);
  const names = new Set([
    ...branch ? [branch] : [],
    ...[...moves].flatMap(([, from, to]) => [from!, to!].map(toText)),
  ]);
  const found: string[] = [];
  const safe = [await repo.commit("HEAD"), marks.returnedHead, ...returnedHeads].filter((id) => id !== null);
  for (const name of names) {
    const tip = await repo.commit(`refs/heads/${name}`);
    if (tip === null || safe.includes(tip)) continue;
    if (await repo.run(["rev-list", "-1", "--ignore-missing", tip, "--not", ...safe]) !== "") {
      found.push(`the branch ${name}`);
    }
  }
  const stashes = toText(await reflog("refs/stash")).matchAll(/^(?:WIP on|On) (\S+):/gm);
  if (stashes.some(([, name]) => names.has(name!))) found.push("a stash");
  return found;
}
