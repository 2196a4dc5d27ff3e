import { command } from "../../framework/command.ts";
import { printStatus } from "./print_status.ts";

export const listen = command({
  brief: "Turn the WebSocket listener on or off",
  description: "The address is saved in the config. One beyond loopback needs websocket.tls or " +
    "websocket.allowInsecureNetwork there. Machines that come by ssh need no listener.",
  args: [{ name: "ADDR", brief: "HOST:PORT, where port 0 picks one; or off" }],
  examples: [["acpmux daemon listen 127.0.0.1:47811", "For a tunnel or a proxy"], [
    "acpmux daemon listen off",
    "Close it",
  ]],
  async run(context, _flags, [address]) {
    printStatus(
      context,
      await context.daemon.call("listen", { address: address === "off" ? null : address }),
    );
  },
});
