/** The methods about a session's files that its own daemon answers. */
import { changedFiles, type Comparison, writePatch } from "../../code/changes.ts";
import { checkSettled, leftOut, takeCheckouts } from "../../code/checkouts.ts";
import { distrustWarnings } from "../../code/held_back.ts";
import { type ReturnedWork, sentWork } from "../../code/manifest.ts";
import { mergeIn } from "../../code/merge_in.ts";
import { marksOfProject, recentCommits, shallowCommits } from "../../code/outgoing.ts";
import { packObjects } from "../../code/packs.ts";
import { Parcel } from "../../code/parcel.ts";
import { naming, type Repo } from "../../code/repo.ts";
import { TemporaryFolder } from "../../code/temporary_folder.ts";
import type { TrackedFolder } from "../../code/tracked_folder.ts";
import { restore } from "../../code/undo.ts";
import { may } from "../../guard/authority.ts";
import { Failure } from "../../protocol/failure.ts";
import type { Params, Result } from "../../protocol/methods.ts";
import { MAX_LISTED_COPIES } from "../../protocol/methods/code.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import { betweenTurns, distrustFiles, noteRewrite } from "../../sessions/move_steps.ts";
import { writeWhole } from "../../system/chunks.ts";
import { ownFolderOf } from "../../workspace/own_folder.ts";
import { checkWholeName } from "../methods/session.ts";
import type { Request } from "../services.ts";
import { asWriteFailure, claimParcel, dropParcel, makeParcel, receivedParcel } from "./parcels.ts";
import { findSession, usersRepo } from "./session_repo.ts";
import { NO_PERSON } from "./staged_start.ts";

function checkOwnFolder({ spec }: LiveSession, what: string): void {
  if (ownFolderOf(spec) !== null) return;
  const message = `${spec.name} works in ${spec.cwd}, which acpmux did not make, so ${what}; ` +
    "a session that is started with --sync or --worktree has a folder of its own";
  throw new Failure("code.not_own_folder", message);
}

function turnNamed({ spec, record }: LiveSession, turn: number | "last"): number {
  const { turns = 0 } = record.state;
  if (turns > 0 && (turn === "last" || turn <= turns)) return turn === "last" ? turns : turn;
  throw new Failure(
    "checkpoint.not_found",
    `${spec.name} has had ${turns === 0 ? "no turn" : `only ${turns} turn${turns === 1 ? "" : "s"}`}`,
    { turns },
  );
}

async function changedCopies(folder: TrackedFolder): Promise<string[]> {
  return leftOut(await folder.changedCopies(), "ignored files of --copy, which the session has changed");
}

/** Lists what a session has changed, and leaves the patch if that is wanted. */
export async function diff(params: Params<"diff">, request: Request): Promise<Result<"diff">> {
  const session = findSession(params, request);
  const describe = async (comparisons: Comparison[], warnings: string[]) => {
    const files = await changedFiles(comparisons);
    const patch = params.patch && files.length > 0 ? await leavePatch(comparisons, request) : undefined;
    return { session: session.summary, files, patch, warnings };
  };
  if (params.turn !== undefined) checkOwnFolder(session, "it has no checkpoints");
  if (ownFolderOf(session.spec) === null) {
    using temp = new TemporaryFolder(request.home);
    const { repo, within } = await usersRepo(session, request);
    const { taken: [top], warnings } = await takeCheckouts({ path: "", repo }, {
      temp,
      only: [],
      quarantined: true,
      filesOnly: true,
    });
    const from = await startCommit(session, repo) ?? await top!.snapshot.repo.emptyTree();
    const note =
      "acpmux did not make this folder, so this compares with the commit at the start, and your own edits may be in it";
    return await describe([{ repo: top!.snapshot.repo, path: "", from, to: top!.work, within }], [
      note,
      ...warnings,
    ]);
  }
  await session.checkpointTaken();
  return await session.folder.use(async (folder) => {
    if (params.turn === undefined) {
      return await describe(folder.compare(await folder.trees()), [
        ...folder.warnings,
        ...await changedCopies(folder),
      ]);
    }
    const turn = turnNamed(session, params.turn);
    const { turns, checkpointDue } = session.record.state;
    const isOver = turn < turns! || session.summary.promptId === null && !checkpointDue;
    const to = isOver ? folder.checkpointAt({ turn, edge: "after" }).trees : await folder.trees();
    return await describe(
      folder.compare(to, folder.checkpointAt({ turn, edge: "before" }).trees),
      folder.warnings,
    );
  });
}

