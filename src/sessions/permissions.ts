import type { CallId, PermissionRequest } from "../agents/agent_messages.ts";
import { toolCommand, toolPaths } from "../transcript/content.ts";
import { Failure } from "../protocol/failure.ts";
import { MAX_PENDING_REQUESTS } from "../protocol/limits.ts";
import { clip } from "../system/inert_text.ts";
import type { AgentLink } from "./agent_link.ts";
import { editedPaths } from "./edited_paths.ts";
import type { Ledger } from "./ledger.ts";
import { decide, isOrdinaryEdit } from "./policy.ts";
import type { StoredRequest } from "./record.ts";

/** A request with more files, or longer paths, than these is never approved for where they are. */
const MAX_PATHS = 100;
const MAX_PATH_LENGTH = 4096;

/** What says what a tool call would do. */
const DESCRIBING_FIELDS = ["title", "kind", "content", "locations", "rawInput"];

interface Answer {
  answer: "allowed" | "denied" | "cancelled";
  /** Without one the agent hears `cancelled`. */
  optionId?: string;
}

const CANCELLED: Answer = { answer: "cancelled" };

/** Options are picked by kind: their ids and their order differ from agent to agent. */
const optionOf = (request: StoredRequest, kind: string) =>
  request.options.find((o) => o.kind === kind)?.optionId;

const denial = (request: StoredRequest): Answer => ({
  answer: "denied",
  optionId: optionOf(request, "reject_once"),
});

/** A session's permission requests. Every method that changes something runs inside a commit. */
export class Permissions {
  constructor(private readonly ledger: Ledger, private readonly link: () => AgentLink | null) {}

  /** Records a request from the agent, and answers it if the policy can. */
  receive(call: CallId, { toolCall: update, options }: PermissionRequest): void {
    const { record } = this.ledger;
    const toolCall = this.#whole(update);
    const seq = record.lastSeq + 1;
    const paths = editedPaths(toolCall, record.harness);
    const request: StoredRequest = {
      id: String(seq),
      seq,
      title: typeof toolCall.title === "string" ? clip(toolCall.title, 300) : "an unnamed tool call",
      kind: typeof toolCall.kind === "string" ? clip(toolCall.kind, 40) : "other",
      detail: clip(toolCommand(toolCall) || toolPaths(toolCall).join(", "), 1000),
      allowOption: options.some(({ kind }) => kind === "allow_once")
        ? undefined
        : options.find(({ kind }) => kind === "allow_always")?.optionId,
      promptId: record.turn?.promptId ?? null,
      createdAt: record.updatedAt,
      call,
      options: options.map(({ optionId, kind }) => ({ optionId, kind })),
      paths: paths.length <= MAX_PATHS && paths.every((path) => path.length <= MAX_PATH_LENGTH) ? paths : [],
    };
    const full = record.pending.length >= MAX_PENDING_REQUESTS;
    const byPolicy = record.turn?.cancelled ? CANCELLED : this.#byPolicy(request);
    const deniedBy = byPolicy ? undefined : record.turn?.deniedBy;
    const automatic = byPolicy ?? (deniedBy ? denial(request) : full ? CANCELLED : undefined);
    const { id, title, kind } = request;
    this.ledger.append({ type: "permission", id, title, kind, toolCall, options, asked: !automatic });
    if (record.turn) record.turn.asked++;
    if (automatic) this.#settle(request, automatic, deniedBy ?? "policy");
    else record.pending.push(request);
  }

