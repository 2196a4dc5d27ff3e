import { TRANSFER_CHUNK_BYTES } from "../protocol/limits.ts";
import type { Api, Result } from "../protocol/methods.ts";

/** How many chunks are asked for ahead, so that a far host costs few round trips. */
const AHEAD = 8;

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
