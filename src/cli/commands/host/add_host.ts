import { sshUrl } from "../../../config/addresses.ts";
import { Failure, messageOf } from "../../../protocol/failure.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";
import { remedyLines } from "../../output/failure.ts";

/** The flags of `host add`. */
type AddFlags = {
  [Name in "token" | "token-file" | "peer-token" | "peer-token-file" | "ca" | "home"]?: string;
};

/** Saves a host, and says whether it could be reached. */
export async function addHost(
  context: Context,
  name: string,
  url: string | undefined,
  flags: AddFlags,
): Promise<void> {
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
}

/** Reads a file with one token, or with the two labelled lines that `acpmux token --peer` prints. */
async function readTokens(file: string | undefined): Promise<{ token?: string; peerToken?: string }> {
  try {
    const text = file && (await Deno.readTextFile(file)).trim();
    const [, token = text, peerToken] = /^token\s+(\S+)\s+peer-token\s+(\S+)$/.exec(text ?? "") ?? [];
    return { token, peerToken };
  } catch (cause) {
    throw new Failure("config.unreadable", `cannot read ${file}: ${messageOf(cause)}`, {}, { cause });
  }
}
