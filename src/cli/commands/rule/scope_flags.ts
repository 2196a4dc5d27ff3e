import { refOf, splitRef } from "../../../protocol/vocabulary.ts";
import { badArgument, type Flag, type FlagValues } from "../../framework/command.ts";
import type { Context } from "../../framework/context.ts";

/** The flags that say whose rules a command is about. */
export const SCOPE_FLAGS = {
  session: { value: "S", brief: "A session's, here or on a host", complete: "session", conflicts: ["cwd"] },
  cwd: { value: "DIR", brief: "A folder's, which also hold in its worktrees", complete: "cwd" },
  host: { value: "H", brief: "A host's, or with --cwd those of a folder there", complete: "host" },
} as const satisfies Record<string, Flag>;

/** Those flags as a method's parameters. */
export interface Scope {
  session?: string;
  cwd?: string;
  host?: string;
}

export function scopeFrom(
  context: Context,
  { session, cwd, host: named }: FlagValues<typeof SCOPE_FLAGS>,
): Scope {
  const host = named === "local" ? undefined : named;
  if (host !== undefined && cwd !== undefined && !/^(\/|~\/|~$)/.test(cwd)) {
    throw badArgument(`a folder on ${host} begins with / or a quoted ~/, which ${cwd} does not`);
  }
  if (session === undefined) {
    return { host, cwd: cwd === undefined || host !== undefined ? cwd : context.path(cwd) };
  }
  const { host: own, name } = splitRef(context.session(session));
  if (host !== undefined && (own ?? host) !== host) throw badArgument(`${session} is not on ${host}`);
  return { session: refOf(own ?? host, name) };
}
