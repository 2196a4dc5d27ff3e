/** What is stored about a session, apart from its prompts, events and secrets. Part of the database's format. */
import type { ProcessId } from "../system/processes.ts";
import type { Digest } from "../transcript/digest.ts";
import type { MovedTo, PendingRequest, Rules, Session } from "../protocol/shapes.ts";
import { type CallerClass, isObject, type Policy } from "../protocol/vocabulary.ts";
import type { SessionColumns } from "../store/session_rows.ts";
import { entriesIn } from "../system/strict_paths.ts";
import { ownFolderOf, type WorkCopy } from "../workspace/own_folder.ts";
import type { Worktree } from "../workspace/worktree.ts";
import { closedAt, type Life, readyAgent, runOf, statusOf, turnOf, type Waiting } from "./life.ts";

/** What was asked for at a session's start, as changed since, with its own rules. */
export interface SessionSpec extends Rules {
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
  /** Once stored, they are without their variables, which are among the session's secrets. */
  mcpServers: unknown[];
  additionalDirectories: string[];
  meta: Record<string, unknown>;
  /** The names of the variables that are among its secrets. */
  envNames?: string[];
  systemPrompt?: string;
  /** Its folder is a copy of work that was synced, moved or forked. */
  copy?: WorkCopy;
  /** No person has vouched for its files, so its agent must not load their hooks and settings. */
  untrustedFiles?: boolean;
  /** In a folder of the user's, the commit that was checked out at its start. */
  startCommit?: string;
  /** What its folder goes without. */
  warnings?: string[];
  /** Its conversation was begun elsewhere. */
  resumed?: boolean;
  /** Its agent is offered questions. */
  questions?: boolean;
  /** The id of the session whose agent started it. */
  parent?: string;
  /** It was started through `acpmux mcp`, this far below the session `root`. */
  family?: { root: string; depth: number };
  /** Its agent has the tools of `acpmux mcp`. */
  orchestrate?: boolean;
  /** Its preset, and the start options that came from that preset alone, on this machine's own word. */
  preset?: {
    name: string;
    gave: string[];
    /** Its deny and ask rules at the start, for when it has left the config. */
    rules?: Rules;
  };
}

/** The session's conversation is open in the agent's own terminal program. */
export interface NativeHold {
  /** The `acpmux native` that runs the program. */
  holder: ProcessId;
  boot: string;
  /** The keys of the prompts that the conversation had before; null when they are not known. */
  seen: string[] | null;
}

/** The command that runs before the first prompt, until it has succeeded or a prompt has been told that it failed. */
export interface Setup {
  /** It is the check with this id, and not the session's setup. */
  check?: string;
  command: string;
  /** A person typed it. */
  typed: boolean;
  phase: "due" | "asking" | "approved" | "running" | "failed";
  /** While it runs: its process, and how much of its output is in the event log. */
  process?: ProcessId;
  offset?: number;
  /** Why it failed. */
  problem?: string;
}

/** What went into a move's parcel, of one checkout. */
export interface MovedFiles {
  path: string;
  work: string;
  head: string | null;
}

/**
 * A session's part in a move. At the source it is `asked` until the turn has ended, and then `leaving` until it has
 * `moved` or `stayed`. That decision is the move's, and the copy at the target is `arriving` until it has heard it.
 */
export type Move =
  | { id: string; phase: "asked" | "arriving" | "stayed" }
  | { id: string; phase: "leaving"; sent?: MovedFiles[]; leavesFiles?: boolean }
  /** `sent` and `leavesFiles` stay, so that a later daemon can deal with the folder. */
  | { id: string; phase: "moved"; to: MovedTo; sent?: MovedFiles[]; leavesFiles?: boolean };

/** Whether a move keeps the session from beginning a turn. */
export function isMoving({ move }: SessionState): boolean {
  return move?.phase === "asked" || move?.phase === "leaving" || move?.phase === "arriving";
}

/** Whether its folder gets checkpoints. A scratch folder needs none for as long as it has been empty. */
export function takesCheckpoints({ spec, state }: SessionRecord): boolean {
  if (!spec.scratch) return ownFolderOf(spec) !== null;
  try {
    return !!(state.changes ?? state.checkpointProblem) || entriesIn(spec.cwd).length > 0;
  } catch {
    return true;
  }
}

/** Whether the setup command has yet to end. */
export function awaitsSetup({ setup }: SessionState): boolean {
  return setup !== undefined && setup.phase !== "failed";
}