  /** Answers the request `id`, or the only one, for a caller. Returns the request that was answered. */
  answer(decision: "allow" | "deny", choice: { id?: string; optionId?: string }, by: string): StoredRequest {
    const request = this.#pick(choice.id);
    const family = decision === "allow" ? "allow" : "reject";
    const fitting = request.options.filter(({ kind }) =>
      kind === `${family}_once` || kind === `${family}_always`
    );
    const optionId = choice.optionId ?? optionOf(request, `${family}_once`);
    // A denial needs no option: the agent can always be told `cancelled`.
    if (
      (decision === "allow" || optionId !== undefined) &&
      !fitting.some((option) => option.optionId === optionId)
    ) {
      const choices = fitting.map((option) => option.optionId);
      const message = `request ${request.id} has no such way to ${decision}; --option takes: ${
        choices.join(", ") || "none"
      }`;
      throw new Failure("permission.option_unknown", message, { choices });
    }
    const { turn } = this.ledger.record;
    // A plain allow names no mode, so it can lead only to one that asks.
    if (turn && decision === "allow" && request.kind === "switch_mode") {
      turn.maySwitchMode = choice.optionId !== undefined;
    }
    this.#settle(request, { answer: decision === "allow" ? "allowed" : "denied", optionId }, by);
    return request;
  }

  /** Answers the waiting requests that a changed policy now decides. */
  reconsider(): void {
    for (const request of this.ledger.record.pending) {
      const answer = this.#byPolicy(request);
      if (answer) this.#settle(request, answer, "policy");
    }
  }

  /** Denies what the running turn has asked, if a prompt that has joined it wants that. */
  denyForTurn(): void {
    const { turn, pending } = this.ledger.record;
    for (const request of pending) {
      if (turn?.deniedBy && request.promptId === turn.promptId) {
        this.#settle(request, denial(request), turn.deniedBy);
      }
    }
  }

  /** Answers `cancelled` to every waiting request, or to the one that the agent knows as `call`. */
  cancel(by: string, call?: unknown): void {
    for (const request of this.ledger.record.pending) {
      if (call === undefined || call === request.call) this.#settle(request, CANCELLED, by);
    }
  }

  /** A request's tool call is only an update. Codex, for one, has sent the diff before. */
  #whole(toolCall: Record<string, unknown>): Record<string, unknown> {
    const whole = { ...toolCall };
    const { toolCallId } = toolCall;
    if (typeof toolCallId !== "string") return whole;
    for (const event of this.ledger.latestEventsWith(JSON.stringify(toolCallId))) {
      if (event.type !== "update" || event.update.toolCallId !== toolCallId) continue;
      for (const field of DESCRIBING_FIELDS) whole[field] ??= event.update[field];
      if (event.update.sessionUpdate === "tool_call") break;
    }
    return whole;
  }

  #pick(id: string | undefined): StoredRequest {
    const { pending, name } = this.ledger.record;
    const matching = pending.filter((request) => id === undefined || request.id === id);
    if (matching.length === 1) return matching[0]!;
    if (matching.length > 1) {
      const ids = matching.map((request) => request.id);
      throw new Failure(
        "permission.ambiguous",
        `${name} has requests ${ids.join(", ")}; pick one with --id`,
        { ids },
      );
    }
    const which = id === undefined ? "no request" : `no request ${id}`;
    throw new Failure(
      "permission.not_pending",
      `${name} has ${which} waiting; it may have been answered or cancelled`,
    );
  }

  #byPolicy(request: StoredRequest): Answer | undefined {
    const { policy, cwd, environment } = this.ledger.record;
    const decision = decide(
      policy,
      request.kind,
      () => isOrdinaryEdit(request.paths, cwd, environment?.variables),
    );
    if (decision === "deny") return denial(request);
    // Never `allow_always`: it takes later decisions away from the policy.
    const optionId = decision === "allow" ? optionOf(request, "allow_once") : undefined;
    return optionId === undefined ? undefined : { answer: "allowed", optionId };
  }

  #settle(request: StoredRequest, { answer, optionId }: Answer, by: string): void {
    const { record } = this.ledger;
    record.pending = record.pending.filter(({ id }) => id !== request.id);
    if (answer === "denied" && record.turn?.promptId === request.promptId) record.turn.denied++;
    this.ledger.append(
      { type: "answer", id: request.id, title: request.title, answer, by },
      request.promptId,
    );
    const outcome = optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId };
    this.link()?.respond(request.call, { result: { outcome } });
  }
}
