import { listSessions } from "../../../client/list_sessions.ts";
import { type RetryOptions, withRetry } from "../../../client/retry.ts";
import type { HostSummary } from "../../../protocol/methods.ts";
import type { Session } from "../../../protocol/shapes.ts";
import { delay } from "../../../system/waiting.ts";
import type { Context } from "../../framework/context.ts";

/** The pause between two listings, which grows with their size, so that a streaming agent costs little. */
const pauseAfter = (sessions: number) => Math.min(1000, 60 + sessions / 2);

/** Every session and host, at one moment. */
export interface Fleet {
  sessions: Session[];
  hosts: HostSummary[];
  stamp: number;
}

/** The fleet now, or with `after` once it differs from that one. */
export async function readFleet(
  { daemon: { call } }: Context,
  after?: Fleet,
  signal?: AbortSignal,
): Promise<Fleet> {
  const { sessions, stamp } = await listSessions(call, { after: after?.stamp }, signal);
  return { sessions, stamp, hosts: (await call("hosts", {}, signal)).hosts };
}

/** Yields the fleet whenever it has changed, for ever. */
export async function* watchFleet(
  context: Context,
  fleet: Fleet,
  retry: RetryOptions,
): AsyncGenerator<Fleet> {
  while (true) {
    await delay(pauseAfter(fleet.sessions.length), retry.signal);
    retry.signal?.throwIfAborted();
    // After an outage it asks without waiting, so that the outage is seen to be over.
    let after: Fleet | undefined = fleet;
    yield fleet = await withRetry(
      () => readFleet(context, after, retry.signal).finally(() => after = undefined),
      retry,
    );
  }
}
