/** The methods that describe a daemon and its machine, and those that change it. */
import * as z from "zod";
import { method } from "../declare_method.ts";
import { conversation, harness, host, preset, program, roots, status } from "../machine_shapes.ts";
import * as s from "../shapes.ts";

const flag = s.flag.optional();
const token = z.string().regex(/^[!-~]{1,1024}$/, "a token is printable ASCII with no spaces").optional();

export const HEALTH_METHODS = {
  roots: method({
    description: "Lists the roots",
    access: "inspect",
    route: "host",
    retry: "safe",
    params: {},
    result: roots,
  }),

  folders: method({
    description: "Lists the roots, and the folders in a root, that start with `prefix`",
    access: "inspect",
    route: "host",
    retry: "safe",
    params: { prefix: s.path },
    result: z.object({ folders: z.array(z.string()) }),
  }),

  health: method({
    description: "Tells what a peer may know of a machine",
    access: "inspect",
    route: "host",
    retry: "safe",
    /** `quick` runs no program to find out, so no harness has a `path` and `endsAtLogout` is false. */
    params: { quick: flag },
    result: status.extend({
      ...roots.shape,
      platform: z.string(),
      peerPolicies: s.policies,
      harnesses: z.array(harness),
      /** The login `PATH`, which agents started from other machines are looked up in. */
      searchPath: z.string(),
      /** systemd would kill the daemon and its agents when the user's last login ends. */
      endsAtLogout: z.boolean(),
    }),
  }),

  harnesses: method({
    description: "Lists the harnesses, and where their programs are found",
    access: "administer",
    route: "here",
    retry: "safe",
    params: { shellEnv: s.environment.optional() },
    result: z.object({ harnesses: z.array(harness) }),
  }),

  presets: method({
    description: "Lists the presets, without their secrets",
    access: "presets",
    route: "host",
    retry: "safe",
    params: {},
    result: z.object({ presets: z.array(preset) }),
  }),

  conversations: method({
    description: "Lists the agents' own conversations, the latest first; for a peer, those in a root",
    access: "conversations",
    route: "host",
    retry: "safe",
    params: { harness: s.name.optional(), shellEnv: s.environment.optional() },
    result: z.object({
      conversations: z.array(conversation),
      /** The installed agents that were not listed, or not to the end. */
      unlisted: z.array(z.object({ harness: s.name, reason: z.string(), message: z.string() })),
    }),
  }),

  login: method({
    description: "Says how to run an agent's login",
    access: "administer",
    route: "here",
    retry: "safe",
    params: { harness: s.name.optional(), shellEnv: s.environment.optional() },
    result: z.object({ harness: s.name, program }),
  }),

  status: method({
    description: "Describes this daemon",
    access: "administer",
    route: "here",
    retry: "safe",
    params: {},
    result: status,
  }),
};

export const ADMIN_METHODS = {
  hosts: method({
    description: "Lists the hosts, after dialling one at once if asked",
    access: "reachHosts",
    route: "here",
    retry: "safe",
    params: { dial: s.name.optional() },
    result: z.object({ hosts: z.array(host) }),
  }),

  host_add: method({
    description: "Saves a host, and dials it",
    access: "administer",
    route: "here",
    retry: "safe",
    params: {
      name: s.name,
      url: z.string().max(2048),
      token,
      peerToken: token,
      ca: s.path.optional(),
      /** The daemon's `$ACPMUX_HOME` on an ssh host. */
      home: s.path.optional(),
    },
    result: host,
  }),

  host_remove: method({
    description: "Forgets a host",
    access: "administer",
    route: "here",
    retry: "unsafe",
    params: { name: s.name },
    result: z.object({}),
  }),

  root_add: method({
    description: "Makes a folder a root",
    access: "administer",
    route: "here",
    retry: "safe",
    params: { path: s.path },
    result: roots,
  }),

  root_remove: method({
    description: "Removes a root",
    access: "administer",
    route: "here",
    retry: "unsafe",
    params: { path: s.path },
    result: roots,
  }),

  token: method({
    description: "Gives the listener's token, or replaces it or the peer token",
    access: "administer",
    route: "here",
    retry: "unsafe",
    params: { rotate: flag, peer: flag },
    result: z.object({ token: z.string(), peerToken: z.string().optional() }),
  }),

  listen: method({
    description: "Moves the listener to an address, or with null closes it",
    access: "administer",
    route: "here",
    retry: "safe",
    params: { address: z.string().max(300).nullable() },
    result: status,
  }),

  stop: method({
    description: "Stops this daemon",
    access: "administer",
    route: "here",
    retry: "unsafe",
    params: { endAgents: flag },
    result: z.object({ pid: s.count, agents: s.count }),
  }),
};
