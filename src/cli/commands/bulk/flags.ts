/** What lets a command take a tag in place of a session. */
import type { Argument, Flag } from "../../framework/command.ts";
import { SESSION } from "../../framework/values.ts";

const group = "Many sessions";

export const SESSION_OR_TAG = { ...SESSION, unless: "tag" } as const satisfies Argument;
export const BULK_FLAGS = {
  tag: {
    value: "K[=V]",
    repeat: true,
    brief: "In place of SESSION: each one with this tag, on every host, but never your own",
    complete: "tag",
    group,
  },
  "dry-run": { brief: "Only list the sessions", group },
} as const satisfies Record<string, Flag>;

/** Whether the flags ask for what `bulk.ts` does. */
export function isBulk(flags: { tag: string[]; "dry-run": boolean }): boolean {
  return flags.tag.length > 0 || flags["dry-run"];
}
