/** The methods that are about many sessions, or that this daemon answers for a session anywhere. */
import * as z from "zod";
import { method } from "../declare_method.ts";
import * as s from "../shapes.ts";
import { STATUSES } from "../vocabulary.ts";

const flag = s.flag.optional();

const hit = z.object({
  ref: s.ref,
  seq: s.count,
  role: z.string(),
  snippet: z.string(),
  updatedAt: z.string(),
});
export type SearchHit = z.infer<typeof hit>;

export const FLEET_METHODS = {
  list: method({
    description: "Lists sessions; given an earlier `stamp` as `after`, it waits for a change",
    access: "read",
    route: "fleet",
    retry: "safe",
    params: {
      status: z.enum(STATUSES).optional(),
      /** Each is `KEY` or `KEY=VALUE`. */
      tags: z.array(z.string()).optional(),
      /** Every closed session too, not only the latest. */
      all: flag,
      /** Ask the hosts first, briefly, instead of trusting their mirrors. */
      fresh: flag,
      after: z.number().optional(),
      offset: s.count.optional(),
    },
    result: z.object({
      sessions: z.array(s.session),
      omitted: s.count,
      next: s.count.nullable(),
      stamp: z.number(),
      /** The sessions for which a prompt waited here, and was then refused by their host. */
      undelivered: z.array(z.string()).optional(),
    }),
  }),

  changes: method({
    description: "Lists this daemon's sessions that changed since a revision, for a mirror",
    access: "read",
    route: "here",
    retry: "safe",
    params: { since: z.number(), wait: flag },
    result: z.object({
      sessions: z.array(s.session),
      ids: z.array(z.string()).nullable(),
      next: z.number(),
      more: z.boolean(),
    }),
  }),

  search: method({
    description: "Searches the transcripts",
    access: "read",
    route: "fleet",
    retry: "safe",
    params: { text: z.string().min(1).max(1000), limit: s.count.min(1).max(1000).optional() },
    result: z.object({ hits: z.array(hit), unreachable: z.array(z.string()) }),
  }),

  prune: method({
    description: "Purges the sessions that were closed long enough ago",
    access: "administer",
    route: "fleet",
    retry: { safeWith: "dryRun" },
    params: { olderThanMs: z.number().nonnegative(), dryRun: flag },
    result: z.object({
      pruned: z.array(z.string()),
      kept: z.array(z.string()),
      keptBecause: z.record(z.string(), z.string().optional()).optional(),
      /** The sessions that stay because their work has not come back. */
      unreturned: z.array(z.string()).optional(),
      /** The repositories of projects that were removed. */
      projects: z.array(z.string()).optional(),
    }),
  }),

  explain: method({
    description: "Adds the command that helps to the error that a turn ended with",
    access: "reachHosts",
    route: "here",
    retry: "safe",
    params: { session: s.sessionAddress, error: s.wireError },
    result: z.object({ error: s.wireError }),
  }),

  lease: method({
    description: "Has a host's session removed when the calling process ends",
    access: "lease",
    route: "here",
    retry: "safe",
    params: { host: s.name, sessionId: s.name },
    result: z.object({}),
  }),
};
