import { createServer, type IncomingMessage, STATUS_CODES } from "node:http";
import type { AddressInfo, Socket } from "node:net";
// @ts-types="@types/ws"
import { WebSocketServer } from "ws";
import { isLoopback } from "../config/addresses.ts";
import type { Channel } from "../protocol/channel.ts";
import { MAX_MESSAGE_BYTES, UNAUTHENTICATED_BYTES, UNAUTHENTICATED_MS } from "../protocol/limits.ts";
import { websocketChannel } from "../protocol/websocket_channel.ts";
import type { admit, UpgradeRequest } from "./admission.ts";

const KEEPALIVE_MS = 30_000;

/** Where to listen, and what to do with each request. */
export interface ServerOptions {
  host: string;
  port: number;
  tls?: { cert: string; key: string };
  admit(upgrade: UpgradeRequest): ReturnType<typeof admit>;
  serve(channel: Channel, role: "peer" | "remote"): void;
}

/** Binds the WebSocket listener. Nobody gets a byte of data before `admit` has let them in. */
export async function bindWebSocketServer(options: ServerOptions): Promise<{ port: number; close(): void }> {
  const { tls } = options;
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
  const deadlines = new Map<string, ReturnType<typeof setTimeout>>();
  const farEnd = (socket: Socket) => `${socket.remoteAddress} ${socket.remotePort}`;

  const judge = ({ headers, socket }: IncomingMessage) =>
    options.admit({
      host: headers.host,
      origin: headers.origin,
      authorization: headers.authorization,
      peerToken: headers["x-acpmux-peer-token"]?.toString(),
      confidential: tls !== undefined || isLoopback(socket.remoteAddress ?? ""),
    });
  const turnAway = (socket: Socket, status: number) => {
    const challenge = status === 401 ? "WWW-Authenticate: Bearer\r\n" : "";
    const answer = `HTTP/1.1 ${status} ${
      STATUS_CODES[status]
    }\r\n${challenge}Connection: close\r\nContent-Length: 0\r\n\r\n`;
    socket.end(answer, () => socket.destroy());
  };

  server.on("connection", (socket: Socket) => {
    const key = farEnd(socket);
    const deadline = setTimeout(() => socket.destroy(), UNAUTHENTICATED_MS);
    deadlines.set(key, deadline);
    socket.on("close", () => {
      clearTimeout(deadline);
      if (deadlines.get(key) === deadline) deadlines.delete(key);
    });
  });
  server.on("request", (request) => {
    const verdict = judge(request);
    turnAway(request.socket, typeof verdict === "number" ? verdict : 426);
  });
  server.on("upgrade", (request, _socket, head) => {
    const { socket } = request;
    socket.on("error", () => {}); // It closes by itself.
    const verdict = judge(request);
    if (typeof verdict === "number") return turnAway(socket, verdict);
    upgrades.handleUpgrade(request, socket, head, (websocket) => {
      clearTimeout(deadlines.get(farEnd(socket)));
      socket.setKeepAlive(true, KEEPALIVE_MS);
      options.serve(websocketChannel(websocket), verdict);
    });
  });
  await new Promise<void>((resolve, reject) =>
    server.on("error", reject).listen(options.port, options.host, resolve)
  );
  return { port: (server.address() as AddressInfo).port, close: () => void server.close() };
}
