/** The things that methods take and return. The client imports only the types. */
import * as z from "zod";
import { clip, hasControls } from "../system/inert_text.ts";
import { Failure } from "./failure.ts";
import { MAX_RULES } from "./limits.ts";
import { ANSWERS, DECISIONS, HUMANS, NAME_PATTERN, NAME_RULE, POLICIES, STATUSES } from "./vocabulary.ts";

export const name = z.string().regex(NAME_PATTERN, NAME_RULE);
/** A name, an id or a unique prefix, after `HOST/` for a session elsewhere. */
export const sessionAddress = z.string().min(1).max(256);
/** A session's name in a result. In a host's answer it is given that host's `HOST/`. */
export const ref = z.string();
export const flag = z.boolean();
export const count = z.number().int().nonnegative();
/** A short value that can stand in a command line and on a terminal. */
export const word = z.string().min(1, "it is empty").max(256).refine(
  (text) => !hasControls(text),
  "it has control characters",
);
export const path = z.string().max(4096);
export const policy = z.enum(POLICIES);
export const policies = z.array(policy);
export const human = z.enum(HUMANS);
export const tagKey = z.string().regex(
  /^[A-Za-z0-9][\w./:-]{0,63}$/,
  "a tag's key is 1 to 64 of A-Z a-z 0-9 _ . / : -",
);
export const tagValue = z.union([z.literal(""), word]);
export const jsonObject = z.record(z.string(), z.unknown());
export const environment = z.record(z.string().regex(/^[^=\0]+$/), z.string().regex(/^[^\0]*$/));

export const systemPrompt = z.string().min(1, "it is empty").max(
  32_000,
  "it is longer than 32,000 characters",
).regex(/^[^\0]*$/);
/** An agent's own id for a conversation. It can stand as an argument of the agent's program. */
export const conversationId = word.regex(/^[^-]/, "an id does not begin with -");

export const setupCommand = z.string().min(1, "it is empty").max(32_000).regex(/^[^\0]*$/);
/** The patterns of `--copy`. */
export const globs = z.array(path.min(1, "it is empty").regex(/^[^\0]*$/)).max(100);
/** How many commits are sent. */
export const depth = count.min(1);
/** Where a session has gone: its address on the machine that moved it, and that machine's own name. */
export const movedTo = z.object({ ref: z.string().regex(/^(\w[\w.-]{0,79}\/)?\w[\w.-]{0,79}$/), by: word });
export type MovedTo = z.infer<typeof movedTo>;
/** A family's first session, how far below that one is, and whether it must not obey its folder's settings. */
export const family = z.object({ root: z.uuid(), depth: count, untrusted: flag.optional() });
/** A start that carries on the session in its parcel. `foreign`: that comes from a host or an archive. */
export const arrival = z.strictObject({ moveId: z.uuid().optional(), foreign: flag });

/** Permission rules as they are written. `parseRule` reads each. */
export const ruleList = z.array(z.string()).max(MAX_RULES);
export const rules = z.strictObject({ allow: ruleList, ask: ruleList, deny: ruleList }).partial();
export type Rules = z.infer<typeof rules>;

/** What happens to a request. `rule` and `scope` are null when the policy decides. */
export const ruling = z.object({
  decision: z.enum(DECISIONS),
  rule: z.string().nullable(),
  scope: z.string().nullable(),
  /** All the rules that allow it, where that takes several. */
  rules: z.array(z.string()).optional(),
  /** Why, where the rule or the policy alone does not say. */
  because: z.string().optional(),
});
export type Ruling = z.infer<typeof ruling>;

/** ACP content blocks. Unknown kinds and fields are kept. */
export const content = z.array(z.looseObject({ type: z.string() })).min(1);
export type Content = z.infer<typeof content>;

/** The command that a start came from, so that a refusal can be answered with one like it. */
export const typedCommand = z.object({
  verb: z.enum(["new", "run", "ensure", "stdio"]),
  detach: flag.optional(),
  json: flag.optional(),
  remove: flag.optional(),
  /** The prompt as `send` takes it: words, or `--prompt-file F`. */
  prompt: z.array(z.string()).optional(),
  promptFromStdin: flag.optional(),
  sendFlags: z.array(z.string()).optional(),
  /** The values of `--mcp`, so that a suggestion names the files and not what they hold. */
  mcp: z.array(z.string()).optional(),
  /** Its secrets came on stdin, so no suggestion may spell them. */
  secretsFromStdin: flag.optional(),
});
export type TypedCommand = z.infer<typeof typedCommand>;

