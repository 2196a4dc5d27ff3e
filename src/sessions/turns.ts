import { agentFailure } from "../agents/agent_messages.ts";
import { promptText } from "../protocol/content.ts";
import { Failure } from "../protocol/failure.ts";
import { MAX_QUEUED_PROMPTS } from "../protocol/limits.ts";
import type { Content, Outcome } from "../protocol/shapes.ts";
import { isObject } from "../protocol/vocabulary.ts";
import { clip } from "../system/inert_text.ts";
import type { AgentLink } from "./agent_link.ts";
import type { Ledger } from "./ledger.ts";

/** A stored prompt. Once `taken` it is never sent again. */
export interface PromptRow {
  id: string;
  state: "queued" | "steering" | "taken";
  turnId: string;
  since: number;
}

const QUEUED = "FROM prompts WHERE session = ? AND state = 'queued' ORDER BY rowid";

/** The outcome of a turn that a failure ended. */
export function failed(failure: Failure): Outcome {
  const stopReasons: Record<string, string> = {
    "turn.interrupted": "interrupted",
    "prompt.dropped": "dropped",
  };
  if (failure.reason === "turn.cancelled") return { stopReason: "cancelled" };
  return { stopReason: stopReasons[failure.reason] ?? "error", error: failure.toWire() };
}

/** A session's queue and its running turn. Every method that changes something runs inside a commit. */
export class Turns {
  constructor(private readonly ledger: Ledger) {}

  /** The prompt with this id, if the session has ever had it. */
  find(id: string): PromptRow | undefined {
    const sql = "SELECT id, state, turn_id AS turnId, since FROM prompts WHERE session = ? AND id = ?";
    return this.ledger.db.get(sql, this.ledger.key, id);
  }

  /** The ids of the waiting prompts, in order. */
  waiting(limit = MAX_QUEUED_PROMPTS * 2): string[] {
    return this.ledger.db.all<{ id: string }>(`SELECT id ${QUEUED} LIMIT ?`, this.ledger.key, limit).map((
      { id },
    ) => id);
  }

  /** The waiting prompts, each cut short. */
  describeWaiting(): { promptId: string; text: string; createdAt: string }[] {
    return this.waiting().map((promptId) => {
      const { content, createdAt } = this.#held(promptId);
      return { promptId, text: clip(promptText(content), 500), createdAt };
    });
  }

  /** Stores a prompt at the end of the queue. */
  enqueue(id: string, prompt: Content): void {
    const { record } = this.ledger;
    if (record.queued >= MAX_QUEUED_PROMPTS) {
      throw new Failure("queue.full", `${record.name} already has ${MAX_QUEUED_PROMPTS} prompts waiting`);
    }
    record.queued++;
    this.#insert(id, "queued", prompt);
  }

  /** Offers a prompt to the running turn. It joins the queue if the agent does not take it. */
  steer(link: AgentLink, id: string, prompt: Content): void {
    const { run, conversation, turn } = this.ledger.record;
    this.#insert(id, "steering", prompt, turn!.promptId);
    run!.steers[link.request("_session/steering", { sessionId: conversation!.id, prompt })] = id;
  }

  /** Sends the first waiting prompt. The commit must be synced, or a power cut could send it twice. */
  beginNext(link: AgentLink): void {
    const promptId = this.waiting(1)[0]!;
    const prompt = this.#held(promptId).content;
    this.#take(promptId);
    this.ledger.record.queued--;
    this.#begin(link, promptId, prompt);
  }

  /** Sends a prompt that has nothing to wait for, without writing it into the queue first. Synced too. */
  beginAtOnce(link: AgentLink, promptId: string, prompt: Content): void {
    this.#insert(promptId, "taken", null);
    this.#begin(link, promptId, prompt);
  }

