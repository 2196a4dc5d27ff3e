/** What any session has to know of a move. The steps themselves are in `move_steps.ts`, which is loaded on demand. */
import { Failure } from "../protocol/failure.ts";
import type { MovedTo } from "../protocol/shapes.ts";
import { isFormerName, rememberName } from "../store/former_names.ts";
import type { Queryable } from "../store/sql.ts";
import type { Change } from "./change.ts";
import type { SessionState } from "./record.ts";

/** Whether it is the source of a move that can still be called off. */
export function isLeaving({ move }: SessionState): boolean {
  return move?.phase === "asked" || move?.phase === "leaving";
}

/** Decides that the session stays. The copy at the target is then removed, and has never taken a prompt. */
export function callOffMove({ state, tx }: Change): void {
  if (!isLeaving(state)) return;
  state.move = { id: state.move!.id, phase: "stayed" };
  // This outlives a purge. No session can have such a name.
  rememberName(tx, `stayed/${state.move.id}`);
}

/** Whether a move from this machine was called off, though its session may be gone. */
export function wasCalledOff(db: Queryable, id: string): boolean {
  return isFormerName(db, `stayed/${id}`);
}

/** The failure that says where a session has gone. */
export function movedAway(name: string, to: MovedTo): Failure {
  const where = to.ref.includes("/") ? to.ref : `${to.by}, where it is ${to.ref}`;
  return new Failure("session.moved", `${name} has moved to ${where}`, { movedTo: to.ref });
}

/** @throws {Failure} When the session has gone to another machine, or is on its way to or from one. */
export function checkSettled(name: string, { move }: SessionState): void {
  if (move?.phase === "moved") throw movedAway(name, move.to);
  if (move?.phase !== "leaving" && move?.phase !== "arriving") return;
  const way = move.phase === "leaving" ? "; cancel --force calls it off" : "";
  const message =
    `the move of ${name} is unfinished, so it takes nothing until the daemons have met again${way}`;
  throw new Failure("session.moving", message);
}
