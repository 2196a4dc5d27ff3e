/** The outcomes of a command that is about several sessions. */
import { Failure } from "../../../protocol/failure.ts";
import { inertLine } from "../../../system/inert_text.ts";
import type { Context } from "../../framework/context.ts";
import { MemberContext } from "../../framework/member_context.ts";

/** One session's outcome: what the command prints for it alone, or an `error`. */
export interface MemberResult extends Record<string, unknown> {
  ref: string | null;
  error?: { reason: string; message: string; try?: string; runOn?: string; then?: unknown };
}

/** A failure as a result. What a turn had got to stands beside it. */
export function failedResult(ref: string | null, error: unknown): MemberResult {
  const { reason, message, facts: { promptId, reply, stopReason, runOn, then, try: remedy } } = Failure.from(
    error,
  );
  return { ref, promptId, reply, stopReason, error: { reason, message, try: remedy, runOn, then } };
}

/** Does one session's part. It does not throw. `text` is what it would have printed. */
export async function attempt(
  context: Context,
  ref: string,
  act: (member: Context) => Promise<void>,
): Promise<{ result: MemberResult; text: string }> {
  const member = new MemberContext(context);
  try {
    await act(member);
    return { result: { ...member.value, ref }, text: member.text };
  } catch (error) {
    return { result: failedResult(ref, error), text: "" };
  }
}

/** Says on stderr why one has failed, and what helps. */
export function sayFailure(context: Context, label: string, { error }: MemberResult): void {
  if (!error) return;
  context.say(inertLine(`acpmux: ${label}: ${error.message}`));
  if (error.try) context.say(`  try${error.runOn ? ` on ${error.runOn}` : ""}: ${error.try}`);
  if (error.then) context.say(`  then: ${error.then}`);
}

/** Prints `{results}`. @throws {Failure} With the same, if any has failed. */
export function finish(context: Context, results: MemberResult[], more: object = {}): void {
  const failed = results.filter(({ error }) => error).map(({ ref }) => ref);
  if (failed.length === 0) return context.print({ ...more, results }, () => "");
  const named = failed.slice(0, 10).join(", ") + (failed.length > 10 ? ", and more" : "");
  throw new Failure("bulk.failed", `${failed.length} of ${results.length} failed: ${named}`, {
    ...more,
    results,
  });
}
