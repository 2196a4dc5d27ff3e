/** The flags and arguments that the commands for code share. */
import { START_OPTIONS } from "../../../protocol/start_options.ts";
import type { Argument, Flag } from "../../framework/command.ts";
import { SESSION } from "../../framework/values.ts";

export const WHOLE_SESSION = {
  ...SESSION,
  brief: "A whole name or id; HOST/NAME on a host",
} as const satisfies Argument;
export const CHECKOUT = {
  value: "DIR",
  brief: "Your checkout",
  default: "this folder",
  complete: "folder",
} as const satisfies Flag;
export const MARKERS = {
  brief: "On a conflict, write both sides with git's markers",
  details:
    "Where markers cannot show the other side, as in a binary file, that goes beside yours as FILE~SIDE.",
} as const satisfies Flag;
export const TURN = {
  value: "N",
  brief: "A turn's number, from 1, or last",
  complete: "turn",
} as const satisfies Flag;
export const COPY = {
  ...START_OPTIONS.copy.flag,
  brief: "Send these ignored files too",
  conflicts: [],
  group: undefined,
} as const satisfies Flag;
export const DEPTH = { value: "N", brief: "Take only the last N commits" } as const satisfies Flag;

/** What a move or an import may change of the session. */
export const ARRIVAL_FLAGS = {
  name: { ...START_OPTIONS.name.flag, default: "the same" },
  harness: {
    ...START_OPTIONS.harness.flag,
    default: "the same; another agent gets a summary",
    group: undefined,
  },
  policy: {
    ...START_OPTIONS.policy.flag,
    default: "its own if it leaves this machine, else ask or deny-all",
    group: undefined,
  },
} as const satisfies Record<string, Flag>;
