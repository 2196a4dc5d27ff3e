/** What a parcel says of its parts. It is part of the archive's format, and is parsed wherever it comes from. */
import * as z from "zod";
import * as c from "../protocol/code_shapes.ts";
import { MAX_COPIED_FILES, MAX_QUEUED_PROMPTS } from "../protocol/limits.ts";
import * as s from "../protocol/shapes.ts";
import { part } from "./parcel.ts";

const { objectId } = c;
const filePath = c.innerPath.min(1);
const line = z.string().max(1000).regex(/^[^\0]*$/).optional();

/** The only git settings that travel. None of them names a program or a file. */
export const gitSettings = z.object({
  "user.name": line,
  "user.email": line,
  "core.autocrlf": z.enum(["true", "false", "input"]).catch("false"),
  "core.eol": z.enum(["lf", "crlf", "native"]).catch("native"),
});

/** What a session's checkout shares with the user's, as trees. */
const marks = z.object({
  /** The user's own side, which `diff` compares with. */
  base: objectId,
  /** For each checkout that has been merged with, the last files that both had. For any other it is `base`. */
  common: z.record(c.checkoutKey, objectId),
  /** The last files that have come back, and the last commit that the user has or has had the files of. */
  returned: objectId.optional(),
  returnedHead: objectId.nullable(),
});
export type Marks = z.infer<typeof marks>;

/** The objects that the receiver lacks. An LFS object's id is its part's hash. */
const objects = { pack: part, lfs: z.array(part).max(1_000_000) };

const sentCheckout = z.object({
  path: c.innerPath,
  project: c.projectKey,
  /** It is a folder of files with no repository of its own. */
  plain: s.flag.optional(),
  head: objectId.nullable(),
  /** The trees of its index and of its files. */
  index: objectId,
  work: objectId,
  /** The commits by which the user's checkouts of this project are known. They need not be in the pack. */
  known: c.objectIds,
  /** The commits whose parents are left out. */
  shallow: z.array(objectId).max(100_000),
  ...objects,
  settings: gitSettings,
  /** What the sender ignores besides the repository's own lists. */
  excludes: z.string().max(4 << 20),
  marks: marks.optional(),
});
export type SentCheckout = z.infer<typeof sentCheckout>;

const copiedFile = z.union([
  z.object({ path: filePath, content: part, executable: s.flag }),
  z.object({ path: filePath, link: s.path.min(1).regex(/^[^\0]*$/) }),
]);
export type CopiedFile = z.infer<typeof copiedFile>;

const carriedSession = z.object({
  settings: c.carriedSettings,
  turns: s.count,
  /** Each is a page of events, in order. */
  transcript: z.array(part),
  /** Each is a `carriedPrompt`. */
  queue: z.array(part).max(2 * MAX_QUEUED_PROMPTS),
  conversation: z.object({ content: part }).optional(),
  /** What its next prompt was to tell the agent first. */
  handover: z.string().max(1 << 20).optional(),
  /** The copies of attached files, and the folder that waiting prompts name them in. */
  attachments: z.object({ folder: s.path, files: z.array(copiedFile).max(MAX_COPIED_FILES) }).optional(),
});
export type CarriedSession = z.infer<typeof carriedSession>;

export const carriedPrompt = z.object({
  id: s.word,
  content: s.content,
  deniedBy: s.word.optional(),
  held: s.flag.optional(),
});

/** Work on its way to a session, and in an archive or a move the session too. The top's checkout comes first. */
export const sentWork = z.object({
  checkouts: c.perCheckout(sentCheckout).min(1).refine(
    (list) => list.every(({ path }, at) => (path === "") === (at === 0)),
    "the top comes first, and once",
  ),
  /** The session's folder in the copy. */
  subfolder: c.innerPath,
  copies: z.array(copiedFile).max(MAX_COPIED_FILES),
  /** Whether a person sent it, and whether its hooks and settings were already distrusted where it comes from. */
  byPerson: s.flag.optional(),
  untrusted: s.flag.optional(),
  warnings: c.warnings,
  session: carriedSession.optional(),
});
export type SentWork = z.infer<typeof sentWork>;

/** A session's work on its way back. `common` is the tree to merge from. */
export const returnedWork = z.object({
  checkouts: c.perCheckout(
    z.object({ path: c.innerPath, head: objectId.nullable(), work: objectId, common: objectId, ...objects }),
  ),
  warnings: c.warnings,
});
export type ReturnedWork = z.infer<typeof returnedWork>;