export const permissionOption = z.looseObject({
  optionId: z.string(),
  name: z.string().optional(),
  kind: z.string(),
});

const fieldValue = z.union([z.string(), z.number(), z.boolean(), z.array(z.string())]);
/** The answer to a question, by the names of its fields. */
export const fieldValues = z.record(z.string(), fieldValue);
export type FieldValues = z.infer<typeof fieldValues>;

/** One thing that a question asks for. */
const questionField = z.object({
  name: z.string(),
  /** `string`, `number`, `integer`, `boolean`, or `array` for any number of its choices. */
  type: z.string(),
  title: z.string().optional(),
  description: z.string().optional(),
  required: z.boolean(),
  choices: z.array(
    z.object({ value: z.string(), title: z.string().optional(), description: z.string().optional() }),
  ).optional(),
  default: fieldValue.optional(),
  /** The bounds of a number, of a string's length, or of how many are chosen. */
  min: z.number().optional(),
  max: z.number().optional(),
  pattern: z.string().optional(),
  format: z.string().optional(),
  /** Its value is kept out of the transcript. */
  secret: z.boolean().optional(),
});
export type QuestionField = z.infer<typeof questionField>;

/** A permission request or a question, in brief. The event numbered `seq` has all of it. */
const pendingRequest = z.object({
  /** `permission` or `question`. The first release has only the former, and does not say. */
  type: z.string().optional(),
  id: word,
  seq: count,
  title: z.string(),
  kind: z.string(),
  /** The command or the paths, cut short. */
  detail: z.string(),
  /** When the agent offers no "allow once": the option that `allow` has to name. */
  allowOption: z.string().optional(),
  /** Why the rules leave it to a person, if there are any. */
  because: z.string().optional(),
  /** What a question asks for. */
  fields: z.array(questionField).optional(),
  promptId: z.string().nullable(),
  createdAt: z.string(),
});
export type PendingRequest = z.infer<typeof pendingRequest>;

const pastTurn = z.object({ promptId: z.string(), stopReason: z.string(), since: count });

/** A session as lists and commands show it. */
export const session = z.object({
  sessionId: name,
  name,
  host: z.string().nullable(),
  ref: z.string(),
  harness: z.string(),
  model: z.string().nullable(),
  effort: z.string().nullable(),
  cwd: z.string(),
  policy,
  mode: z.string().nullable(),
  status: z.enum(STATUSES),
  shared: z.boolean(),
  tags: z.record(z.string(), z.string()),
  queued: count,
  lastSeq: count,
  createdAt: z.string(),
  updatedAt: z.string(),
  /** The agent's process on its host. */
  pid: count.nullable(),
  branch: z.string().nullable(),
  /** The prompt whose turn is running. */
  promptId: z.string().nullable(),
  /** The last finished turn. Its events come after `since`. */
  lastTurn: pastTurn.nullable(),
  /** The last turn that failed, or was cancelled or interrupted, unless its prompt has been sent again. */
  failedTurn: pastTurn.optional(),
  /** The agent's own title for the conversation, or else the beginning of the first prompt. */
  title: z.string().nullable().default(null),
  /** The last line that the agent has said. */
  lastLine: z.string().nullable().default(null),
  plan: z.array(z.object({ content: z.string(), status: z.string(), priority: z.string().optional() }))
    .nullable().default(null),
  /** The tokens in the context, the context's size, and the cost so far. */
  usage: z.object({
    used: z.number(),
    size: z.number(),
    cost: z.object({ amount: z.number(), currency: z.string() }).nullable(),
  }).nullable().default(null),
  /** Its agent has been ended for being idle, and the next prompt wakes it. The status is `ready`. */
  asleep: z.boolean().optional(),
  /** Its agent is at work outside any turn. The status is `ready`. */
  active: z.boolean().optional(),
  /** Its last turn has ended, and no person has looked at it since. */
  unread: z.boolean().optional(),
  /** The id of the session whose agent started it, which may be on another machine. */
  parent: z.string().optional(),
  /** For one that was started through `acpmux mcp`: the id of its family's first session. */
  family: z.string().optional(),
  /** The preset of its own machine that it was started with. */
  preset: z.string().optional(),
  /** What was asked for and its agent cannot do as asked. */
  warnings: z.array(z.string()).optional(),
  /** The conversation is open in the agent's own terminal program, and prompts wait. */
  native: z.boolean().optional(),
  /** What has changed since the start, as of the last checkpoint, in a folder that acpmux made. */
  changes: z.object({ files: count, added: count, removed: count }).optional(),
  /** How many prompts came from a host or an archive, and wait for a person to release them. */
  held: count.optional(),
  /** A move to or from here is unfinished. */
  moving: z.boolean().optional(),
  movedTo: movedTo.optional(),
  /** The agent's own ids of the conversations that could not be restored. */
  lostConversations: z.array(z.string()).optional(),
  pending: z.array(pendingRequest),
  /** Grows with every change, so that a newer copy can be told from an older. */
  revision: z.number(),
});
export type Session = z.infer<typeof session>;