/** The commit that a folder of the user's had at the session's start. Where that was not noted, the dates tell. */
async function startCommit({ spec, summary }: LiveSession, repo: Repo): Promise<string | null> {
  const noted = spec.startCommit && await repo.commit(spec.startCommit);
  if (noted || await repo.commit("HEAD") === null) return noted || null;
  // git's dates are in whole seconds.
  const before = new Date(Date.parse(summary.createdAt) - 1000).toISOString();
  return await repo.run(["rev-list", "-1", `--before=${before}`, "HEAD"]) || null;
}

async function leavePatch(comparisons: Comparison[], request: Request) {
  const id = crypto.randomUUID();
  try {
    using file = await Deno.open(claimParcel(request, id), { write: true, createNew: true, mode: 0o600 });
    await writePatch(comparisons, async (chunks) => {
      for await (const chunk of chunks) await writeWhole(file, chunk);
    });
    return { id, size: (await file.stat()).size };
  } catch (error) {
    dropParcel(request.home, id);
    throw asWriteFailure(error);
  }
}

/** Puts the files back. */
export async function undo(params: Params<"undo">, request: Request): Promise<Result<"undo">> {
  const session = findSession(params, request);
  checkWholeName(session.summary, params.session, "undo");
  checkOwnFolder(session, "there is no checkpoint to go back to");
  session.checkSettled();
  using temp = new TemporaryFolder(request.home);
  return await betweenTurns(session, () =>
    session.folder.use(async (folder) => {
      const to = params.to ?? (folder.isGone && params.turn === undefined ? "latest" : undefined);
      const turn = to === undefined ? turnNamed(session, params.turn ?? "last") : undefined;
      const target = folder.checkpointAt(to ?? { turn: turn!, edge: "before" });
      const restored = await restore(folder, target, !!session.spec.untrustedFiles, temp);
      const state = turn === undefined
        ? "as they were at an earlier checkpoint"
        : `as they were before turn ${turn}`;
      const paths = restored.files.map(({ path }) => path);
      const listed = paths.slice(0, 50).join(", ") + (paths.length > 50 ? ", and more" : "");
      const tell =
        `The user has put the files in your folder back ${state}. These changed: ${listed}. Read them again before you rely on them.`;
      if (paths.length > 0) {
        noteRewrite(
          session,
          "undo",
          `the files were put back ${state}`,
          await folder.totals(target.trees),
          tell,
        );
      }
      return {
        session: session.summary,
        turn,
        ...restored,
        warnings: [...restored.warnings, ...folder.warnings],
      };
    }));
}

/** Says what the session's folder has in common with another checkout. */
export async function codeState(
  params: Params<"code_state">,
  request: Request,
): Promise<Result<"code_state">> {
  const session = findSession(params, request);
  if (params.for === "apply") checkOwnFolder(session, "its changes cannot be told from anybody else's");
  if (params.for === "sync") {
    checkOwnFolder(session, "nothing is written there");
    session.checkSettled();
    await betweenTurns(session, () => Promise.resolve());
  }
  const describe = async (
    path: string,
    repo: Repo,
    sentHead: string | null,
    known?: string[],
    trees: (string | undefined)[] = [],
  ) => {
    const head = await repo.commit("HEAD");
    const [marks, recent] = await Promise.all([
      known ?? marksOfProject(repo, sentHead),
      recentCommits(repo, head),
    ]);
    const ids = [...new Set([sentHead, head, ...trees, ...recent])].filter((id) => typeof id === "string");
    return { path, marks, head, ids, shallow: shallowCommits(repo).slice(-1000) };
  };
  const top = ownFolderOf(session.spec);
  if (top === null) {
    const { repo } = await usersRepo(session, request, "whole");
    return { session: session.summary, checkouts: [await describe("", repo, await repo.commit("HEAD"))] };
  }
  return await session.folder.use(async (folder) => {
    const checkouts = [];
    for (const { path, plain, repo, entry: { sentHead, known, marks, pulls } } of folder.checkouts) {
      checkSettled(repo, await repo.withoutFiles.run(["ls-files", "--unmerged"]) !== "");
      const trees = [marks.common[params.with], marks.base, marks.returned];
      checkouts.push({
        plain,
        pulls: pulls?.[params.with],
        ...await describe(path, repo.withoutFiles, sentHead, known, trees),
      });
    }
    const copies = Object.entries(params.for === "sync" ? folder.ledger.copied : {}).slice(
      0,
      MAX_LISTED_COPIES,
    )
      .map(([path, version]) => ({ path, version }));
    return { session: session.summary, folder: top, checkouts, copies };
  });
}

