/** The HTTP server under the listener and under the page. A connection that has not proved anything gets little. */
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { AddressInfo, Socket } from "node:net";
// @ts-types="@types/ws"
import { WebSocketServer } from "ws";
import type { Channel } from "../protocol/channel.ts";
import { MAX_MESSAGE_BYTES, UNAUTHENTICATED_BYTES, UNAUTHENTICATED_MS } from "../protocol/limits.ts";
import { websocketChannel } from "../protocol/websocket_channel.ts";

const KEEPALIVE_MS = 30_000;

/** Where to listen, and what to do with each request. */
export interface HttpOptions {
  host: string;
  port: number;
  tls?: { cert: string; key: string };
  /** How many connections may be open that have not become a WebSocket. The oldest makes room for a new one. */
  maxUnproved?: number;
  request(request: IncomingMessage, response: ServerResponse): void;
  /** What takes the WebSocket, or the HTTP status that turns it away. */
  upgrade(request: IncomingMessage): Upgrade | Promise<Upgrade>;
}
type Upgrade = number | ((channel: Channel) => void);

/** A server that is listening. */
export interface BoundServer {
  port: number;
  close(): void;
}

/** Answers with a status alone, and hangs up. */
export function turnAway(socket: Socket, status: number): void {
  const challenge = status === 401 ? "WWW-Authenticate: Bearer\r\n" : "";
  const answer = `HTTP/1.1 ${status} ${
    STATUS_CODES[status]
  }\r\n${challenge}Connection: close\r\nContent-Length: 0\r\n\r\n`;
  socket.end(answer, () => socket.destroy());
}

/** Binds a server. A connection that has not become a WebSocket in time is closed. */
export async function bindHttpServer(options: HttpOptions): Promise<BoundServer> {
  const { tls, maxUnproved = Infinity } = options;
  const settings = { maxHeaderSize: UNAUTHENTICATED_BYTES };
  const server = tls
    ? (await import("node:https")).createServer({ ...settings, ...tls })
    : createServer(settings);
  const upgrades = new WebSocketServer({
    noServer: true,
    maxPayload: MAX_MESSAGE_BYTES,
    clientTracking: false,
  });
  // By the far end's address, since under TLS a request has another socket object than its connection.
  const unproved = new Map<string, { socket: Socket; deadline: ReturnType<typeof setTimeout> }>();
  const farEnd = (socket: Socket) => `${socket.remoteAddress} ${socket.remotePort}`;
  const forget = (key: string) => {
    clearTimeout(unproved.get(key)?.deadline);
    unproved.delete(key);
  };
  const drop = (key: string) => {
    unproved.get(key)?.socket.destroy();
    forget(key);
  };

  server.on("connection", (socket: Socket) => {
    const key = farEnd(socket);
    drop(key);
    if (unproved.size >= maxUnproved) drop(unproved.keys().next().value!);
    unproved.set(key, { socket, deadline: setTimeout(() => drop(key), UNAUTHENTICATED_MS) });
    socket.on("close", () => unproved.get(key)?.socket === socket && forget(key));
  });
  server.on("request", options.request);
  server.on("upgrade", async (request, _socket, head) => {
    const { socket } = request;
    socket.on("error", () => {}); // It closes by itself.
    const verdict = await options.upgrade(request);
    if (typeof verdict === "number") return turnAway(socket, verdict);
    upgrades.handleUpgrade(request, socket, head, (websocket) => {
      forget(farEnd(socket));
      socket.setKeepAlive(true, KEEPALIVE_MS);
      verdict(websocketChannel(websocket));
    });
  });
  await new Promise<void>((resolve, reject) =>
    server.on("error", reject).listen(options.port, options.host, resolve)
  );
  return {
    port: (server.address() as AddressInfo).port,
    close() {
      server.close();
      [...unproved.keys()].forEach(drop);
    },
  };
}
