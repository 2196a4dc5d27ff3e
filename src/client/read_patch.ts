import { TRANSFER_CHUNK_BYTES } from "../protocol/limits.ts";
import type { Api, Result } from "../protocol/methods.ts";
import { type PatchLine, splitPatch } from "./patch.ts";

/** How many chunks are asked for ahead, so that a far host costs few round trips. */
const AHEAD = 8;
/** How much of a patch a screen reads. The files beyond it are only listed. */
const MAX_SHOWN_LENGTH = 8 << 20;

/** The changed files, and the lines of as many as are shown. */
export type Changes = Result<"diff"> & { lines: PatchLine[][] };

/** The changes of a whole session, or of one turn. */
export async function readChanges(
  api: Api,
  session: string,
  turn: number | undefined,
  signal: AbortSignal,
): Promise<Changes> {
  const result = await api("diff", { session, turn, patch: true }, signal);
  const decoder = new TextDecoder();
  let patch = "";
  for await (const chunk of chunksOfPatch(api, result)) {
    patch += decoder.decode(chunk, { stream: true });
    if (patch.length > MAX_SHOWN_LENGTH || signal.aborted) break;
  }
  signal.throwIfAborted();
  // The file in which a patch has been cut is not shown in part.
  return { ...result, lines: splitPatch(patch).slice(0, patch.length > MAX_SHOWN_LENGTH ? -1 : undefined) };
}

/** The bytes of the patch that `diff` has left, which is dropped afterwards. */
export async function* chunksOfPatch(
  api: Api,
  { session, patch }: Result<"diff">,
): AsyncGenerator<Uint8Array> {
  if (!patch) return;
  const [host, { id, size }] = [session.host ?? undefined, patch];
  const reads: Promise<{ data: string }>[] = [];
  try {
    for (let offset = 0; offset < size || reads.length > 0;) {
      for (; offset < size && reads.length < AHEAD; offset += TRANSFER_CHUNK_BYTES) {
        reads.push(api("parcel_read", { host, id, offset }));
        reads.at(-1)!.catch(() => {}); // It is awaited in its turn.
      }
      yield Uint8Array.fromBase64((await reads.shift()!).data);
    }
  } finally {
    // Otherwise it expires.
    await api("parcel_drop", { host, id }).catch(() => {});
  }
}
