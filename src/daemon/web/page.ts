/** The page of a running daemon: its listener, kept in step with the config, and its devices' connections. */
import { isLoopback, joinAddress, parseListenAddress, parsePageUrl } from "../../config/addresses.ts";
import type { Config } from "../../config/schema.ts";
import { principalOfDevice } from "../../guard/authority.ts";
import type { Channel } from "../../protocol/channel.ts";
import { Failure, messageOf } from "../../protocol/failure.ts";
import type { Rpc } from "../../protocol/rpc.ts";
import type { Session } from "../../protocol/shapes.ts";
import { TaskQueue } from "../../system/task_queue.ts";
import type { BoundServer } from "../http_server.ts";
import { readCertificate } from "../listener.ts";
import type { PageService, Services } from "../services.ts";
import { Devices } from "./devices.ts";
import { Login } from "./login.ts";
import { bindPageServer } from "./page_server.ts";
import { Pusher } from "./pusher.ts";

type Settings = Config["web"];

/** The daemon's page, which is made the first time. */
export function pageOf(services: Services): Page {
  const { page } = services.web;
  return page instanceof Page ? page : services.web.page = new Page(services);
}

export class Page implements PageService {
  readonly devices: Devices;
  readonly login: Login;
  readonly pusher: Pusher;
  #bound?: { server: BoundServer; host: string; settings: string; tls: boolean };
  /** Each connection, with its device's key. */
  readonly #connections = new Map<Rpc, string>();
  readonly #changes = new TaskQueue();

  constructor(private readonly services: Services) {
    this.devices = new Devices(services.home.devices);
    this.login = new Login(this.devices);
    this.pusher = new Pusher(services, this.devices);
  }

  /** The bound `HOST:PORT`. */
  get address(): string | null {
    return this.#bound ? joinAddress(this.#bound.host, this.#bound.server.port) : null;
  }

  /** Where a browser finds it. */
  get url(): string | null {
    if (!this.#bound) return null;
    const { host, tls, server: { port } } = this.#bound;
    const name = host === "0.0.0.0" || host === "::" ? "localhost" : host;
    return this.#frontOrigin() ?? `${tls ? "https" : "http"}://${joinAddress(name, port)}`;
  }

  /** Listens as the settings say. Nothing happens if it already does, and a failure leaves it as it was. */
  apply(settings: Settings): Promise<void> {
    return this.#changes.run(async () => {
      await (settings.listen ? this.#bind(settings.listen, settings) : this.close());
      this.services.web.problem = undefined;
    });
  }

  isConnected(key: string): boolean {
    return [...this.#connections.values()].includes(key);
  }

  /** Closes the connections of one device, or of all. */
  async disconnect(key?: string): Promise<void> {
    await Promise.all([...this.#connections].map(([rpc, its]) => its === (key ?? its) && rpc.close()));
  }

  changed(before: Session | undefined, after: Session): void {
    if (this.#bound) this.pusher.changed(before, after);
  }

  async close(): Promise<void> {
    this.#bound?.server.close();
    this.#bound = undefined;
    this.login.codes.clear();
    await this.disconnect();
  }

  #frontOrigin(): string | undefined {
    const { url } = this.services.config.current.web;
    return url && parsePageUrl(url);
  }

  async #bind(listen: string, { tls, allowInsecureNetwork }: Settings): Promise<void> {
    const { home } = this.services;
    const { host, port } = parseListenAddress(listen);
    if (!tls && !allowInsecureNetwork && !isLoopback(host)) {
      const message =
        `${listen} is not loopback, and without TLS anyone on the way could read and change the page; ` +
        `put an HTTPS proxy in front of it and name that with --url, or set web.tls in ${home.config}`;
      throw new Failure("listen.insecure", message, { try: `acpmux web --listen 127.0.0.1:${port}` });
    }
    const settings = JSON.stringify([host, tls]);
    const hasPort = this.#bound?.server.port === port;
    if (settings === this.#bound?.settings && (hasPort || port === 0)) return;
    try {
      const certificate = readCertificate(tls, home);
      if (hasPort) await this.close();
      const server = await bindPageServer({
        ...{ host, port, tls: certificate, login: this.login },
        frontOrigin: () => this.#frontOrigin(),
        serve: (channel, key) => this.#serve(channel, key),
      });
      await this.close();
      this.#bound = { server, host, settings, tls: tls !== undefined };
    } catch (cause) {
      if (cause instanceof Failure) throw cause;
      const facts = { try: "acpmux web --listen 127.0.0.1:0" };
      throw new Failure("listen.failed", `the page cannot listen on ${listen}: ${messageOf(cause)}`, facts, {
        cause,
      });
    }
  }

  #serve(channel: Channel, key: string): void {
    // It may have been removed while its signature was checked.
    if (!this.#bound || !this.devices.withKey(key)) return void channel.close();
    const rpc = this.services.serve(channel, principalOfDevice(key));
    this.#connections.set(rpc, key);
    rpc.closed.then(() => this.#connections.delete(rpc));
    try {
      this.devices.update(key, { lastSeenAt: new Date().toISOString() });
    } catch {
      // A full disk must not keep a person from seeing what is wrong.
    }
  }
}
