/** A session's life, as a state machine. It is pure, and its shapes are part of the database's format. */
import type { CallId } from "../agents/agent_messages.ts";
import type { FieldValues, PendingRequest, QuestionField } from "../protocol/shapes.ts";
import type { Status } from "../protocol/vocabulary.ts";
import type { ProcessId } from "../system/processes.ts";

/** A permission request that waits, with what answering it takes. */
export interface WaitingPermission extends PendingRequest {
  type: "permission";
  call: CallId;
  options: { optionId: string; kind: string }[];
  /** The files that it would change; empty when they are not all known. */
  paths: string[];
  /** It came as a form, which these values accept. */
  formValues?: FieldValues;
  /** It is for the setup command, so the agent knows nothing of it. */
  setup?: boolean;
}

/** A question that waits. */
export interface WaitingQuestion extends PendingRequest {
  type: "question";
  call: CallId;
  fields: QuestionField[];
}

/** Something that an agent has asked and that waits for an answer. Each kind has its own `type`. */
export type Waiting = WaitingPermission | WaitingQuestion;

/** What is known of one process of a session's agent. */
export interface Run {
  boot: string;
  /** How much of its output is in the event log. */
  offset: number;
  /** The number of the last message to it. A request's number is also its JSON-RPC id. */
  sent: number;
  /** Its settings may differ from the spec's, and are applied again before the next prompt. */
  settingsStale: boolean;
  /** It can take a prompt into a running turn. */
  steering: boolean;
  /** The prompts that are being steered in, by request number. */
  steers: Record<number, string>;
  /** Its latest update was reply text. That helps to detect the end of an `endsWhenQuiet` turn. */
  afterReply?: boolean;
  waiting: Waiting[];
  /** Its messages have `jsonrpc`. */
  strict?: boolean;
  /** What it has said of how to log in. */
  loginHelp?: string;
  /** The fingerprint of the rules that its own settings were given. */
  ownRules?: string;
  /** It can restore a conversation. */
  restores?: boolean;
  /** It has a login's environment. Otherwise `addedEnv` names what it got on top of its caller's, unless that hid some. */
  hasLoginEnv?: boolean;
  addedEnv?: string[];
  /** The process clock as its first turn or setup command began. */
  firstTurnAt?: number;
  /** It is at work outside any turn, as Claude Code is when a background command has ended. */
  activity?: boolean;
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
  /** Why a request was denied. The agent has been asked to stop, and is then told this in the same turn. */
  followUp?: string;
  /** Its events come after this sequence number. */
  since: number;
  /** How many requests it has made, and how many of them were denied. */
  asked: number;
  denied: number;
  cancelled: boolean;
  contextLost: boolean;
  /** Its prompt carries a summary, or a system prompt that the agent takes in no other way. */
  hasPreamble?: boolean;
  /** A person picked an option of a request to switch mode, so the next mode is theirs. */
  maySwitchMode: boolean;
}

/** The phases with no agent. A session is `new` until its start has been acknowledged. */
export type NoAgentPhase =
  | { phase: "new" }
  | { phase: "stopped" }
  | { phase: "crashed" }
  | { phase: "closed"; at: string };

/** An agent that has been set up. `conversationId` is its own id for the conversation. */
export interface ReadyAgent {
  run: Run;
  process: ProcessId;
  conversationId: string;
}

/** Where a session is in its life. A start that fails falls back to `previous`. */
export type Life =
  | NoAgentPhase
  | { phase: "starting"; run: Run; previous: NoAgentPhase }
  | { phase: "idle" } & ReadyAgent
  | { phase: "working"; turn: Turn } & ReadyAgent;

/** What moves a session from one phase to another. */
export type LifeEvent =
  | { type: "spawned"; run: Run }
  | { type: "ready"; process: ProcessId; conversationId: string }
  | { type: "turn began"; turn: Turn }
  | { type: "turn ended" }
  | { type: "agent ended"; crashed: boolean }
  | { type: "killed"; at: string };

/** The phase after an event. @throws {Error} When the event cannot happen in this phase, which is a fault of ours. */
export function nextPhase(life: Life, event: LifeEvent): Life {
  const next = transition(life, event);
  if (!next) throw new Error(`"${event.type}" cannot happen to a session that is ${life.phase}`);
  return next;
}

function transition(life: Life, event: LifeEvent): Life | undefined {
  switch (life.phase) {
    case "starting": {
      const { run, previous } = life;
      if (event.type === "ready") {
        return { phase: "idle", run, process: event.process, conversationId: event.conversationId };
      }
      if (event.type !== "agent ended") return undefined;
      return event.crashed && previous.phase === "stopped" ? { phase: "crashed" } : previous;
    }
    case "idle":
      if (event.type === "turn began") return { ...life, phase: "working", turn: event.turn };
      return event.type === "agent ended" ? { phase: event.crashed ? "crashed" : "stopped" } : undefined;
    case "working": {
      const { run, process, conversationId } = life;
      return event.type === "turn ended" ? { phase: "idle", run, process, conversationId } : undefined;
    }
    default:
      if (event.type === "spawned") return { phase: "starting", run: event.run, previous: life };
      if (event.type !== "killed") return undefined;
      return life.phase === "closed" ? life : { phase: "closed", at: event.at };
  }
}

/** The agent's run, in the phases that have one. */
export function runOf(life: Life): Run | null {
  return "run" in life ? life.run : null;
}

/** The agent, once it has been set up. */
export function readyAgent(life: Life): ReadyAgent | null {
  return "process" in life ? life : null;
}

/** The running turn. */
export function turnOf(life: Life): Turn | null {
  return life.phase === "working" ? life.turn : null;
}

/** Whether the session's first start has yet to be acknowledged. */
export function isNew(life: Life): boolean {
  return (life.phase === "starting" ? life.previous : life).phase === "new";
}

/** When the session was killed; null if it is open. One that is being opened again is closed until that has worked. */
export function closedAt(life: Life): string | null {
  const settled = life.phase === "starting" ? life.previous : life;
  return settled.phase === "closed" ? settled.at : null;
}

/** The status that clients see, with `queued` prompts waiting. */
export function statusOf(life: Life, queued: number): Status {
  if (closedAt(life) !== null) return "closed";
  const run = runOf(life);
  if (run?.waiting.length) return "waiting";
  if (life.phase === "working" || queued > 0) return "running";
  if (run) return "ready";
  return life.phase === "crashed" ? "crashed" : "stopped";
}
