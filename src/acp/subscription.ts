import * as z from "zod";
import { failedWith, Failure } from "../protocol/failure.ts";
import { followEvents, stableRef } from "../client/follow.ts";
import { callWithRetry } from "../client/retry.ts";
import type { Api, Result } from "../protocol/methods.ts";
import type { Rpc } from "../protocol/rpc.ts";
import { acpmux } from "../system/shell_words.ts";
import {
  type EventOf,
  fieldValues,
  type Outcome,
  type Session,
  type SessionEvent,
} from "../protocol/shapes.ts";
import { type Setting, SETTINGS } from "../protocol/vocabulary.ts";
import { delay } from "../system/waiting.ts";
import { configUpdate, messageUpdate, modeUpdate, promptUpdate } from "../transcript/make_update.ts";
import { modeIn, type Update, updateKind } from "../transcript/updates.ts";
import { describeSettings } from "./settings.ts";

const permissionAnswer = z.object({
  outcome: z.object({ outcome: z.string(), optionId: z.string().optional() }),
});

const formAnswer = z.object({ action: z.string(), content: fieldValues.nullish() });

/** A prompt of this client whose turn has yet to end. */
export interface ExpectedTurn extends Disposable {
  /** How it ends, after its updates have been sent. */
  outcome(sent: Result<"send">): Promise<Outcome>;
}

function announcesMode(event: SessionEvent): boolean {
  return event.type === "update" && updateKind(event.update) === "mode";
}

/** Passes one session's events on to an ACP client, and its permission answers back. */
export class Subscription {
  #stop = new AbortController();
  #signal: AbortSignal;
  #cursor = 0;
  #turns = new Map<string, PromiseWithResolvers<Outcome>[]>();
  /** The pending requests that the client has been asked. */
  #asked = new Map<string, AbortController>();
  /** The settings as the client last heard them. */
  #reportedSettings: Record<Setting, unknown>;
  /** The session's address that a rename does not change. */
  private readonly ref: string;

  /** `id` is the client's name for the session, and `session` is how the client has been told it stands. */
  constructor(
    private readonly rpc: Rpc,
    private readonly api: Api,
    private readonly id: string,
    session: Session,
    private readonly client: { signal: AbortSignal; showsQuestions?(): boolean },
  ) {
    this.#signal = AbortSignal.any([client.signal, this.#stop.signal]);
    this.ref = stableRef(session);
    this.#reportedSettings = { model: session.model, effort: session.effort, mode: session.mode };
  }

  /** Whether it still follows, or will. */
  get active(): boolean {
    return !this.#signal.aborted;
  }

