import type { Flag, FlagValues } from "../../framework/command.ts";
import { TIMEOUT } from "../../framework/values.ts";

const group = "Waiting for the reply";

/** The flags that say how a turn is waited for. */
export const TURN_FLAGS = {
  quiet: { short: "q", brief: "Print the reply's text alone", group },
  "no-wait": { brief: "Return once the prompt is stored, printing its id", group },
  "prompt-id": { value: "ID", brief: "Run at most once: repeating an ID returns the first outcome", group },
  timeout: { ...TIMEOUT, details: "Time in the queue counts. The turn itself goes on.", group },
  "on-permission": {
    value: "WHAT",
    choices: ["wait", "deny", "fail"],
    brief: "When the agent asks: wait for a person, deny, or fail with exit status 6",
    default: "wait, asking you at a terminal",
    group,
  },
} as const satisfies Record<string, Flag>;
export type TurnFlags = FlagValues<typeof TURN_FLAGS>;

/** The flags as they were typed, for a suggested command. */
export function turnArgs(flags: Partial<TurnFlags>): string[] {
  return Object.entries<Flag>(TURN_FLAGS).flatMap(([name, { short }]) => {
    const value = flags[name as keyof TurnFlags];
    if (typeof value === "string") {
      return value.startsWith("-") ? [`--${name}=${value}`] : [`--${name}`, value];
    }
    return value ? [short ? `-${short}` : `--${name}`] : [];
  });
}
