/** The order of the list: who needs a person, then the unread, the running and the rest, with each family together. */
import { stableRef } from "./follow.ts";
import type { Session } from "../protocol/shapes.ts";
import { inFamilies, type Placed } from "./family.ts";

/** Where a session belongs: its rank, and within that its time, the greatest first. */
export type Position = readonly [rank: number, time: number];

/** Whether a person has to do something before the session can go on. */
export function needsPerson({ status, held }: Session): boolean {
  return status === "waiting" || !!held && status !== "closed" && status !== "unreachable";
}

/** Whether it has something new to read. */
export function isUnread({ unread, status }: Session): boolean {
  return !!unread && status !== "closed" && status !== "unreachable";
}

/** The position of a session. It does not change while the session only streams. */
function positionOf(session: Session): Position {
  const { status, active, pending: [oldest], createdAt, updatedAt } = session;
  if (needsPerson(session)) return [0, -Date.parse(oldest?.createdAt ?? createdAt) || 0];
  if (isUnread(session)) return [1, Date.parse(updatedAt) || 0];
  if (status === "running" || active) return [2, Date.parse(createdAt) || 0];
  return [status === "closed" ? 5 : status === "unreachable" ? 4 : 3, Date.parse(updatedAt) || 0];
}

/** How long after a key or a touch the rows keep their order, so that the next one goes where it seems to. */
export const STEADY_MS = 2000;

/**
 * The positions to show, by stable ref, given the `earlier` ones. While the list `isSteady` no row moves, and new
 * ones go to the end. Reading or answering the `current` session never moves its row down.
 */
export function nextPositions(
  sessions: Session[],
  earlier: Map<string, Position>,
  { isSteady, current }: { isSteady: boolean; current: string | undefined },
): Map<string, Position> {
  return new Map(sessions.map((session) => {
    const key = stableRef(session);
    const [before, now] = [earlier.get(key), positionOf(session)];
    if (isSteady) return [key, before ?? [Infinity, 0]];
    return [key, before && key === current && now[0] >= before[0] ? before : now];
  }));
}

/** The sessions in order. A family stands where its most urgent member would. */
export function inOrder(sessions: Session[], position: (session: Session) => Position): Placed[] {
  const sorted = sessions.map((session) => ({ session, at: position(session) }))
    .sort((a, b) => a.at[0] - b.at[0] || b.at[1] - a.at[1] || (a.session.ref < b.session.ref ? -1 : 1))
    .map(({ session }) => session);
  const places = new Map(sorted.map((session, place) => [session, place]));
  const families: { members: Placed[]; place: number }[] = [];
  const placed = inFamilies(sorted);
  // One that is on its way to another machine has the same id on both, and only one of them is in a family.
  const listed = new Set(placed.map(({ session }) => stableRef(session)));
  const twins = sorted.filter((session) => !listed.has(stableRef(session))).map((session) => ({
    session,
    depth: 0,
  }));
  for (const member of [...placed, ...twins]) {
    if (member.depth === 0) families.push({ members: [], place: Infinity });
    const family = families.at(-1)!;
    family.members.push(member);
    family.place = Math.min(family.place, places.get(member.session)!);
  }
  return families.sort((a, b) => a.place - b.place).flatMap(({ members }) => members);
}

/** How a list shows a session: its word, and the kind of attention that it wants. */
export function stateOf(
  session: Session,
): { word: string; tone: "needs" | "failed" | "unread" | "busy" | "quiet" } {
  const { status, asleep, active, held } = session;
  if (needsPerson(session)) {
    return { word: status === "waiting" || !held ? "waiting" : "held", tone: "needs" };
  }
  if (status === "crashed" || status === "unreachable") return { word: status, tone: "failed" };
  if (isUnread(session)) return { word: "unread", tone: "unread" };
  if (status === "running" || active) return { word: active ? "active" : status, tone: "busy" };
  return { word: asleep ? "asleep" : status, tone: "quiet" };
}
