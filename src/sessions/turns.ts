import { agentFailure } from "../agents/agent_messages.ts";
import { promptText } from "../transcript/content.ts";
import { Failure } from "../protocol/failure.ts";
import { MAX_QUEUED_PROMPTS } from "../protocol/limits.ts";
import type { Content, Outcome } from "../protocol/shapes.ts";
import { isObject } from "../protocol/vocabulary.ts";
import { clip } from "../system/inert_text.ts";
import type { AgentLink } from "./agent_link.ts";
import type { Ledger } from "./ledger.ts";
import type { Turn } from "./record.ts";

/** A stored prompt. Once `taken` it is never sent again. */
export interface PromptRow {
  id: string;
  state: "queued" | "steering" | "taken";
  turnId: string;
  since: number;
}

/** A prompt, with what its sender asked for. */
export interface Prompt {
  id: string;
  content: Content;
  /** Who has asked that its turn's requests be denied instead of waiting. */
  deniedBy?: string;
}

const PREVIEW_LENGTH = 500;
const TAKEN = "state = 'taken', preview = NULL, content = NULL";
const QUEUED = "FROM prompts WHERE session = ? AND state = 'queued' ORDER BY rowid";

/** The outcome of a turn that a failure ended. */
export function failed(failure: Failure): Outcome {
  const stopReasons: Record<string, string> = {
    "turn.interrupted": "interrupted",
    "prompt.dropped": "dropped",
  };
  if (failure.reason === "turn.cancelled") {
    return { stopReason: "cancelled", ...failure.facts.forced === true && { forced: true } };
  }
  return { stopReason: stopReasons[failure.reason] ?? "error", error: failure.toWire() };
}

