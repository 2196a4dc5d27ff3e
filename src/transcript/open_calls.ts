import { isObject } from "../protocol/vocabulary.ts";
import { CommandOutput } from "./command_output.ts";
import type { ToolCall, ToolStatus } from "./items.ts";
import { DESCRIBING_FIELDS, toolCallId, toolDetails } from "./tool_details.ts";
import type { Update } from "./updates.ts";

/** Beyond this many open calls the oldest is given up, so that an agent which never ends any cannot fill memory. */
export const MAX_OPEN_CALLS = 1000;

/** The tool calls that are under way. A call is forgotten as soon as it ends. */
export class OpenCalls {
  /** By id: each call's item, and the latest value of each of its ACP fields. */
  readonly #open = new Map<string, { call: ToolCall; fields: Update; output: CommandOutput }>();

  /** The calls, oldest first. */
  get all(): ToolCall[] {
    return [...this.#open.values()].map(({ call }) => call);
  }

  /** Whether the update is to a call that is under way. */
  knows(update: Update): boolean {
    return this.#open.has(toolCallId(update));
  }

  /** Applies an update to its call, or begins one at `seq`. Returns the call as it now stands. */
  merge(update: Update, seq: number): ToolCall {
    const id = toolCallId(update);
    const { call: earlier, fields = {}, output = new CommandOutput() } = this.#open.get(id) ?? {};
    for (const name of ["toolCallId", "status", ...DESCRIBING_FIELDS]) {
      fields[name] = update[name] ?? fields[name];
    }
    output.add(update, fields);
    const call: ToolCall = {
      type: "tool_call",
      seq: earlier?.seq ?? seq,
      ...toolDetails(fields),
      ...output.result,
      status: statusOf(fields),
      awaitsInput: awaitsInput(fields),
      asked: earlier?.asked ?? false,
    };
    if (!hasEnded(call)) {
      this.#open.set(id, { call, fields, output });
      return call;
    }
    this.#open.delete(id);
    // The last update often replaces the diff with the tool's output.
    return earlier && call.diffs.length === 0 ? { ...call, diffs: earlier.diffs } : call;
  }

  /** Records that a request has asked a person about the call with this id. */
  markAsked(id: string): void {
    const open = this.#open.get(id);
    if (open) open.call = { ...open.call, asked: true };
  }

  /** Forgets all but the newest `keep` calls, and returns those that it forgot as unfinished. */
  giveUp(keep: number): ToolCall[] {
    const unfinished: ToolCall[] = [];
    for (const [id, { call }] of this.#open) {
      if (this.#open.size <= keep) break;
      this.#open.delete(id);
      unfinished.push({ ...call, status: "unfinished" });
    }
    return unfinished;
  }
}

/** Whether the call will not change again. */
export function hasEnded({ status }: ToolCall): boolean {
  return status !== "pending" && status !== "running";
}

/** A status that is not known counts as running. */
function statusOf(fields: Update): ToolStatus {
  const status = fields.status ?? "pending";
  return status === "pending" || status === "completed" || status === "failed" ? status : "running";
}

function awaitsInput({ status, rawInput }: Update): boolean {
  if ((status ?? "pending") !== "pending") return false;
  return isObject(rawInput) ? Object.keys(rawInput).length === 0 : status === "pending" && !rawInput;
}
