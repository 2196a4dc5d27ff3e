import { denoStream } from "../../protocol/channel.ts";
import { Failure } from "../../protocol/failure.ts";
import { delay } from "../../system/waiting.ts";
import type { Context } from "../framework/context.ts";
import { connectOrStart } from "../framework/daemon_client.ts";

/** How long the daemon's last answers may take once the far side has stopped sending. */
const LAST_ANSWERS_MS = 1000;

/** Copies bytes between stdio and the daemon, on a connection whose first message has made it a peer's for good. */
export async function bridge(context: Context): Promise<void> {
  const socket = await connectOrStart(context);
  const daemon = denoStream(socket, socket, () => {});
  const far = denoStream(context.io.stdin, Deno.stdout, () => {});
  await daemon.write(new TextEncoder().encode('{"jsonrpc":"2.0","id":0,"method":"_acpmux/link"}\n'));
  const answer = new Uint8Array(4096);
  const size = await socket.read(answer);
  if (size === null) throw new Failure("daemon.disconnected", "the daemon closed the link");
  const { error } = JSON.parse(new TextDecoder().decode(answer.subarray(0, size)).split("\n")[0]!);
  if (error) throw Failure.fromWire(error, "internal");

  const copy = async (from: typeof far, to: typeof far) => {
    try {
      for await (const chunk of from.chunks) await to.write(chunk);
    } catch {
      // Either end going away ends the link, which the far side notices and redials.
    }
  };
  await Promise.race([copy(daemon, far), copy(far, daemon).then(() => delay(LAST_ANSWERS_MS))]);
}
