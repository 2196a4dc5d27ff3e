import { type HostAddress, parseHostUrl } from "../config/addresses.ts";
import type { PeerEntry } from "../config/schema.ts";
import type { HostTokens } from "../config/tokens.ts";
import { failedWith, Failure, staleDaemon } from "../protocol/failure.ts";
import type { HostSummary, Method, Params, Result } from "../protocol/methods.ts";
import type { Session } from "../protocol/shapes.ts";
import type { Log } from "../system/daemon_log.ts";
import { ensureUnpacked } from "../system/unpacked.ts";
import { backoff, ChangeSignal, delay } from "../system/waiting.ts";
import { Link } from "./link.ts";
import type { Mirror } from "./mirror.ts";
import { readdress } from "./readdress.ts";
import type { HostRoute } from "./route.ts";
import { portOptions } from "./ssh_command.ts";
import { dialSsh, programWithHome } from "./ssh_transport.ts";
import type { Transport } from "./transport.ts";

/** How long connecting and `initialize` may take. Over ssh that may include unpacking acpmux and starting its daemon. */
const DIAL_MS = { ssh: 20_000, websocket: 8000 };
const FIRST_REDIAL_MS = 250;
const MAX_REDIAL_MS = 30_000;
/** A host that refuses the login is dialled seldom, or it may ban this machine. A command still tries at once. */
const REFUSED_REDIAL_MS = 600_000;
/** A link that lasted this long starts the backoff afresh. */
const STEADY_MS = 1000;
/** Changes on a busy host are fetched together, this often at most. */
const MIRROR_PAUSE_MS = 50;

/** Everything that says how one host is reached. Paths are absolute. */
export interface HostSettings extends PeerEntry {
  name: string;
  tokens: HostTokens;
}

/** One host: its link, kept up with backoff, and the mirror of its sessions. */
export class Host {
  readonly route: HostRoute;
  /** When it last answered this daemon, in milliseconds; 0 if it has not. */
  heardAt = 0;
  readonly #address: HostAddress;
  readonly #retired = new AbortController();
  readonly #dialled = new ChangeSignal();
  #link: Link | null = null;
  #dialling: Promise<Link> | null = null;
  #greeting: Link["greeting"] | null = null;
  #error: Failure | null = null;

  constructor(
    readonly settings: HostSettings,
    private readonly mirror: Mirror,
    private readonly daemon: { log: Log; stateChanged(): void },
  ) {
    const address = this.#address = parseHostUrl(settings.url);
    const ssh = address.kind === "ssh"
      ? { options: portOptions(address), destination: address.destination }
      : null;
    this.route = {
      name: settings.name,
      ssh,
      program: programWithHome("acpmux", settings.home),
      servedAs: null,
    };
    this.#stayConnected();
  }

  get name(): string {
    return this.settings.name;
  }

  get connected(): boolean {
    return this.#link?.open ?? false;
  }

  /** Whether it is up, or has not failed yet: whether a command about every host should wait a moment for it. */
  get mayBeUp(): boolean {
    return this.connected || this.#error === null;
  }

  /** Its sessions as last heard of. */
  sessions(): Session[] {
    const listed = this.mirror.list();
    return this.connected
      ? listed
      : listed.map((s) => s.status === "closed" ? s : { ...s, status: "unreachable" });
  }

  /** The session with this whole name or id, as last heard of. */
  lastHeardOf(typed: string): Session | undefined {
    return this.sessions().find(({ name, sessionId }) => name === typed || sessionId === typed);
  }

  /** The host as `host ls` shows it. Never a token. */
  summary(): HostSummary {
    const { connected } = this;
    const { name, url, tokens } = this.settings;
    const servedAs = connected ? this.route.servedAs : null;
    const demoted = servedAs === "remote" && tokens.peerToken !== undefined;
    const error = connected ? null : this.#error;
    return {
      name,
      url,
      home: this.settings.home ?? null,
      route: { ssh: this.route.ssh, program: this.route.program, firstRelease: this.route.firstRelease },
      connected,
      servedAs,
      version: this.#greeting?.version ?? null,
      build: this.#greeting?.build ?? null,
      note: demoted ? this.#link?.transport.note ?? "the host does not accept the peer token" : null,
      error: error &&
        { reason: error.reason, message: error.message, try: error.facts.try, runOn: error.facts.runOn },
      sessions: this.mirror.list().length,
    };
  }