const values = z.array(z.string());
/** The values that an agent offers for each setting. */
export const choices = z.object({ model: values, effort: values, mode: values });
export type Choices = z.infer<typeof choices>;

export const wireError = z.object({
  code: z.number(),
  message: z.string(),
  data: z.looseObject({ reason: z.string() }),
});

/** How a turn ended: with the agent's stop reason, or with `error`, `interrupted` or `dropped`. */
const outcome = {
  stopReason: z.string(),
  error: wireError.optional(),
  /** The turn asked, and everything it asked was denied. */
  denied: z.boolean().optional(),
  /** The agent was ended with `cancel --force`. */
  forced: z.boolean().optional(),
  /** The agent began this turn without its earlier conversation. */
  contextLost: z.boolean().optional(),
};
export type Outcome = z.infer<z.ZodObject<typeof outcome>>;

const stamp = { seq: count, at: z.string(), promptId: z.string().nullable() };
const anyObject = z.custom<Record<string, unknown>>((value) => typeof value === "object" && value !== null);

/** One entry in a session's transcript. */
export const event = z.discriminatedUnion("type", [
  z.object({
    ...stamp,
    type: z.literal("prompt"),
    prompt: content,
    steered: z.boolean().optional(),
    /** It tells the agent why a request was denied. */
    denial: z.boolean().optional(),
  }),
  z.object({ ...stamp, type: z.literal("update"), update: anyObject, _meta: z.unknown().optional() }),
  z.object({
    ...stamp,
    type: z.literal("permission"),
    id: word,
    title: z.string(),
    kind: z.string(),
    toolCall: anyObject,
    options: z.array(permissionOption),
    /** False when a rule or the policy answered it at once. */
    asked: z.boolean(),
  }),
  z.object({
    ...stamp,
    type: z.literal("question"),
    id: word,
    message: z.string(),
    fields: z.array(questionField),
    /** The form as the agent gave it. */
    requestedSchema: anyObject,
    toolCallId: z.string().optional(),
  }),
  z.object({
    ...stamp,
    type: z.literal("answer"),
    id: word,
    title: z.string(),
    answer: z.enum(ANSWERS),
    by: z.string(),
    /** For an answer by a rule: that rule, its scope, and all the rules if it took several. */
    rule: z.string().optional(),
    scope: z.string().optional(),
    rules: z.array(z.string()).optional(),
    values: fieldValues.optional(),
  }),
  z.object({ ...stamp, type: z.literal("turn_end"), ...outcome }),
  z.object({ ...stamp, type: z.literal("notice"), kind: z.string(), message: z.string() }),
]);
export type SessionEvent = z.infer<typeof event>;
export type EventOf<T extends SessionEvent["type"]> = Extract<SessionEvent, { type: T }>;

/** What is wrong with a value, in one line that starts with where. */
export function describeIssue(error: z.ZodError): string {
  const issue = error.issues[0]!;
  const message = issue.code === "invalid_key" ? issue.issues[0]?.message : issue.message;
  return `${issue.path.length > 0 ? `${issue.path.join(".")}: ` : ""}${message}`.slice(0, 500);
}

/** Parses a request's parameters. */
export function parseParams<T>(schema: z.ZodType<T>, params: unknown): T {
  const parsed = schema.safeParse(params ?? {}, { reportInput: true });
  if (parsed.success) return parsed.data;
  const { message, path, input } = parsed.error.issues[0]!;
  if (message !== NAME_RULE) {
    throw new Failure("rpc.invalid_params", `invalid ${describeIssue(parsed.error)}`);
  }
  const slash = String(input).includes("/") ? "; a host is not part of a name" : "";
  throw new Failure(
    "name.invalid",
    `invalid ${path.join(".")} ${JSON.stringify(clip(String(input), 100))}: ${message}${slash}`,
  );
}
