/** Sending a file to a session's daemon in chunks, across restarts of a daemon and drops of a link. */
import { Failure } from "../protocol/failure.ts";
import type { Api } from "../protocol/methods.ts";
import { callWithRetry, type RetryOptions } from "./retry.ts";

/** How often the daemon may be found to have lost what it had. */
const MAX_RESTARTS = 3;

/** Bytes that can be read from any offset, at most one chunk at a time. */
export interface UploadSource {
  size: number;
  read(offset: number): Promise<Uint8Array>;
}

/** Uploads the bytes, and returns the id by which a later call names them. */
export async function upload(
  api: Api,
  session: string,
  source: UploadSource,
  retry: RetryOptions,
): Promise<string> {
  const uploadId = crypto.randomUUID();
  let [offset, restarts] = [0, 0];
  do {
    const data = (await source.read(offset)).toBase64();
    const { size } = await callWithRetry(api, "upload", { session, uploadId, offset, data }, retry);
    if (size <= offset && source.size > 0 && ++restarts > MAX_RESTARTS) {
      throw new Failure("attachment.incomplete", "the upload keeps being lost, so the prompt was not sent");
    }
    offset = size;
  } while (offset < source.size);
  return uploadId;
}
