import type { Start } from "../../../protocol/methods.ts";
import { POLICIES } from "../../../protocol/vocabulary.ts";
import type { Flag, FlagValues } from "../../framework/command.ts";
import type { Context } from "../../framework/context.ts";
import { parsePair } from "../../framework/values.ts";

const [where, agent, trust] = ["Where it runs", "The agent", "What it may do"];

/** The flags that say what session to start. */
export const START_FLAGS = {
  host: {
    value: "H",
    brief: "Start it on a host",
    details:
      "The host accepts a folder inside its roots (made if missing) or none, the policies ask and deny-all " +
      "(more if its peerPolicies lists them), and no --mode. A link with the token alone needs a folder that exists. " +
      "Anything else is refused with the command that works, which --json gives as error.data.try and --fix runs for " +
      "you. See acpmux help remote.",
    complete: "host",
    group: where,
  },
  cwd: {
    value: "DIR",
    brief: "The session's folder",
    default: "this folder; on a host, a scratch folder",
    complete: "cwd",
    group: where,
  },
  scratch: { brief: "Use a new empty folder", conflicts: ["cwd", "worktree"], group: where },
  worktree: { brief: "Use a new git worktree and branch of the folder's repository", group: where },
  harness: {
    short: "m",
    value: "HARNESS[/MODEL]",
    brief: "The agent, and its model",
    default: "the config's, else the first installed",
    complete: "harness",
    group: agent,
  },
  effort: {
    short: "e",
    value: "EFFORT",
    brief: "How hard the model thinks",
    complete: "effort",
    group: agent,
  },
  policy: {
    value: "P",
    choices: POLICIES,
    brief: "What is approved without asking",
    default: "the config's, else ask",
    complete: "policy",
    group: trust,
  },
  mode: {
    value: "M",
    brief: "The agent's own mode; only from a terminal on its machine",
    default: "one that asks",
    complete: "mode",
    localOnly: true,
    group: trust,
  },
  share: { brief: "Let every holder of this daemon's token drive it", localOnly: true, group: trust },
  tag: { value: "K=V", repeat: true, brief: "Label it, for ls --tag", complete: "tag" },
} as const satisfies Record<string, Flag>;

export const NAME_FLAG = {
  short: "n",
  value: "NAME",
  brief: "Its name",
  default: "generated",
} as const satisfies Flag;
export const FIX_FLAG = {
  brief: "If a host refuses, run the command that it suggests",
  group: where,
} as const satisfies Flag;
export const DETACH_FLAG = {
  short: "d",
  brief: "Do not attach; a prompt runs in the background",
} as const satisfies Flag;

/** The start that the flags ask for. No local path or variable goes to a host unasked. */
export function startFrom(context: Context, flags: FlagValues<typeof START_FLAGS>, name?: string): Start {
  const { host, cwd, scratch, worktree, effort, policy, mode, share, tag } = flags;
  const [harness, model] = flags.harness?.split(/\/(.*)/s) ?? [];
  const here = host === undefined;
  return {
    host,
    name,
    harness: harness || undefined,
    model: model || undefined,
    effort,
    policy,
    mode,
    cwd: here && !scratch ? context.path(cwd ?? ".") : cwd,
    scratch: scratch || undefined,
    worktree: worktree || undefined,
    share: share || undefined,
    tags: tag.length > 0 ? Object.fromEntries(tag.map((pair) => parsePair("--tag", pair))) : undefined,
    shellEnv: here ? context.io.environment() : undefined,
  };
}
