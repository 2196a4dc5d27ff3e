/** Sending the work in a checkout of this machine, for a start or to a session that runs. */
import type { Environment } from "../../agents/environment.ts";
import { checkoutKeyOf, takeCheckouts, type Taken } from "../../code/checkouts.ts";
import { findCopies, packCopies, versionAt } from "../../code/copied_files.ts";
import type { SentWork } from "../../code/manifest.ts";
import { offersOf, packCheckouts, type Sending } from "../../code/outgoing.ts";
import { naming } from "../../code/repo.ts";
import { realPath } from "../../system/paths.ts";
import { TemporaryFolder } from "../../code/temporary_folder.ts";
import { may } from "../../guard/authority.ts";
import type { ParcelRef } from "../../protocol/code_shapes.ts";
import { failedWith, Failure } from "../../protocol/failure.ts";
import type { Params, Result, Start } from "../../protocol/methods.ts";
import { startOptionNamed } from "../../protocol/start_options.ts";
import { stableRef } from "../../client/follow.ts";
import { presetCopies } from "../methods/start_plan.ts";
import type { RoutingRequest } from "../services.ts";
import { checkSameProject, noteMergedPulls, openCheckout } from "./users_checkout.ts";
import { makeParcel } from "./parcels.ts";
import { noteOrigin } from "./staged_start.ts";
import { carry, machineOf, Progress } from "./transfer.ts";

/** What says which work is sent. */
interface Source {
  cwd: string;
  shellEnv?: Environment;
  copy?: string[];
  depth?: number;
}

/** Packs checkouts that have been taken, with the files of `--copy`. */
async function pack(
  request: RoutingRequest,
  { taken, warnings }: { taken: Taken[]; warnings: string[] },
  { subfolder, copy = [], id }: { subfolder: string; copy?: string[]; id?: string },
  sending: Sending,
): Promise<{ parcel: ParcelRef; warnings: string[]; copied: string[] }> {
  const found = await findCopies(taken, subfolder, copy);
  const all = [...warnings, ...found.warnings];
  const parcel = await makeParcel(request, async (writer): Promise<SentWork> => {
    const copied = await packCopies(writer, taken[0]!.repo.top, found.paths, true);
    const packed = await packCheckouts(writer, taken, sending);
    all.push(...copied.warnings, ...packed.warnings);
    const byPerson = may(request.principal, "applySettings");
    return {
      checkouts: packed.checkouts,
      subfolder,
      copies: copied.copies,
      byPerson,
      warnings: all.slice(0, 100),
    };
  }, id);
  return { parcel, warnings: all, copied: found.paths };
}

/** Sends the work for a session that has yet to be started, and returns its parcel's id there. */
export async function stage(
  source: Source & { host?: string; id?: string; progressId?: string },
  request: RoutingRequest,
): Promise<string> {
  const { host, depth, id } = source;
  using progress = new Progress(source.progressId);
  using temp = new TemporaryFolder(request.home);
  const { repo, subfolder } = await openCheckout(source, request);
  progress.set("reading the files");
  const found = await takeCheckouts({ path: "", repo }, { temp });
  if (subfolder !== "" && (await repo.attempt(["check-ignore", "-q", "--", `./${subfolder}/`])).code === 0) {
    found.warnings.push(`git ignores ${subfolder}, so the session's own folder has only what --copy names`);
  }
  const { haves } = await request.call("code_prepare", {
    host,
    offers: await offersOf(found.taken, { depth }),
  });
  progress.set("packing");
  const { parcel } = await pack(request, found, { ...source, subfolder }, { haves, depth, temp });
  await carry(request, parcel, { from: undefined, to: host, keep: id !== undefined }, progress);
  if (host === undefined) noteOrigin(parcel.id, repo.top);
  return parcel.id;
}

/** A start as `code_prepare` is given it. */
export function forPrepare({ host, ...start }: Start): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(start).filter(([name, value]) =>
      value !== undefined && (host === undefined || !startOptionNamed(name)?.staysHere)
    ),
  );
}

