import { FIX_FLAG, START_FLAGS } from "../start/start_flags.ts";
import { PROMPT_FLAGS } from "../turn/prompt_input.ts";
import { TURN_FLAGS } from "../turn/turn_flags.ts";

const { harness, host, cwd, copy, depth, setup, preset, effort, policy, allow, ask, deny, tag } = START_FLAGS;

/** The flags of `compare`: those of a start that make sense for several at once, and its own. */
export const COMPARE_FLAGS = {
  harness: { ...harness, repeat: true, brief: "An agent, and its model; one for each", default: undefined },
  check: {
    value: "CMD",
    brief: "Run a command in each copy after its turn, such as the tests",
    details: "It is judged like --setup. Its output is in the transcript.",
  },
  host: {
    ...host,
    brief: "Start them on a host; auto picks the machine with most room for each",
    details: "See acpmux help remote for what a host accepts.",
  },
  cwd: { ...cwd, brief: "A folder in the repository to copy", default: "this folder", complete: "folder" },
  copy: { ...copy, brief: "Send these ignored files too, such as .env", conflicts: [] },
  depth: { ...depth, brief: "Send only the last N commits", conflicts: [] },
  fix: FIX_FLAG,
  preset,
  effort,
  setup,
  policy,
  allow,
  ask,
  deny,
  tag,
  ...PROMPT_FLAGS,
  timeout: TURN_FLAGS.timeout,
  "on-permission": { ...TURN_FLAGS["on-permission"], default: "wait" },
} as const;