/** Leaves the session's files, and perhaps its commits, as a parcel. */
export async function codePack(
  { haves, commits, ...params }: Params<"code_pack">,
  request: Request,
): Promise<Result<"code_pack">> {
  const session = findSession(params, request);
  const pack = (sources: { path: string; repo: Repo; work: string; common: string }[], warnings: string[]) =>
    makeParcel(request, async (writer): Promise<ReturnedWork> => {
      const [checkouts, unwanted, pointers]: [ReturnedWork["checkouts"], string[], string[]] = [[], [], []];
      for (const { path, repo, work, common } of sources) {
        const had = haves.find((checkout) => checkout.path === path)?.ids;
        if (!had && work !== common) unwanted.push(path);
        if (!had) continue;
        const head = await repo.commit("HEAD");
        const { pack, lfs, pointers: found } = await packObjects(repo, writer, {
          tips: [work, commits ? head : common],
          haves: had,
          work,
        });
        checkouts.push({ path, head, work, common, pack, lfs });
        pointers.push(...found);
      }
      return {
        checkouts,
        warnings: [
          ...warnings,
          ...leftOut(unwanted, "changes in submodules or repositories that this checkout lacks"),
          ...leftOut(pointers, "LFS objects that the session lacks"),
        ],
      };
    });
  if (ownFolderOf(session.spec) === null) {
    using temp = new TemporaryFolder(request.home);
    const { repo } = await usersRepo(session, request, "whole");
    const { taken: [top], warnings } = await takeCheckouts({ path: "", repo }, {
      temp,
      only: [],
      quarantined: true,
    });
    return {
      parcel: await pack(
        [{ path: "", repo: top!.snapshot.repo, work: top!.work, common: top!.work }],
        warnings,
      ),
    };
  }
  return await session.folder.use(async (folder) => {
    const trees = await folder.trees();
    const sources = folder.checkouts.map(({ path, repo, entry: { marks } }, at) => (
      { path, repo: repo.withoutFiles, work: trees[at]!, common: marks.common[params.with] ?? marks.base }
    ));
    const warnings = [
      ...folder.warnings,
      ...leftOut(await folder.sideWork(), "other branches, commits and stashes"),
      ...await changedCopies(folder),
    ];
    return { parcel: await pack(sources, warnings) };
  });
}

/** Notes what has arrived in a checkout. */
export async function codeReturned(
  params: Params<"code_returned">,
  request: Request,
): Promise<Result<"code_returned">> {
  const session = findSession(params, request);
  if (ownFolderOf(session.spec) === null) return {};
  await session.folder.use((folder) => folder.noteReturned(params.checkouts, params.with, !!params.merged));
  return {};
}

/** Merges the user's later changes in. */
export async function codeMerge(
  params: Params<"code_merge">,
  request: Request,
): Promise<Result<"code_merge">> {
  const { home, principal, config: { current: { peerPolicies } } } = request;
  try {
    const session = findSession(params, request);
    checkOwnFolder(session, "nothing is written there");
    session.checkSettled();
    const [parcel, work] = await Parcel.open(receivedParcel(home, params.parcel), "what was sent", sentWork);
    const vouched = may(principal, "trustedFiles", { relay: params.relay, peerPolicies });
    using temp = new TemporaryFolder(home);
    return await betweenTurns(session, () =>
      session.folder.use(async (folder) => {
        const { settings, reverted, unwritten, ...merged } = await mergeIn(folder, parcel, work, {
          source: params.with,
          markers: !!params.markers,
          untrusted: !vouched || !!session.spec.untrustedFiles,
          temp,
          beforeWriting: () => vouched ? Promise.resolve() : distrustFiles(session),
        });
        const { files } = merged;
        const message = `${files.length} file${files.length === 1 ? "" : "s"} changed with a sync`;
        if (files.length > 0) {
          noteRewrite(session, "sync", message, await folder.totals(await folder.trees()));
        }
        const warnings = distrustWarnings(
          settings,
          vouched ? "no person has vouched for this session's files" : NO_PERSON,
        );
        if (reverted.length > 0) {
          warnings.push(`this has taken back the session's own changes to ${naming(reverted)}`);
        }
        if (unwritten.length > 0) {
          warnings.push(
            unwritten[0] + (unwritten.length > 1 ? `; nor were ${unwritten.length - 1} more` : ""),
          );
        }
        return { session: session.summary, ...merged, warnings };
      }));
  } finally {
    dropParcel(home, params.parcel);
  }
}
