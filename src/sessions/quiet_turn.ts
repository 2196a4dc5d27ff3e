import { activityOf, type AgentMessage } from "../agents/agent_messages.ts";
import type { Run, Turn } from "./life.ts";

/** Such a turn is over after this much silence: briefly after reply text, and otherwise at length. */
const QUIET_MS = { afterReply: 3000, atWork: 120_000 };

/** Tells when a turn whose end the agent does not announce is over. */
export class QuietTurn {
  #heardAt: number;

  constructor(private readonly now = () => performance.now()) {
    this.#heardAt = now();
  }

  /** A prompt has been steered in, so its reply has yet to come. */
  expectReply(run: Run): void {
    [this.#heardAt, run.afterReply] = [this.now(), false];
  }

  /** Takes note of what the agent has sent. */
  heard(run: Run, message: AgentMessage): void {
    const activity = activityOf(message);
    if (activity || message.kind === "response") this.#heardAt = this.now();
    if (activity) run.afterReply = activity === "reply";
  }

  /** Whether the turn has no response or answer to wait for, and has been silent for long enough. */
  isOver({ afterReply, waiting }: Run, { call, cancelled }: Turn): boolean {
    return call === null && this.isSilent({ afterReply: afterReply || cancelled, waiting });
  }

  /** Whether the agent asks nothing, and has been silent for long enough to be taken for idle. */
  isSilent({ afterReply, waiting }: Pick<Run, "afterReply" | "waiting">): boolean {
    return waiting.length === 0 &&
      this.now() - this.#heardAt >= (afterReply ? QUIET_MS.afterReply : QUIET_MS.atWork);
  }
}
