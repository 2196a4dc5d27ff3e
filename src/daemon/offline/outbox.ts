/** Prompts that wait here for their hosts. Each is a file until its host has stored it, and its id makes it run once. */
import type { Host } from "../../hosts/host.ts";
import type { Hosts } from "../../hosts/hosts.ts";
import type { DaemonContext } from "../../sessions/daemon_context.ts";
import { failedWith, Failure } from "../../protocol/failure.ts";
import { MAX_QUEUED_PROMPTS } from "../../protocol/limits.ts";
import type { Params, Result } from "../../protocol/methods.ts";
import { refOf, splitRef } from "../../protocol/vocabulary.ts";
import { removeDrafts, removeIfPresent, replaceFile, syncToDisk } from "../../system/files.ts";
import { clip } from "../../system/inert_text.ts";
import { entriesIn } from "../../system/strict_paths.ts";
import { TaskQueue } from "../../system/task_queue.ts";
import { blockText } from "../../transcript/content.ts";
import type { Notifier } from "../notifier.ts";

/** How long a host that could not take a prompt just then is left alone. */
const RETRY_MS = 3000;
const MAX_SHOWN = 2000;

type Shown = Result<"outbox">["prompts"][number];

/** A waiting prompt. The file, which is part of the stored format, has `send` beside it. */
interface Entry extends Shown {
  host: string;
  /** Its session there: the id if that is known, and otherwise as it was typed. */
  address: string;
}
type Send = Pick<Params<"send">, "prompt" | "onPermission">;

/** This daemon's outbox. */
export class Outbox {
  /** By file number, oldest first. */
  readonly #entries = new Map<number, Entry>();
  readonly #lines = new Map<string, { tasks: TaskQueue; failedAt: number }>();
  #last = 0;

  constructor(private readonly services: DaemonContext & { hosts: Hosts; notifier: Notifier }) {
    removeDrafts(services.home.outbox);
    const numbers = entriesIn(services.home.outbox).flatMap(({ name }) => /^\d+(?=\.json$)/.exec(name) ?? [])
      .map(Number);
    for (const number of numbers.sort((a, b) => a - b)) {
      this.#last = number;
      try {
        this.#entries.set(number, this.#read(number).entry);
      } catch (error) {
        services.log(`cannot read ${this.#file(number)}, which stays as it is: ${error}`);
      }
    }
  }

