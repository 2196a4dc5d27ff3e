/** What `kill --tree` does. */
import { stableRef } from "../../../client/follow.ts";
import { listSessions } from "../../../client/list_sessions.ts";
import type { Session } from "../../../protocol/shapes.ts";
import type { Context } from "../../framework/context.ts";
import { descendantsOf } from "../../../client/family.ts";
import { type Act, actOnAll, printDryRun } from "./bulk.ts";
import { finish, type MemberResult } from "./results.ts";

/** Kills a session and all that descend from it. `act` is the kill that was asked for. */
export async function killFamily(
  context: Context,
  ref: string,
  { purge, "dry-run": dryRun }: { purge: boolean; "dry-run": boolean },
  act: Act,
): Promise<void> {
  const { call } = context.daemon;
  const { session: root } = await call("info", { session: ref });
  const own = context.io.env("ACPMUX_SESSION");
  // A closed session still links its children to their grandparent.
  const family = async () =>
    descendantsOf(root, (await listSessions(call, { fresh: true, all: true })).sessions);
  const concerned = ({ status, sessionId }: Session) =>
    purge || status !== "closed" || sessionId === root.sessionId;
  if (dryRun) return printDryRun(context, (await family()).filter(concerned));

  const [found, results] = [new Map<string, Session>(), [] as MemberResult[]];
  // One may start another until it has ended, so the family is listed until it has stopped growing.
  for (;;) {
    const fresh = (await family()).filter((session) => !found.has(session.sessionId) && concerned(session));
    if (fresh.length === 0) break;
    for (const session of fresh) found.set(session.sessionId, session);
    const others = fresh.filter(({ sessionId }) => sessionId !== own);
    // A purge comes afterwards, and reports what fails here.
    if (purge) {
      await Promise.allSettled(others.map((session) => call("kill", { session: stableRef(session) })));
    } else results.push(...await actOnAll(context, others, act));
  }
  // A child's folder may be inside its parent's, and ending the caller's own session ends this command.
  const later = [...found.values()].reverse().filter(({ sessionId }) => purge && sessionId !== own);
  for (const session of [...later, ...own && found.has(own) ? [found.get(own)!] : []]) {
    results.push(...await actOnAll(context, [session], act));
  }
  finish(context, results);
}
