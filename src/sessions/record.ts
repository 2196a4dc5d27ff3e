import type { CallId } from "../agents/agent_messages.ts";
import type { PendingRequest, Session } from "../protocol/shapes.ts";
import type { CallerClass, Policy, Status } from "../protocol/vocabulary.ts";
import type { Worktree } from "../workspace/worktree.ts";

/** One process of a session's agent. */
export interface Run {
  boot: string;
  /** The agent's process, known once it has been set up. */
  process: { pid: number; started: string } | null;
  /** How much of its output is in the event log. */
  offset: number;
  /** The number of the last message to it. A request's number is also its JSON-RPC id. */
  sent: number;
  /** Its settings may differ from the record's, and are applied again before the next prompt. */
  unsettled: boolean;
  steering: boolean;
  /** Its messages have `jsonrpc`. */
  strict?: boolean;
  /** What it has said of how to log in. */
  loginHelp?: string;
  /** The prompts that are being steered in, by request number. */
  steers: Record<number, string>;
}

/** The running turn. */
export interface Turn {
  promptId: string;
  /** The number of the request whose response ends it; null once there is none to wait for. */
  call: number | null;
  /** The agent runs a steered prompt as a turn of its own, whose end it does not announce. */
  endsWhenQuiet?: boolean;
  /** Who has asked that its requests be denied instead of waiting. */
  deniedBy?: string;
  since: number;
  asked: number;
  denied: number;
  cancelled: boolean;
  contextLost: boolean;
  /** A person picked an option of a request to switch mode, so the next mode is theirs. */
  maySwitchMode: boolean;
}

/** A request that waits, with what answering it takes. */
export interface StoredRequest extends PendingRequest {
  call: CallId;
  options: { optionId: string; kind: string }[];
  paths: string[];
}

/** What is fixed, or chosen, when a session starts. */
export interface SessionSpec {
  id: string;
  name: string;
  harness: string;
  model: string | null;
  effort: string | null;
  mode: string | null;
  policy: Policy;
  cwd: string;
  scratch: boolean;
  worktree: Worktree | null;
  shared: boolean;
  tags: Record<string, string>;
  startedBy: CallerClass;
  /** Started by an editor through `acpmux stdio`. */
  byEditor: boolean;
  mcpServers: unknown[];
  additionalDirectories: string[];
  meta: Record<string, unknown>;
}

/** Everything stored about a session but its prompts and events. Part of the database's format. */
export interface SessionRecord extends SessionSpec {
  /** `new` until its start has been acknowledged. */
  life: "new" | "open" | "crashed" | "closed";
  createdAt: string;
  updatedAt: string;
  closedAt: string | null;
  lastSeq: number;
  askingModes: string[] | null;
  /** `PATH` and the storage variables of its latest start, and whether a caller gave that environment. */
  environment?: { variables: Record<string, string>; fromCaller: boolean };
  /** The agent's own id for the conversation, and whether there is anything in it to restore. */
  conversation: { id: string; prompted: boolean } | null;
  /** The ids of the conversations that could not be restored, oldest first. */
  lostConversations?: string[];
  /** It was restarted without its caller's environment, which the next turn has yet to say. */
  lostEnvironment?: boolean;
  /** Why the conversation was lost, until the next turn has said so. */
  lostContext: string | null;
  run: Run | null;
  turn: Turn | null;
  lastTurn: Session["lastTurn"];
  queued: number;
  pending: StoredRequest[];
}

/** The record of a session that has not run yet. */
export function newRecord(spec: SessionSpec): SessionRecord {
  const now = new Date().toISOString();
  return {
    ...spec,
    life: "new",
    createdAt: now,
    updatedAt: now,
    closedAt: null,
    lastSeq: 0,
    askingModes: null,
    conversation: null,
    lostContext: null,
    run: null,
    turn: null,
    lastTurn: null,
    queued: 0,
    pending: [],
  };
}

function statusOf(record: SessionRecord): Status {
  if (record.life === "closed") return "closed";
  if (record.pending.length > 0) return "waiting";
  if (record.turn || record.queued > 0) return "running";
  if (record.run) return "ready";
  return record.life === "crashed" ? "crashed" : "stopped";
}

/** The session as clients see it. */
export function summarize(record: SessionRecord, revision: number): Session {
  return {
    sessionId: record.id,
    name: record.name,
    host: null,
    ref: record.name,
    harness: record.harness,
    model: record.model,
    effort: record.effort,
    cwd: record.cwd,
    policy: record.policy,
    mode: record.mode,
    status: statusOf(record),
    shared: record.shared,
    tags: { ...record.tags },
    queued: record.queued,
    lastSeq: record.lastSeq,
    createdAt: record.createdAt,
    updatedAt: record.updatedAt,
    pid: record.run?.process?.pid ?? null,
    branch: record.worktree?.branch ?? null,
    promptId: record.turn?.promptId ?? null,
    lastTurn: record.lastTurn,
    lostConversations: record.lostConversations?.slice(),
    pending: record.pending.map(({ call: _call, options: _options, paths: _paths, ...request }) => request),
    revision,
  };
}
