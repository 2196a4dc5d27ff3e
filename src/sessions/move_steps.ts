/** What a move, an undo or a sync does to a session's own record. */
import { Failure } from "../protocol/failure.ts";
import type { MovedTo, Session, SessionEvent } from "../protocol/shapes.ts";
import { findPrompt, heldIds, heldPrompt, insertPrompt, type Prompt, queuedIds } from "../store/prompts.ts";
import { interrupted } from "./agent_ending.ts";
import { turnOf } from "./life.ts";
import type { LiveSession } from "./live_session.ts";
import { callOffMove, isLeaving, movedAway } from "./move_state.ts";
import { awaitsSetup, isMoving, type MovedFiles } from "./record.ts";
import type { StoredSession } from "./stored_session.ts";
import { dropPrompt, enqueue, outcomeOf } from "./turns.ts";

const RECHECK_MS = 1000;

/** A prompt that waits, in the queue or for a person. */
export type CarriedPrompt = Prompt & { held?: boolean };

/** @throws {Failure} When a move could not begin now. */
export function checkMovable(session: LiveSession): void {
  const { spec: { name }, summary: { pending, native }, record: { state } } = session;
  session.checkSettled();
  if (session.closed) {
    throw new Failure("session.closed", `${name} was killed; ensure opens it again`, { name });
  }
  if (isMoving(state)) throw new Failure("session.moving", `${name} is being moved already`);
  const why = native
    ? "is open in its own terminal program"
    : pending.length > 0
    ? "waits for an answer, so its turn would not end"
    : awaitsSetup(state) && "is being set up";
  if (why) throw new Failure("session.busy", `${name} ${why}`, { native, pending: pending.length > 0 });
}

/** Holds the queue, waits for the turn to end, and ends the agent. From then on the session takes no prompt. */
export async function beginLeaving(session: LiveSession, id: string, signal: AbortSignal): Promise<void> {
  const { stored, supervisor } = session;
  const calledOff = () => new Failure("turn.cancelled", `the move of ${session.spec.name} was called off`);
  if (stored.state.move?.id === id) throw calledOff();
  checkMovable(session);
  stored.commit("synced", ({ state }) => state.move = { id, phase: "asked" });
  const isAsked = () => stored.state.move?.id === id && stored.state.move.phase === "asked";
  while (turnOf(stored.life) && isAsked()) {
    await stored.changed.wait(RECHECK_MS, signal);
    signal.throwIfAborted();
  }
  await supervisor.betweenTurns(() => {
    if (!isAsked()) throw calledOff();
    return supervisor.endIdleAgent(
      interrupted("it is being moved"),
      ({ state }) => state.move = { id, phase: "leaving" },
    );
  });
}

/** Notes which files a leaving session has sent, and whether it has others. */
export function noteSent(
  { stored }: LiveSession,
  id: string,
  sent: MovedFiles[],
  leavesFiles: boolean,
): void {
  stored.commit("synced", ({ state }) => {
    if (state.move?.id === id && state.move.phase === "leaving") {
      Object.assign(state.move, { sent, leavesFiles });
    }
  });
}

/** Decides a move, unless it has been decided: as made if `to` is given and it still can be. Says whether it was made. */
export function decideMove({ stored, supervisor }: LiveSession, id: string, to?: MovedTo): boolean {
  const { move } = stored.state;
  if (move?.id === id && !isLeaving(stored.state)) return move.phase === "moved";
  if (move?.id !== id) {
    // Its request to leave may still be on its way, and must then be refused.
    if (!move || move.phase === "stayed") {
      stored.commit("synced", ({ state }) => state.move = { id, phase: "stayed" });
    }
    return false;
  }
  const moves = to !== undefined && move.phase === "leaving" && move.sent !== undefined;
  stored.commit("synced", (change) => {
    if (!moves) return callOffMove(change);
    const gone = movedAway(change.spec.name, to);
    const why = gone.withFacts(gone.facts, `${gone.message}, and the prompt with it; do not send it again`);
    for (const promptId of queuedIds(change.tx, change.key)) dropPrompt(change, promptId, why);
    change.append({ type: "notice", kind: "moved", message: gone.message });
    change.transition({ type: "killed", at: change.state.updatedAt });
    change.state.move = { ...move, phase: "moved", to };
  });
  supervisor.wake();
  return moves;
}

/** Lets a session that has arrived take prompts. */
export function endArriving({ stored, supervisor }: LiveSession): void {
  stored.commit("synced", ({ state }) => state.move = undefined);
  supervisor.wake();
}

