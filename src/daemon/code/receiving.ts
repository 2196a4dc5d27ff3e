/** Bringing a session's work into a checkout of this machine. Its daemon is not trusted with that checkout. */
import { stableRef } from "../../client/follow.ts";
import { changedFiles, treeChanges } from "../../code/changes.ts";
import { type Checkout, checkoutKeyOf, leftOut, takeCheckouts } from "../../code/checkouts.ts";
import { guardedChanges } from "../../code/guarded_changes.ts";
import { type ReturnedWork, returnedWork } from "../../code/manifest.ts";
import { checkWritable, conflictIn, planMerge, writeFiles } from "../../code/merge.ts";
import { recentCommits } from "../../code/outgoing.ts";
import { unpackObjects } from "../../code/packs.ts";
import { Parcel } from "../../code/parcel.ts";
import { putOnBranch } from "../../code/pull_branch.ts";
import { naming, toText, under } from "../../code/repo.ts";
import { warnOfTakenBack } from "../../code/taken_back.ts";
import { TemporaryFolder } from "../../code/temporary_folder.ts";
import { may } from "../../guard/authority.ts";
import type { Haves } from "../../protocol/code_shapes.ts";
import { Failure } from "../../protocol/failure.ts";
import type { Params, Result } from "../../protocol/methods.ts";
import { entryAt } from "../../system/paths.ts";
import { TaskQueue } from "../../system/task_queue.ts";
import { branchStem } from "../../workspace/worktree.ts";
import type { RoutingRequest } from "../services.ts";
import { dropParcel, parcelPath } from "./parcels.ts";
import { carry, machineOf, Progress } from "./transfer.ts";
import { checkSameProject, noteMergedPulls, openCheckout } from "./users_checkout.ts";

/** Two merges into one checkout must not overlap. */
const merging = new TaskQueue();

/** Fetches a session's work, and puts its objects into the checkouts that it is for. Others are only named. */
async function fetchWork(
  request: RoutingRequest,
  { session, checkouts: there }: Result<"code_state">,
  here: Checkout[],
  { commits, temp, progress }: { commits: boolean; temp: TemporaryFolder; progress: Progress },
): Promise<ReturnedWork> {
  const haves: Haves = [];
  for (const { path, repo } of here) {
    const offered = there.find((checkout) => checkout.path === path)?.ids ?? [];
    const [known, recent] = await Promise.all([
      repo.typesOf(offered),
      recentCommits(repo, await repo.commit("HEAD")),
    ]);
    haves.push({ path, ids: [...new Set([...known.keys(), ...recent])].slice(0, 1000) });
  }
  progress.set("packing");
  const ref = stableRef(session);
  const sent = await request.call("code_pack", {
    session: ref,
    with: checkoutKeyOf(here[0]!.repo),
    haves,
    commits,
  });
  // A host names its parcel, and must not reach another of this machine's by that.
  const id = session.host === null ? sent.parcel.id : crypto.randomUUID();
  try {
    await carry(request, sent.parcel, { from: machineOf(ref), to: undefined, as: id }, progress);
    progress.set("checking");
    const [parcel, work] = await Parcel.open(
      parcelPath(request.home, id),
      `what ${session.ref} sent`,
      returnedWork,
    );
    const checkouts = here.flatMap(({ path }) =>
      work.checkouts.find((checkout) => checkout.path === path) ?? []
    );
    if (checkouts[0]?.path !== "") throw parcel.invalid("lacks the session's folder");
    for (const checkout of checkouts) {
      const { repo } = here.find(({ path }) => path === checkout.path)!;
      const expected = commits
        ? { commits: [checkout.head], trees: [checkout.work] }
        : { commits: [], trees: [checkout.work, checkout.common] };
      await unpackObjects(repo, parcel, checkout, expected, temp.next());
    }
    return { checkouts, warnings: work.warnings };
  } finally {
    dropParcel(request.home, id);
  }
}

