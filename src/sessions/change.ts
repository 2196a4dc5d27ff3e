import type { CallId } from "../agents/agent_messages.ts";
import type { Offers } from "../agents/settings.ts";
import type { SessionEvent } from "../protocol/shapes.ts";
import { LARGE_LENGTH, pack } from "../store/blobs.ts";
import { eventsHolding, latestEventsWith } from "../store/event_log.ts";
import { addOutgoing, type Outgoing } from "../store/outbox.ts";
import type { FreshBatch } from "../store/recent_events.ts";
import { loadOffers, saveOffers } from "../store/session_rows.ts";
import type { Transaction } from "../store/sql.ts";
import { addToDigest, emptyDigest } from "../transcript/digest.ts";
import type { Update } from "../transcript/updates.ts";
import { type LifeEvent, nextPhase, type Run, runOf, type Turn, turnOf } from "./life.ts";
import type { SessionSpec, SessionState } from "./record.ts";

/** An event that has yet to be given its place in the log. */
export type Unstamped<E> = E extends unknown ? Omit<E, "seq" | "at" | "promptId"> : never;

/**
 * One change to a session, while it is being made. Its state, events and messages to the agent are stored together
 * or not at all, and only then does anyone see them, the agent included.
 */
export class Change {
  readonly batches: FreshBatch[] = [];
  readonly outgoing: Outgoing[] = [];
  readonly effects: (() => void)[] = [];
  readonly #storedSeq: number;

  /** `state` is changed in place. `spec` is replaced, by `updateSpec`. */
  constructor(
    readonly tx: Transaction,
    readonly key: number,
    public spec: Readonly<SessionSpec>,
    readonly state: SessionState,
  ) {
    this.#storedSeq = state.lastSeq;
    state.updatedAt = new Date().toISOString();
  }

  /** The running turn. */
  get turn(): Turn | null {
    return turnOf(this.state.life);
  }

  /** The agent's run, for code that is reached only while there is an agent. */
  get run(): Run {
    const run = runOf(this.state.life);
    if (!run) throw new Error(`A session that is ${this.state.life.phase} has no agent`);
    return run;
  }

  /** The settings that the agent last offered. */
  get offers(): Offers {
    return loadOffers(this.tx, this.key);
  }

  set offers(offers: Offers) {
    saveOffers(this.tx, this.key, this.spec.harness, offers);
  }

  /** Changes what is asked for. */
  updateSpec(fields: Partial<SessionSpec>): void {
    this.spec = { ...this.spec, ...fields };
  }

  /** Moves the session to its next phase. */
  transition(event: LifeEvent): void {
    this.state.life = nextPhase(this.state.life, event);
    if (event.type !== "spawned") delete this.state.asleep;
  }

  /** Adds an event, by default to the running turn. */
  append(event: Unstamped<SessionEvent>, promptId = this.turn?.promptId ?? null): void {
    const stamped = { seq: ++this.state.lastSeq, at: this.state.updatedAt, promptId, ...event };
    this.#add(stamped, pack(this.tx, this.key, stamped));
  }

  /** Adds a piece of a reply, in the JSON that it came in. Writing that again is much of what a flood would cost. */
  appendChunk(update: Update, json: string, promptId: string | null): void {
    if (json.length >= LARGE_LENGTH) return this.append({ type: "update", update }, promptId);
    const [seq, at] = [++this.state.lastSeq, this.state.updatedAt];
    const line = `{"seq":${seq},"at":"${at}","promptId":${
      JSON.stringify(promptId)
    },"type":"update","update":${json}}`;
    this.#add({ seq, at, promptId, type: "update", update }, line);
  }

  /** The recent events whose JSON holds this text, latest first. */
  *latestEventsWith(text: string): Generator<SessionEvent> {
    yield* eventsHolding(this.tx, this.batches.flatMap(({ lines }) => lines), text);
    yield* latestEventsWith(this.tx, this.key, this.#storedSeq, text);
  }

  /** Sends the agent a request, and returns its id. */
  request(method: string, params: unknown): number {
    // A request that sets the agent up may hold secrets. No later daemon needs it, because one would start afresh.
    return this.#send({ id: this.run.sent + 1, method, params }, this.state.life.phase !== "starting");
  }

  /** Sends the agent a notification. */
  notify(method: string, params: unknown): void {
    this.#send({ method, params });
  }

  /** Answers one of the agent's requests. A `secret` answer is sent without being stored. */
  respond(id: CallId, answer: { result: unknown } | { error: unknown }, secret = false): void {
    this.#send({ id, ...answer }, !secret);
  }

  /** Runs `effect` once the change has been stored. */
  afterCommit(effect: () => void): void {
    this.effects.push(effect);
  }

  #add(event: SessionEvent, line: string): void {
    const { seq, promptId } = event;
    let batch = this.batches.at(-1);
    if (!batch || batch.promptId !== promptId) {
      this.batches.push(batch = { firstSeq: seq, promptId, lines: [], events: [] });
    }
    addToDigest(this.state.digest ??= emptyDigest(), event);
    batch.lines.push(line);
    batch.events.push(event);
  }

  #send(body: Record<string, unknown>, stored = true): number {
    const outgoing = { n: ++this.run.sent, message: JSON.stringify({ jsonrpc: "2.0", ...body }) };
    if (stored) addOutgoing(this.tx, this.key, outgoing);
    this.outgoing.push(outgoing);
    return outgoing.n;
  }
}