/** The prompts that wait, one at a time. */
export function* waitingPrompts({ stored: { db, key, state } }: LiveSession): Generator<CarriedPrompt> {
  for (const promptId of [...state.held ? heldIds(db, key) : [], ...queuedIds(db, key)]) {
    const { id, content, deniedBy, state } = heldPrompt(db, key, promptId);
    if (state === "held" || state === "queued") yield { id, content, deniedBy, held: state === "held" };
  }
}

/** Stores what a session brings from elsewhere, before its agent starts. */
export class Arrival {
  /** The turns that have begun and not ended, each with the number that its events come after. */
  readonly #open = new Map<string, number>();

  /** With a `moveId`, the session takes no prompt until that move has been decided. */
  constructor(private readonly stored: StoredSession, turns: number, moveId?: string) {
    stored.commit("unsynced", ({ state }) => {
      state.turns = turns;
      // That counts the lines which it has changed so far.
      state.checkpointDue = true;
      state.move = moveId === undefined ? undefined : { id: moveId, phase: "arriving" };
    });
  }

  /** Adds events as they were, with their times and turns. */
  addEvents(events: SessionEvent[]): void {
    this.stored.commit("unsynced", (change) => {
      const { tx, key, state } = change;
      for (const { seq: _seq, promptId, ...event } of events) {
        // A prompt that is sent again by its id must not run again here.
        if (promptId !== null && !this.#open.has(promptId) && !findPrompt(tx, key, promptId)) {
          this.#open.set(promptId, state.lastSeq);
          insertPrompt(tx, key, { id: promptId, content: [] }, {
            state: "taken",
            turnId: promptId,
            since: state.lastSeq,
          }, event.at);
        }
        const since = promptId === null ? undefined : this.#open.get(promptId);
        if (event.type === "turn_end" && promptId !== null && since !== undefined) {
          this.#open.delete(promptId);
          if (event.stopReason !== "dropped") {
            state.lastTurn = { promptId, stopReason: event.stopReason, since };
          }
        }
        change.append(event, promptId);
      }
    });
  }

  /** Ends the turns that the transcript leaves open, and says where the session comes from. */
  endTranscript(message: string): void {
    this.stored.commit("unsynced", (change) => {
      const outcome = outcomeOf(interrupted("the session was exported before its end"));
      for (const promptId of this.#open.keys()) change.append({ type: "turn_end", ...outcome }, promptId);
      change.append({ type: "notice", kind: "arrived", message }, null);
    });
  }

  /** Adds a waiting prompt. */
  addPrompt(prompt: CarriedPrompt): void {
    this.stored.commit("unsynced", (change) => {
      const { tx, key, state } = change;
      if (findPrompt(tx, key, prompt.id)) return;
      if (!prompt.held) return enqueue(change, prompt);
      insertPrompt(
        tx,
        key,
        prompt,
        { state: "held", turnId: prompt.id, since: state.lastSeq },
        state.updatedAt,
      );
      state.held = (state.held ?? 0) + 1;
    });
  }

  /** Sets what its next prompt tells the agent first, and what the user is warned of. */
  tellAgent(handover: string, warning?: string): void {
    this.stored.commit("unsynced", (change) => {
      change.state.handover = handover || undefined;
      if (warning) change.updateSpec({ warnings: [...change.spec.warnings ?? [], warning] });
    });
  }
}

/** Notes a change to its files in the transcript, and with `tell` at the agent's next prompt. */
export function noteRewrite(
  { stored }: LiveSession,
  kind: string,
  message: string,
  changes: Session["changes"],
  tell?: string,
): void {
  stored.commit("synced", (change) => {
    const { state } = change;
    state.changes = changes;
    if (tell) state.handover = [state.handover, tell].filter(Boolean).join("\n\n");
    change.append({ type: "notice", kind, message }, null);
  });
}

/** Makes its agent start anew without the folder's hooks and settings. It is for inside `betweenTurns`. */
export async function distrustFiles({ supervisor, spec }: LiveSession): Promise<void> {
  if (spec.untrustedFiles) return;
  await supervisor.endIdleAgent(
    interrupted("its files changed"),
    (change) => change.updateSpec({ untrustedFiles: true }),
  );
}

/** Runs work on its files while no prompt is sent. @throws {Failure} When a turn runs. */
export function betweenTurns<T>({ supervisor }: LiveSession, work: () => Promise<T>): Promise<T> {
  return supervisor.betweenTurns(work);
}
