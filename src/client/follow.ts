/** Following a session from a cursor, across restarts of the daemon and drops of a link. */
import { backoff, delay } from "../system/waiting.ts";
import { failedWith, type Failure } from "../protocol/failure.ts";
import type { Api, Params, Result } from "../protocol/methods.ts";
import type { Session } from "../protocol/shapes.ts";
import { refOf } from "../protocol/vocabulary.ts";

/** How long a caller waits out a broken connection, and who hears of it. */
export interface RetryOptions {
  signal?: AbortSignal;
  /** Called once for each outage. What it returns is disposed when the outage is over. */
  onOutage?(failure: Failure): Disposable | void;
  /** Gives up this long into an outage, with the failure that began it. For ever by default. */
  giveUpMs?: number;
  /** Fails at once when the first attempt could not even be sent. */
  failIfUnsent?: boolean;
}

/** The session's address that a rename does not change. */
export function stableRef(session: Session): string {
  return refOf(session.host, session.sessionId);
}

/** Repeats a call that is safe to repeat until the daemon, and the host behind it, answer. */
export async function withRetry<T>(call: () => Promise<T>, retry: RetryOptions): Promise<T> {
  let outage: { failure: Failure; since: number } | undefined;
  using told = new DisposableStack();
  for (let attempt = 0;; attempt++) {
    try {
      return await call();
    } catch (error) {
      const dropped: boolean = failedWith(error, "daemon.disconnected", "host.link_lost");
      const down: boolean = failedWith(
        error,
        "host.unreachable",
        "ssh.no_route",
        "ssh.refused",
        "ssh.failed",
      );
      if (!dropped && (!down || !outage && retry.failIfUnsent)) throw error;
      if (!outage) {
        outage = { failure: error as Failure, since: performance.now() };
        told.use(retry.onOutage?.(outage.failure) ?? null);
      }
      if (performance.now() - outage.since > (retry.giveUpMs ?? Infinity)) throw outage.failure;
    }
    await delay(backoff(attempt, 50, 3000), retry.signal);
    retry.signal?.throwIfAborted();
  }
}

/**
 * Yields a session's events page by page, each exactly once. With `wait` it never ends by itself,
 * and yields an empty page when only the session changed; without, it ends at the present.
 */
export async function* followEvents(
  api: Api,
  from: Params<"events">,
  retry: RetryOptions = {},
): AsyncGenerator<Result<"events">> {
  let cursor = from;
  let end = Infinity;
  while (true) {
    const page = await withRetry(() => api("events", cursor, retry.signal), retry);
    yield page;
    if (!from.wait) end = Math.min(end, page.session.lastSeq);
    if (page.next >= end) return;
    const { revision } = page.session;
    cursor = {
      session: stableRef(page.session),
      since: page.next,
      promptId: from.promptId,
      wait: from.wait,
      revision,
    };
  }
}
