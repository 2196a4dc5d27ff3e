/** The methods for hosts that are down, and for choosing a host. */
import * as z from "zod";
import { method } from "../declare_method.ts";
import * as s from "../shapes.ts";
import { START_METHODS } from "./start.ts";

const lastReply = z.object({
  promptId: z.string(),
  stopReason: z.string(),
  reply: z.string(),
  truncated: s.flag.optional(),
});

export const MANY_METHODS = {
  reply: method({
    description:
      "Gives the reply of a session's last finished turn, up to `limit` characters and 1 Mi at most",
    access: "read",
    route: "session",
    retry: "safe",
    params: { limit: s.count.optional() },
    result: z.object({ session: s.session, turn: lastReply.optional() }),
  }),

  cached: method({
    description: "Gives what was last heard of a session, if its host is down",
    access: "reachHosts",
    route: "here",
    retry: "safe",
    params: { session: s.sessionAddress },
    result: z.object({
      cached: z.object({ session: s.session, heardAt: z.string(), turn: lastReply.optional() }).optional(),
    }),
  }),

  outbox_add: method({
    description: "Stores a prompt for a host's session, and sends it when that host is up",
    access: "reachHosts",
    route: "here",
    retry: "safe",
    params: {
      session: s.sessionAddress,
      prompt: s.content,
      promptId: s.word,
      onPermission: z.literal("deny").optional(),
    },
    /** `known`: a session of that name has been heard of. */
    result: z.object({ ref: z.string(), promptId: z.string(), known: z.boolean() }),
  }),

  outbox: method({
    description:
      "Lists the prompts that wait here for a host's session, after removing one or retrying the refused ones",
    access: "reachHosts",
    route: "here",
    retry: "unsafe",
    params: { session: s.sessionAddress, remove: s.word.optional(), retry: s.flag.optional() },
    result: z.object({
      ref: z.string(),
      removed: z.boolean(),
      prompts: z.array(z.object({
        ref: z.string(),
        promptId: z.string(),
        text: z.string(),
        createdAt: z.string(),
        /** Why its host has refused it. */
        error: z.object({ reason: z.string(), message: z.string() }).optional(),
      })),
    }),
  }),

  room: method({
    description: "Gives this machine's free memory in bytes, its cores, its load and its running turns",
    access: "inspect",
    route: "host",
    retry: "safe",
    params: {},
    result: z.object({
      memory: z.number().nonnegative(),
      cores: s.count,
      load: z.number().nonnegative(),
      turns: s.count,
    }),
  }),

  place: method({
    description: "Picks the machine with most room among those that would accept a start; null is this one",
    access: "reachHosts",
    route: "here",
    retry: "safe",
    params: { start: START_METHODS.start.params },
    result: z.object({ host: z.string().nullable(), why: z.string() }),
  }),
};
