/** The things that the methods for code take and return. */
import * as z from "zod";
import * as s from "./shapes.ts";
import { MAX_TRANSFER_BYTES } from "./limits.ts";

/** The id of a git object. */
export const objectId = z.string().regex(/^([\da-f]{40}|[\da-f]{64})$/);
export const objectIds = z.array(objectId).max(1000);
/** The name of a project's repository. One that lacks old history says so. */
export const projectKey = z.string().regex(/^[\da-f]{20}(-shallow)?$/);
/** Tells one checkout from another, without naming its machine or its folder. */
export const checkoutKey = z.string().regex(/^[\da-f]{20}$/);

/** Whether some file system would take this name for `.git`. */
function isDotGit(name: string): boolean {
  return /^(\.git|git~1)[. ]*($|:)/i.test(name.normalize("NFKC").replace(/\p{Cf}/gu, ""));
}

/** A path below a checkout's top that cannot lead out of it, or into git's own files. The top itself is empty. */
export const innerPath = s.path.refine(
  (path) =>
    path === "" || !path.includes("\0") && path.split("/").every((name) => !/^\.{0,2}$/.test(name)) &&
      !path.split(/[/\\]/).some(isDotGit),
  "it leads out of the folder or into .git",
);

/** A list with an entry for a folder's top, and one for each submodule or other repository in it. */
export const perCheckout = <T extends z.ZodType>(entry: T) => z.array(entry).max(1000);

/** A file of code that waits on a daemon. */
export const parcel = z.object({ id: z.uuid(), size: s.count.max(MAX_TRANSFER_BYTES) });
export type ParcelRef = z.infer<typeof parcel>;

/** A project that is about to be sent, with the objects that the other side may have already. */
export const offers = perCheckout(z.object({ path: innerPath, project: projectKey, recent: objectIds }));
export type Offers = z.infer<typeof offers>;

/** The objects that a receiver has, with all that they refer to. */
export const haves = perCheckout(z.object({ path: innerPath, ids: objectIds }));
export type Haves = z.infer<typeof haves>;

/** One file that differs. A binary one has no lines. */
export const changedFile = z.object({
  path: z.string(),
  /** `added`, `modified`, `deleted` or `renamed`. */
  status: z.string(),
  added: s.count,
  removed: s.count,
  /** A renamed file's former path. */
  from: z.string().optional(),
  binary: s.flag.optional(),
});
export type ChangedFile = z.infer<typeof changedFile>;

/** What the user should know of, such as files that were left out. */
export const warnings = z.array(z.string().max(4000)).max(100);

/** The settings that a session takes along. None of them but the policy grants anything. */
export const carriedSettings = z.object({
  name: s.name,
  harness: s.name,
  model: s.word.optional(),
  effort: s.word.optional(),
  policy: s.policy,
  ask: s.ruleList.optional(),
  deny: s.ruleList.optional(),
  tags: z.record(s.tagKey, s.tagValue),
  systemPrompt: s.systemPrompt.optional(),
  questions: s.flag.optional(),
});
export type CarriedSettings = z.infer<typeof carriedSettings>;
