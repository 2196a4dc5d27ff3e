/** Doing a command to each session with a tag. */
import { stableRef } from "../../../client/follow.ts";
import { listSessions } from "../../../client/list_sessions.ts";
import type { Session } from "../../../protocol/shapes.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { badArgument } from "../../framework/command.ts";
import type { Context } from "../../framework/context.ts";
import { attempt, finish, type MemberResult, sayFailure } from "./results.ts";

/** How many sessions are dealt with at once. A connection takes only so many unanswered calls. */
const MAX_AT_ONCE = 1000;

/** Does a command to one session, which `address` names whatever it is renamed to. */
export type Act = (member: Context, address: string) => Promise<void>;

/** The sessions with these tags on every host, but for the caller's own. A host that is down has them as last heard of. */
export async function tagged(context: Context, tags: string[], closedToo: boolean): Promise<Session[]> {
  const { sessions } = await listSessions(context.daemon.call, { tags, fresh: true, all: closedToo });
  const own = context.io.env("ACPMUX_SESSION");
  return sessions.filter(({ sessionId, status }) => sessionId !== own && (closedToo || status !== "closed"))
    .sort((a, b) => a.ref.localeCompare(b.ref, "en", { numeric: true }));
}

/** Does it to all of them in parallel, and shows each outcome as it comes. */
export async function actOnAll(context: Context, sessions: Session[], act: Act): Promise<MemberResult[]> {
  const results: MemberResult[] = [];
  const waiting = sessions.entries();
  await Promise.all(
    sessions.slice(0, MAX_AT_ONCE).map(async () => {
      for (const [at, session] of waiting) {
        const { result, text } = await attempt(
          context,
          session.ref,
          (member) => act(member, stableRef(session)),
        );
        results[at] = result;
        if (text !== "" && !context.json) {
          context.io.out(`${text}\n`);
        }
        sayFailure(context, session.ref, result);
      }
    }),
  );
  return results;
}

/** Prints the sessions that a command would have been done to. */
export function printDryRun(context: Context, sessions: Session[]): void {
  const results = sessions.map(({ ref, status }) => ({ ref, status }));
  context.print({ results, dryRun: true }, () => results.map(({ ref }) => inertLine(ref)).join("\n"));
}

/** Runs a command that was given `--tag`. */
export async function forEachTagged(
  context: Context,
  { tag, "dry-run": dryRun, purge = false }: { tag: string[]; "dry-run": boolean; purge?: boolean },
  act: Act,
): Promise<void> {
  if (tag.length === 0) throw badArgument("--dry-run goes with --tag");
  const sessions = await tagged(context, tag, purge);
  if (sessions.length === 0) {
    context.say(inertLine(`No ${purge ? "" : "open "}session has the tag ${tag.join(" and ")}.`));
  }
  if (dryRun) return printDryRun(context, sessions);
  finish(context, await actOnAll(context, sessions, act));
}
