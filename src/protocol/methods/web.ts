/** The methods that turn the page on and off, and those that only a paired device calls. */
import * as z from "zod";
import { method } from "../declare_method.ts";
import * as s from "../shapes.ts";

const base64url = z.string().regex(/^[\w-]{1,200}=*$/);

/** Where a browser's push service takes messages for it, and the keys to encrypt them with. */
export const subscription = z.object({
  endpoint: z.string().max(2048),
  keys: z.object({ auth: base64url, p256dh: base64url }),
});
export type Subscription = z.infer<typeof subscription>;

const page = z.object({
  /** Null while the page is off. */
  url: z.string().nullable(),
  listen: z.string().nullable(),
  devices: z.array(
    z.object({
      name: z.string(),
      pairedAt: z.string(),
      lastSeenAt: z.string(),
      connected: s.flag,
      push: s.flag,
    }),
  ),
});
const here = { access: "administer", route: "here" } as const;

export const WEB_METHODS = {
  web_pair: method({
    description: "Turns the page on, and makes a code that pairs one device; for a person only",
    // The handler checks for a person, so that its refusal can say so.
    ...here,
    retry: "safe",
    /** An empty `url` forgets the one that was saved. */
    params: { listen: z.string().max(300).optional(), url: z.string().max(300).optional() },
    result: z.object({ url: z.string(), code: z.string(), expiresAt: z.string() }),
  }),

  web_devices: method({
    description: "Lists the paired devices",
    ...here,
    retry: "safe",
    params: {},
    result: page,
  }),

  web_remove: method({
    description: "Forgets a device, and closes its connections",
    ...here,
    retry: "unsafe",
    params: { name: s.word },
    result: page,
  }),

  web_off: method({ description: "Closes the page", ...here, retry: "safe", params: {}, result: page }),

  push: method({
    description:
      "Describes the calling device, after setting or with null clearing where its push messages go",
    access: "push",
    route: "here",
    retry: "safe",
    params: { subscription: subscription.nullable().optional() },
    /** `key` is the one to subscribe with. */
    result: z.object({ name: z.string(), machine: z.string(), key: z.string(), subscribed: s.flag }),
  }),

  watch: method({
    description: "Holds back the push messages about a session for as long as the call lasts",
    access: "push",
    route: "here",
    retry: "safe",
    params: { sessionId: s.name },
    result: z.object({}),
  }),
};