  /** The sessions that have a prompt here which their host has refused. */
  get refused(): string[] {
    return [...new Set(this.#entries.values().filter(({ error }) => error).map(({ ref }) => ref))];
  }

  /** Stores a prompt, unless its id waits already. It is on the disk when this returns. */
  add({ session, promptId, ...send }: Params<"outbox_add">): Result<"outbox_add"> {
    const { host, address, ref } = this.#resolve(session);
    const earlier = this.#of(session);
    const [same] = earlier.filter(([, entry]) => entry.promptId === promptId);
    const known = address !== splitRef(ref).name;
    if (same && !same[1].error) return { ref, promptId, known };
    if (!same && earlier.length >= MAX_QUEUED_PROMPTS) {
      throw new Failure("queue.full", `${MAX_QUEUED_PROMPTS} prompts wait for ${ref} already`);
    }
    const text = clip(send.prompt.map(blockText).join(" "), MAX_SHOWN);
    this.#write(
      ++this.#last,
      { host, address, ref, promptId, text, createdAt: new Date().toISOString() },
      send,
    );
    if (same) this.#delete(same[0]);
    return { ref, promptId, known };
  }

  /** A session's prompts, after removing one if it is here. */
  async list({ session, remove, retry }: Params<"outbox">): Promise<Result<"outbox">> {
    const { host, ref } = this.#resolve(session);
    if (retry) {
      const { address } = this.#resolve(session);
      for (const [number, entry] of this.#of(session).filter(([, { error }]) => error)) {
        this.#write(number, { ...entry, address, error: undefined }, this.#read(number).send);
      }
      await this.deliver(this.services.hosts.named(host)).catch(() => {}); // They wait again.
    }
    const doomed = () => this.#of(session).find(([, { promptId }]) => promptId === remove);
    // One that is on its way may have arrived by the time that this has its turn.
    const removed = doomed() && await this.#line(host).tasks.run(() => {
      const [number] = doomed() ?? [];
      if (number !== undefined) this.#delete(number);
      return Promise.resolve(number !== undefined);
    });
    const prompts = this.#of(session).map(([, { host: _host, address: _address, ...shown }]) => shown);
    return { ref, prompts, removed: !!removed };
  }

  /** Delivers to each host that is up. */
  sweep(): void {
    if (!this.#entries.values().some(({ error }) => !error)) return;
    const hosts = this.services.hosts.all();
    // It must not run one day on whatever machine is given that name.
    for (const [number, entry] of this.services.config.problem ? [] : this.#entries) {
      if (entry.error || hosts.some(({ name }) => name === entry.host)) continue;
      this.#refuse(number, entry, new Failure("host.unknown", `the host ${entry.host} was removed`));
    }
    for (const host of hosts) {
      const line = this.#line(host.name);
      if (!host.connected || line.tasks.size > 0 || performance.now() - line.failedAt < RETRY_MS) continue;
      this.deliver(host).catch(() => {}); // They stay, and the next sweep tries again.
    }
  }

  /**
   * Delivers what waits for a host, in order.
   * @throws {Failure} When it is down, or a prompt for the session `before` has to go on waiting.
   */
  async deliver(host: Host, before?: string): Promise<void> {
    const waiting = () => [...this.#entries].filter(([, entry]) => entry.host === host.name && !entry.error);
    if (waiting().length === 0) return;
    await host.connect().catch((failure: Failure) => {
      throw failure.withFacts(
        { ...failure.facts, sent: false },
        `${failure.message}. The request was not sent`,
      );
    });
    const line = this.#line(host.name);
    await line.tasks.run(async () => {
      const held = new Map<string, Failure>();
      for (const [number, entry] of waiting()) {
        if (held.has(entry.address)) continue;
        const failure = await this.#send(host, number, entry);
        if (!failure) continue;
        line.failedAt = performance.now();
        if (!host.connected) throw failure;
        held.set(entry.address, failure);
      }
      if (before === undefined || held.size === 0) return;
      const { session: { sessionId, name } } = await host.call("info", { session: splitRef(before).name });
      const failure = held.get(sessionId) ?? held.get(name);
      if (failure) throw failure;
    });
  }

  /** Sends one. Returns the failure if it may go through later. */
  async #send(host: Host, number: number, entry: Entry): Promise<Failure | undefined> {
    const { send } = this.#read(number);
    try {
      await host.call("send", { session: entry.address, promptId: entry.promptId, ...send });
    } catch (error) {
      const failure = Failure.from(error);
      if (
        failure.facts.sent === false ||
        failedWith(
          error,
          "host.link_lost",
          "store.write_failed",
          "store.damaged",
          "session.moving",
          "queue.full",
          "rpc.too_many_calls",
        )
      ) {
        return failure;
      }
      return void this.#refuse(number, entry, failure);
    }
    this.#delete(number);
  }

  #refuse(number: number, entry: Entry, { reason, message }: Failure): void {
    this.#write(number, { ...entry, error: { reason, message } }, this.#read(number).send);
    this.services.log(`a prompt that waited for ${entry.host} was refused: ${reason}`);
    this.services.notifier.undelivered(entry.ref, entry.promptId, message);
  }

  #resolve(session: string): Pick<Entry, "host" | "address" | "ref"> {
    const { host, name } = splitRef(session);
    if (host === null) throw new Failure("rpc.invalid_params", `${session} is not on a host`);
    const known = this.services.hosts.all().find((one) => one.name === host)?.lastHeardOf(name);
    return { host, address: known?.sessionId ?? name, ref: known?.ref ?? refOf(host, name) };
  }

  #of(session: string): [number, Entry][] {
    const { host, address, ref } = this.#resolve(session);
    return [...this.#entries].filter(([, entry]) =>
      entry.host === host && (entry.address === address || entry.ref === ref)
    );
  }

  #line(host: string) {
    if (!this.#lines.has(host)) this.#lines.set(host, { tasks: new TaskQueue(), failedAt: -Infinity });
    return this.#lines.get(host)!;
  }

  #file(number: number): string {
    return `${this.services.home.outbox}/${number}.json`;
  }

  #read(number: number): { entry: Entry; send: Send } {
    return JSON.parse(Deno.readTextFileSync(this.#file(number)));
  }

  #write(number: number, entry: Entry, send: Send): void {
    try {
      Deno.mkdirSync(this.services.home.outbox, { recursive: true, mode: 0o700 });
      replaceFile(this.#file(number), JSON.stringify({ entry, send }));
      syncToDisk(this.services.home.outbox);
    } catch (cause) {
      throw new Failure("store.write_failed", `cannot store the prompt: ${Failure.from(cause).message}`, {}, {
        cause,
      });
    }
    this.#entries.set(number, entry);
  }

  #delete(number: number): void {
    removeIfPresent(this.#file(number));
    this.#entries.delete(number);
  }
}