/** What has become of a session, and what is running. */
export interface SessionState {
  life: Life;
  createdAt: string;
  updatedAt: string;
  lastSeq: number;
  lastTurn: Session["lastTurn"];
  /** How many prompts wait. */
  queued: number;
  /** The modes in which its agent asks, as of the agent's latest start; null when that is not known. */
  askingModes: string[] | null;
  /** It has a file of secrets. */
  hasSecrets: boolean;
  /** `PATH` and the storage variables of its latest start, and whether a caller gave that environment. */
  environment: { variables: Record<string, string>; fromCaller: boolean } | null;
  /** The conversation that a restart restores. There is none before the first prompt. */
  conversationId: string | null;
  /** The conversations that could not be restored, oldest first. */
  lostConversations: string[];
  /** What the next turn begins by saying. */
  notices: { kind: "context_lost" | "environment_lost" | "secrets_lost"; message: string }[];
  digest?: Digest;
  failedTurn?: Session["failedTurn"];
  /** Whether its agent takes images, as of the agent's latest start. */
  takesImages?: boolean;
  /** What its agent cannot do as asked, as of the agent's latest start. */
  warnings?: string[];
  /** Which of its rules cannot hold for its agent. */
  ruleWarnings?: string[];
  /** Its agent takes no system prompt, so the next prompt carries it. */
  owesSystemPrompt?: boolean;
  /** What the next prompt tells the agent first, such as the summary of another conversation. */
  handover?: string;
  native?: NativeHold;
  /** Its agent has been ended for being idle. */
  asleep?: boolean;
  /** When the latest turn began. */
  lastTurnAt?: string;
  /** There is a copy of its conversation, which the agent has not used since this time. */
  keptSince?: string;
  /** The event that ended its last turn, until a person has seen that or the next turn begins. */
  unreadSeq?: number;
  /** The event in which its agent last announced its commands. */
  commandsSeq?: number;
  /** How many turns have begun. */
  turns?: number;
  /** A turn has ended, and its checkpoint has yet to be taken. */
  checkpointDue?: boolean;
  changes?: Session["changes"];
  /** Why the last checkpoint could not be taken. */
  checkpointProblem?: string;
  setup?: Setup;
  /** How the last check ended. Without an exit status, `problem` says why. */
  lastCheck?: { id: string; status: number | null; problem?: string };
  move?: Move;
  /** How many prompts wait for a person to release them. */
  held?: number;
}

/** A session's spec and state. */
export interface SessionRecord {
  spec: SessionSpec;
  state: SessionState;
}

/** The state of a session that has not run yet. */
export function initialState(hasSecrets: boolean): SessionState {
  const now = new Date().toISOString();
  return {
    life: { phase: "new" },
    createdAt: now,
    updatedAt: now,
    lastSeq: 0,
    lastTurn: null,
    queued: 0,
    askingModes: null,
    hasSecrets,
    environment: null,
    conversationId: null,
    lostConversations: [],
    notices: [],
  };
}

/** The names of a session's MCP servers. */
export function serverNames({ mcpServers, orchestrate }: SessionSpec): string[] {
  return [...mcpServers.filter(isObject).map(({ name }) => String(name)), ...orchestrate ? ["acpmux"] : []];
}

/** What the store looks a session up by. */
export function columnsOf({ spec: { name, shared }, state }: SessionRecord): SessionColumns {
  return { name, shared, closedAt: closedAt(state.life) };
}

/** The session as clients see it. */
export function summarize({ spec, state }: SessionRecord, revision: number): Session {
  const { life, lostConversations, digest } = state;
  const status = statusOf(life, state.queued + Number(awaitsSetup(state) && runOf(life) !== null));
  return {
    sessionId: spec.id,
    name: spec.name,
    host: null,
    ref: spec.name,
    harness: spec.harness,
    model: spec.model,
    effort: spec.effort,
    cwd: spec.cwd,
    policy: spec.policy,
    mode: spec.mode,
    status: state.asleep && status === "stopped" ? "ready" : status,
    asleep: state.asleep,
    active: runOf(life)?.activity,
    unread: state.unreadSeq === undefined ? undefined : true,
    shared: spec.shared,
    tags: spec.tags,
    queued: state.queued,
    lastSeq: state.lastSeq,
    createdAt: state.createdAt,
    updatedAt: state.updatedAt,
    pid: readyAgent(life)?.process.pid ?? null,
    branch: (spec.copy ?? spec.worktree)?.branch ?? null,
    promptId: turnOf(life)?.promptId ?? null,
    lastTurn: state.lastTurn,
    failedTurn: state.failedTurn,
    title: digest?.title ?? null,
    lastLine: digest?.lastLine?.trimEnd() ?? null,
    plan: digest?.plan ?? null,
    usage: digest?.usage ?? null,
    parent: spec.parent,
    family: spec.family?.root,
    preset: spec.preset?.name,
    warnings: (spec.warnings ?? state.warnings ?? state.ruleWarnings) &&
      [...spec.warnings ?? [], ...state.warnings ?? [], ...state.ruleWarnings ?? []],
    changes: state.changes,
    held: state.held,
    moving: isMoving(state) || undefined,
    movedTo: state.move?.phase === "moved" ? state.move.to : undefined,
    native: state.native && true,
    lostConversations: lostConversations.length > 0 ? [...lostConversations] : undefined,
    pending: (runOf(life)?.waiting ?? []).map(pendingOf),
    revision,
  };
}

function pendingOf(waiting: Waiting): PendingRequest {
  const { type, id, seq, title, kind, detail, allowOption, because, fields, promptId, createdAt } = waiting;
  return { type, id, seq, title, kind, detail, allowOption, because, fields, promptId, createdAt };
}
