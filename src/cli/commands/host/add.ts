import { sshUrl } from "../../../config/addresses.ts";
import { Failure, messageOf } from "../../../protocol/failure.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { command } from "../../command.ts";
import { remedyLines } from "../../render/failure.ts";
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
    "token-file": { value: "F", brief: "Read the token from a file", complete: "file", group: "WebSocket" },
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
    const host = await context.daemon.call("host_add", {
      name,
      url: sshUrl(url ?? name),
      token: flags.token ?? await readToken(flags["token-file"]),
      peerToken: flags["peer-token"] ?? await readToken(flags["peer-token-file"]),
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

async function readToken(file: string | undefined): Promise<string | undefined> {
  try {
    return file === undefined ? undefined : (await Deno.readTextFile(file)).trim();
  } catch (cause) {
    throw new Failure("config.unreadable", `cannot read ${file}: ${messageOf(cause)}`, {}, { cause });
  }
}
