/** The checkout on this machine that a command was typed in. */
import { type Environment, environmentFor } from "../../agents/environment.ts";
import { stableRef } from "../../client/follow.ts";
import { type Checkout, checkoutKeyOf, repoAt } from "../../code/checkouts.ts";
import type { Repo } from "../../code/repo.ts";
import { Failure } from "../../protocol/failure.ts";
import type { Result } from "../../protocol/methods.ts";
import { expandHome, isInside } from "../../system/paths.ts";
import { Git } from "../../workspace/git.ts";
import type { Request, RoutingRequest } from "../services.ts";

/** The checkout that `cwd` is in, with git as the caller's shell has it. */
export async function openCheckout(
  { cwd, shellEnv }: { cwd: string; shellEnv?: Environment },
  { home, signal }: Request,
) {
  const env = await environmentFor(shellEnv);
  return { env, ...await repoAt(new Git(env), expandHome(cwd, home.user), signal) };
}

/** @throws {Failure} When the checkout has nothing in common with the session's, or is that one. */
export async function checkSameProject(
  repo: Repo,
  { session, folder, checkouts }: Result<"code_state">,
): Promise<void> {
  const refuse = (why: string) =>
    new Failure(
      "code.other_project",
      `${repo.top} ${why}; type this in your own checkout, or name that with --cwd`,
    );
  if (session.host === null && folder !== undefined && isInside(repo.top, folder)) {
    throw refuse(`is the folder of ${session.ref} itself`);
  }
  const { marks = [], ids = [], plain } = checkouts[0] ?? {};
  if (marks.length > 0 && (await repo.typesOf(marks)).size === 0) {
    throw refuse(`has no commit in common with ${session.ref}`);
  }
  // A project that had no commit is known by the files that were sent from it.
  if (
    marks.length === 0 && !plain && await repo.commit("HEAD") !== null && (await repo.typesOf(ids)).size === 0
  ) {
    throw refuse(`has none of the files that ${session.ref} began with`);
  }
}

/** Tells a session which of its pulls the user has since merged with git, so that those changes do not come twice. */
export async function noteMergedPulls(
  request: RoutingRequest,
  { session, checkouts: there }: Result<"code_state">,
  here: Checkout[],
): Promise<void> {
  const checkouts = [];
  for (const { path, repo } of here) {
    for (const pull of there.find((checkout) => checkout.path === path)?.pulls?.toReversed() ?? []) {
      if (!await repo.isAncestor(pull.commit, "HEAD")) continue;
      checkouts.push({ path, work: pull.work, head: pull.head });
      break;
    }
  }
  if (checkouts.length === 0) return;
  await request.call("code_returned", {
    session: stableRef(session),
    with: checkoutKeyOf(here[0]!.repo),
    merged: true,
    checkouts,
  });
}
