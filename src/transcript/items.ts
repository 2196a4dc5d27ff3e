/**
 * What a transcript is made of. An item's `seq` is that of the event that began it, and identifies it. All text
 * is as the agent gave it, so whoever shows it has to make it inert.
 */
import type { FieldValues, QuestionField } from "../protocol/shapes.ts";

/** What a person or a script sent. A block that is not text is named, as `describeMedia` does. */
export interface Prompt {
  type: "prompt";
  seq: number;
  text: string;
  /** Whether it joined a turn that was already running. */
  steered: boolean;
}

/** An unbroken run of the agent's reply, or of its reasoning. */
export interface AgentText {
  type: "message" | "thought";
  seq: number;
  text: string;
}

/** A block that is not text. */
export interface Media {
  /** `image`, `audio`, `link`, `resource`, or a newer type of block. */
  kind: string;
  /** Each of these is empty when the block does not say. */
  name: string;
  uri: string;
  mimeType: string;
  /** A link has none. */
  content?: { base64: string } | { text: string };
}

/** Media in the agent's reply. */
export interface ReplyMedia extends Media {
  type: "media";
  seq: number;
}

/** What a tool call has printed. The agent may not say how a command ended. */
export interface CommandResult {
  output: string;
  exitStatus: number | undefined;
  signal: string | undefined;
}

/** The change to one file. `oldText` is empty for a new file. */
export interface FileDiff {
  path: string;
  oldText: string;
  newText: string;
}

/** What a tool call does, as far as the agent has said. */
export interface ToolDetails {
  /** The agent's own id for the call. */
  id: string;
  title: string | undefined;
  /** ACP's class of tool, such as `edit` or `execute`. */
  kind: string | undefined;
  /** The command with its arguments, as a shell line. It is empty when the call names none. */
  command: string;
  paths: string[];
  diffs: FileDiff[];
  /** The call's blocks of text, such as its output or a plan to approve. */
  texts: string[];
  media: Media[];
  /** The tool's arguments, whose shape is the tool's own. */
  input: unknown;
  /** The fields of `input` that `command` was made from. */
  commandFields: string[];
}

/** A call is `unfinished` when the transcript stopped following it before the agent reported its end. */
export type ToolStatus = "pending" | "running" | "completed" | "failed" | "unfinished";

/** A tool call, with all of its updates so far. */
export interface ToolCall extends ToolDetails, CommandResult {
  type: "tool_call";
  seq: number;
  status: ToolStatus;
  /** Whether the agent has yet to give the call's input, in which case the title may be a placeholder. */
  awaitsInput: boolean;
  /** Whether a request has asked a person about this call. */
  asked: boolean;
}

/** One step of a plan. */
export interface PlanEntry {
  text: string;
  status: "pending" | "running" | "completed";
}

/** The agent's plan. A turn has at most one, which each revision replaces. */
export interface Plan {
  type: "plan";
  seq: number;
  entries: PlanEntry[];
}

/** A permission request. */
export interface PermissionRequest {
  type: "request";
  seq: number;
  id: string;
  /** The daemon's short title and kind for the request, which are never missing. */
  title: string;
  kind: string;
  call: ToolDetails;
  options: { optionId: string; kind: string; name?: string }[];
  /** This is false when the policy answered at once. */
  asked: boolean;
}

/** A question from the agent. */
export interface Question {
  type: "question";
  seq: number;
  id: string;
  message: string;
  fields: QuestionField[];
}

/** The answer to a request or a question. It is an item by itself, because a reader may have begun after the request. */
export interface Answer {
  type: "answer";
  seq: number;
  requestId: string;
  title: string;
  answer: string;
  by: string;
  /** The rules that gave the answer, if any did. */
  rules?: string[];
  /** What a question was answered with, by the names of its fields. */
  values?: FieldValues;
}

/** Something that acpmux itself says about the session. */
export interface Notice {
  type: "notice";
  seq: number;
  text: string;
}

/** The end of a turn, or of a prompt that was dropped from the queue. */
export interface TurnEnd {
  type: "turn_end";
  seq: number;
  stopReason: string;
  error: string | undefined;
  /** Whether the agent was ended to stop the turn. */
  forced: boolean;
}

/** The items that are always given whole. */
type WholeItem =
  | Prompt
  | ToolCall
  | Plan
  | PermissionRequest
  | Question
  | Answer
  | ReplyMedia
  | Notice
  | TurnEnd;

/** One entry of a transcript. */
export type Item = WholeItem | AgentText;

/** More text for the message or thought `seq`. The text is empty for a chunk that has none, such as an image. */
export interface TextChunk {
  type: "text";
  of: AgentText["type"];
  seq: number;
  text: string;
  /** The agent's own id for the message, if this chunk has one. */
  messageId: string | undefined;
}

/**
 * What an event does to a transcript. A whole item replaces any earlier one with its `seq`. Two changes alter no
 * item: `message_end` says that the next text of the reply is a new message, and `tool_start` that the agent has
 * announced the call which follows as an item.
 */
export type TranscriptChange = WholeItem | TextChunk | { type: "message_end" } | {
  type: "tool_start";
  call: ToolCall;
};

/** Applies a change to the items that a screen keeps, by `seq`. The map's order is the transcript's. */
export function applyChange(items: Map<number, Item>, change: TranscriptChange): void {
  if (change.type === "message_end" || change.type === "tool_start") return;
  if (change.type !== "text") return void items.set(change.seq, change);
  if (change.text === "") return;
  const { of: type, seq, text } = change;
  const earlier = items.get(seq);
  items.set(seq, { type, seq, text: earlier?.type === type ? earlier.text + text : text });
}
