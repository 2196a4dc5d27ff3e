import { failedWith, Failure } from "../../../protocol/failure.ts";
import { stableRef } from "../../../client/follow.ts";
import { callWithRetry, withRetry } from "../../../client/retry.ts";
import type { Session } from "../../../protocol/shapes.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";
import { Deadline } from "../../framework/deadline.ts";
import { listSessions } from "../../../client/list_sessions.ts";
import { approvalNeeded } from "../../output/requests.ts";
import { table } from "../../output/table.ts";
import { tagged } from "../bulk/bulk.ts";
import { checkOutcomes } from "../bulk/check_outcomes.ts";

/** Waits for the first of the sessions to settle, or with `all` for each, and prints those that have. */
export async function waitForSessions(
  context: Context,
  flags: { all: boolean; check: boolean; tag: string[]; timeout?: string },
  named: string[],
): Promise<void> {
  using deadline = new Deadline(context, flags.timeout);
  const refs = named.map((ref) => context.session(ref));
  const all = flags.all || flags.check;
  if (flags.check && flags.tag.length > 0) {
    const found = await deadline.race(withRetry(() => tagged(context, flags.tag, true), deadline.retry));
    refs.push(...found.filter(({ ref, movedTo }) => !movedTo && !refs.includes(ref)).map(({ ref }) => ref));
    // A mistyped tag must not pass for a job that went well.
    if (refs.length === 0) {
      throw new Failure("session.not_found", `no session has the tag ${flags.tag.join(" and ")}`, {
        try: acpmux("ls", "--all"),
      });
    }
  } else if (named.length === 0 || flags.tag.length > 0) {
    refs.push(...await deadline.race(busySessions(context, flags.tag, deadline)));
  }
  const settled = new Map<string, Session>();
  using _wait = context.waitingFor(`${all ? "all" : "one"} of ${refs.join(", ")}`, 5000);
  const waits = refs.map(async (ref) => void settled.set(ref, await untilSettled(context, ref, deadline)));
  await deadline.race<unknown>(all || refs.length === 0 ? Promise.all(waits) : Promise.race(waits))
    .catch((error) => {
      if (!failedWith(error, "cli.timeout", "cli.interrupted")) throw error;
      const running = refs.filter((ref) => !settled.has(ref));
      const again = flags.check
        ? acpmux("wait", ...refs, "--check")
        : acpmux("wait", ...running, ...all ? ["--all"] : []);
      throw error.withFacts(
        { running, sessions: [...settled.values()], try: again },
        `${error.message}: not known to be done: ${running.join(", ")}`,
      );
    });
  const sessions = refs.flatMap((ref) => settled.get(ref) ?? []);
  if (sessions.some(({ status }) => status === "waiting")) throw approvalNeeded(sessions, { sessions });
  if (flags.check) return await checkOutcomes(context, sessions);
  context.print({ sessions }, () => table(sessions.map(({ ref, status }) => [ref, status])));
  if (sessions.length === 0) context.say("No session is busy.");
}

/** The sessions that are at work, as far as is known for a host that is down. Never the caller's own. */
async function busySessions(context: Context, tags: string[], deadline: Deadline): Promise<string[]> {
  const list = () => listSessions(context.daemon.call, { tags, fresh: true }, deadline.signal);
  const own = context.io.env("ACPMUX_SESSION");
  return (await withRetry(list, deadline.retry)).sessions
    .filter(({ sessionId, promptId, queued, pending }) =>
      sessionId !== own && (promptId !== null || queued + pending.length > 0)
    )
    .map(({ ref }) => ref);
}

async function untilSettled(context: Context, ref: string, deadline: Deadline): Promise<Session> {
  for (let address = ref;;) {
    const { session } = await callWithRetry(
      context.daemon.call,
      "wait",
      { session: address },
      deadline.retry,
    );
    if (session.status !== "running") return session;
    address = stableRef(session);
  }
}
