/** The methods that carry code, and those that carry a whole session. */
import * as z from "zod";
import * as c from "../code_shapes.ts";
import { method } from "../declare_method.ts";
import { MAX_TRANSFER_BYTES, TRANSFER_CHUNK_BYTES } from "../limits.ts";
import * as s from "../shapes.ts";

export const MAX_LISTED_COPIES = 100;
export const MAX_PULLS = 20;

const flag = s.flag.optional();
const { session } = s;
const { warnings } = c;
const files = z.array(c.changedFile);
const paths = z.array(z.string());
const turn = z.union([s.count.min(1), z.literal("last")]).optional();
const place = { id: z.uuid(), offset: s.count.max(MAX_TRANSFER_BYTES) };

/** What a command gives the daemon that works for it: its shell's environment, and an id to ask `progress` about. */
const fromShell = { shellEnv: s.environment.optional(), progressId: z.uuid().optional() };
/** A session on any machine, and a folder in a checkout on this one. */
const sessionAndCheckout = { session: s.sessionAddress, cwd: s.path, ...fromShell };
/** The start options that a move or an import may change. */
const newSettings = {
  name: s.name.optional(),
  policy: s.policy.optional(),
  harness: s.name.optional(),
  model: s.word.optional(),
};
const merged = z.object({ session, files, conflicts: paths, warnings });
/** `checkpoint` has the files as they were before a sync that changed any. */
const synced = merged.extend({ checkpoint: s.count.optional() });
/** A session's files and commit, and the commit that a pull made of them. */
const pulled = z.object({ work: c.objectId, head: c.objectId.nullable(), commit: c.objectId });

