import { command } from "../../framework/command.ts";
import { HOME_FLAG } from "./flags.ts";

export const add = command({
  brief: "Add a machine that already has acpmux",
  description:
    "A host that is offline is saved all the same, with a warning. Adding it again replaces its tokens.",
  args: [
    { name: "NAME", brief: "What it is called here" },
    {
      name: "URL",
      brief: "ssh://[USER@]HOST[:PORT], ws://HOST:PORT or wss://HOST:PORT; ssh://NAME if omitted",
      optional: true,
    },
  ],
  flags: {
    token: {
      value: "T",
      brief: "What acpmux token prints there",
      conflicts: ["token-file"],
      group: "WebSocket",
    },
    "token-file": {
      value: "F",
      brief: "Read it from a file; what acpmux token --peer prints gives both",
      complete: "file",
      group: "WebSocket",
    },
    "peer-token": {
      value: "T",
      brief: "What acpmux token --peer prints there",
      conflicts: ["peer-token-file"],
      group: "WebSocket",
    },
    "peer-token-file": {
      value: "F",
      brief: "Read the peer token from a file",
      complete: "file",
      group: "WebSocket",
    },
    ca: { value: "FILE", brief: "The certificate to trust for wss://", complete: "file", group: "WebSocket" },
    home: { ...HOME_FLAG, group: "ssh" },
  },
  examples: [
    ["acpmux host add box", "A machine that ssh box reaches"],
    [
      "acpmux host add lab wss://lab.example:47811 --token-file lab.token --ca lab.pem",
      "A daemon's listener",
    ],
  ],
  run: async (context, flags, [name, url]) =>
    await (await import("./add_host.ts")).addHost(context, name, url, flags),
});
