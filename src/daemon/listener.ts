import { isLoopback, joinAddress, parseListenAddress } from "../config/addresses.ts";
import type { Config } from "../config/schema.ts";
import type { Tokens } from "../config/tokens.ts";
import { type Principal, principalFor } from "../guard/authority.ts";
import type { Channel } from "../protocol/channel.ts";
import { Failure, messageOf, staleDaemon } from "../protocol/failure.ts";
import type { Rpc } from "../protocol/rpc.ts";
import type { DaemonContext } from "../sessions/daemon_context.ts";
import { readIfPresent, readPlainFile } from "../system/files.ts";
import type { Home } from "../system/home.ts";
import { absolute, expandHome } from "../system/paths.ts";
import { TaskQueue } from "../system/task_queue.ts";
import { ensureUnpacked } from "../system/unpacked.ts";
import { admit } from "./admission.ts";

type Settings = Config["websocket"];

/** The text of the certificate and the key that a config names. */
export function readCertificate(tls: Settings["tls"], home: Home): Settings["tls"] {
  const pem = (file: string) => readPlainFile(absolute(expandHome(file, home.user), home.path));
  return tls && { cert: pem(tls.cert), key: pem(tls.key) };
}

/** The WebSocket listener: off until the config names an address, and kept in step with it. */
export class Listener {
  /** The bound `host:port`. */
  address: string | null = null;
  tls = false;
  /** Why the configured address is not bound. */
  problem: Failure | null = null;
  /** Each connection, and whether the peer token let it in. */
  #connections = new Map<Rpc, boolean>();
  #applied = "";
  #close = () => {};
  readonly #changes = new TaskQueue();

  constructor(
    private readonly daemon: DaemonContext,
    private readonly tokens: Tokens,
    private readonly serve: (channel: Channel, principal: Principal) => Rpc,
  ) {}

  /** Listens as the settings say. Nothing happens if it already does. */
  apply(settings: Settings): Promise<void> {
    const done = this.#changes.run(async () => {
      const wanted = settings.listen
        ? JSON.stringify([settings.listen, settings.tls, settings.allowInsecureNetwork])
        : "";
      this.problem = null;
      if (wanted === this.#applied) return;
      const port = settings.listen ? parseListenAddress(settings.listen).port : 0;
      // Another port is bound before the old one is given up, so that a failure costs no connection.
      if (port === 0 || this.address?.endsWith(`:${port}`)) await this.close();
      if (settings.listen) await this.#bind(settings.listen, settings);
      this.#applied = wanted;
    });
    done.catch((error) => this.problem = Failure.from(error));
    return done;
  }

  /** Closes the connections that a replaced token had let in. */
  async disconnect(who: "everyone" | "peers"): Promise<void> {
    const leaving = [...this.#connections].filter(([, byPeerToken]) => who === "everyone" || byPeerToken);
    await Promise.all(leaving.map(([rpc]) => rpc.close()));
  }

  /** Stops listening, and closes every connection. */
  async close(): Promise<void> {
    this.#close();
    [this.#close, this.#applied, this.address, this.tls] = [() => {}, "", null, false];
    await this.disconnect("everyone");
  }

  async #bind(listen: string, { tls, allowInsecureNetwork }: Settings): Promise<void> {
    const { home, config } = this.daemon;
    const { host, port } = parseListenAddress(listen);
    if (!tls && !allowInsecureNetwork && !isLoopback(host)) {
      const message =
        `${listen} is not loopback, and without TLS the token would cross the network in the clear; set ` +
        `websocket.tls or websocket.allowInsecureNetwork in ${home.config}, or reach this machine by ssh`;
      throw new Failure("listen.insecure", message, { try: `acpmux daemon listen 127.0.0.1:${port}` });
    }
    this.tokens.token();
    if (!await ensureUnpacked()) throw staleDaemon();
    const { bindWebSocketServer } = await import("./websocket_server.ts");
    const bind = (port: number) =>
      bindWebSocketServer({
        host,
        port,
        tls: readCertificate(tls, home),
        admit: (upgrade) => admit(upgrade, { ...config.current.websocket, bound: host }, this.tokens),
        serve: (channel, role) => {
          const rpc = this.serve(channel, principalFor(role));
          this.#connections.set(rpc, role === "peer");
          rpc.closed.then(() => this.#connections.delete(rpc));
        },
      });
    try {
      // A picked port is kept across restarts where it can be, so that the links to it come back.
      const picked = `${home.path}/listener.port`;
      const server = port > 0
        ? await bind(port)
        : await bind(Number(readIfPresent(picked))).catch(() => bind(0));
      await this.close();
      [this.#close, this.tls] = [server.close, tls !== undefined];
      this.address = joinAddress(host, server.port);
      if (port === 0) Deno.writeTextFileSync(picked, String(server.port));
    } catch (cause) {
      throw new Failure("listen.failed", `cannot listen on ${listen}: ${messageOf(cause)}`, {}, { cause });
    }
  }
}
