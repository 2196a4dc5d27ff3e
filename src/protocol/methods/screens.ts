/** The methods that a screen needs of a session, beyond its events. */
import * as z from "zod";
import { method } from "../declare_method.ts";
import * as s from "../shapes.ts";

const { session } = s;

export const SCREEN_METHODS = {
  mark_read: method({
    description: "Records that a person has seen a session's events up to `seq`",
    access: "drive",
    route: "session",
    retry: "safe",
    params: { seq: s.count },
    result: z.object({ session }),
  }),

  commands: method({
    description: "Lists the slash commands that a session's agent last announced",
    access: "read",
    route: "session",
    retry: "safe",
    params: {},
    result: z.object({ commands: z.array(z.object({ name: z.string(), description: z.string() })) }),
  }),

  files: method({
    description: "Names the files and folders in a session's folder that best match `query`",
    access: "code",
    route: "session",
    retry: "safe",
    params: { query: z.string().max(256) },
    /** Each is relative to the session's folder, and a folder ends in a slash. */
    result: z.object({ files: z.array(z.string()) }),
  }),

  queued_prompt: method({
    description: "Gives a waiting prompt's whole text, after replacing that or steering the prompt if asked",
    access: "drive",
    route: "session",
    retry: "unsafe",
    params: { promptId: s.word, text: z.string().min(1).optional(), steer: s.flag.optional() },
    /** `steered` is false when the agent takes no prompt in mid-turn. The prompt then keeps its place. */
    result: z.object({ session, text: z.string(), steered: z.boolean() }),
  }),
};
