import type { PermissionRequest, Question } from "../../../transcript/items.ts";
import type { Flag, FlagValues } from "../../framework/command.ts";
import { styleOf } from "../../output/style.ts";
import type { Context } from "../../framework/context.ts";

/** The flags of `allow` and `deny`. */
export const ANSWER_FLAGS = {
  id: { value: "ID", brief: "Which request; needed when several wait", complete: "request" },
  option: { value: "OPTION", brief: "One of the agent's own answers, from log --json", default: "this once" },
} as const satisfies Record<string, Flag>;

/** The parameters that pick a request and an answer to it. */
export function choiceFrom(context: Context, ref: string, { id, option }: FlagValues<typeof ANSWER_FLAGS>) {
  return { session: context.session(ref), id, optionId: option };
}

/** The fields that `--json` adds for a request that has been fetched whole. */
export function wholeOf(request: PermissionRequest | Question | undefined) {
  if (request?.type !== "request") return {};
  const { command, paths, diffs, texts, input } = request.call;
  return { command: command || null, paths, diffs, texts, input };
}

/** The command, diffs or plan of such a request, as lines for stdout. */
export async function wholeLines({ io }: Context, request: PermissionRequest | Question | undefined) {
  if (request?.type !== "request") return undefined;
  return (await import("../../output/tool_call.ts")).requestLines(request, styleOf(io, "stdout")).slice(1);
}
