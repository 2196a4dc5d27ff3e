/** What a daemon tells of itself, its hosts and its harnesses. The client imports only the types. */
import * as z from "zod";
import * as s from "./shapes.ts";

const text = z.string().nullable();

export const host = z.object({
  name: z.string(),
  url: z.string(),
  /** The daemon's `$ACPMUX_HOME` on an ssh host, when that is not the login's default. */
  home: text,
  /** How a command is run there from here: ssh's arguments, and acpmux as that shell finds it. */
  route: z.object({
    ssh: z.object({ options: z.array(z.string()), destination: z.string(), csh: s.flag.optional() })
      .nullable(),
    program: z.array(z.string()),
    firstRelease: s.flag.optional(),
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

export const harness = z.object({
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

export const roots = z.object({
  roots: z.array(z.object({ root: z.string(), path: text, problem: text })),
});

export const status = z.object({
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

/** A program for the caller to run in its own terminal. */
export const program = z.object({ argv: z.array(z.string()), cwd: z.string(), env: s.environment });
export type Program = z.infer<typeof program>;

/** A preset without its secrets: variables and servers are only named. */
export const preset = z.object({
  name: s.name,
  description: text,
  harness: text,
  model: text,
  effort: text,
  policy: text,
  tags: z.record(z.string(), z.string()),
  env: z.array(z.string()),
  mcpServers: z.array(z.string()),
  additionalDirectories: z.array(z.string()),
  systemPrompt: text,
  questions: z.boolean(),
  rules: s.rules.optional(),
  copy: z.array(z.string()).optional(),
  setup: z.string().optional(),
});

/** One of an agent's own conversations. */
export const conversation = z.object({
  id: s.conversationId,
  harness: s.name,
  cwd: z.string(),
  title: text,
  updatedAt: text,
  /** The open session that holds it. */
  ref: s.ref.nullable(),
});
export type Conversation = z.infer<typeof conversation>;
