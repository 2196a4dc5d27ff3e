/** Every `_acpmux/` method: its parameters, and the result that a link checks a host's answer against. */
import * as z from "zod";
import * as s from "./shapes.ts";
import { STATUSES } from "./vocabulary.ts";

const flag = z.boolean().optional();
const text = z.string().nullable();
/** A name, an id or a unique prefix, after `HOST/` for a session elsewhere. */
const target = { session: z.string().min(1).max(256) };
/** The host to ask instead of this daemon. */
const elsewhere = { host: s.name.optional() };
/** A peer's word that it relays its own person, or that person's editor. */
const relay = z.enum(["person", "editor"]).optional();
const about = { session: s.session };

/** The command that a start came from, so that a refusal can be answered with one like it. */
const typedCommand = z.object({
  verb: z.enum(["new", "run", "ensure", "stdio"]),
  detach: flag,
  json: flag,
  remove: flag,
  /** The prompt as `send` takes it: words, or `--prompt-file F`. */
  prompt: z.array(z.string()).optional(),
  promptFromStdin: flag,
  sendFlags: z.array(z.string()).optional(),
});
export type TypedCommand = z.infer<typeof typedCommand>;

/** The fields of a start. Others are kept by the parser, so that the guard can refuse them. */
export const startFields = {
  ...elsewhere,
  cwd: s.path.optional(),
  harness: s.name.optional(),
  model: s.word.optional(),
  effort: s.word.optional(),
  name: s.name.optional(),
  policy: s.policy.optional(),
  mode: s.word.optional(),
  tags: z.record(s.tagKey, s.tagValue).optional(),
  share: flag,
  scratch: flag,
  worktree: flag,
  /** Return the session of this name if there is one. */
  ensure: flag,
  /** Added to the agent's environment. Never stored. */
  env: s.environment.optional(),
  /** The calling shell's whole environment. Never stored or forwarded. */
  shellEnv: s.environment.optional(),
  mcpServers: z.array(s.jsonObject).optional(),
  additionalDirectories: z.array(s.path).optional(),
  /** Passed to the agent as `_meta`. */
  meta: s.jsonObject.optional(),
  command: typedCommand.optional(),
  /** Gives the session the id `sessionIdFor(startId)`, so that it can be found if the answer is lost. */
  startId: z.uuid().optional(),
  /** Remove the session when the calling process ends: `always`, or only if it ends while the start is `unanswered`. */
  lease: z.enum(["always", "unanswered"]).optional(),
  relay,
};

const host = z.object({
  name: z.string(),
  url: z.string(),
  /** The daemon's `$ACPMUX_HOME` on an ssh host, when that is not the login's default. */
  home: text,
  /** How a command is run there from here: ssh's arguments, and acpmux as that shell finds it. */
  route: z.object({
    ssh: z.object({ options: z.array(z.string()), destination: z.string(), csh: flag }).nullable(),
    program: z.array(z.string()),
  }),
  connected: z.boolean(),
  servedAs: z.enum(["peer", "remote"]).nullable(),
  version: text,
  build: text,
  /** Why the link is served as remote although a peer token is stored. */
  note: text,
  error: z.object({
    reason: z.string(),
    message: z.string(),
    try: z.string().optional(),
    runOn: z.string().optional(),
  }).nullable(),
  sessions: s.count,
});
export type HostSummary = z.infer<typeof host>;

const harness = z.object({
  name: s.name,
  argv: z.array(z.string()),
  builtIn: z.boolean(),
  default: z.boolean(),
  /** Where its program was found. */
  path: text,
  /** The command that installs it. */
  install: z.array(z.string()).nullable(),
  askingModes: z.array(z.string()).nullable(),
  /** What its latest session offered. */
  choices: s.choices,
});
export type HarnessSummary = z.infer<typeof harness>;

const roots = z.object({
  roots: z.array(z.object({ root: z.string(), path: text, problem: text })),
});