function newTurn({ id: promptId, deniedBy }: Prompt, call: number | null, since: number): Turn {
  const flags = { cancelled: false, contextLost: false, maySwitchMode: false };
  return { promptId, call, since, deniedBy, asked: 0, denied: 0, ...flags };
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
    const sql = `SELECT id AS promptId, preview AS text, created_at AS createdAt ${QUEUED}`;
    return this.ledger.db.all(sql, this.ledger.key);
  }

  /** Stores a prompt at the end of the queue. */
  enqueue(prompt: Prompt): void {
    const { record } = this.ledger;
    if (record.queued >= MAX_QUEUED_PROMPTS) {
      throw new Failure("queue.full", `${record.name} already has ${MAX_QUEUED_PROMPTS} prompts waiting`);
    }
    record.queued++;
    this.#insert(prompt, "queued");
  }

  /** Offers a prompt to the running turn. It joins the queue if the agent does not take it. */
  steer(link: AgentLink, prompt: Prompt): void {
    const { run, conversation, turn } = this.ledger.record;
    this.#insert(prompt, "steering", turn!.promptId);
    const call = link.request("_session/steering", {
      sessionId: conversation!.id,
      prompt: prompt.content,
      // If its turn has just ended, the agent is to hand the prompt back rather than begin a turn with no announced end.
      _meta: { steering: { idleBehavior: "promptRequired" } },
    });
    run!.steers[call] = prompt.id;
  }

  /** Sends the first waiting prompt. The commit must be synced, or a power cut could send it twice. */
  beginNext(link: AgentLink): void {
    const prompt = this.#held(this.waiting(1)[0]!);
    this.#take(prompt.id);
    this.ledger.record.queued--;
    this.#begin(link, prompt);
  }

  /** Sends a prompt that has nothing to wait for, without writing it into the queue first. Synced too. */
  beginAtOnce(link: AgentLink, prompt: Prompt): void {
    this.#insert(prompt, "taken");
    this.#begin(link, prompt);
  }

  #begin(link: AgentLink, prompt: Prompt): void {
    const { record } = this.ledger;
    const { harness, lostContext, lostEnvironment } = record;
    const call = link.request("session/prompt", {
      sessionId: record.conversation!.id,
      prompt: prompt.content,
    });
    record.conversation!.prompted = true;
    record.lostContext = null;
    record.lostEnvironment = undefined;
    record.turn = { ...newTurn(prompt, call, record.lastSeq), contextLost: !!lostContext };
    if (lostEnvironment) {
      const message =
        `${harness} was restarted in a login shell's environment, since that of the shell that ` +
        "started it is never stored; only its PATH and the places where the agent keeps its files carry over";
      this.ledger.append({ type: "notice", kind: "environment_lost", message });
    }
    if (lostContext) {
      const message = `${harness} was restarted without its earlier conversation: ${lostContext}`;
      this.ledger.append({ type: "notice", kind: "context_lost", message });
    }
    this.ledger.append({ type: "prompt", prompt: prompt.content });
  }

  /** Takes the agent's response to a prompt, or to a steering request. */
  settle(id: number, result: unknown, error: unknown): void {
    const { turn, run, harness } = this.ledger.record;
    const { outcome, stopReason } = isObject(result) ? result : {} as Record<string, unknown>;
    const steered = run!.steers[id];
    if (steered !== undefined) {
      delete run!.steers[id];
      if (outcome === "startedNewTurn") return this.#followOwnTurn(steered);
      return outcome === "injected" ? this.#join(steered) : this.#requeue(steered);
    }
    if (id !== turn?.call) return;
    if (turn.endsWhenQuiet && !error) turn.call = null;
    else if (error && turn.cancelled) this.finish({ stopReason: "cancelled" });
    else if (error) this.finish(failed(agentFailure(error, harness, run!.loginHelp)));
    else if (typeof stopReason === "string") this.finish({ stopReason: clip(stopReason, 100) });
    else {this.finish(
        failed(new Failure("agent.protocol", `${harness} ended its turn without a stop reason`)),
      );}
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
    for (const id of Object.values(this.ledger.record.run?.steers ?? {})) this.#join(id);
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

  /** Records that a steered prompt has gone into the running turn, or into the one that has just ended. */
  #join(id: string): void {
    const { turn } = this.ledger.record;
    const { content, deniedBy } = this.#held(id);
    if (turn) turn.deniedBy ??= deniedBy;
    this.ledger.append({ type: "prompt", prompt: content, steered: true });
    this.#markSteered(id, null);
  }

  /** Follows the turn that the agent has begun for a steered prompt, as part of the running one if there is one. */
  #followOwnTurn(id: string): void {
    const { record } = this.ledger;
    const prompt = this.#held(id);
    const steered = record.turn !== null;
    record.turn ??= newTurn(prompt, null, this.find(id)!.since);
    record.turn.endsWhenQuiet = true;
    record.turn.deniedBy ??= prompt.deniedBy;
    this.ledger.append({ type: "prompt", prompt: prompt.content, steered });
    this.#markSteered(id, record.turn.promptId);
  }

  #markSteered(id: string, turnId: string | null): void {
    const sql = `UPDATE prompts SET ${TAKEN}, turn_id = coalesce(?, turn_id) WHERE session = ? AND id = ?`;
    this.ledger.db.run(sql, turnId, this.ledger.key, id);
  }

  #requeue(id: string): void {
    const { db, key, record } = this.ledger;
    record.queued++;
    db.run("UPDATE prompts SET state = 'queued', turn_id = id WHERE session = ? AND id = ?", key, id);
  }

  #insert({ id, content, deniedBy }: Prompt, state: PromptRow["state"], turnId = id): void {
    const { db, key, record } = this.ledger;
    const held = state === "taken"
      ? [null, null, null]
      : [deniedBy ?? null, clip(promptText(content), PREVIEW_LENGTH), JSON.stringify(content)];
    const sql = "INSERT INTO prompts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
    db.run(sql, key, id, state, turnId, record.lastSeq, record.updatedAt, ...held);
  }

  #held(id: string): Prompt {
    const { db, key } = this.ledger;
    const sql = "SELECT content, denied_by AS deniedBy FROM prompts WHERE session = ? AND id = ?";
    const row = db.get<{ content: string; deniedBy: string | null }>(sql, key, id);
    return { id, content: db.parse(row?.content), deniedBy: row?.deniedBy ?? undefined };
  }

  /** Marks a prompt as taken, and returns the sequence number that its events come after. */
  #take(id: string): number {
    const { db, key, record } = this.ledger;
    const sql = `UPDATE prompts SET ${TAKEN}, since = ? WHERE session = ? AND id = ?`;
    db.run(sql, record.lastSeq, key, id);
    return record.lastSeq;
  }
}
