/** What any session has to know of a move. The steps themselves are in `move_steps.ts`, which is loaded on demand. */
import { Failure } from "../protocol/failure.ts";
import type { MovedTo } from "../protocol/shapes.ts";
import type { SessionRecord, SessionState } from "./record.ts";

/** Whether it is the source of a move that can still be called off. */
export function isLeaving({ move }: SessionState): boolean {
  return move?.phase === "asked" || move?.phase === "leaving";
}

/** Decides that the session stays. The copy at the target is then removed, and has never taken a prompt. */
export function callOffMove({ state }: SessionRecord): void {
  if (isLeaving(state)) state.move = { id: state.move!.id, phase: "stayed" };
}

/** The failure that says where a session has gone. */
export function movedAway(name: string, to: MovedTo): Failure {
  const where = to.ref.includes("/") ? to.ref : `${to.by}, where it is ${to.ref}`;
  return new Failure("session.moved", `${name} has moved to ${where}`, { movedTo: to.ref });
}
