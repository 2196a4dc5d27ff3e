/**
 * Every option of a start, declared once. The flags, the method's schema, the guard's allow-list, the check for an
 * older daemon and the suggested commands all derive from this table.
 *
 * The client loads it for the flags, so it imports only the types of zod, and each schema is a function.
 */
import type * as zod from "zod";
import type { Permission } from "./permissions.ts";
import type * as shapes from "./shapes.ts";
import { POLICIES } from "./vocabulary.ts";

/** The part of zod that a schema below is given. The whole module would keep the bundler from trimming it. */
export type SchemaBuilders = Pick<typeof zod, "enum" | "object" | "record" | "string" | "uuid">;

/** What reading a flag may need from the command that it was given to. */
export interface FlagContext {
  /** A path on this machine, from the shell's folder. */
  path(path: string): string;
  /** The shell's folder, unless that has been removed. */
  folder(): string | undefined;
  environment(): Record<string, string>;
  /** Splits a flag's `KEY=VALUE`. */
  pair(flag: string, text: string): [string, string];
  /** Reads a flag's whole number, if it was given. */
  count(flag: string, text: string | undefined): number | undefined;
  /** The servers of the `--mcp` files, as ACP lists them. */
  mcpServers: Record<string, unknown>[];
}

/** One option of a start. */
export interface StartOption {
  schema(s: typeof shapes, z: SchemaBuilders): zod.ZodType;
  /** The permission that giving it takes. Without one, it is refused from every other machine. */
  access?: Permission;
  /**
   * `supported` if every released daemon knows it. Otherwise a caller whose daemon or host has not announced it
   * must `refuse` the start, or may `drop` the option because the start is still the one that was asked for.
   */
  older: "supported" | "refuse" | "drop";
  /** It is about this machine, and is never sent to a host. */
  staysHere?: true;
  /** Its flag as the command line declares one, with the long name. `separate` keeps it out of the shared flags. */
  flag?: { name: string; brief: string; short?: string; separate?: true } & Record<string, unknown>;
  /** Its value, from the parsed flags. By default that is its own flag's value. */
  read?(flags: never, context: FlagContext): unknown;
  /** The values to give its flag in a suggested command. By default that is its own value, or each of them. */
  write?(start: never): string[];
}

/** The headings of the flags in the help, in order. */
export const FLAG_GROUPS = {
  where: "Where it runs",
  agent: "The agent",
  given: "What it is given",
  trust: "What it may do",
} as const;
const { where, agent, given, trust } = FLAG_GROUPS;

/** An option that the first release has, and that anyone who may start a session may give. */
const ORDINARY = { access: "start", older: "supported" } as const;

/** An option that came later. A start that went without it would not be the one that was asked for. */
const ADDED = { access: "start", older: "refuse" } as const;

const RULE_FLAG = { value: "RULE", repeat: true, complete: "new-rule", group: trust } as const;

/** The flags that give `env`, `mcpServers` and `additionalDirectories`. */
interface ExtraFlags {
  host?: string;
  env: string[];
  mcp: string[];
  "add-dir": string[];
}

/** The flags that say where a session's files come from. */
interface PlaceFlags {
  host?: string;
  cwd?: string;
  scratch: boolean;
  resume?: string;
  sync: boolean;
  staged?: string;
}

/** An option about the code that a session gets. */
const CODE = { access: "code", older: "refuse" } as const;

const harnessPart = (index: number) => (flags: { harness?: string }) =>
  flags.harness?.split(/\/(.*)/s)[index] || undefined;

