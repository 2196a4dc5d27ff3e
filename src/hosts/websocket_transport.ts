// @ts-types="@types/ws"
import { WebSocket } from "ws";
import { isLoopback } from "../config/addresses.ts";
import type { HostTokens } from "../config/tokens.ts";
import { Failure, messageOf } from "../protocol/failure.ts";
import { MAX_REPLY_BYTES } from "../protocol/limits.ts";
import { websocketChannel } from "../protocol/websocket_channel.ts";
import { acpmux } from "../system/shell_words.ts";
import type { Transport } from "./transport.ts";
import { readPlainFile } from "../system/files.ts";

/** Connects to a host's listener. `ca` is a file of certificates to trust. Aborting `signal` drops the socket. */
export function dialWebSocket(
  name: string,
  url: URL,
  tokens: HostTokens,
  ca: string | undefined,
  signal: AbortSignal,
): Promise<Transport> {
  const secure = url.protocol === "wss:" || isLoopback(url.hostname);
  const withheld = tokens.peerToken !== undefined && !secure;
  const socket = new WebSocket(url, {
    headers: {
      ...tokens.token && { authorization: `Bearer ${tokens.token}` },
      ...tokens.peerToken && secure && { "x-acpmux-peer-token": tokens.peerToken },
    },
    ca: ca === undefined ? undefined : readAuthority(name, ca),
    maxPayload: MAX_REPLY_BYTES,
    perMessageDeflate: false,
  });
  signal.addEventListener("abort", () => socket.terminate());
  if (signal.aborted) queueMicrotask(() => socket.terminate());
  return new Promise((resolve, reject) => {
    socket.on(
      "error",
      (error) => reject(dialFailure(name, url, signal.aborted ? "it did not answer in time" : error.message)),
    );
    socket.once("upgrade", ({ socket: wire }) =>
      socket.once("open", () =>
        resolve({
          channel: websocketChannel(socket),
          received: () => wire.bytesRead,
          note: withheld ? "the peer token is sent only over wss:// or loopback" : undefined,
        })));
  });
}

function readAuthority(name: string, file: string): string {
  try {
    return readPlainFile(file);
  } catch (cause) {
    throw new Failure("host.tls", `cannot read the certificate for ${name}: ${messageOf(cause)}`, {
      host: name,
    }, { cause });
  }
}

function dialFailure(name: string, url: URL, cause: string): Failure {
  const prefix = `cannot reach ${name} at ${url.origin}`;
  const onHost = (...args: string[]) => ({ host: name, try: acpmux(...args), runOn: name });
  if (/response: 401/.test(cause)) {
    const again = acpmux("host", "add", name, url.origin, "--token", "TOKEN");
    return new Failure(
      "host.unauthorized",
      `${prefix}: it refused the token; get it there, then run ${again}`,
      onHost("token"),
    );
  }
  if (/response: 403/.test(cause)) {
    const why =
      `it does not answer to this name; add "${url.hostname}" to websocket.allowedHosts in its config`;
    return new Failure("host.forbidden", `${prefix}: ${why}`, { host: name });
  }
  if (/certificate|issuer|self.signed|altnames/i.test(cause)) {
    return new Failure(
      "host.tls",
      `${prefix}: ${cause}; give its certificate with acpmux host add --ca FILE`,
      { host: name },
    );
  }
  return new Failure(
    "host.unreachable",
    `${prefix}: ${cause}`,
    onHost("daemon", "start"),
  );
}
