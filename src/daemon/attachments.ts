/** Turns a prompt's files into what its agent can take: image blocks, or links to copies in the session's folder. */
import { builtInHarness } from "../agents/harnesses.ts";
import { may } from "../guard/authority.ts";
import { makeFolder } from "../guard/folder_maker.ts";
import { Failure, messageOf } from "../protocol/failure.ts";
import { MAX_ATTACHED } from "../protocol/limits.ts";
import type { Params } from "../protocol/methods.ts";
import type { Content } from "../protocol/shapes.ts";
import type { LiveSession } from "../sessions/live_session.ts";
import { createUnderFreeName, safeFileName } from "../system/file_names.ts";
import { removeIfPresent, syncToDisk } from "../system/files.ts";
import { imageType } from "../system/image_type.ts";
import { attachmentsFolder } from "../workspace/attachments_folder.ts";
import type { Request } from "./services.ts";
import { Uploads } from "./uploads.ts";

/** The JSON of a prompt with its images. ACP's SDK, on which most agents are built, takes 32 MiB in a message. */
const MAX_INLINE_BYTES = 31 << 20;

/** A prompt with its files. Dispose of it once the prompt has been stored or refused. */
export interface Attached extends Disposable {
  content: Content;
  /** Keeps the copies. */
  keep(): void;
}

const uploadsOf = ({ spec }: LiveSession, { home }: Request) =>
  new Uploads(`${home.uploads}/${spec.id}`, MAX_ATTACHED);

function onlyImages({ principal: { servedAs } }: Request, why: string): Failure {
  const message = `a ${servedAs} caller may attach only images that the agent takes, and ${why}`;
  return new Failure("remote.field_refused", message, { fields: ["attachments"], servedAs });
}

/** Stores a chunk, and returns the offset of the next. */
export function receiveChunk(
  session: LiveSession,
  { uploadId, offset, data }: Params<"upload">,
  request: Request,
): number {
  const bytes = decode(data);
  if (offset === 0 && !may(request.principal, "attachFiles") && !imageType(bytes)) {
    throw onlyImages(request, "this file is no image");
  }
  return uploadsOf(session, request).write(uploadId, offset, bytes);
}

/** The prompt followed by its attachments. Its own images become links too if the agent takes none. */
export async function attach(
  session: LiveSession,
  prompt: Content,
  attachments: NonNullable<Params<"send">["attachments"]>,
  request: Request,
): Promise<Attached> {
  if (attachments.reduce((sum, { size }) => sum + size, 0) > MAX_ATTACHED.bytes) {
    throw new Failure(
      "attachment.too_large",
      `a prompt takes ${MAX_ATTACHED.bytes >> 20} MiB of files at most`,
    );
  }
  const { harness } = session.spec;
  const takesImages = session.takesImages ?? builtInHarness(harness)?.npmPackage !== undefined;
  const uploads = uploadsOf(session, request);
  const copies: string[] = [];
  const cleanUp = () => {
    copies.splice(0).forEach(removeIfPresent);
    for (const { uploadId } of attachments) uploads.remove(uploadId);
  };
  const link = async (name: string, source: ReadableStream<Uint8Array>, size: number, mimeType?: string) => {
    const path = await copyIntoFolder(session, name, source, copies);
    const uri = `file://${path.split("/").map(encodeURIComponent).join("/")}`;
    return { type: "resource_link", uri, name: path.slice(path.lastIndexOf("/") + 1), mimeType, size };
  };
  const content: Content = [];
  let room = MAX_INLINE_BYTES - new TextEncoder().encode(JSON.stringify(prompt)).length;
  try {
    for (const block of prompt) {
      const unwanted = block.type === "image" && session.takesImages === false &&
        may(request.principal, "attachFiles");
      const bytes = unwanted && typeof block.data === "string" ? decode(block.data) : undefined;
      const type = bytes && imageType(bytes);
      content.push(
        bytes && type
          ? await link(type.replace("/", "."), new Blob([bytes]).stream(), bytes.length, type)
          : block,
      );
    }
    for (const { uploadId, name, size } of attachments) {
      const path = uploads.finished(uploadId, size);
      const mimeType = imageType(headOf(path));
      const encoded = size * 4 / 3 + 200;
      if (mimeType && takesImages && encoded < room) {
        room -= encoded;
        content.push({ type: "image", mimeType, data: (await Deno.readFile(path)).toBase64() });
      } else if (may(request.principal, "attachFiles")) {
        content.push(await link(name, (await Deno.open(path)).readable, size, mimeType));
      } else throw onlyImages(request, `${harness} ${takesImages ? "cannot take this one" : "takes none"}`);
    }
  } catch (error) {
    cleanUp();
    throw error;
  }
  return { content, keep: () => copies.length = 0, [Symbol.dispose]: cleanUp };
}

/** Writes a new plain file in the session's attachments folder, through no link, and notes its path in `copies`. */
async function copyIntoFolder(
  { spec }: LiveSession,
  wanted: string,
  source: ReadableStream<Uint8Array>,
  copies: string[],
): Promise<string> {
  const folder = attachmentsFolder(spec);
  try {
    using made = makeFolder(spec.cwd, folder);
    ignoreItself(made.path);
    const opened: Deno.FsFile[] = [];
    // A name that begins with a dot could be an agent's or git's own settings.
    const name = createUnderFreeName(safeFileName(wanted).replace(/^\./, "_.") || "file", (name) => {
      opened.push(Deno.openSync(`${made.path}/${name}`, { write: true, createNew: true, mode: 0o600 }));
    });
    copies.push(`${folder}/${name}`);
    using file = opened[0]!;
    await source.pipeTo(file.writable, { preventClose: true });
    await file.sync();
    syncToDisk(made.path);
    return `${folder}/${name}`;
  } catch (cause) {
    await source.cancel().catch(() => {}); // It is closed already if the copy had begun.
    throw new Failure(
      "attachment.unwritable",
      `cannot copy ${wanted} into ${folder}: ${messageOf(cause)}`,
      {},
      { cause },
    );
  }
}

function ignoreItself(folder: string): void {
  try {
    Deno.writeTextFileSync(`${folder}/.gitignore`, "*\n", { createNew: true });
  } catch (error) {
    if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
  }
}

function headOf(path: string): Uint8Array {
  using file = Deno.openSync(path);
  const head = new Uint8Array(12);
  return head.subarray(0, file.readSync(head) ?? 0);
}

function decode(base64: string): Uint8Array<ArrayBuffer> {
  try {
    return Uint8Array.fromBase64(base64);
  } catch {
    throw new Failure("rpc.invalid_params", "invalid data: it is not base64");
  }
}