/** The options, in the order in which a suggested command spells them. */
export const START_OPTIONS = {
  host: {
    ...ORDINARY,
    schema: (s) => s.name,
    flag: {
      name: "host",
      value: "H",
      brief: "Start it on a host; with --sync or --scratch, auto picks the machine with most room",
      details:
        "The host accepts a folder inside its roots (made if missing) or none, the policies ask and deny-all " +
        "(more if its peerPolicies lists them), and no --mode. A link with the token alone needs a folder that exists. " +
        "Anything else is refused with the command that works, which --json gives as error.data.try and --fix runs for " +
        "you. See acpmux help remote.",
      complete: "place",
      group: where,
    },
  },
  harness: {
    ...ORDINARY,
    schema: (s) => s.name,
    flag: {
      name: "harness",
      short: "m",
      value: "HARNESS[/MODEL]",
      brief: "The agent, and its model",
      default: "the config's, else the first installed",
      complete: "harness",
      group: agent,
    },
    read: harnessPart(0),
    write: ({ harness, model }: { harness?: string; model?: string }) =>
      model !== undefined ? [`${harness ?? ""}/${model}`] : harness === undefined ? [] : [harness],
  },
  model: { ...ORDINARY, schema: (s) => s.word, read: harnessPart(1) },
  effort: {
    ...ORDINARY,
    schema: (s) => s.word,
    flag: {
      name: "effort",
      short: "e",
      value: "EFFORT",
      brief: "How hard the model thinks",
      complete: "effort",
      group: agent,
    },
  },
  name: {
    ...ORDINARY,
    schema: (s) => s.name,
    flag: {
      name: "name",
      short: "n",
      value: "NAME",
      brief: "Its name",
      default: "generated",
      separate: true,
    },
  },
  preset: {
    access: "presets",
    older: "refuse",
    schema: (s) => s.name,
    flag: {
      name: "preset",
      short: "p",
      value: "NAME",
      brief: "Start from a preset in the config",
      details:
        "Flags win over it, and add to its lists. With --host, a preset of that name on the host comes first.",
      complete: "preset",
      group: agent,
    },
  },
  resume: {
    access: "conversations",
    older: "refuse",
    schema: (s) => s.conversationId,
    flag: {
      name: "resume",
      value: "ID",
      brief: "Carry on one of the agent's own conversations",
      details:
        "acpmux conversations lists them. It runs in the conversation's folder unless --cwd names another.",
      group: agent,
    },
  },
  /** The session on the same machine whose conversation, folder and settings it starts from. */
  fork: { access: "conversations", older: "refuse", schema: (s) => s.sessionAddress },
  cwd: {
    ...ORDINARY,
    schema: (s) => s.path,
    flag: {
      name: "cwd",
      value: "DIR",
      brief: "The session's folder",
      default: "this folder; on a host, a scratch folder",
      complete: "cwd",
      group: where,
    },
    // No path of this machine goes to a host unasked.
    read: (
      { host, cwd, scratch, resume, sync, staged }: PlaceFlags,
      context: FlagContext,
    ) =>
      host !== undefined && !sync || scratch || staged || resume !== undefined && cwd === undefined
        ? cwd
        : context.path(cwd ?? "."),
  },
  scratch: {
    ...ORDINARY,
    schema: (s) => s.flag,
    flag: { name: "scratch", brief: "Use a new empty folder", conflicts: ["cwd", "worktree"], group: where },
  },
  sync: {
    ...CODE,
    schema: (s) => s.flag,
    flag: {
      name: "sync",
      brief: "Give it a copy of this repository as it stands, uncommitted work and all",
      details:
        "--cwd then names a folder here, and the session's is the same one in the copy. Ignored files stay behind. " +
        "diff, apply and pull bring the work back. See acpmux help code.",
      conflicts: ["scratch", "worktree", "resume"],
      group: where,
    },
  },
  copy: {
    ...CODE,
    staysHere: true,
    schema: (s) => s.globs,
    flag: {
      name: "copy",
      value: "GLOB",
      repeat: true,
      brief: "With --sync, send these ignored files too, such as .env",
      complete: "file",
      conflicts: ["scratch", "worktree"],
      group: where,
    },
  },
  depth: {
    ...CODE,
    staysHere: true,
    schema: (s) => s.depth,
    flag: {
      name: "depth",
      value: "N",
      brief: "With --sync, send only the last N commits",
      conflicts: ["scratch", "worktree"],
      group: where,
    },
    read: ({ depth }: { depth?: string }, context: FlagContext) => context.count("--depth", depth),
  },
  /** The parcel that has the session's files. The caller's daemon sends it, and sets this. */
  staged: {
    ...CODE,
    schema: (_, z) => z.uuid(),
    flag: { name: "staged", value: "ID", brief: "Take the files that acpmux stage has sent", hidden: true },
  },
  arrival: { ...CODE, schema: (s) => s.arrival },
  progressId: { older: "drop", staysHere: true, schema: (_, z) => z.uuid() },
  setup: {
    ...CODE,
    schema: (s) => s.setupCommand,
    flag: {
      name: "setup",
      value: "CMD",
      brief: "Run a command before the first prompt, such as npm ci",
      details:
        "It is judged like a command of the agent's, and a person who types it has approved it. If it fails, the " +
        "waiting prompts do not run.",
      group: given,
    },
  },
  /** `setup` comes from a preset, so nobody has typed it. */
  presetSetup: { ...CODE, schema: (s) => s.flag },
  policy: {
    ...ORDINARY,
    schema: (s) => s.policy,
    flag: {
      name: "policy",
      value: "P",
      choices: POLICIES,
      brief: "What is approved without asking",
      default: "the config's, else ask",
      complete: "policy",
      group: trust,
    },
  },
  allow: {
    ...ADDED,
    schema: (s) => s.ruleList,
    flag: {
      ...RULE_FLAG,
      name: "allow",
      brief: "Approve what a rule covers, such as 'Bash(npm run *)'",
      details: "Deny rules come first, then ask rules, allow rules and the policy. See acpmux help rules.",
    },
  },
  ask: {
    ...ADDED,
    schema: (s) => s.ruleList,
    flag: { ...RULE_FLAG, name: "ask", brief: "Ask about what a rule covers, whatever the policy approves" },
  },
  deny: {
    ...ADDED,
    schema: (s) => s.ruleList,
    flag: { ...RULE_FLAG, name: "deny", brief: "Deny what a rule covers, such as 'Read(**/.env)'" },
  },
  /** The folder that the command was typed in, whose deny and ask rules the session gets. */
  shellFolder: {
    older: "drop",
    staysHere: true,
    schema: (s) => s.path,
    read: (_: unknown, context: FlagContext) => context.folder(),
  },
  mode: {
    access: "nameMode",
    older: "supported",
    schema: (s) => s.word,
    flag: {
      name: "mode",
      value: "M",
      brief: "The agent's own mode; only from a terminal on its machine",
      default: "one that asks",
      complete: "mode",
      group: trust,
    },
  },
  /** Variables that are added to the agent's environment. They are stored only with `storeEnv`. */
  env: {
    older: "supported",
    schema: (s) => s.environment,
    flag: { name: "env", value: "K=V", repeat: true, brief: "Set a variable for the agent", group: given },
    read: ({ env }: ExtraFlags, context: FlagContext) =>
      env.length > 0 ? Object.fromEntries(env.map((text) => context.pair("--env", text))) : undefined,
    write: ({ env = {} }: { env?: Record<string, string> }) =>
      Object.entries(env).map((pair) => pair.join("=")),
  },
  /**
   * Keeps `env` among the session's secrets. It comes with `--env`, `--mcp` and `--add-dir`, and tells a suggested
   * command that it has to bring them along.
   */
  storeEnv: {
    ...ADDED,
    schema: (s) => s.flag,
    read: ({ env, mcp, "add-dir": folders }: ExtraFlags) => env.length + mcp.length + folders.length > 0,
  },
  /** The calling shell's whole environment. It is never stored. */
  shellEnv: {
    older: "supported",
    staysHere: true,
    schema: (s) => s.environment,
    // An agent that cannot list its conversations is asked for one in the folder that `PWD` names.
    read: ({ host, resume, sync }: PlaceFlags, context: FlagContext) =>
      host === undefined || sync
        ? { ...context.environment(), ...resume && { PWD: context.path(".") } }
        : undefined,
  },
  mcpServers: {
    older: "supported",
    schema: (s) => s.jsonObject.array(),
    flag: {
      name: "mcp",
      value: "FILE",
      repeat: true,
      brief: 'Give it the MCP servers of a {"mcpServers": {…}} file',
      details:
        "${NAME} and ${NAME:-default} in a file are this shell's variables. The JSON itself may stand for FILE.",
      complete: "file",
      group: given,
    },
    read: (_: ExtraFlags, context: FlagContext) => context.mcpServers,
    write: (
      { mcpServers = [], command }: { mcpServers?: Record<string, unknown>[]; command?: { mcp?: string[] } },
    ) => mcpServers.length === 0 ? [] : command?.mcp ?? [JSON.stringify({ mcpServers })],
  },
  additionalDirectories: {
    older: "supported",
    schema: (s) => s.path.array(),
    flag: {
      name: "add-dir",
      value: "DIR",
      repeat: true,
      brief: "Let it work in another folder too",
      complete: "folder",
      group: given,
    },
    read: ({ host, "add-dir": folders }: ExtraFlags, context: FlagContext) =>
      host === undefined ? folders.map(context.path) : folders,
  },
  systemPrompt: {
    access: "systemPrompt",
    older: "refuse",
    schema: (s) => s.systemPrompt,
    flag: { name: "system-prompt", value: "TEXT", brief: "Add to the agent's system prompt", group: given },
  },
  questions: {
    ...ADDED,
    schema: (s) => s.flag,
    flag: {
      name: "questions",
      brief: "Let it ask questions, which wait for acpmux answer",
      default: "only when a person types new or ensure",
      group: trust,
    },
  },
  /** The same as `questions`, from a caller that can show questions but has not asked for them. */
  showsQuestions: { access: "start", older: "drop", schema: (s) => s.flag },
  orchestrate: {
    access: "orchestrate",
    older: "refuse",
    schema: (s) => s.flag,
    flag: {
      name: "orchestrate",
      brief: "Give it tools to start and direct sessions of its own",
      details:
        "They are those of acpmux mcp, and are asked about like any server's unless --allow mcp__acpmux covers them.",
      group: trust,
    },
  },
  /** The start is `parent`'s, through those tools, and is confined to what that session has. */
  viaTools: { older: "refuse", staysHere: true, schema: (s) => s.flag },
  /** Its place in a family that is made through the tools. The parent's daemon sets it. */
  family: { access: "orchestrate", older: "refuse", schema: (s) => s.family },
  share: {
    access: "share",
    older: "supported",
    schema: (s) => s.flag,
    flag: { name: "share", brief: "Let every holder of this daemon's token drive it", group: trust },
  },
  tags: {
    ...ORDINARY,
    schema: (s, z) => z.record(s.tagKey, s.tagValue),
    flag: {
      name: "tag",
      value: "K=V",
      repeat: true,
      brief: "Label it, so that --tag finds it in other commands",
      complete: "tag",
    },
    read: ({ tag }: { tag: string[] }, context: FlagContext) =>
      tag.length > 0 ? Object.fromEntries(tag.map((text) => context.pair("--tag", text))) : undefined,
    write: ({ tags = {} }: { tags?: Record<string, string> }) =>
      Object.entries(tags).map((pair) => pair.join("=")),
  },
  worktree: {
    access: "worktree",
    older: "supported",
    schema: (s) => s.flag,
    flag: {
      name: "worktree",
      brief: "Use a new git worktree and branch of the folder's repository",
      group: where,
    },
  },
  /** The id of the session whose agent makes the start. It grants nothing. */
  parent: {
    access: "start",
    older: "drop",
    schema: (_, z) => z.uuid(),
    read: (_: unknown, context: FlagContext) =>
      context.environment().ACPMUX_SESSION?.match(
        /^[\da-f]{8}-[\da-f]{4}-[1-8][\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/,
      )?.[0],
  },
  /** Returns the session of this name if there is one. */
  ensure: { ...ORDINARY, schema: (s) => s.flag },
  /** The agent's `_meta`. One from another machine is accepted, but never reaches the agent. */
  meta: { ...ORDINARY, staysHere: true, schema: (s) => s.jsonObject },
  command: { ...ORDINARY, staysHere: true, schema: (s) => s.typedCommand },
  relay: { ...ORDINARY, schema: (s) => s.human },
  /** Gives the session the id `sessionIdFor(startId)`, so that it can be found if the answer is lost. */
  startId: { access: "start", older: "drop", schema: (_, z) => z.uuid() },
  /** Removes the session when the calling process ends: `always`, or only while the start is `unanswered`. */
  lease: { access: "start", older: "drop", schema: (_, z) => z.enum(["always", "unanswered"]) },
} as const satisfies Record<string, StartOption>;

/** The declaration of the option with this name, which may come from the wire. */
export function startOptionNamed(name: string): StartOption | undefined {
  const options: Record<string, StartOption> = START_OPTIONS;
  return Object.hasOwn(options, name) ? options[name] : undefined;
}
