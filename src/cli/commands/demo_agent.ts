import { denoStream, lineChannel } from "../../protocol/channel.ts";
import { MAX_REPLY_BYTES } from "../../protocol/limits.ts";
import { command } from "../framework/command.ts";

export const demoAgent = command({
  brief: "Be the agent that -m demo runs",
  hidden: true,
  flags: {
    chat: { value: "ID", brief: "Be its terminal program, on this conversation" },
    login: { brief: "Be its login" },
  },
  examples: [],
  async run({ io }, { chat, login }) {
    if (login) return io.out("The demo agent needs no login.\n");
    const { chatWithDemoAgent, serveDemoAgent } = await import("../../agents/demo/agent.ts");
    const channel = lineChannel(denoStream(io.stdin, Deno.stdout, () => {}), MAX_REPLY_BYTES);
    await (chat === undefined ? serveDemoAgent(channel) : chatWithDemoAgent(channel, chat, io.out));
  },
});
