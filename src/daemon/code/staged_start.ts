/** A start in a copy: of the work in a parcel, or of another session's folder. */
import type { Environment } from "../../agents/environment.ts";
import { makeCopy, type Recipient } from "../../code/incoming.ts";
import { type SentWork, sentWork } from "../../code/manifest.ts";
import { offersOf } from "../../code/outgoing.ts";
import { Parcel } from "../../code/parcel.ts";
import { havesFor } from "../../code/projects.ts";
import { forgetCheckpoints, removeCopy } from "../../code/removal.ts";
import { ledgerFolder, loadLedger } from "../../code/ledger.ts";
import { may } from "../../guard/authority.ts";
import { Failure } from "../../protocol/failure.ts";
import type { Start } from "../../protocol/methods.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import { removeIfPresent } from "../../system/files.ts";
import type { Home } from "../../system/home.ts";
import { FolderRemoval } from "../../workspace/folder_locks.ts";
import { Git } from "../../workspace/git.ts";
import type { MadeCopy, StartPlan } from "../methods/start_plan.ts";
import type { Request } from "../services.ts";
import { arrive, whileArriving } from "./arrival.ts";
import { packFolder } from "./packed_session.ts";
import { asWriteFailure, dropParcel, makeParcel, parcelPath, receivedParcel } from "./parcels.ts";

/** Why a peer's files are not trusted. */
export const NO_PERSON = "no person sent these files, and the host's peerPolicies lacks approve-all";

/** The checkout that each parcel of this machine's own was made from. */
const origins = new Map<string, string>();

/** Notes that a parcel is of a checkout here, whose rules its session then shares. */
export function noteOrigin(parcel: string, top: string): void {
  origins.set(parcel, top);
}

/** Removes a copy that no session has come to own. */
export async function removeUnclaimed(git: Git, home: Home, id: string): Promise<void> {
  const top = loadLedger(ledgerFolder(home, id))?.checkouts[0]?.top;
  if (top !== undefined) {
    using removal = new FolderRemoval(top, () => []);
    await removeCopy(git, home, id, removal, true);
  }
  await forgetCheckpoints(git, home, id);
}

async function copyFrom(
  parcel: Parcel,
  work: SentWork,
  recipient: Recipient,
  origin?: string,
): Promise<MadeCopy> {
  const { id, git, home, distrust } = recipient;
  // By this, the next daemon knows that the copy is nobody's if there is no such session.
  const marker = `${home.transfers}/making-${id}`;
  Deno.writeTextFileSync(marker, "", { createNew: true });
  const settle = async (claimed: boolean) => {
    if (!claimed) await removeUnclaimed(git, home, id);
    removeIfPresent(marker);
  };
  try {
    const { top, cwd, branch, warnings } = await makeCopy(parcel, work, recipient);
    const all = [...work.warnings, ...warnings];
    const spec = {
      cwd,
      copy: { top, branch, origin },
      untrustedFiles: !!distrust || undefined,
      warnings: all.length > 0 ? all : undefined,
    };
    return { spec, settle };
  } catch (error) {
    await settle(false);
    throw asWriteFailure(error);
  }
}

/** Runs a start that names a parcel, which is gone afterwards whatever happens. */
export async function startStaged<T>(
  { staged, arrival }: Start,
  { home }: Request,
  start: () => Promise<T>,
): Promise<T> {
  try {
    return await (arrival?.moveId === undefined ? start() : whileArriving(arrival.moveId, start));
  } finally {
    origins.delete(staged!);
    dropParcel(home, staged!);
  }
}

/** Makes the parcel's files the start's folder, and with `arrival` the session in it the start's. */
export async function planStaged(plan: StartPlan, env: Environment, request: Request): Promise<StartPlan> {
  const { staged, arrival, relay, cwd, scratch, worktree, fork, resume } = plan.options;
  if (scratch || worktree || (cwd ?? fork ?? resume) !== undefined) {
    throw new Failure("rpc.invalid_params", "staged takes neither cwd, scratch, worktree, resume nor fork");
  }
  const { home, principal, config: { current: { peerPolicies } } } = request;
  const [parcel, work] = await Parcel.open(
    receivedParcel(home, staged!),
    arrival ? "the archive" : "what was sent",
    sentWork,
  );
  const origin = origins.get(staged!);
  // Work that a peer has staged is the peer's, though the start comes from this machine's own shell.
  const vouched = origin !== undefined || arrival || !may(principal, "checkout")
    ? may(principal, "trustedFiles", { relay, peerPolicies })
    : work.byPerson || peerPolicies.includes("approve-all");
  const distrust = arrival?.foreign
    ? "they come from another machine or an archive"
    : work.untrusted
    ? "no person had vouched for them where they come from"
    : vouched
    ? undefined
    : NO_PERSON;
  if (arrival && !work.session) throw parcel.invalid("has no session in it");
  return {
    ...plan,
    makeCopy: (id, name) => copyFrom(parcel, work, { id, name, git: new Git(env), home, distrust }, origin),
    begin: arrival && ((launch) => arrive(parcel, work.session!, arrival, launch, home)),
  };
}

/** Makes a fork's own copy of its source's folder. */
export async function copyForFork(
  source: LiveSession,
  id: string,
  name: string,
  request: Request,
): Promise<MadeCopy> {
  const { home } = request;
  const git = new Git(await source.environment());
  const made = await makeParcel(
    request,
    async (writer) =>
      (await packFolder(source, request, writer, {
        haves: async (taken) => await havesFor(git, home, await offersOf(taken)),
      })).work,
  );
  try {
    const [parcel, work] = await Parcel.open(parcelPath(home, made.id), "the copy", sentWork);
    const distrust = work.untrusted
      ? `no person had vouched for the files of ${source.spec.name}`
      : undefined;
    const origin = source.spec.copy?.origin ?? source.spec.worktree?.repository;
    return await copyFrom(parcel, work, { id, name, git, home, distrust }, origin);
  } finally {
    dropParcel(home, made.id);
  }
}
