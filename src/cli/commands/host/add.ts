import { sshUrl } from "../../../config/addresses.ts";
import { Failure, messageOf } from "../../../protocol/failure.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import { command } from "../../framework/command.ts";
import { remedyLines } from "../../output/failure.ts";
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
  async run(context, flags, [name, url]) {
    using _wait = context.waitingFor(`${name} to answer`, 3000);
    if (url === undefined && name.includes("@")) {
      throw new Failure("name.invalid", `"${name}" is a destination; a host's name comes first`, {
        try: acpmux("host", "add", name.split("@").at(-1)!, sshUrl(name)),
      });
    }
    const both = await readTokens(flags["token-file"]);
    const peer = await readTokens(flags["peer-token-file"]);
    const host = await context.daemon.call("host_add", {
      name,
      url: sshUrl(url ?? name),
      token: flags.token ?? both.token,
      peerToken: flags["peer-token"] ?? peer.peerToken ?? peer.token ?? both.peerToken,
      ca: flags.ca && context.path(flags.ca),
      home: flags.home,
    });
    context.print(
      host,
      () =>
        inertLine(
          `added ${name}${host.connected ? `: acpmux ${host.version}, served as ${host.servedAs}` : ""}`,
        ),
    );
    if (host.note) context.say(`acpmux: warning: ${host.note}`);
    if (host.error) {
      context.say([`acpmux: warning: ${host.error.message}`, ...remedyLines(host.error)].join("\n"));
    }
  },
});

/** A file with one token, or with the two labelled lines that `acpmux token --peer` prints. */
async function readTokens(file: string | undefined): Promise<{ token?: string; peerToken?: string }> {
  try {
    const text = file && (await Deno.readTextFile(file)).trim();
    const [, token = text, peerToken] = /^token\s+(\S+)\s+peer-token\s+(\S+)$/.exec(text ?? "") ?? [];
    return { token, peerToken };
  } catch (cause) {
    throw new Failure("config.unreadable", `cannot read ${file}: ${messageOf(cause)}`, {}, { cause });
  }
}