  /** Sends the history, and returns where it ends. */
  async replay(): Promise<number> {
    for await (const page of followEvents(this.api, { session: this.ref }, { signal: this.#signal })) {
      for (const event of page.events) await this.#pass(event, true);
      this.#cursor = page.next;
    }
    return this.#cursor;
  }

  /** Follows the session from `since` until the client leaves. */
  async follow(since: number): Promise<void> {
    this.#cursor = since;
    const signal = this.#signal;
    try {
      // The answer that names the session must reach the client before any update of it.
      await delay(0);
      const { session } = await this.#info();
      this.#syncRequests(session);
      await this.#reportSettings(session);
      const from = { session: this.ref, since, wait: true, revision: session.revision };
      for await (const page of followEvents(this.api, from, { signal })) {
        for (const event of page.events) {
          // Most events are chunks, and an `await` for each would cost a flood a tenth of its time.
          if (
            event.type === "update" && updateKind(event.update) === "message" &&
            !this.rpc.channel.congestion()
          ) {
            this.#update(event.update, event._meta);
          } else await this.#pass(event, false);
          this.#cursor = event.seq;
        }
        this.#syncRequests(page.session);
        const modeAnnounced = page.events.some(announcesMode);
        await this.#reportSettings(page.session, modeAnnounced);
      }
    } catch (error) {
      this.#end();
      for (const turn of [...this.#turns.values()].flat()) turn.reject(error);
    }
  }

  /** Ends this subscription in favour of another, which takes over its turns. */
  handOver(next: Subscription): void {
    [next.#turns, this.#turns] = [this.#turns, new Map()];
    this.#end();
  }

  /** Starts watching for a prompt's end, before the prompt is sent. */
  expect(promptId: string, signal: AbortSignal): ExpectedTurn {
    const turn = Promise.withResolvers<Outcome>();
    const turns = this.#turns;
    const leave = () => turn.reject(signal.reason);
    turn.promise.catch(() => {}); // It may fail before anyone waits for it.
    turns.set(promptId, [...turns.get(promptId) ?? [], turn]);
    signal.addEventListener("abort", leave);
    const expectedFrom = this.#cursor;
    return {
      outcome: async ({ repeated, turnId, since }) => {
        if (!repeated || turnId === promptId && since >= expectedFrom) return await turn.promise;
        // A repeated id: what the subscription has passed already is sent again.
        const from = { session: this.ref, since, promptId: turnId, wait: true };
        for await (const page of followEvents(this.api, from, { signal })) {
          for (const event of page.events) {
            if (event.type === "turn_end") return event;
            if (event.type === "update" && event.seq <= expectedFrom) await this.#pass(event, true);
          }
        }
        return await turn.promise;
      },
      [Symbol.dispose]: () => {
        signal.removeEventListener("abort", leave);
        const others = turns.get(promptId)?.filter((other) => other !== turn) ?? [];
        if (others.length > 0) turns.set(promptId, others);
        else turns.delete(promptId);
      },
    };
  }

  #end(): void {
    this.#stop.abort(new Failure("rpc.cancelled", "the subscription ended"));
    for (const asking of this.#asked.values()) asking.abort();
  }

  async #pass(event: SessionEvent, replaying: boolean): Promise<void> {
    const congestion = this.rpc.channel.congestion();
    if (congestion) await congestion;
    switch (event.type) {
      case "update": {
        const { update, _meta } = event;
        if (announcesMode(event) && !replaying) this.#reportedSettings.mode = modeIn(update);
        if (updateKind(update) !== "config") return this.#update(update, _meta);
        // The agent's own option ids mean nothing to the client.
        const info = replaying ? null : await this.api("info", { session: this.ref }).catch(() => null);
        if (info) this.#update(configUpdate(describeSettings(info).configOptions, update));
        return;
      }
      case "prompt":
        if (!replaying && !event.steered && this.#turns.has(event.promptId ?? "")) return;
        return event.prompt.forEach((content) => this.#update(promptUpdate(content)));
      case "notice":
        return this.#sendNotice(event.message);
      case "turn_end":
        return this.#turns.get(event.promptId ?? "")?.forEach((turn) => turn.resolve(event));
      case "permission":
      case "question":
      case "answer":
        return; // The client is asked from the session's list of waiting requests.
      default:
        event satisfies never;
    }
  }

  #info(): Promise<Result<"info">> {
    return callWithRetry(this.api, "info", { session: this.ref }, { signal: this.#signal });
  }

  /** Tells the client of settings that have changed with no word from the agent, as `acpmux set` changes them. */
  async #reportSettings(seen: Session, modeAnnounced = false): Promise<void> {
    // The mode is a config option too, which an agent's own announcement does not update.
    if (!modeAnnounced && SETTINGS.every((setting) => seen[setting] === this.#reportedSettings[setting])) {
      return;
    }
    const info = await this.#info();
    const { model, effort, mode } = info.session;
    if (mode !== null && mode !== this.#reportedSettings.mode) {
      this.#update(modeUpdate(mode));
    }
    this.#update(configUpdate(describeSettings(info).configOptions));
    this.#reportedSettings = { model, effort, mode };
  }

  #update(update: Update, _meta?: unknown): void {
    this.rpc.notify("session/update", { sessionId: this.id, update, _meta });
  }

  #sendNotice(message: string): void {
    this.#update(messageUpdate(`\n[acpmux] ${message}\n`));
  }

  /** Asks the client what waits, and withdraws what has been answered elsewhere. */
  #syncRequests({ pending }: Session): void {
    for (const [id, asking] of this.#asked) {
      if (pending.some((request) => request.id === id)) continue;
      asking.abort();
      this.#asked.delete(id);
    }
    for (const { id, seq } of pending) {
      // What comes before a request is sent before it.
      if (seq > this.#cursor || this.#asked.has(id)) continue;
      const asking = new AbortController();
      this.#asked.set(id, asking);
      this.#ask(seq, asking.signal).catch((error) => {
        // Otherwise it was withdrawn, or the client does not answer such requests: it stays pending for others.
        if (
          failedWith(
            error,
            "permission.person_required",
            "permission.option_unknown",
            "question.invalid_answer",
          )
        ) {
          this.#sendNotice(error.message);
        }
      });
    }
  }

  async #askQuestion(question: EventOf<"question">, signal: AbortSignal): Promise<void> {
    const [session, { id, promptId, message, requestedSchema, toolCallId }] = [this.ref, question];
    if (!this.client.showsQuestions?.()) {
      return this.#sendNotice(
        `The agent asks: ${message}\n${acpmux("answer", session, "--id", id)} answers it in a terminal`,
      );
    }
    const form = { mode: "form", sessionId: this.id, toolCallId, message, requestedSchema };
    const { action, content } = formAnswer.parse(await this.rpc.call("elicitation/create", form, signal));
    if (action === "accept") {
      await callWithRetry(this.api, "answer", { session, id, values: content ?? {} }, { signal });
    } else if (action === "decline" || this.#turns.has(promptId ?? "")) {
      await callWithRetry(this.api, "deny", { session, id }, { signal });
    }
  }

  async #ask(seq: number, signal: AbortSignal): Promise<void> {
    const session = this.ref;
    const query = { session, since: seq - 1, limit: 1 };
    const [event] = (await callWithRetry(this.api, "events", query, { signal })).events;
    if (event?.type === "question") return await this.#askQuestion(event, signal);
    // A newer kind of request cannot be relayed, and stays pending for a client that knows it.
    if (event?.type !== "permission") return;
    const { id, promptId, toolCall, options } = event;
    const answer = await this.rpc.call("session/request_permission", {
      sessionId: this.id,
      toolCall,
      options,
    }, signal);
    const { outcome } = permissionAnswer.parse(answer);
    // A client that cancels answers every open request so, those of other clients' turns included.
    if (outcome.outcome === "cancelled" && !this.#turns.has(promptId ?? "")) return;
    const chosen = options.find(({ optionId }) =>
      outcome.outcome === "selected" && optionId === outcome.optionId
    );
    const decision = chosen?.kind.startsWith("allow") ? "allow" : "deny";
    await callWithRetry(this.api, decision, { session, id, optionId: chosen?.optionId }, { signal });
  }
}
