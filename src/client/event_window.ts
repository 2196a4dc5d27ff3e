/** A stretch of a session's events, which a screen moves through a log of any length. */
import type { Api } from "../protocol/methods.ts";
import type { Session, SessionEvent } from "../protocol/shapes.ts";
import { delay } from "../system/waiting.ts";
import { callWithRetry, type RetryOptions } from "./retry.ts";

/** How many events are read at a time, and the most that one step back reads. */
const PAGE = 400;
const MAX_STEP_BACK = 16_000;
/** A follower that is this far behind goes to the end, and leaves the events between for a later step back. */
const MAX_BEHIND = 2000;
/** While it follows, it keeps no more than twice this many. */
const KEPT = 10_000;
/** The pause between two pages, so that a flood leaves time for keys. */
const PAUSE_MS = 30;
/** Nobody can read a flood, so only a glimpse of its end is taken, and seldom. */
const GLIMPSE = { events: 200, pauseMs: 200 };

/** Who hears of a window's changes. */
export interface WindowListener {
  /** These events have been added at its end. */
  added(events: SessionEvent[]): void;
  /** Its events are others now, or have grown at the start. */
  replaced(events: SessionEvent[]): void;
  session(session: Session): void;
  failed(error: unknown): void;
}

/** The events after `start`, up to and with `end`. */
export class EventWindow implements Disposable {
  start = 0;
  end = 0;
  /** Whether it takes each new event. */
  isFollowing = false;
  /** Whether the session's output has just come faster than it is read. */
  isFlooded = false;
  #events: SessionEvent[] = [];
  #isLoaded = false;
  #isSteppingBack = false;
  /** Aborts the one read that moves its end. */
  #moving = new AbortController();
  readonly #closed = new AbortController();

  constructor(
    private readonly api: Api,
    private readonly session: string,
    private readonly retry: (signal: AbortSignal) => RetryOptions,
    private readonly listener: WindowListener,
  ) {}

  /** Goes to the end of the log, and stays there. */
  follow(lastSeq: number): void {
    this.#move(async (signal) => {
      for (let revision: number | undefined;;) {
        const isFar = lastSeq - this.end > (this.#isLoaded ? MAX_BEHIND : PAGE);
        this.isFlooded = isFar && revision !== undefined;
        const limit = this.isFlooded ? GLIMPSE.events : PAGE;
        const since = isFar ? lastSeq - limit : this.end;
        const page = await this.#page({ since, limit, wait: revision !== undefined, revision }, signal);
        // The last events come together, however many pages they fill.
        const rest = isFar || !this.#isLoaded ? await this.#read(page.next, lastSeq, signal) : [];
        const events = page.events.concat(rest);
        ({ lastSeq, revision } = page.session);
        // No further page may come to say that it is over.
        if (page.next >= lastSeq) this.isFlooded = false;
        if (isFar || !this.#isLoaded) this.#replace(since, events);
        else this.#add(events);
        if (this.#events.length > 2 * KEPT) this.#replace(this.end - KEPT, this.#events.slice(-KEPT));
        this.listener.session(page.session);
        if (events.length > 0) await delay(this.isFlooded ? GLIMPSE.pauseMs : PAUSE_MS, signal);
      }
    });
    this.isFollowing = true;
  }

  /** Takes no more new events. */
  pause(): void {
    this.#moving.abort();
    this.isFollowing = this.isFlooded = false;
  }

  /** Moves to the events around one. */
  jumpTo(seq: number, lastSeq: number): void {
    const since = Math.max(0, seq - PAGE / 2);
    this.#move(async (signal) =>
      this.#replace(since, await this.#read(since, Math.min(lastSeq, seq + PAGE), signal))
    );
  }

  /** Adds one more page at the end. */
  stepOn(lastSeq: number): void {
    this.#move(async (signal) =>
      this.#add(await this.#read(this.end, Math.min(lastSeq, this.end + PAGE), signal))
    );
  }

  /** Adds earlier events: as many as it has, so that going far back takes few steps. */
  stepBack(): void {
    const { start, end } = this;
    if (start === 0 || this.#isSteppingBack) return;
    const since = Math.max(0, start - Math.min(MAX_STEP_BACK, Math.max(PAGE, end - start)));
    this.#isSteppingBack = true;
    this.#read(since, start, this.#closed.signal).then((earlier) => {
      this.#isSteppingBack = false;
      if (this.start === start) this.#replace(since, earlier.concat(this.#events));
    }, (error) => this.#closed.signal.aborted || this.listener.failed(error));
  }

  [Symbol.dispose](): void {
    this.pause();
    this.#closed.abort();
  }

  #move(work: (signal: AbortSignal) => Promise<void>): void {
    this.pause();
    const { signal } = this.#moving = new AbortController();
    work(signal).catch((error) => signal.aborted || this.listener.failed(error));
  }

  async #page(
    query: { since: number; limit: number; wait?: boolean; revision?: number },
    signal: AbortSignal,
  ) {
    signal.throwIfAborted();
    const page = await callWithRetry(
      this.api,
      "events",
      { session: this.session, ...query },
      this.retry(signal),
    );
    signal.throwIfAborted();
    return page;
  }

  async #read(since: number, end: number, signal: AbortSignal): Promise<SessionEvent[]> {
    const pages: SessionEvent[][] = [];
    while (since < end) {
      const { events, next } = await this.#page({ since, limit: end - since }, signal);
      if (next <= since) break;
      pages.push(events);
      since = next;
    }
    return pages.flat();
  }

  #add(events: SessionEvent[]): void {
    for (const event of events) this.#events.push(event);
    this.end = events.at(-1)?.seq ?? this.end;
    this.listener.added(events);
  }

  #replace(start: number, events: SessionEvent[]): void {
    [this.start, this.end, this.#events, this.#isLoaded] = [start, events.at(-1)?.seq ?? start, events, true];
    this.listener.replaced(events);
  }
}
