/** Waiting out a restart of the daemon or a drop of a link. */
import { SAFE_TO_RETRY } from "../protocol/client_tables.ts";
import { failedWith, type Failure } from "../protocol/failure.ts";
import type { Api, Method, Params, Result } from "../protocol/methods.ts";
import { isGiven } from "../protocol/vocabulary.ts";
import { backoff, delay } from "../system/waiting.ts";

/** The reasons for which a call has not reached its host. */
export const HOST_IS_DOWN = ["host.unreachable", "ssh.no_route", "ssh.refused", "ssh.failed"] as const;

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

/** Calls a method, and repeats it through an outage if its declaration says that this call is safe to repeat. */
export function callWithRetry<M extends Method>(
  api: Api,
  method: M,
  params: Params<M>,
  retry: RetryOptions,
): Promise<Result<M>> {
  const call = () => api(method, params, retry.signal);
  const condition = SAFE_TO_RETRY[method];
  const given: Record<string, unknown> = params;
  return condition === true || condition && isGiven(given[condition]) ? withRetry(call, retry) : call();
}

/** Repeats work of several calls until the daemon, and the host behind it, answer. It must be safe to repeat. */
export async function withRetry<T>(call: () => Promise<T>, retry: RetryOptions): Promise<T> {
  let outage: { failure: Failure; since: number } | undefined;
  let notice: Disposable | void;
  using _notice = { [Symbol.dispose]: () => notice?.[Symbol.dispose]() };
  for (let attempt = 0;; attempt++) {
    try {
      return await call();
    } catch (error) {
      const dropped: boolean = failedWith(error, "daemon.disconnected", "host.link_lost");
      const down: boolean = failedWith(error, ...HOST_IS_DOWN);
      if (!dropped && (!down || !outage && retry.failIfUnsent)) throw error;
      if (!outage) {
        outage = { failure: error as Failure, since: performance.now() };
        notice = retry.onOutage?.(outage.failure);
      }
      if (performance.now() - outage.since > (retry.giveUpMs ?? Infinity)) throw outage.failure;
    }
    await delay(backoff(attempt, 50, 3000), retry.signal);
    retry.signal?.throwIfAborted();
  }
}
