import { denoStream, lineChannel } from "../../protocol/channel.ts";
import { MAX_REPLY_BYTES } from "../../protocol/limits.ts";
import { command } from "../framework/command.ts";

export const demoAgent = command({
  brief: "Be the agent that -m demo runs",
  hidden: true,
  examples: [],
  async run({ io }) {
    const { serveDemoAgent } = await import("../../agents/demo_agent.ts");
    await serveDemoAgent(lineChannel(denoStream(io.stdin, Deno.stdout, () => {}), MAX_REPLY_BYTES));
  },
});
