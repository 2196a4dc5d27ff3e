/** A session in a file. It is the parcel of a move. */
import { stableRef } from "../../client/follow.ts";
import { sentWork } from "../../code/manifest.ts";
import { Parcel } from "../../code/parcel.ts";
import { Failure, messageOf } from "../../protocol/failure.ts";
import type { Params, Result } from "../../protocol/methods.ts";
import { moveFile, removeIfPresent, syncToDisk } from "../../system/files.ts";
import { entryAt, expandHome, isFolder, parentOf } from "../../system/paths.ts";
import { scope } from "../methods/fleet.ts";
import type { RoutingRequest } from "../services.ts";
import { arrivalStart } from "./moving.ts";
import { claimParcel, dropParcel, parcelPath } from "./parcels.ts";
import { forPrepare } from "./sending.ts";
import { carry, machineOf, Progress } from "./transfer.ts";

/** Writes a session into a new file, and leaves the session as it is. */
export async function exportArchive(
  params: Params<"export">,
  request: RoutingRequest,
): Promise<Result<"export">> {
  const { call, home } = request;
  const file = expandHome(params.file, home.user);
  const cannot = (why: string) => new Failure("save.failed", `cannot write ${file}: ${why}`, { path: file });
  if (entryAt(file)) throw cannot("it is there already, and no file is replaced");
  if (!isFolder(parentOf(file))) throw cannot("there is no such folder");
  using progress = new Progress(params.progressId);
  const { session } = await call("info", { session: params.session });
  progress.set("packing");
  const { parcel, warnings } = await call("move_pack", {
    session: stableRef(session),
    haves: [],
    depth: params.depth,
  });
  const [id, staged] = [
    session.host === null ? parcel.id : crypto.randomUUID(),
    `${parentOf(file)}/.acpmux-${crypto.randomUUID()}.tmp`,
  ];
  try {
    await carry(request, parcel, { from: machineOf(params.session), to: undefined, as: id }, progress);
    await Parcel.open(parcelPath(home, id), `what ${session.ref} sent`, sentWork);
    try {
      await moveFile(parcelPath(home, id), staged);
      syncToDisk(staged);
      // Taking the name first fails if another file has come meanwhile.
      Deno.openSync(file, { write: true, createNew: true }).close();
      Deno.renameSync(staged, file);
    } catch (error) {
      removeIfPresent(staged);
      throw cannot(messageOf(error));
    }
  } finally {
    dropParcel(home, id);
  }
  return { session, size: parcel.size, warnings };
}

/** Starts a session from an archive, which is only read. */
export async function importArchive(
  params: Params<"import">,
  request: RoutingRequest,
): Promise<Result<"import">> {
  const { call, home } = request;
  const file = expandHome(params.file, home.user);
  const host = params.host === undefined ? undefined : scope(params.host, request).hosts[0]?.name;
  using progress = new Progress(params.progressId);
  const [parcel, { session: carried }] = await Parcel.open(file, file, sentWork);
  if (!carried) throw parcel.invalid("has no session in it");
  const start = arrivalStart(carried.settings, params, host, true, request);
  await call("code_prepare", { host, start: forPrepare(start), offers: [] });
  const id = crypto.randomUUID();
  Deno.symlinkSync(file, claimParcel(request, id));
  await carry(request, { id, size: parcel.size }, { from: undefined, to: host }, progress);
  progress.set("starting the agent");
  return { session: (await call("start", { ...start, staged: id })).session };
}
