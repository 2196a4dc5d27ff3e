import type { IncomingMessage } from "node:http";
import { isLoopback } from "../config/addresses.ts";
import type { Channel } from "../protocol/channel.ts";
import type { admit, UpgradeRequest } from "./admission.ts";
import { bindHttpServer, type BoundServer, type HttpOptions, turnAway } from "./http_server.ts";

/** Where to listen, and what to do with each request. */
export interface ServerOptions extends Pick<HttpOptions, "host" | "port" | "tls"> {
  admit(upgrade: UpgradeRequest): ReturnType<typeof admit>;
  serve(channel: Channel, role: "peer" | "remote"): void;
}

/** Binds the WebSocket listener. Nobody gets a byte of data before `admit` has let them in. */
export function bindWebSocketServer({ admit, serve, ...address }: ServerOptions): Promise<BoundServer> {
  const judge = ({ headers, socket }: IncomingMessage) =>
    admit({
      host: headers.host,
      origin: headers.origin,
      authorization: headers.authorization,
      peerToken: headers["x-acpmux-peer-token"]?.toString(),
      confidential: address.tls !== undefined || isLoopback(socket.remoteAddress ?? ""),
    });
  return bindHttpServer({
    ...address,
    request(request) {
      const verdict = judge(request);
      turnAway(request.socket, typeof verdict === "number" ? verdict : 426);
    },
    upgrade(request) {
      const verdict = judge(request);
      return typeof verdict === "number" ? verdict : (channel) => serve(channel, verdict);
    },
  });
}