  /** The link, dialled now if it is down. */
  connect(): Promise<Link> {
    if (this.#link?.open) return Promise.resolve(this.#link);
    return this.#dialling ??= this.#dial().finally(() => this.#dialling = null);
  }

  /** Calls a method on the host, and addresses the sessions in its answer from here. */
  async call<M extends Method>(method: M, params: Params<M>, signal?: AbortSignal): Promise<Result<M>> {
    const link = await this.connect().catch((failure: Failure) => {
      throw failure.withFacts(
        { ...failure.facts, sent: false },
        `${failure.message}. The request was not sent`,
      );
    });
    const result = readdress(this.name, method, await link.call(method, params, signal));
    this.heardAt = Date.now();
    this.mirror.noteResult(result);
    return result;
  }

  /** Brings the mirror up to the present. */
  async sync(signal?: AbortSignal): Promise<void> {
    const link = await this.connect();
    while (await this.#fetchChanges(link, false, signal));
  }

  /** Drops the link for good. */
  async close(): Promise<void> {
    this.#retired.abort();
    this.mirror.close();
    await this.#link?.close();
  }

  async #dial(): Promise<Link> {
    const attempt = new AbortController();
    const giveUp = () => attempt.abort();
    const timer = setTimeout(giveUp, DIAL_MS[this.#address.kind]);
    this.#retired.signal.addEventListener("abort", giveUp);
    let link: Link | undefined;
    try {
      this.#retired.signal.throwIfAborted();
      link = new Link(this.name, await this.#openTransport(attempt.signal));
      await link.greet();
    } catch (error) {
      const lost = failedWith(error, "host.link_lost") || this.#retired.signal.aborted;
      const unanswered = new Failure(
        "host.unreachable",
        `${this.name} did not answer`,
        { host: this.name },
      );
      const failure = lost ? await link?.transport.diagnose?.() ?? unanswered : Failure.from(error);
      link?.close();
      const isNew = failure.message !== this.#error?.message;
      this.#error = failure;
      if (isNew) {
        this.daemon.log(failure.message);
        this.daemon.stateChanged();
      }
      throw failure;
    } finally {
      clearTimeout(timer);
      this.#retired.signal.removeEventListener("abort", giveUp);
    }
    Object.assign(this.route, link.transport.route, {
      servedAs: link.greeting.servedAs,
      firstRelease: link.greeting.features.length === 0 || undefined,
    });
    [this.#link, this.#greeting, this.#error] = [link, link.greeting, null];
    this.heardAt = Date.now();
    this.mirror.restart();
    this.#dialled.notify();
    this.daemon.stateChanged();
    return link;
  }

  async #openTransport(signal: AbortSignal): Promise<Transport> {
    const { name, home, tokens, ca } = this.settings;
    if (this.#address.kind === "ssh") return dialSsh(name, this.#address, home, signal);
    if (!await ensureUnpacked()) throw staleDaemon();
    const { dialWebSocket } = await import("./websocket_transport.ts");
    return dialWebSocket(name, this.#address.url, tokens, ca, signal);
  }

  async #stayConnected(): Promise<void> {
    const { signal } = this.#retired;
    for (let failures = 0; !signal.aborted; failures++) {
      const link = await this.connect().catch(() => null);
      if (link) {
        const since = performance.now();
        await this.#mirrorUntilClosed(link);
        if (performance.now() - since > STEADY_MS) failures = 0;
        if (!this.connected) {
          this.#error ??= new Failure("host.unreachable", `the link to ${this.name} dropped`);
        }
        this.daemon.stateChanged();
      }
      const refused = failedWith(this.#error, "ssh.key_rejected", "ssh.host_key", "ssh.acpmux_missing");
      const pause = refused ? REFUSED_REDIAL_MS : backoff(failures, FIRST_REDIAL_MS, MAX_REDIAL_MS);
      if (!this.connected) await this.#dialled.wait(pause, signal);
    }
  }

  async #mirrorUntilClosed(link: Link): Promise<void> {
    const closed = new AbortController();
    link.closed.then(() => closed.abort());
    for (let failures = 0; link.open;) {
      try {
        if (!await this.#fetchChanges(link, this.mirror.cursor > 0)) await delay(MIRROR_PAUSE_MS);
        failures = 0;
      } catch (error) {
        // A host that cannot be mirrored can still be asked.
        if (link.open && failures === 0) {
          this.daemon.log(`cannot mirror ${this.name}: ${Failure.from(error).message}`);
        }
        await delay(backoff(failures++, FIRST_REDIAL_MS, MAX_REDIAL_MS), closed.signal);
      }
    }
  }

  /** Fetches one page of changes, and says whether there is more. */
  async #fetchChanges(link: Link, wait: boolean, signal?: AbortSignal): Promise<boolean> {
    const since = this.mirror.cursor;
    const changes = await link.call("changes", { since, wait }, signal);
    if (link !== this.#link || this.#retired.signal.aborted) return false;
    this.heardAt = Date.now();
    this.mirror.apply(readdress(this.name, "changes", changes));
    return changes.more && changes.next > since;
  }
}
