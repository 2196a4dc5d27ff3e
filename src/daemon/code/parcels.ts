/** The parcels that wait on this daemon. Each goes when it has been used, or when the connection that made it ends. */
import { Buffer } from "node:buffer";
import { ParcelWriter } from "../../code/parcel.ts";
import type { ParcelRef } from "../../protocol/code_shapes.ts";
import { Failure, isOutOfRoom, messageOf } from "../../protocol/failure.ts";
import { TRANSFER_CHUNK_BYTES } from "../../protocol/limits.ts";
import type { Params } from "../../protocol/methods.ts";
import { removeIfPresent } from "../../system/files.ts";
import { collectAfter } from "../../system/garbage.ts";
import type { Home } from "../../system/home.ts";
import { entryAt } from "../../system/paths.ts";
import type { Request } from "../services.ts";

/** Deleting a larger file at once would hold up the daemon's other work. */
const LARGE_BYTES = 64 << 20;

/** For each parcel that belongs to a connection, what lets go of that. */
const owned = new Map<string, () => void>();
/** Chunks are read and written one at a time, so one buffer serves them all. */
const buffer = Buffer.alloc(2 * TRANSFER_CHUNK_BYTES);

/** Where a parcel is. */
export const parcelPath = ({ transfers }: Home, id: string) => `${transfers}/${id}`;

/** Makes a parcel the connection's, and returns its path. */
export function claimParcel({ home, connection }: Request, id: string): string {
  connection.throwIfAborted();
  if (!owned.has(id)) {
    Deno.mkdirSync(home.transfers, { recursive: true, mode: 0o700 });
    const drop = () => dropParcel(home, id);
    connection.addEventListener("abort", drop);
    owned.set(id, () => connection.removeEventListener("abort", drop));
  }
  return parcelPath(home, id);
}

/** Lets a parcel outlive its connection. */
function keepParcel(id: string): void {
  owned.get(id)?.();
  owned.delete(id);
}

/** Deletes a parcel, if it is there. */
export function dropParcel(home: Home, id: string): void {
  keepParcel(id);
  const path = parcelPath(home, id);
  if ((entryAt(path)?.size ?? 0) < LARGE_BYTES) return removeIfPresent(path);
  const doomed = parcelPath(home, crypto.randomUUID());
  Deno.renameSync(path, doomed);
  Deno.remove(doomed).catch(() => {}); // Then it expires.
}

/** The path of a parcel that has been sent. */
export function receivedParcel(home: Home, id: string): string {
  if (entryAt(parcelPath(home, id))) return parcelPath(home, id);
  throw new Failure(
    "archive.invalid",
    "the files that were sent are no longer there, so they have to be sent again",
  );
}

/** Makes a parcel. `fill` adds the parts, and returns the manifest. */
export async function makeParcel(
  request: Request,
  fill: (writer: ParcelWriter) => Promise<object>,
  id: string = crypto.randomUUID(),
): Promise<ParcelRef> {
  try {
    dropParcel(request.home, id);
    using writer = new ParcelWriter(claimParcel(request, id));
    return { id, size: await writer.finish(await fill(writer)) };
  } catch (error) {
    dropParcel(request.home, id);
    throw asWriteFailure(error);
  }
}

/** A full disk as the failure that says so. Any other error is returned as it is. */
export function asWriteFailure(cause: unknown): unknown {
  if (cause instanceof Failure || !isOutOfRoom(cause)) return cause;
  return new Failure("store.write_failed", `cannot store the files: ${messageOf(cause)}`, {}, { cause });
}

/** Stores a chunk. */
export function writeChunk({ id, offset, data, keep }: Params<"parcel_write">, request: Request): void {
  try {
    // A link there is an archive of the user's, which is being imported.
    if (entryAt(parcelPath(request.home, id))?.isSymlink) {
      throw new Failure("access.denied", "that parcel is only read");
    }
    using file = Deno.openSync(claimParcel(request, id), { write: true, create: true, mode: 0o600 });
    file.seekSync(offset, Deno.SeekMode.Start);
    const bytes = buffer.subarray(0, buffer.write(data, "base64"));
    for (let at = 0; at < bytes.length;) at += file.writeSync(bytes.subarray(at));
  } catch (error) {
    throw asWriteFailure(error);
  }
  collectAfter(TRANSFER_CHUNK_BYTES);
  if (keep) keepParcel(id);
}

/** Reads a chunk, as base64. */
export function readChunk({ id, offset }: Params<"parcel_read">, { home }: Request): string {
  using file = Deno.openSync(receivedParcel(home, id));
  file.seekSync(offset, Deno.SeekMode.Start);
  collectAfter(TRANSFER_CHUNK_BYTES);
  return buffer.toString("base64", 0, file.readSync(buffer.subarray(0, TRANSFER_CHUNK_BYTES)) ?? 0);
}
