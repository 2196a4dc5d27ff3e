import { command } from "../../framework/command.ts";
import { BINARY_FLAG, HOME_FLAG } from "./flags.ts";

export const setup = command({
  brief: "Put acpmux on a machine that you reach by ssh, and add it",
  description:
    "Copies this binary to ~/.local/bin there, checks it, starts the daemon and adds the host. No port is " +
    "opened and no token is needed. It is safe to repeat, and never waits on a password: ssh has to work with a key.",
  args: [{ name: "DEST", brief: "[USER@]HOST[:PORT], or a Host of your ssh config" }],
  flags: {
    name: { value: "N", brief: "What it is called here", default: "the first part of its host name" },
    root: {
      value: "DIR",
      repeat: true,
      brief: "A folder there in which sessions may start from here; made if missing",
      details: "Quote a ~ so that the host expands it. A relative folder is in the home folder there.",
    },
    binary: BINARY_FLAG,
    home: HOME_FLAG,
  },
  examples: [
    ["acpmux host setup box --root '~/work'", "All that it takes"],
    ["acpmux host setup me@10.0.0.7:2222 --name mini --binary acpmux-darwin-arm64", "Another platform"],
  ],
  run: async (context, flags, [destination]) =>
    await (await import("./install.ts")).setUpHost(context, destination, flags),
});
