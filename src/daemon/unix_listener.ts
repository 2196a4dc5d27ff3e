import { createServer, type Socket } from "node:net";
import { lineChannel } from "../protocol/channel.ts";
import { Failure } from "../protocol/failure.ts";
import { MAX_MESSAGE_BYTES } from "../protocol/limits.ts";
import type { Rpc } from "../protocol/rpc.ts";
import { removeIfPresent } from "../system/files.ts";
import { isPrivateFolder } from "../system/home.ts";
import { setCloseOnExec, socketPeer } from "../system/libc.ts";
import { parentOf } from "../system/paths.ts";
import { serveConnection } from "./connection.ts";
import type { Services } from "./services.ts";

/** Serves the owner-only socket, adding each connection to `connections` while it lasts. Hold the daemon's lock. */
export async function listenOnSocket(services: Services, connections: Set<Rpc>): Promise<() => void> {
  const path = services.home.socket;
  const folder = parentOf(path);
  Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (!isPrivateFolder(Deno.lstatSync(folder))) {
    throw new Failure(
      "daemon.start_failed",
      `${folder} must be a folder that only you can enter, to hold the socket`,
    );
  }
  removeIfPresent(path);
  // `node:net` rather than `Deno.listen`, because it shows the descriptor that tells who is calling.
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    socket.on("error", () => {}); // The read loop ends on it.
    const stream = {
      chunks: socket.iterator({ destroyOnReturn: false }),
      write: (bytes: Uint8Array) => new Promise((resolve) => socket.write(bytes, resolve)),
      close: () => void socket.destroy(),
    };
    const pid = socketPeer((socket as Socket & { _handle: { fd: number } })._handle.fd);
    const rpc = serveConnection(lineChannel(stream, MAX_MESSAGE_BYTES), { pid }, services);
    connections.add(rpc);
    rpc.closed.then(() => connections.delete(rpc));
  });
  await new Promise<void>((resolve, reject) => server.on("error", reject).listen(path, resolve));
  // `node:net` opens it without close-on-exec. An agent that held it would keep a dead daemon's socket accepting.
  setCloseOnExec();
  Deno.chmodSync(path, 0o600);
  return () => void server.close();
}
