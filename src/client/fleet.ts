import { listSessions } from "./list_sessions.ts";
import { type RetryOptions, withRetry } from "./retry.ts";
import type { Api, HostSummary } from "../protocol/methods.ts";
import type { Session } from "../protocol/shapes.ts";
import { delay } from "../system/waiting.ts";

/** The pause between two listings, which grows with their size, so that a streaming agent costs little. */
const pauseAfter = (sessions: number) => Math.min(1000, 60 + 2 * sessions);

/** Every session and host, at one moment. */
export interface Fleet {
  sessions: Session[];
  hosts: HostSummary[];
  stamp: number;
}

/** The fleet now, or with `after` once it differs from that one. */
export async function readFleet(
  call: Api,
  after?: Fleet,
  signal?: AbortSignal,
): Promise<Fleet> {
  const { sessions, stamp } = await listSessions(call, { after: after?.stamp }, signal);
  return { sessions, stamp, hosts: (await call("hosts", {}, signal)).hosts };
}

/** Yields the fleet whenever it has changed, for ever. `slower` stretches the pauses, for a network that costs money. */
export async function* watchFleet(
  call: Api,
  fleet: Fleet,
  retry: RetryOptions,
  slower = 1,
): AsyncGenerator<Fleet> {
  while (true) {
    await delay(slower * pauseAfter(fleet.sessions.length), retry.signal);
    retry.signal?.throwIfAborted();
    // After an outage it asks without waiting, so that the outage is seen to be over.
    let after: Fleet | undefined = fleet;
    yield fleet = await withRetry(
      () => readFleet(call, after, retry.signal).finally(() => after = undefined),
      retry,
    );
  }
}
