/** The page's listener. Without a paired key it gives the page's own files, and takes a pairing code. */
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Channel } from "../../protocol/channel.ts";
import { Failure } from "../../protocol/failure.ts";
import { hostIn, isOwnName } from "../admission.ts";
import { bindHttpServer, type BoundServer, type HttpOptions } from "../http_server.ts";
import type { Login } from "./login.ts";
import { type PageFile, pageFiles } from "./page_files.ts";

const MAX_BODY_BYTES = 1024;
const MAX_UNPROVED_CONNECTIONS = 256;
/** How many requests one address may make in a period, apart from those of a paired device's login. */
const RATE = { requests: 200, ms: 10_000 };

const POLICY = [
  "default-src 'none'",
  ...["script", "style", "connect", "manifest", "worker"].map((kind) => `${kind}-src 'self'`),
  "img-src 'self' data:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join("; ");
const HEADERS = {
  "Content-Security-Policy": POLICY,
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Resource-Policy": "same-origin",
  "Referrer-Policy": "same-origin",
  "X-Content-Type-Options": "nosniff",
  "X-Frame-Options": "DENY",
  "Cache-Control": "no-cache",
  // A connection that is not a WebSocket has little time, so none is used twice.
  "Connection": "close",
};
const FOREIGN_HOST =
  "acpmux does not know this address. On its machine, run: acpmux web --url https://THIS-NAME\n";

export interface PageOptions extends Pick<HttpOptions, "host" | "port" | "tls"> {
  login: Login;
  /** The origin in front of it, as the config has it now. */
  frontOrigin(): string | undefined;
  serve(channel: Channel, key: string): void;
}

export function bindPageServer({ login, frontOrigin, serve, ...address }: PageOptions): Promise<BoundServer> {
  const files = pageFiles();
  let period = { from: 0, counts: new Map<string | undefined, number>() };

  function isTooOften({ socket: { remoteAddress } }: IncomingMessage): boolean {
    if (performance.now() - period.from > RATE.ms) period = { from: performance.now(), counts: new Map() };
    const count = (period.counts.get(remoteAddress) ?? 0) + 1;
    period.counts.set(remoteAddress, count);
    return count > RATE.requests;
  }

  /** The origins that the page can have for a request with this `Host`. A foreign one has none. */
  function originsOf({ headers }: IncomingMessage): string[] {
    const [host, front] = [hostIn(headers.host, address.tls ? "https:" : "http:"), frontOrigin()];
    const own = host && isOwnName(host.hostname, address.host) ? [host.origin] : [];
    // A proxy passes on either the browser's `Host`, or this server's own address.
    return front && (own.length > 0 || host?.hostname === new URL(front).hostname) ? [...own, front] : own;
  }

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, headers, url = "" } = request;
    const send = (status: number, body: string | Uint8Array = "", more = {}) =>
      void response.writeHead(status, { ...HEADERS, "Content-Type": "text/plain", ...more }).end(body);
    const [origins, file] = [originsOf(request), files.get(url.split("?")[0]!)];
    const isPost = method === "POST" && (url === "/pair" || url === "/challenge");
    const isOwn = origins.length > 0 && (headers.origin ? origins.includes(headers.origin) : !isPost);
    if (!(isOwn && isPost && url === "/challenge") && isTooOften(request)) return send(429);
    if (!isOwn) return send(403, FOREIGN_HOST);
    if (file && (method === "GET" || method === "HEAD")) return send(...fileAnswer(file, request));
    if (!isPost) return send(404);
    if (!(Number(headers["content-length"]) <= MAX_BODY_BYTES)) return send(413);
    const json = { "Content-Type": "application/json", "Cache-Control": "no-store" };
    try {
      const body = await new Response(ReadableStream.from(request)).json().catch(() => null);
      send(200, JSON.stringify(url === "/pair" ? await login.pair(body) : login.challenge(body)), json);
    } catch (error) {
      if (url === "/challenge" && isTooOften(request)) return send(429);
      // Another failure may name this machine's files.
      const { reason } = Failure.from(error);
      const failure = /^(web|rpc)\./.test(reason)
        ? Failure.from(error)
        : new Failure(reason, "it could not be stored");
      send(400, JSON.stringify({ error: failure.toWire() }), json);
    }
  }

  return bindHttpServer({
    ...address,
    maxUnproved: MAX_UNPROVED_CONNECTIONS,
    request: answer,
    async upgrade(request) {
      const { origin = "", "sec-websocket-protocol": proof = "" } = request.headers;
      const isOwn = originsOf(request).includes(origin);
      const key = isOwn && await login.verify(proof, origin);
      return key ? (channel) => serve(channel, key) : isTooOften(request) ? 429 : isOwn ? 401 : 403;
    },
  });
}

function fileAnswer(
  { type, etag, gzip, plain }: PageFile,
  { headers }: IncomingMessage,
): [number, Uint8Array | "", object] {
  const about = { "Content-Type": type, "ETag": etag, "Vary": "Accept-Encoding" };
  if (headers["if-none-match"] === etag) return [304, "", about];
  return /\bgzip\b/.test(String(headers["accept-encoding"]))
    ? [200, gzip, { ...about, "Content-Encoding": "gzip" }]
    : [200, plain, about];
}