  #begin(link: AgentLink, promptId: string, prompt: Content): void {
    const { record } = this.ledger;
    const since = record.lastSeq;
    const call = link.request("session/prompt", { sessionId: record.conversation!.id, prompt });
    const lost = record.lostContext;
    record.conversation!.prompted = true;
    record.lostContext = null;
    record.turn = {
      promptId,
      call,
      since,
      asked: 0,
      denied: 0,
      cancelled: false,
      contextLost: !!lost,
      maySwitchMode: false,
    };
    if (lost) {
      const message = `${record.harness} was restarted without its earlier conversation: ${lost}`;
      this.ledger.append({ type: "notice", kind: "context_lost", message });
    }
    this.ledger.append({ type: "prompt", prompt });
  }

  /** Takes the agent's response to a prompt, or to a steering request. */
  settle(id: number, result: unknown, error: unknown): void {
    const { turn, run, harness } = this.ledger.record;
    const answer = isObject(result) ? result : {};
    const steered = run!.steers[id];
    if (steered !== undefined) {
      delete run!.steers[id];
      // An agent whose turn has just ended may run the prompt as a turn of its own.
      this.#settleSteer(steered, answer.outcome === "injected" || answer.outcome === "startedNewTurn");
    } else if (id === turn?.call) {
      if (error) {
        this.finish(turn.cancelled ? { stopReason: "cancelled" } : failed(agentFailure(error, harness)));
      } else if (typeof answer.stopReason === "string") {
        this.finish({ stopReason: clip(answer.stopReason, 100) });
      } else {this.finish(
          failed(new Failure("agent.protocol", `${harness} ended its turn without a stop reason`)),
        );}
    }
  }

  /** Ends the running turn, if there is one. */
  finish(outcome: Outcome): void {
    const { record } = this.ledger;
    if (!record.turn) return;
    const { promptId, since, asked, denied, cancelled, contextLost } = record.turn;
    record.turn = null;
    record.lastTurn = { promptId, stopReason: outcome.stopReason, since };
    const notes = {
      ...asked > 0 && denied === asked && !cancelled && { denied: true },
      ...contextLost && { contextLost },
    };
    this.ledger.append({ type: "turn_end", ...outcome, ...notes }, promptId);
  }

  /** Ends the turn of an agent that is going away. What it may have been steered is not sent again. */
  abandon(outcome: Outcome): void {
    for (const id of Object.values(this.ledger.record.run?.steers ?? {})) this.#settleSteer(id, true);
    this.finish(outcome);
  }

  /** Ends a waiting prompt without running it. Its sender hears why. */
  drop(promptId: string, why: Failure): void {
    if (this.find(promptId)?.state !== "queued") {
      throw new Failure("prompt.not_found", `no prompt ${promptId} waits in ${this.ledger.record.name}`);
    }
    const { record } = this.ledger;
    const prompt = this.#held(promptId).content;
    const since = this.#take(promptId);
    const outcome = failed(why);
    record.queued--;
    if (outcome.error && why.reason !== "prompt.dropped") {
      record.lastTurn = { promptId, stopReason: "error", since };
    }
    this.ledger.append({ type: "prompt", prompt }, promptId);
    this.ledger.append({ type: "turn_end", ...outcome }, promptId);
  }

  #settleSteer(id: string, taken: boolean): void {
    const { db, key, record } = this.ledger;
    if (taken) {
      this.ledger.append({ type: "prompt", prompt: this.#held(id).content, steered: true });
      db.run("UPDATE prompts SET state = 'taken', content = NULL WHERE session = ? AND id = ?", key, id);
    } else {
      record.queued++;
      db.run("UPDATE prompts SET state = 'queued', turn_id = id WHERE session = ? AND id = ?", key, id);
    }
  }

  #insert(id: string, state: PromptRow["state"], prompt: Content | null, turnId = id): void {
    const { db, key, record } = this.ledger;
    const values = [
      key,
      id,
      state,
      turnId,
      record.lastSeq,
      record.updatedAt,
      prompt && JSON.stringify(prompt),
    ];
    db.run("INSERT INTO prompts VALUES (?, ?, ?, ?, ?, ?, ?)", ...values);
  }

  #held(id: string): { content: Content; createdAt: string } {
    const sql = "SELECT content, created_at AS createdAt FROM prompts WHERE session = ? AND id = ?";
    const row = this.ledger.db.get<{ content: string; createdAt: string }>(sql, this.ledger.key, id)!;
    return { content: JSON.parse(row.content), createdAt: row.createdAt };
  }

  /** Marks a prompt as taken, and returns the sequence number that its events come after. */
  #take(id: string): number {
    const { db, key, record } = this.ledger;
    const sql = "UPDATE prompts SET state = 'taken', content = NULL, since = ? WHERE session = ? AND id = ?";
    db.run(sql, record.lastSeq, key, id);
    return record.lastSeq;
  }
}