/** Merges a session's changes into the checkout's files. Its index and its HEAD stay as they are. */
export async function apply(params: Params<"apply">, request: RoutingRequest): Promise<Result<"apply">> {
  using progress = new Progress(params.progressId);
  using temp = new TemporaryFolder(request.home);
  const { repo: top, env } = await openCheckout(params, request);
  const key = checkoutKeyOf(top);
  const state = await request.call("code_state", { session: params.session, with: key, for: "apply" });
  await checkSameProject(top, state);
  progress.set("reading the files");
  const only = state.checkouts.map(({ path }) => path);
  const { taken } = await takeCheckouts({ path: "", repo: top }, { temp, only, quarantined: true });
  await noteMergedPulls(request, state, taken);
  const work = await fetchWork(request, state, taken, { commits: false, temp, progress });
  progress.set("merging");

  const merged = await merging.run(async () => {
    const [conflicts, settings, absent, modules]: [string[], string[], string[], string[]] = [[], [], [], []];
    const takenBack: string[] = [];
    const writes = [];
    for (const { path, common, work: theirs } of work.checkouts) {
      const { snapshot, repo: own } = taken.find((checkout) => checkout.path === path)!;
      const { repo } = snapshot;
      const plan = await planMerge(
        snapshot,
        common,
        { tree: theirs, label: "session" },
        "yours",
        () => temp.next(),
      );
      const changes = await treeChanges(repo, plan.ours, plan.tree);
      await checkWritable(repo, changes);
      conflicts.push(...plan.conflicts.map((file) => under(path, toText(file))));
      settings.push(
        ...await guardedChanges(
          { snapshot, prefix: path, tree: plan.tree, changes },
          top.top,
          env,
          temp.next(),
        ),
      );
      const deleted = changes.filter(({ status, former }) => status === "D" && former !== "160000");
      absent.push(
        ...deleted.map((change) => under(path, toText(change.path))).filter((file) =>
          !entryAt(`${top.top}/${file}`)
        ),
      );
      const pointers = changes.filter(({ mode, former }) =>
        [mode, former].every((mode) => /^(16)?0+$/.test(mode))
      );
      modules.push(...pointers.map((change) => under(path, toText(change.path))));
      takenBack.push(
        ...await warnOfTakenBack(own, repo, { ours: plan.ours, merged: plan.tree, common, changes }),
      );
      writes.push({ repo, path, from: plan.ours, to: plan.tree });
    }
    if (conflicts.length > 0 && !params.markers) throw conflictIn(conflicts);
    checkSettings(settings, params, request);
    const files = (await changedFiles(writes)).filter(({ path }) => !modules.includes(path));
    request.signal.throwIfAborted();
    // A caller who leaves now must not leave half of the files written.
    for (const { repo, from, to } of writes) await writeFiles(repo.until(undefined), from, to);
    return { files, conflicts, settings, absent, modules, takenBack };
  });

  const checkouts = work.checkouts.map(({ path, work, head }) => ({ path, work, head }));
  const unnoted = await noteReturned(request, {
    session: stableRef(state.session),
    with: key,
    merged: true,
    checkouts,
  });
  const { absent, modules, takenBack, ...result } = merged;
  const warnings = [
    ...takenBack,
    ...work.warnings,
    ...leftOut(absent, "deletions outside your sparse checkout"),
    ...leftOut(modules, "the commits that submodules point at, which pull brings"),
    ...unnoted,
  ];
  return { session: state.session, ...result, warnings };
}

/** @throws {Failure} Unless a person has agreed to change these, and has been shown them if `only` says what was. */
function checkSettings(
  files: string[],
  { settings, only }: Params<"apply">,
  { principal }: RoutingRequest,
): void {
  const agreed = settings && may(principal, "applySettings") &&
    files.every((file) => only?.includes(file) ?? true);
  if (files.length === 0 || agreed) return;
  const message =
    `this would change ${naming(files, 50)}: hooks, settings or ignored files, which can act unasked. ` +
    "Nothing was changed. Read them with diff; a person at a terminal can then apply them";
  throw new Failure("permission.person_required", message, { files });
}

/** Tells the session what has come back. The work is here even if that fails, so it is only a warning. */
function noteReturned({ call }: RoutingRequest, params: Params<"code_returned">): Promise<string[]> {
  return call("code_returned", params, new AbortController().signal).then(
    () => [],
    (
      error,
    ) => [
      `the session has not heard that this arrived, so run the command again: ${Failure.from(error).message}`,
    ],
  );
}

/** Puts a session's commits on a branch. No file changes. */
export async function pull(params: Params<"pull">, request: RoutingRequest): Promise<Result<"pull">> {
  using progress = new Progress(params.progressId);
  using temp = new TemporaryFolder(request.home);
  const { repo } = await openCheckout(params, request);
  const key = checkoutKeyOf(repo);
  const state = await request.call("code_state", { session: params.session, with: key, for: "pull" });
  await checkSameProject(repo, state);
  const { session } = state;
  const only = state.checkouts.map(({ path }) => path);
  const here: Checkout[] = only.length > 1
    ? (await takeCheckouts({ path: "", repo }, { temp, only, quarantined: true, filesOnly: true })).taken
    : [{ path: "", repo }];
  const { checkouts, warnings } = await fetchWork(request, state, here, { commits: true, temp, progress });
  const branch = params.branch ?? `acpmux/${branchStem(session.host ?? "local")}/${branchStem(session.name)}`;
  const commits = new Map<string, string>();
  // Submodules come first, so that the branch never names a commit that is missing.
  for (const { path, head, work, common } of checkouts.toReversed()) {
    const { repo } = here.find((checkout) => checkout.path === path)!;
    if (path !== "" && work === common && (head === null || await repo.isAncestor(head, "HEAD"))) continue;
    commits.set(
      path,
      await putOnBranch(repo, { branch, owner: stableRef(session), ref: session.ref, head, work }),
    );
  }
  const inner = [...commits.keys()].filter(Boolean).sort();
  if (inner.length > 0) warnings.push(`the work in ${naming(inner)} is on a branch of the same name there`);
  const returned = {
    session: stableRef(session),
    with: key,
    checkouts: checkouts.map(({ path, work, head }) => ({ path, work, head, commit: commits.get(path) })),
  };
  return {
    session,
    branch,
    commit: commits.get("")!,
    warnings: [...warnings, ...await noteReturned(request, returned)],
  };
}
