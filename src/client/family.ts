/** Sessions as families: each under the one whose agent started it. */
import type { Session } from "../protocol/shapes.ts";

/** A session, and how many of its ancestors are listed. */
export interface Placed {
  session: Session;
  depth: number;
}

/** Each root and then its descendants. A host may name any parent, so a ring is cut where it closes. */
function walk(roots: Session[], sessions: Session[]): Placed[] {
  const children = Map.groupBy(sessions, ({ parent }) => parent);
  const [placed, seen] = [[] as Placed[], new Set<string>()];
  const stack = roots.toReversed().map((session) => ({ session, depth: 0 }));
  for (let next = stack.pop(); next; next = stack.pop()) {
    const { session: { sessionId }, depth } = next;
    if (seen.has(sessionId)) continue;
    seen.add(sessionId);
    placed.push(next);
    for (const session of children.get(sessionId)?.toReversed() ?? []) {
      stack.push({ session, depth: depth + 1 });
    }
  }
  return placed;
}

/** All the sessions, each after its parent and otherwise in the same order. */
export function inFamilies(sessions: Session[]): Placed[] {
  const ids = new Set(sessions.map(({ sessionId }) => sessionId));
  return walk([...sessions.filter(({ parent }) => !ids.has(parent!)), ...sessions], sessions);
}

/** A session and all that descend from it, each after its parent. */
export function descendantsOf(root: Session, sessions: Session[]): Session[] {
  // One whose parent has been purged may still name the first of its family.
  return walk([root, ...sessions.filter(({ family }) => family === root.sessionId)], sessions).map((
    { session },
  ) => session);
}
