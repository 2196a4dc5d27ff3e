/** The files of `--attach`. */
import type { RetryOptions } from "../../../client/retry.ts";
import { upload } from "../../../client/upload.ts";
import { failedWith, Failure, messageOf } from "../../../protocol/failure.ts";
import { MAX_ATTACHED, UPLOAD_CHUNK_BYTES } from "../../../protocol/limits.ts";
import type { Params } from "../../../protocol/methods.ts";
import { splitRef } from "../../../protocol/vocabulary.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { expandHome } from "../../../system/paths.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";

const PROGRESS_MS = 2000;

/** A file to attach, as it was when the command began. */
export interface AttachedFile {
  path: string;
  name: string;
  size: number;
}

function unreadable(path: string, cause: unknown): Failure {
  return new Failure("attachment.unreadable", `cannot attach ${path}: ${messageOf(cause)}`, { path }, {
    cause,
  });
}

/** Looks at the files without reading any. @throws {Failure} When one cannot be read, or they are past the limit. */
export function examineFiles(context: Context, typed: string[]): AttachedFile[] {
  const files = typed.map((given) => {
    const path = expandHome(context.path(given), context.home.user);
    try {
      const { isFile, isDirectory, size } = Deno.statSync(path);
      if (!isFile) throw new Error(isDirectory ? "it is a folder" : "it is not a plain file");
      Deno.openSync(path).close();
      return { path, name: path.slice(path.lastIndexOf("/") + 1), size };
    } catch (cause) {
      throw unreadable(given, cause);
    }
  });
  const bytes = files.reduce((sum, { size }) => sum + size, 0);
  if (bytes <= MAX_ATTACHED.bytes && files.length <= MAX_ATTACHED.files) return files;
  const message = `a prompt takes ${MAX_ATTACHED.files} files and ${
    MAX_ATTACHED.bytes >> 20
  } MiB at most, and these are ${files.length} with ${Math.ceil(bytes / (1 << 20))} MiB`;
  throw new Failure("attachment.too_large", message, { limit: MAX_ATTACHED.bytes, size: bytes });
}

/** Uploads the files to the session's daemon, and returns what `send` takes to attach them. */
export async function uploadFiles(
  context: Context,
  session: string,
  files: AttachedFile[],
  retry: RetryOptions,
): Promise<Params<"send">["attachments"]> {
  const attachments = [];
  for (const { path, name, size } of files) {
    let toldAt = performance.now();
    using file = await Deno.open(path).catch((cause) => Promise.reject(unreadable(path, cause)));
    const read = async (offset: number) => {
      if (performance.now() - toldAt > PROGRESS_MS) {
        toldAt = performance.now();
        context.say(`acpmux: uploading ${inertLine(name)}: ${Math.floor(100 * offset / size)}%`);
      }
      await file.seek(offset, Deno.SeekMode.Start);
      const buffer = new Uint8Array(Math.min(UPLOAD_CHUNK_BYTES, size - offset));
      const length = await file.read(buffer) ?? 0;
      if (length === 0 && offset < size) throw unreadable(path, "it shrank while it was being read");
      return buffer.subarray(0, length);
    };
    attachments.push({
      uploadId: await upload(context.daemon.call, session, { size, read }, retry),
      name,
      size,
    });
  }
  return attachments;
}

/** A host's refusal of files, with the command that gives them there. Any other error is returned as it is. */
export async function explainRefusedFiles(
  context: Context,
  error: unknown,
  session: string,
  files: AttachedFile[],
  rest: string[],
): Promise<unknown> {
  const { host } = splitRef(session);
  if (!failedWith(error, "remote.field_refused") || host === null) return error;
  const { name } = (await context.daemon.call("info", { session })).session;
  const attach = files.map((file) => `--attach=${file.name}`);
  return error.withFacts(
    {
      ...error.facts,
      try: acpmux("send", name, ...attach, ...rest),
      runOn: host,
      promptArgs: [...attach, ...rest],
    },
    `${error.message}. The prompt was not sent. Copy ${
      files.map((file) => file.name).join(", ")
    } to ${host}, and type the command in that folder`,
  );
}
