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
import { entryAt } from "../system/paths.ts";
import { imageType } from "../system/image_type.ts";
import { attachmentsFolder } from "../workspace/attachments_folder.ts";
import { noteUnsent, removeUnsent } from "../workspace/unsent_copies.ts";
import type { Request } from "./services.ts";
import { Uploads } from "./uploads.ts";

/** The JSON of a prompt with its images. ACP's SDK, on which most agents are built, takes 32 MiB in a message. */
const MAX_INLINE_BYTES = 31 << 20;

/** git reads this as `*`. Gemini CLI, which will not read an ignored file, does not know its character class. */
const EVERY_NAME_FOR_GIT_ALONE = "[![:cntrl:]]*";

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

/** A file of a prompt: an upload, or an image that came as a block. */
interface PromptFile {
  name: string;
  size: number;
  /** Set for an image. */
  mimeType?: string;
  read(): Promise<ReadableStream<Uint8Array>>;
}

/** The paths of the copies that have been made for a prompt, and of the notes that say it has yet to be stored. */
interface Copies {
  promptId: string;
  files: string[];
  notes: string[];
}

/** The prompt followed by its attachments. Its own images become links too if the agent takes none. */
export async function attach(
  session: LiveSession,
  { id: promptId, content: prompt }: { id: string; content: Content },
  attachments: NonNullable<Params<"send">["attachments"]>,
  request: Request,
): Promise<Attached> {
  const uploads = uploadsOf(session, request);
  const copies: Copies = { promptId, files: [], notes: [] };
  const cleanUp = () => {
    [...copies.files, ...copies.notes].forEach(removeIfPresent);
    for (const { uploadId } of attachments) uploads.remove(uploadId);
  };
  try {
    removeUnsent(attachmentsFolder(session.spec), (id) => session.hasPrompt(id));
    if (attachments.reduce((sum, { size }) => sum + size, 0) > MAX_ATTACHED.bytes) {
      throw new Failure(
        "attachment.too_large",
        `a prompt takes ${MAX_ATTACHED.bytes >> 20} MiB of files at most`,
      );
    }
    const files = attachments.map(({ uploadId, name, size }): PromptFile => {
      const path = uploads.finished(uploadId, size);
      return {
        name,
        size,
        mimeType: imageType(headOf(path)),
        read: async () => (await Deno.open(path)).readable,
      };
    });
    const inline = chooseInline(session, prompt, files);
    const mayCopy = may(request.principal, "attachFiles");
    if (inline.size < files.length && !mayCopy) {
      throw onlyImages(request, `${session.spec.harness} cannot take these`);
    }

    const content: Content = [];
    for (const block of prompt) {
      const image = mayCopy && session.takesImages === false ? imageIn(block) : undefined;
      content.push(image ? await linkTo(session, image, copies) : block);
    }
    for (const file of files) {
      const data = inline.has(file) ? (await new Response(await file.read()).bytes()).toBase64() : undefined;
      content.push(
        data ? { type: "image", mimeType: file.mimeType, data } : await linkTo(session, file, copies),
      );
    }
    return { content, keep: () => copies.files.length = 0, [Symbol.dispose]: cleanUp };
  } catch (error) {
    cleanUp();
    throw error;
  }
}

/** The images that go in the prompt itself: those that the agent takes, for as long as they fit. */
function chooseInline(
  { spec, takesImages }: LiveSession,
  prompt: Content,
  files: PromptFile[],
): Set<PromptFile> {
  const harness = builtInHarness(spec.harness);
  // The first release did not ask its agents, but the four real ones all take images.
  if (!(takesImages ?? harness?.npmPackage)) return new Set();
  let room = MAX_INLINE_BYTES - new TextEncoder().encode(JSON.stringify(prompt)).length;
  const inline = files.filter(({ mimeType, size }) => {
    const encoded = size * 4 / 3 + 200;
    return mimeType && encoded < room && (room -= encoded);
  });
  return new Set(harness?.literalLinks && inline.length < files.length ? [] : inline);
}

function imageIn({ type, data }: Content[number]): PromptFile | undefined {
  const bytes = type === "image" && typeof data === "string" ? decode(data) : undefined;
  const mimeType = bytes && imageType(bytes);
  if (!bytes || !mimeType) return undefined;
  const read = () => Promise.resolve(new Blob([bytes]).stream());
  return { name: mimeType.replace("/", "."), size: bytes.length, mimeType, read };
}

async function linkTo(session: LiveSession, file: PromptFile, copies: Copies): Promise<Content[number]> {
  const path = await copyIntoFolder(session, file.name, await file.read(), copies);
  const literal = builtInHarness(session.spec.harness)?.literalLinks;
  const uri = `file://${literal ? path : path.split("/").map(encodeURIComponent).join("/")}`;
  return {
    type: "resource_link",
    uri,
    name: path.slice(path.lastIndexOf("/") + 1),
    mimeType: file.mimeType,
    size: file.size,
  };
}

/** Writes a new plain file in the session's attachments folder, through no link, and notes its path in `copies`. */
async function copyIntoFolder(
  { spec }: LiveSession,
  wanted: string,
  source: ReadableStream<Uint8Array>,
  copies: Copies,
): Promise<string> {
  const folder = attachmentsFolder(spec);
  try {
    using made = makeFolder(spec.cwd, folder);
    ignoreItself(made.path, builtInHarness(spec.harness)?.literalLinks ? EVERY_NAME_FOR_GIT_ALONE : "*");
    const opened: Deno.FsFile[] = [];
    // A name that begins with a dot could be an agent's or git's own settings.
    const name = createUnderFreeName(safeFileName(wanted).replace(/^\./, "_.") || "file", (name) => {
      if (!entryAt(`${made.path}/${name}`)) {
        copies.notes.push(`${folder}/${noteUnsent(made.path, name, copies.promptId)}`);
      }
      opened.push(Deno.openSync(`${made.path}/${name}`, { write: true, createNew: true, mode: 0o600 }));
    });
    copies.files.push(`${folder}/${name}`);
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

function ignoreItself(folder: string, pattern: string): void {
  // A full disk may have left it empty.
  if (entryAt(`${folder}/.gitignore`)?.size === 0) Deno.removeSync(`${folder}/.gitignore`);
  try {
    Deno.writeTextFileSync(`${folder}/.gitignore`, `${pattern}\n`, { createNew: true });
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