/** Has a start with `sync` judged, sends its work, and returns the start that takes that. */
export async function sendWork(asked: Start, request: RoutingRequest): Promise<Start> {
  const { host, cwd, copy, depth, shellEnv, progressId } = asked;
  if (!asked.sync) {
    throw new Failure("cli.bad_argument", `${copy?.length ? "--copy" : "--depth"} goes with --sync`);
  }
  if (
    cwd === undefined || asked.scratch || asked.worktree ||
    (asked.resume ?? asked.fork ?? asked.staged) !== undefined
  ) {
    throw new Failure(
      "rpc.invalid_params",
      "sync takes a cwd, and neither scratch, worktree, resume nor fork",
    );
  }
  const start = { ...asked, cwd: undefined, copy: undefined, depth: undefined };
  try {
    const { exists } = await request.call("code_prepare", { host, start: forPrepare(start), offers: [] });
    if (exists) return start;
  } catch (error) {
    // A host that takes only the token refuses the start itself, and then names what it refuses.
    if (failedWith(error, "access.denied")) return start;
    throw error;
  }
  const ofPreset = host === undefined ? presetCopies(asked.preset, request) : [];
  return {
    ...start,
    staged: await stage(
      { host, cwd, copy: [...ofPreset, ...copy ?? []], depth, shellEnv, progressId },
      request,
    ),
  };
}

/** Merges the later changes in a checkout into a session. */
export async function sync(params: Params<"sync">, request: RoutingRequest): Promise<Result<"sync">> {
  using progress = new Progress(params.progressId);
  using temp = new TemporaryFolder(request.home);
  const { repo, subfolder } = await openCheckout(params, request);
  const key = checkoutKeyOf(repo);
  const state = await request.call("code_state", { session: params.session, with: key, for: "sync" });
  await checkSameProject(repo, state);
  progress.set("reading the files");
  const found = await takeCheckouts({ path: "", repo }, {
    temp,
    only: state.checkouts.map(({ path }) => path),
  });
  await noteMergedPulls(request, state, found.taken);
  let diverged = false;
  const { parcel, warnings, copied } = await pack(request, found, { ...params, subfolder }, {
    haves: state.checkouts,
    temp,
    // The commits are of use there only if the session's branch can be moved on to them.
    async update({ path, repo, head }) {
      const there = state.checkouts.find((checkout) => checkout.path === path)!;
      const follows = head !== null && !there.plain &&
        (there.head === null || await repo.isAncestor(there.head, head));
      diverged ||= head !== null && !there.plain && !follows && !there.ids.includes(head);
      return { head: follows ? head : null, shallow: there.shallow };
    },
  });
  const session = stableRef(state.session);
  await carry(request, parcel, { from: undefined, to: machineOf(session) }, progress);
  progress.set("merging");
  const merged = await request.call("code_merge", {
    session,
    with: key,
    parcel: parcel.id,
    markers: params.markers,
  });
  const stale = await staleCopies(repo.top, state.copies ?? [], copied);
  const unsent = stale.length > 0
    ? [`ignored files go only with --copy, and these have changed here: ${naming(stale)}`]
    : [];
  if (diverged) {
    unsent.push(
      "your new commits stay here, since the session's branch has others; their changes went uncommitted",
    );
  }
  return { ...merged, warnings: [...warnings, ...unsent, ...merged.warnings] };
}

/** The files that a session has copies of, which are no longer those here and have not just been sent. */
async function staleCopies(
  top: string,
  copies: { path: string; version: string }[],
  sent: string[],
): Promise<string[]> {
  const [stale, fresh] = [[] as string[], new Set(sent)];
  for (const { path, version } of copies.filter(({ path }) => !fresh.has(path))) {
    const place = version.startsWith("link ") ? `${top}/${path}` : realPath(`${top}/${path}`);
    if (place !== null && ![null, version].includes(await versionAt(place))) stale.push(path);
  }
  return stale;
}
