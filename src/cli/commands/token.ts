import { command } from "../framework/command.ts";
import { table } from "../output/table.ts";

export const token = command({
  brief: "Print the listener's token, or make a peer token",
  description:
    "The token makes a WebSocket caller remote; the peer token on top of it makes the caller a peer. " +
    "Replacing one closes the connections that used the old. ssh hosts need neither.",
  flags: {
    rotate: { brief: "Replace the token" },
    peer: { brief: "Make a new peer token, shown this once" },
  },
  examples: [["acpmux token", "For host add --token"], [
    "acpmux token --peer --json",
    "Both, for your own other machine",
  ]],
  async run(context, { rotate, peer }) {
    const tokens = await context.daemon.call("token", { rotate, peer });
    const { token, peerToken } = tokens;
    context.print(tokens, () => peerToken ? table([["token", token], ["peer-token", peerToken]]) : token);
  },
});
