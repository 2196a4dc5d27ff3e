/** What `wait --check` makes of the sessions that it has waited for. */
import { followEvents, stableRef } from "../../../client/follow.ts";
import { Failure } from "../../../protocol/failure.ts";
import type { EventOf, Session } from "../../../protocol/shapes.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";
import { table } from "../../output/table.ts";
import { failureOf } from "../turn/send_prompt.ts";
import { attempt, finish, sayFailure } from "./results.ts";

/** The end of a turn is nearly always among a settled session's last few events. */
const TAIL = 20;

/** How its last prompt ended. One that could not run counts, but not one that somebody took off the queue. */
async function lastEnd(
  { daemon: { call } }: Context,
  session: Session,
): Promise<EventOf<"turn_end"> | undefined> {
  const address = stableRef(session);
  const { events } = await call("events", { session: address, tail: TAIL });
  const recent = events.filter((event) => event.type === "turn_end").findLast(({ stopReason, error }) =>
    stopReason !== "dropped" || !["prompt.dropped", "turn.cancelled"].includes(error?.data.reason ?? "")
  );
  if (recent || !session.lastTurn) return recent;
  const { since, promptId } = session.lastTurn;
  for await (const page of followEvents(call, { session: address, since, promptId }, { giveUpMs: 10_000 })) {
    const end = page.events.find((event) => event.type === "turn_end");
    if (end) return end;
  }
}

/** Prints how each one's last turn ended. @throws {Failure} If any has failed, as `send` would have, or has crashed. */
export async function checkOutcomes(context: Context, sessions: Session[]): Promise<void> {
  const results = await Promise.all(sessions.map(async (session) => {
    const { ref, status } = session;
    const { result } = await attempt(context, ref, async (member) => {
      const end = await lastEnd(member, session);
      const turn = { ref, promptId: end?.promptId ?? null, stopReason: end?.stopReason ?? null };
      const failure = end && await failureOf(member, ref, end, turn);
      if (failure) throw failure;
      if (status === "crashed") {
        throw new Failure("agent.crashed", `the agent of ${ref} has crashed`, {
          ...turn,
          try: acpmux("log", ref),
        });
      }
      member.print(turn, () => "");
    });
    return Object.assign(result, { status });
  }));
  const rows = results.map(({ ref, status, stopReason }) => [ref!, status, String(stopReason ?? "no turn")]);
  if (!context.json && rows.length > 0) context.io.out(`${table(rows)}\n`);
  for (const result of results) sayFailure(context, result.ref!, result);
  finish(context, results, { sessions });
}
