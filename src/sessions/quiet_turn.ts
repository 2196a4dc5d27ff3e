import { activityOf, type AgentMessage } from "../agents/agent_messages.ts";
import type { Turn } from "./life.ts";

/** Such a turn is over after this much silence: briefly after reply text, and otherwise at length. */
const QUIET_MS = { afterReply: 3000, atWork: 120_000 };

/** Tells when a turn whose end the agent does not announce is over. */
export class QuietTurn {
  #heardAt: number;
  /** A daemon that has just taken the turn over has heard nothing, and must not wait long for a turn that is over. */
  #afterReply = true;

  constructor(private readonly now = () => performance.now()) {
    this.#heardAt = now();
  }

  /** A prompt has been steered in, so its reply has yet to come. */
  expectReply(): void {
    [this.#heardAt, this.#afterReply] = [this.now(), false];
  }

  /** Takes note of what the agent has sent. */
  heard(message: AgentMessage): void {
    const activity = activityOf(message);
    if (activity || message.kind === "response") this.#heardAt = this.now();
    if (activity) this.#afterReply = activity === "reply";
  }

  /** Whether the turn has no response to wait for, and has been silent for long enough. */
  isOver({ call, cancelled }: Turn): boolean {
    const needed = this.#afterReply || cancelled ? QUIET_MS.afterReply : QUIET_MS.atWork;
    return call === null && this.now() - this.#heardAt >= needed;
  }
}