export const CODE_METHODS = {
  diff: method({
    description: "Lists what a session has changed, and with `patch` leaves the patch as a parcel",
    access: "changes",
    route: "session",
    retry: "safe",
    params: { turn, patch: flag },
    result: z.object({ session, files, patch: c.parcel.optional(), warnings }),
  }),

  undo: method({
    description: "Puts a session's files back as they were before a turn, or at a checkpoint",
    access: "changes",
    route: "session",
    retry: "unsafe",
    params: { turn, to: s.count.optional() },
    /** `checkpoint` has the files as they were just before the call. */
    result: z.object({ session, files, turn: s.count.optional(), checkpoint: s.count, warnings }),
  }),

  check: method({
    description:
      "Runs a command between turns, judged like a setup command; repeat it until it has an `outcome`",
    access: "code",
    route: "session",
    retry: "safe",
    relaysHuman: true,
    /** `seen` is the id of a request that the caller knows to be waiting. */
    params: {
      checkId: z.uuid(),
      command: s.setupCommand,
      seen: s.word.optional(),
      relay: s.human.optional(),
    },
    result: z.object({
      session,
      outcome: z.object({ status: s.count.nullable(), problem: z.string().optional() }).optional(),
    }),
  }),

  apply: method({
    description: "Merges a session's changes into a checkout of this machine",
    access: "checkout",
    route: "here",
    retry: "unsafe",
    params: { ...sessionAndCheckout, markers: flag, settings: flag, only: paths.optional() },
    result: merged.extend({ settings: paths }),
  }),

  pull: method({
    description: "Puts a session's commits on a branch in a checkout of this machine",
    access: "checkout",
    route: "here",
    retry: "safe",
    params: { ...sessionAndCheckout, branch: s.word.optional() },
    result: z.object({ session, branch: z.string(), commit: z.string(), warnings }),
  }),

  sync: method({
    description: "Merges the later changes in a checkout of this machine into a session",
    access: "checkout",
    route: "here",
    retry: "unsafe",
    params: { ...sessionAndCheckout, markers: flag, copy: s.globs.optional() },
    result: synced,
  }),

  stage: method({
    description: "Sends the work in a checkout to a host, where it waits an hour for a start with `staged`",
    access: "checkout",
    route: "fleet",
    retry: "safe",
    params: { id: z.uuid(), cwd: s.path, copy: s.globs.optional(), depth: s.depth.optional(), ...fromShell },
    result: z.object({}),
  }),

  move: method({
    description: "Moves a session to the machine `to`, which may be `local`",
    access: "checkout",
    route: "here",
    retry: "unsafe",
    params: {
      session: s.sessionAddress,
      to: s.name,
      depth: s.depth.optional(),
      ...newSettings,
      ...fromShell,
    },
    result: z.object({ session, from: z.string(), warnings }),
  }),

  export: method({
    description: "Writes a session into a new archive at `file`",
    access: "checkout",
    route: "here",
    retry: "unsafe",
    params: { session: s.sessionAddress, file: s.path, depth: s.depth.optional(), ...fromShell },
    result: z.object({ session, size: s.count, warnings }),
  }),

  import: method({
    description: "Starts a session from the archive at `file`",
    access: "checkout",
    route: "fleet",
    retry: "unsafe",
    params: { file: s.path, ...newSettings, ...fromShell },
    result: z.object({ session }),
  }),

  progress: method({
    description: "Says how far the call with this `progressId` has got",
    access: "checkout",
    route: "here",
    retry: "safe",
    params: { id: z.uuid() },
    result: z.object({ step: z.string().optional(), done: s.count.optional(), total: s.count.optional() }),
  }),

  parcel_write: method({
    description:
      "Stores a base64 chunk of a parcel, which goes when the connection does unless `keep` is set",
    access: "code",
    route: "host",
    retry: "safe",
    params: { ...place, data: z.string().max(2 * TRANSFER_CHUNK_BYTES), keep: flag },
    result: z.object({}),
  }),

  parcel_read: method({
    description: "Reads a base64 chunk of a parcel",
    access: "changes",
    route: "host",
    retry: "safe",
    params: place,
    result: z.object({ data: z.string().max(2 * TRANSFER_CHUNK_BYTES) }),
  }),

  parcel_drop: method({
    description: "Deletes a parcel",
    access: "changes",
    route: "host",
    retry: "safe",
    params: { id: z.uuid() },
    result: z.object({}),
  }),

  code_prepare: method({
    description: "Judges a start whose files have yet to be sent, and says which objects need not be",
    access: "code",
    route: "host",
    retry: "safe",
    relaysHuman: true,
    params: { start: s.jsonObject.optional(), offers: c.offers, relay: s.human.optional() },
    /** `exists`: the start is an `ensure` of a session that is there. */
    result: z.object({ haves: c.haves, exists: flag }),
  }),

  code_state: method({
    description: "Says which commits and trees a session's folder shares with the checkout `with`",
    access: "code",
    route: "session",
    retry: "safe",
    params: { with: c.checkoutKey, for: z.enum(["apply", "pull", "sync"]) },
    result: z.object({
      session,
      /** The folder, if acpmux made it. */
      folder: z.string().optional(),
      /** For a sync: the first files of `--copy`, as they were sent. */
      copies: z.array(z.object({ path: c.innerPath, version: z.string() })).max(MAX_LISTED_COPIES).optional(),
      checkouts: c.perCheckout(z.object({
        path: c.innerPath,
        /** The commits by which its project is known. There are none for a project without commits. */
        marks: c.objectIds,
        head: c.objectId.nullable(),
        /** It has files, and no history. */
        plain: flag,
        ids: c.objectIds,
        shallow: c.objectIds,
        /** What `with` has pulled since the last merge, oldest first. */
        pulls: z.array(pulled).max(MAX_PULLS).optional(),
      })),
    }),
  }),

  code_pack: method({
    description: "Leaves a session's files as a parcel for the checkout `with`, and its commits if asked",
    access: "code",
    route: "session",
    retry: "safe",
    params: { with: c.checkoutKey, haves: c.haves, commits: flag },
    result: z.object({ parcel: c.parcel }),
  }),

  code_returned: method({
    description: "Records that files of a session have arrived in the checkout `with`",
    access: "code",
    route: "session",
    retry: "safe",
    params: {
      with: c.checkoutKey,
      merged: flag,
      checkouts: c.perCheckout(
        pulled.partial({ commit: true }).extend({ path: c.innerPath }),
      ),
    },
    result: z.object({}),
  }),

  code_merge: method({
    description: "Merges a parcel from the checkout `with` into a session's folder",
    access: "code",
    route: "session",
    retry: "unsafe",
    relaysHuman: true,
    params: { with: c.checkoutKey, parcel: z.uuid(), markers: flag, relay: s.human.optional() },
    result: synced,
  }),

  code_prune: method({
    description:
      "Removes the projects' repositories that nothing needs, and says which `sessions` have work to return",
    access: "code",
    route: "host",
    retry: "safe",
    params: { dryRun: flag, sessions: z.array(s.name).optional() },
    result: z.object({
      projects: paths,
      kept: z.array(z.object({ path: z.string(), because: z.string() })),
      unreturned: paths,
    }),
  }),

  move_offer: method({
    description: "Says what a session would take along",
    access: "code",
    route: "session",
    retry: "safe",
    params: { depth: s.depth.optional(), leaves: flag },
    result: z.object({ session, settings: c.carriedSettings, offers: c.offers }),
  }),

  move_pack: method({
    description:
      "Leaves a whole session as a parcel; with `moveId`, after its turn, and it then takes no prompt",
    access: "code",
    route: "session",
    retry: "unsafe",
    params: { moveId: z.uuid().optional(), haves: c.haves, depth: s.depth.optional() },
    result: z.object({ parcel: c.parcel, settings: c.carriedSettings, warnings }),
  }),

  move_settle: method({
    description:
      "Ends a move at its source: as gone if `to` is given and it still can be, and otherwise as staying",
    access: "code",
    route: "session",
    retry: "safe",
    params: { moveId: z.uuid(), to: s.movedTo.optional() },
    result: z.object({ moved: z.boolean(), kept: z.string().optional() }),
  }),

  move_land: method({
    description: "Ends a move at its target, where the session then takes prompts or is removed",
    access: "code",
    route: "host",
    retry: "safe",
    params: { moveId: z.uuid(), moved: z.boolean() },
    result: z.object({ session: session.optional() }),
  }),
};
