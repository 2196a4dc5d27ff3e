/** Finding a session, and the repository that it works in, for a method about its files. */
import { repoAt } from "../../code/checkouts.ts";
import type { Repo } from "../../code/repo.ts";
import { may } from "../../guard/authority.ts";
import { Roots } from "../../guard/roots.ts";
import { Failure } from "../../protocol/failure.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import { Git } from "../../workspace/git.ts";
import type { Request } from "../services.ts";

/** The session. One that has moved has no files here, and says where they are. */
export function findSession({ session: ref }: { session: string }, { sessions }: Request): LiveSession {
  const session = sessions.resolve(ref, false);
  if (session.summary.movedTo) session.checkSettled();
  return session;
}

/**
 * The checkout that a session in a folder of the user's works in. Where that reaches above the roots, another machine
 * gets only what is `within` the session's own folder, and nothing if it needs the `whole`.
 */
export async function usersRepo(
  session: LiveSession,
  { principal, config, home, signal }: Request,
  need?: "whole",
): Promise<{ repo: Repo; subfolder: string; within?: string }> {
  const { cwd, name } = session.spec;
  const { repo, subfolder } = await repoAt(new Git(await session.environment()), cwd, signal);
  if (
    subfolder === "" || may(principal, "anyFolder") ||
    new Roots(config.current.webRoots, home).contain(repo.top)
  ) {
    return { repo, subfolder };
  }
  if (!need) return { repo, subfolder, within: subfolder };
  const message = `the repository that ${name} works in reaches outside the host's roots`;
  throw new Failure("remote.cwd_outside_roots", message, { repository: repo.top });
}
