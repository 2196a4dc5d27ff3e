/** Deleting old closed sessions, and the projects' repositories that they leave unused. */
import { loginEnvironment } from "../../agents/environment.ts";
import { ledgerFolder, loadLedger } from "../../code/ledger.ts";
import { pruneProjects } from "../../code/projects.ts";
import { forgetCheckpoints } from "../../code/removal.ts";
import type { Host } from "../../hosts/host.ts";
import { failedWith } from "../../protocol/failure.ts";
import type { Params, Result } from "../../protocol/methods.ts";
import { removeOlderThan } from "../../system/files.ts";
import { entriesIn, entryIfAny } from "../../system/strict_paths.ts";
import { delay } from "../../system/waiting.ts";
import { Git } from "../../workspace/git.ts";
import { allSessionsOn, scope } from "../methods/fleet.ts";
import type { Request, RoutingRequest } from "../services.ts";

/** Purges a session, unless it has been opened again or removed since it was listed. */
async function purgeIfClosed(
  session: string,
  host: Host | undefined,
  { sessions, signal }: Request,
): Promise<{ purged: boolean; kept?: string | null; keptBecause?: string; unreturned?: string }> {
  try {
    if (host) {
      const { status } = (await host.call("info", { session }, signal)).session;
      return status === "closed"
        ? await host.call("kill", { session, purge: true }, signal)
        : { purged: false };
    }
    const found = sessions.resolve(session, false);
    const { kept, unreturned } = await sessions.purge(found);
    return { purged: !sessions.has(found), kept: kept?.path, keptBecause: kept?.because, unreturned };
  } catch (error) {
    if (failedWith(error, "session.not_found")) return { purged: false };
    throw error;
  }
}

/** Prunes this machine, or a host. */
export async function prune(
  { host: name, olderThanMs, dryRun }: Params<"prune">,
  request: RoutingRequest,
): Promise<Result<"prune">> {
  const { sessions, signal, call } = request;
  const [host] = name === undefined ? [] : scope(name, request).hosts;
  const cutoff = Date.now() - olderThanMs;
  const old = (host ? await allSessionsOn(host, signal) : sessions.list(true))
    .filter(({ status, updatedAt }) => status === "closed" && Date.parse(updatedAt) <= cutoff);
  const ids = old.map(({ sessionId }) => sessionId);
  // The latest first, because a folder stays while a later session has its worktree in it.
  const inOrder = old.toSorted((a, b) => b.createdAt.localeCompare(a.createdAt));
  const kept = new Map<string, string | undefined>();
  const [spared, unreturned] = [new Set<string>(), new Set<string>()];
  for (const { sessionId } of dryRun ? [] : inOrder) {
    const outcome = await purgeIfClosed(sessionId, host, request);
    if (!outcome.purged) spared.add(sessionId);
    if (outcome.unreturned !== undefined) unreturned.add(sessionId);
    if (outcome.kept) kept.set(outcome.kept, outcome.keptBecause);
    await delay(0);
  }
  if (!host && !dryRun) {
    await sessions.finishPurges(ids);
    removeOlderThan(request.home.prompts, cutoff);
  }
  const code = await call("code_prune", { host: host?.name, dryRun, sessions: dryRun ? ids : [] }).catch(
    (error) => {
      // An older host has no projects, and one that takes only the token keeps them to itself.
      if (!failedWith(error, "host.version_skew", "access.denied")) throw error;
    },
  );
  for (const { path, because } of code?.kept ?? []) kept.set(path, because);
  for (const id of code?.unreturned ?? []) [spared, unreturned].forEach((set) => set.add(id));
  return {
    pruned: old.filter(({ sessionId }) => !spared.has(sessionId)).map(({ ref }) => ref),
    kept: [...kept.keys()],
    keptBecause: kept.size > 0 ? Object.fromEntries(kept) : undefined,
    unreturned: unreturned.size > 0
      ? old.filter(({ sessionId }) => unreturned.has(sessionId)).map(({ ref }) => ref)
      : undefined,
    projects: code?.projects.length ? code.projects : undefined,
  };
}

/** This machine's part of a prune that is about code. */
export async function pruneCode(
  params: Params<"code_prune">,
  { home, sessions }: Request,
): Promise<Result<"code_prune">> {
  const unreturned: string[] = [];
  for (const id of params.sessions ?? []) {
    if (await sessions.withId(id)?.folder.unreturned()) unreturned.push(id);
  }
  const orphans = entriesIn(home.checkpoints).map(({ name }) => name)
    .filter((id) => !sessions.withId(id) && !entryIfAny(`${home.transfers}/making-${id}`));
  if (orphans.length + entriesIn(home.projects).length === 0) return { projects: [], kept: [], unreturned };
  const git = new Git(await loginEnvironment());
  const kept: Result<"code_prune">["kept"] = [];
  // A daemon was killed in the middle of a purge, or the database has lost the session.
  for (const id of orphans) {
    const top = loadLedger(ledgerFolder(home, id))?.checkouts[0]?.top;
    if (top !== undefined && entryIfAny(top)) {
      kept.push({ path: top, because: "its session is gone, and it may hold work" });
    } else if (!params.dryRun) await forgetCheckpoints(git, home, id);
  }
  const projects = await pruneProjects(git, home, !!params.dryRun);
  return { projects: projects.removed, kept: [...kept, ...projects.kept], unreturned };
}
