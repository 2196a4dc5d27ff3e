/** The tools of `acpmux mcp`. Each is a command, with those of its flags that grant nothing. */
import * as z from "zod";
import type { Command } from "../../framework/command.ts";
import { diff } from "../code/diff.ts";
import { kill } from "../kill.ts";
import { ls } from "../ls.ts";
import { newCommand } from "../start/new.ts";
import { answer } from "../turn/answer.ts";
import { cancel } from "../turn/cancel.ts";
import { last } from "../turn/last.ts";
import { send } from "../turn/send.ts";
import { wait } from "../turn/wait.ts";

/** Under the minute that MCP clients usually give a call. */
export const MAX_WAIT_SECONDS = 45;

/** One tool. */
export interface Tool {
  command: Command;
  /** The command's name. */
  verb: string;
  description: string;
  flags: string[];
  /** The inputs that are the command's arguments, in order. */
  args: Record<string, z.ZodType>;
  /** The field of its result that may be long. */
  paged?: "reply" | "patch";
  readOnly?: true;
}

const session = z.string().describe("A session's name, or HOST/NAME");
const sessionOrTag = session.optional().describe("A session's name, or HOST/NAME; or else give tag");
const prompt = z.string().optional().describe("The prompt");
const BULK = ["tag", "dry-run"];
const FILES = ["prompt-file", "attach"];

export const TOOLS: Record<string, Tool> = {
  start: {
    command: newCommand,
    verb: "new",
    description:
      "Starts a coding agent as a session, and returns at once. Collect a prompt's reply with wait and then last.",
    flags: [
      ...[
        "name",
        "harness",
        "effort",
        "host",
        "cwd",
        "scratch",
        "sync",
        "copy",
        "depth",
        "worktree",
        "setup",
      ],
      ...["system-prompt", "policy", "ask", "deny", "questions", "orchestrate", "tag", ...FILES],
    ],
    args: { prompt },
  },
  send: {
    command: send,
    verb: "send",
    description:
      "Prompts a session, and returns its reply if the turn ends in time. Otherwise the turn goes on: call wait.",
    flags: ["steer", "no-wait", "prompt-id", "timeout", "on-permission", "when-online", ...FILES, ...BULK],
    args: { session: sessionOrTag, prompt },
    paged: "reply",
  },
  wait: {
    command: wait,
    verb: "wait",
    description:
      "Waits until a session is idle or needs an answer. If time runs out first it says so: call it again.",
    flags: ["all", "check", "tag", "timeout"],
    args: {
      session: z.union([session, z.array(session)]).optional().describe(
        "One or several; by default the busy ones",
      ),
    },
    readOnly: true,
  },
  last: {
    command: last,
    verb: "last",
    description: "Returns the reply of a session's last finished turn.",
    flags: [],
    args: { session },
    paged: "reply",
    readOnly: true,
  },
  list: {
    command: ls,
    verb: "ls",
    description: "Lists the sessions, each with its status and what it asks.",
    flags: ["host", "status", "tag", "all", "tree"],
    args: {},
    readOnly: true,
  },
  diff: {
    command: diff,
    verb: "diff",
    description: "Returns the files that a session has changed, and the patch.",
    flags: ["stat", "turn"],
    args: { session },
    paged: "patch",
    readOnly: true,
  },
  answer: {
    command: answer,
    verb: "answer",
    description:
      "Answers a session's question. A permission request is for a person, and no tool approves one.",
    flags: ["id"],
    args: {
      session,
      values: z.union([z.string(), z.array(z.string())]).describe(
        "Each is FIELD=VALUE, or just the value if there is one field",
      ),
    },
  },
  cancel: {
    command: cancel,
    verb: "cancel",
    description: "Cancels a session's running turn.",
    flags: ["force", ...BULK],
    args: { session: sessionOrTag },
  },
  kill: {
    command: kill,
    verb: "kill",
    description: "Ends a session's agent. Its transcript stays unless it is purged.",
    flags: ["purge", "discard", "tree", ...BULK],
    args: { session: sessionOrTag },
  },
};

/** A tool's inputs. One that it does not have is refused, since passing over it could mislead. */
export function inputOf({ command, flags, args, paged }: Tool) {
  const shape = flags.map((name) => {
    const { value, repeat, choices, brief } = command.flags[name]!;
    const one = choices
      ? z.enum(choices)
      : ["S", "N"].includes(value!)
      ? z.union([z.string(), z.number()])
      : z.string();
    const about = name === "timeout"
      ? `Seconds, ${MAX_WAIT_SECONDS} at most`
      : value
      ? `${value}: ${brief}`
      : brief;
    return [
      name,
      (!value ? z.boolean() : repeat ? z.union([one, z.array(one)]) : one).optional().describe(about),
    ];
  });
  const offset = z.int().min(0).optional().describe(
    `Where to go on in a long ${paged}: the last result's nextOffset`,
  );
  return z.strictObject({
    ...args,
    ...Object.fromEntries(shape),
    ...paged && command !== send && { offset },
  });
}

/** The words after the command's name that these inputs stand for. */
export function wordsFor({ flags, args }: Tool, input: Record<string, unknown>): string[] {
  const each = (name: string) => [input[name] ?? []].flat();
  return [
    ...flags.flatMap((name) =>
      each(name).flatMap((value) => {
        if (typeof value === "boolean") return value ? [`--${name}`] : [];
        return /^-.*$/.test(String(value)) ? [`--${name}=${value}`] : [`--${name}`, String(value)];
      })
    ),
    "--",
    ...Object.keys(args).flatMap((name) => each(name).map(String)),
  ];
}
