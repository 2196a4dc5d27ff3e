/** The checkout on this machine that a command was typed in. */
import { type Environment, environmentFor } from "../../agents/environment.ts";
import { repoAt } from "../../code/checkouts.ts";
import type { Repo } from "../../code/repo.ts";
import { Failure } from "../../protocol/failure.ts";
import type { Result } from "../../protocol/methods.ts";
import { expandHome, isInside } from "../../system/paths.ts";
import { Git } from "../../workspace/git.ts";
import type { Request } from "../services.ts";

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
  const marks = checkouts[0]?.marks ?? [];
  if (marks.length > 0 && (await repo.typesOf(marks)).size === 0) {
    throw refuse(`has no commit in common with ${session.ref}`);
  }
}
