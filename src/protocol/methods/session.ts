/** The methods that are about one session. Each result has the session as it is after the call. */
import * as z from "zod";
import { method } from "../declare_method.ts";
import { MAX_ATTACHED, MAX_QUESTION_BYTES, UPLOAD_CHUNK_BYTES } from "../limits.ts";
import { program } from "../machine_shapes.ts";
import * as s from "../shapes.ts";

const flag = s.flag.optional();
const { session } = s;
const names = z.array(z.string());
const choice = { id: s.word.optional(), optionId: z.string().optional() };
const answered = z.object({ session, id: z.string(), title: z.string() });

export const SESSION_METHODS = {
  info: method({
    description: "Describes a session, with the models, efforts and modes that its agent offers",
    access: "read",
    route: "session",
    retry: "safe",
    params: { whyAwake: flag },
    added: { whyAwake: "drop" },
    result: z.object({
      session,
      /** If asked: why its idle agent cannot sleep. */
      staysAwake: z.string().optional(),
      choices: s.choices,
      /** The modes in which its agent asks, where that is known. */
      askingModes: names.optional(),
      /** How many turns have begun. */
      turns: s.count.optional(),
      /** What it was given at its start. Variables and servers are only named. */
      given: z.object({
        env: names,
        mcpServers: names,
        additionalDirectories: names,
        systemPrompt: s.flag,
        questions: s.flag,
        /** How many rules are in force, from all scopes. */
        rules: s.count.optional(),
      }).optional(),
    }),
  }),

  send: method({
    description: "Queues a prompt of ACP content, and answers once it is on disk",
    access: "drive",
    route: "session",
    retry: { safeWith: "promptId" },
    params: {
      prompt: s.content,
      promptId: s.word.optional(),
      steer: flag,
      onPermission: z.literal("deny").optional(),
      /** Finished uploads, which follow the prompt as images or as links to copies. */
      attachments: z.array(z.object({ uploadId: z.uuid(), name: s.path, size: s.count })).max(
        MAX_ATTACHED.files,
      ).optional(),
      /** The failed turn whose prompt this is. */
      retryOf: s.word.optional(),
    },
    added: { onPermission: "drop", attachments: "refuse", retryOf: "drop" },
    result: z.object({
      session,
      promptId: z.string(),
      /** The prompt whose turn holds the reply: another one's when this was steered into it. */
      turnId: z.string(),
      /** The turn's events come after this sequence number. */
      since: s.count,
      repeated: z.boolean(),
      /** `onPermission` was understood. */
      denies: flag,
    }),
  }),

  upload: method({
    description: "Stores a base64 chunk of a file for `send` to attach; `size` is the offset to go on from",
    access: "drive",
    route: "session",
    retry: "safe",
    params: { uploadId: z.uuid(), offset: s.count, data: z.string().max(2 * UPLOAD_CHUNK_BYTES) },
    result: z.object({ size: s.count }),
  }),

  events: method({
    description: "Reads a page of events after the cursor `since`; `next` is the cursor to go on from",
    access: "read",
    route: "session",
    retry: "safe",
    params: {
      since: s.count.optional(),
      /** Start this many events from the end, instead of after `since`. */
      tail: s.count.optional(),
      promptId: s.word.optional(),
      limit: s.count.min(1).optional(),
      wait: flag,
      /** The session's revision as last seen: a wait also ends when that has changed. */
      revision: z.number().optional(),
    },
    result: z.object({
      session,
      events: z.array(s.event),
      next: s.count,
      /** The agent's output is waiting in its file, as when the disk is full. */
      stalled: flag,
    }),
  }),

  wait: method({
    description: "Answers once the session is not running",
    access: "read",
    route: "session",
    retry: "safe",
    params: {},
    result: z.object({ session }),
  }),

  queue: method({
    description: "Lists the waiting prompts, after removing one or releasing the held ones if asked",
    access: "drive",
    route: "session",
    retry: "safe",
    relaysHuman: true,
    params: { remove: s.word.optional(), release: flag, relay: s.human.optional() },
    added: { release: "refuse", relay: "drop" },
    result: z.object({
      session,
      queue: z.array(z.object({ promptId: s.word, text: z.string(), createdAt: z.string(), held: flag })),
    }),
  }),

  allow: method({
    description: "Allows a permission request, for the session's person only",
    // The handler checks for a person once it has the session, so that its refusal can say where to approve.
    access: "drive",
    route: "session",
    retry: { safeWith: "id" },
    relaysHuman: true,
    params: {
      ...choice,
      relay: s.human.optional(),
      /** Also adds allow rules there: `rules`, or else those that `rule_suggest` gives. */
      always: z.enum(["session", "folder"]).optional(),
      rules: s.ruleList.min(1).optional(),
    },
    added: { always: "refuse", rules: "refuse" },
    result: answered.extend({
      rules: names.optional(),
      scope: z.string().optional(),
      of: z.string().optional(),
    }),
  }),

  deny: method({
    description: "Denies a permission request, or declines a question; with `message`, tells the agent why",
    access: "drive",
    route: "session",
    retry: { safeWith: "id" },
    params: { ...choice, message: z.string().min(1).max(MAX_QUESTION_BYTES).optional() },
    added: { message: "refuse" },
    result: answered,
  }),

  answer: method({
    description: "Answers a question; a value may be given as text, whatever its field's type",
    access: "drive",
    route: "session",
    retry: { safeWith: "id" },
    params: { id: s.word.optional(), values: s.fieldValues },
    result: answered,
  }),

  native: method({
    description:
      "Ends the agent, holds the queue for the calling process, and says how to run the agent's own program",
    // The handler checks for a person, so that its refusal can say so.
    access: "administer",
    route: "session",
    retry: "unsafe",
    params: {},
    result: z.object({ session, program, leftOut: z.array(z.string()) }),
  }),

  native_end: method({
    description: "Takes the conversation back from that program, with what was said there",
    access: "administer",
    route: "session",
    retry: "safe",
    params: {},
    result: z.object({ session }),
  }),

  cancel: method({
    description: "Cancels the running turn, or with `promptId` only that prompt, whether it runs or waits",
    access: "drive",
    route: "session",
    retry: { safeWith: "promptId" },
    params: { force: flag, promptId: s.word.optional() },
    added: { promptId: "refuse" },
    result: z.object({ session, cancelled: z.boolean(), ended: z.boolean(), agentEnded: flag }),
  }),

  kill: method({
    description: "Ends a session, and with `purge` removes it",
    access: "drive",
    route: "session",
    retry: "safe",
    params: { purge: flag, discard: flag },
    added: { discard: "refuse" },
    result: z.object({
      session,
      dropped: s.count,
      purged: z.boolean(),
      kept: z.string().nullable(),
      keptBecause: z.string().optional(),
      /** Why it was only closed: what of its work has not come back. */
      unreturned: z.string().optional(),
    }),
  }),

  sleep: method({
    description: "Ends an idle agent until the next prompt, unless that would lose something",
    access: "drive",
    route: "session",
    retry: "safe",
    params: {},
    result: z.object({ session }),
  }),

  wake: method({
    description: "Starts an agent that is asleep",
    access: "drive",
    route: "session",
    retry: "safe",
    params: {},
    result: z.object({ session }),
  }),

  rename: method({
    description: "Gives a session another name",
    access: "drive",
    route: "session",
    retry: "unsafe",
    params: { name: s.name },
    result: z.object({ session }),
  }),

  set: method({
    description: "Changes a session's settings; a tag whose value is null is removed",
    access: "drive",
    route: "session",
    // A late repeat could undo somebody's narrowing of the policy.
    retry: "unsafe",
    params: {
      policy: s.policy.optional(),
      mode: s.word.optional(),
      model: s.word.optional(),
      effort: s.word.optional(),
      tags: z.record(s.tagKey, s.tagValue.nullable()).optional(),
      shared: flag,
    },
    result: z.object({ session }),
  }),
};