const status = z.object({
  pid: s.count,
  version: z.string(),
  build: z.string(),
  home: z.string(),
  socket: z.string(),
  listen: text,
  tls: z.boolean(),
  agents: s.count,
  /** A config file or a listener that is not in force, and why. */
  problems: z.array(z.string()),
  /** What is wrong with the database, as far as the daemon knows. `health` looks, unless it is `quick`. */
  damage: z.string().optional(),
});

const hit = z.object({
  ref: z.string(),
  seq: s.count,
  role: z.string(),
  snippet: z.string(),
  updatedAt: z.string(),
});
export type SearchHit = z.infer<typeof hit>;

function method<P extends z.ZodRawShape, R extends z.ZodType>(params: P, result: R) {
  return { params: z.strictObject(params), result };
}

export const METHODS = {
  start: { params: z.looseObject(startFields), result: z.object({ ...about, created: z.boolean() }) },
  list: method(
    {
      ...elsewhere,
      status: z.enum(STATUSES).optional(),
      /** Each is `KEY` or `KEY=VALUE`. */
      tags: z.array(z.string()).optional(),
      /** Every closed session too, not only the latest. */
      all: flag,
      /** Ask the hosts first, briefly, instead of trusting their mirrors. */
      fresh: flag,
      /** Wait until the list differs from the one with this stamp. */
      after: z.number().optional(),
      offset: s.count.optional(),
    },
    z.object({ sessions: z.array(s.session), omitted: s.count, next: s.count.nullable(), stamp: z.number() }),
  ),
  changes: method(
    { since: z.number(), wait: flag },
    z.object({
      sessions: z.array(s.session),
      ids: z.array(z.string()).nullable(),
      next: z.number(),
      more: z.boolean(),
    }),
  ),
  info: method(target, z.object({ ...about, choices: s.choices })),
  send: method(
    {
      ...target,
      prompt: s.content,
      promptId: s.word.optional(),
      steer: flag,
      onPermission: z.literal("deny").optional(),
    },
    z.object({
      ...about,
      promptId: z.string(),
      /** The prompt whose turn holds the reply: another one's when this was steered into it. */
      turnId: z.string(),
      /** The turn's events come after this sequence number. */
      since: s.count,
      repeated: z.boolean(),
      /** `onPermission` was understood. */
      denies: flag,
    }),
  ),
  events: method(
    {
      ...target,
      since: s.count.optional(),
      /** Start this many events from the end, instead of after `since`. */
      tail: s.count.optional(),
      promptId: s.word.optional(),
      limit: s.count.min(1).optional(),
      wait: flag,
      /** The session's revision as last seen: a wait also ends when that has changed. */
      revision: z.number().optional(),
    },
    z.object({
      ...about,
      events: z.array(s.event),
      next: s.count,
      /** The agent's output is waiting in its file, as when the disk is full. */
      stalled: flag,
    }),
  ),
  wait: method(target, z.object(about)),
  queue: method(
    { ...target, remove: s.word.optional() },
    z.object({
      ...about,
      queue: z.array(z.object({ promptId: s.word, text: z.string(), createdAt: z.string() })),
    }),
  ),
  allow: method(
    { ...target, id: s.word.optional(), optionId: z.string().optional(), relay },
    z.object({ ...about, id: z.string(), title: z.string() }),
  ),
  deny: method(
    { ...target, id: s.word.optional(), optionId: z.string().optional() },
    z.object({ ...about, id: z.string(), title: z.string() }),
  ),
  cancel: method(
    /** With `promptId`, only that prompt is cancelled, whether it runs or waits. */
    { ...target, force: flag, promptId: s.word.optional() },
    z.object({ ...about, cancelled: z.boolean(), ended: z.boolean(), agentEnded: flag }),
  ),
  kill: method(
    { ...target, purge: flag },
    z.object({ ...about, dropped: s.count, purged: z.boolean(), kept: text }),
  ),
  rename: method({ ...target, name: s.name }, z.object(about)),
  set: method({
    ...target,
    policy: s.policy.optional(),
    mode: s.word.optional(),
    model: s.word.optional(),
    effort: s.word.optional(),
    /** A null value removes the tag. */
    tags: z.record(s.tagKey, s.tagValue.nullable()).optional(),
    shared: flag,
  }, z.object(about)),
  search: method(
    { ...elsewhere, text: z.string().min(1).max(1000), limit: s.count.min(1).max(1000).optional() },
    z.object({ hits: z.array(hit), unreachable: z.array(z.string()) }),
  ),
  prune: method(
    { ...elsewhere, olderThanMs: z.number().nonnegative(), dryRun: flag },
    z.object({ pruned: z.array(z.string()), kept: z.array(z.string()) }),
  ),
  /** Adds the command that helps to the error that a turn ended with. */
  explain: method({ ...target, error: s.wireError }, z.object({ error: s.wireError })),
  /** Removes the session with this id when the calling process ends. */
  lease: method({ host: s.name, sessionId: s.name }, z.object({})),
  roots: method(elsewhere, roots),
  /** The roots that start with `prefix`, or the folders in a root that do. */
  folders: method({ ...elsewhere, prefix: s.path }, z.object({ folders: z.array(z.string()) })),
  /** `quick` runs no program to find out, so no harness has a `path` and `endsAtLogout` is false. */
  health: method(
    { ...elsewhere, quick: flag },
    status.extend({
      ...roots.shape,
      platform: z.string(),
      peerPolicies: z.array(s.policy),
      harnesses: z.array(harness),
      /** The login `PATH`, which agents started from other machines are looked up in. */
      searchPath: z.string(),
      /** systemd would kill the daemon and its agents when the user's last login ends. */
      endsAtLogout: z.boolean(),
    }),
  ),
  harnesses: method({ shellEnv: s.environment.optional() }, z.object({ harnesses: z.array(harness) })),
  /** With `dial`, that host is tried now instead of at its next redial. */
  hosts: method({ dial: s.name.optional() }, z.object({ hosts: z.array(host) })),
  host_add: method({
    name: s.name,
    url: z.string().max(2048),
    token: z.string().regex(/^[!-~]{1,1024}$/, "a token is printable ASCII with no spaces").optional(),
    peerToken: z.string().regex(/^[!-~]{1,1024}$/, "a token is printable ASCII with no spaces").optional(),
    ca: s.path.optional(),
    /** The daemon's `$ACPMUX_HOME` on an ssh host. */
    home: s.path.optional(),
  }, host),
  host_remove: method({ name: s.name }, z.object({})),
  root_add: method({ path: s.path }, roots),
  root_remove: method({ path: s.path }, roots),
  token: method(
    { rotate: flag, peer: flag },
    z.object({ token: z.string(), peerToken: z.string().optional() }),
  ),
  listen: method({ address: z.string().max(300).nullable() }, status),
  status: method({}, status),
  stop: method({ endAgents: flag }, z.object({ pid: s.count, agents: s.count })),
};

export type Method = keyof typeof METHODS;
export type Params<M extends Method> = z.infer<typeof METHODS[M]["params"]>;
export type Result<M extends Method> = z.infer<typeof METHODS[M]["result"]>;
export type Start = Params<"start">;

/** Calls a daemon's methods, in its own process or over a connection. */
export type Api = <M extends Method>(
  method: M,
  params: Params<M>,
  signal?: AbortSignal,
) => Promise<Result<M>>;

/** The method that a wire name means, if any. */
export function methodNamed(wireName: string): Method | undefined {
  const name = wireName.startsWith("_acpmux/") ? wireName.slice("_acpmux/".length) : "";
  return Object.hasOwn(METHODS, name) ? name as Method : undefined;
}
