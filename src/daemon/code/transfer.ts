/** Carrying a parcel from one machine to another, and telling the caller how far that has got. */
import type { ParcelRef } from "../../protocol/code_shapes.ts";
import { Failure } from "../../protocol/failure.ts";
import { TRANSFER_CHUNK_BYTES } from "../../protocol/limits.ts";
import type { Result } from "../../protocol/methods.ts";
import { splitRef } from "../../protocol/vocabulary.ts";
import { collectAfter } from "../../system/garbage.ts";
import { within } from "../../system/waiting.ts";
import type { RoutingRequest } from "../services.ts";

/** How many chunks are on their way at once. It shrinks when they queue, since every other call queues behind them. */
const WINDOW = { least: 1, first: 2, most: 16 };
const MAX_QUEUEING_MS = 40;
const DROP_WAIT_MS = 1000;

/** A host's name, or undefined for this machine. */
export type Machine = string | undefined;

/** The machine that a session is on. */
export const machineOf = (ref: string): Machine => splitRef(ref).host ?? undefined;

const underWay = new Map<string, Result<"progress">>();

/** How far one call has got, for as long as it runs. */
export class Progress implements Disposable {
  constructor(private readonly id: string | undefined) {}

  /** What is known of the call with this id. */
  static of(id: string): Result<"progress"> {
    return underWay.get(id) ?? {};
  }

  /** Says what is being done, and for a transfer how many of its bytes have been. */
  set(step: string, done?: number, total?: number): void {
    if (this.id !== undefined) underWay.set(this.id, { step, done, total });
  }

  [Symbol.dispose](): void {
    if (this.id !== undefined) underWay.delete(this.id);
  }
}

/** Deletes a parcel on a machine. One whose link is down has gone with that. */
export async function drop({ call, hosts }: RoutingRequest, host: Machine, id: string): Promise<void> {
  if (host !== undefined && !hosts.all().some(({ name, connected }) => name === host && connected)) return;
  await within(DROP_WAIT_MS, call("parcel_drop", { host, id }, new AbortController().signal).catch(() => {}));
}

/** Moves a parcel, through this daemon's memory. `as` is its id there, where with `keep` it outlives the link. */
export async function carry(
  request: RoutingRequest,
  { id, size }: ParcelRef,
  { from, to, keep, as = id }: { from: Machine; to: Machine; keep?: boolean; as?: string },
  progress: Progress,
): Promise<void> {
  if (from === to) return;
  const { call } = request;
  const step = to === undefined ? `receiving from ${from}` : `sending to ${to}`;
  const flying = new Set<Promise<void>>();
  let [window, quickest, done] = [WINDOW.first, Infinity, 0];
  async function carryChunk(offset: number): Promise<void> {
    const began = performance.now();
    const { data } = await call("parcel_read", { host: from, id, offset });
    const length = Math.min(TRANSFER_CHUNK_BYTES, size - offset);
    if (data.length !== 4 * Math.ceil(length / 3)) {
      throw new Failure("archive.invalid", "a chunk of the transfer has the wrong size");
    }
    await call("parcel_write", { host: to, id: as, offset, data });
    if (from !== undefined && to !== undefined) collectAfter(2 * length);
    const took = performance.now() - began;
    quickest = Math.min(quickest, took);
    window = took - quickest > MAX_QUEUEING_MS
      ? Math.max(WINDOW.least, window - 1)
      : Math.min(WINDOW.most, window + 1);
    progress.set(step, done += length, size);
  }
  try {
    progress.set(step, 0, size);
    for (let offset = 0; offset < size; offset += TRANSFER_CHUNK_BYTES) {
      while (flying.size >= window) await Promise.race(flying);
      // One that fails stays, and so ends the next wait.
      const chunk: Promise<void> = carryChunk(offset).then(() => void flying.delete(chunk));
      chunk.catch(() => {});
      flying.add(chunk);
    }
    await Promise.all(flying);
    if (keep) await call("parcel_write", { host: to, id: as, offset: 0, data: "", keep });
  } catch (error) {
    await Promise.allSettled(flying);
    await drop(request, to, as);
    throw error;
  } finally {
    await drop(request, from, id);
  }
}
