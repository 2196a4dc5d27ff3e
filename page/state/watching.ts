/** Whether a person is looking at the page. */
import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { withRetry } from "../../src/client/retry.ts";
import { call } from "./daemon.ts";

/** A page that nobody has touched for this long stands on an empty desk. */
const AWAY_MS = 2 * 60_000;

export const isWatched = signal(true);
let timer: ReturnType<typeof setTimeout> | undefined;

function look(): void {
  clearTimeout(timer);
  isWatched.value = document.visibilityState === "visible";
  timer = setTimeout(() => isWatched.value = false, AWAY_MS);
}
for (const event of ["visibilitychange", "pointerdown", "pointermove", "keydown", "wheel"]) {
  addEventListener(event, look, { passive: true, capture: true });
}
look();

/** Holds back the push messages about a session while a person is looking at it. */
export function useWatch(sessionId: string): void {
  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    const watch = (): Promise<unknown> =>
      withRetry(() => call("watch", { sessionId }, signal), { signal }).then(watch);
    if (isWatched.value) watch().catch(() => {}); // Then a message is only sent needlessly.
    return () => stop.abort();
  }, [sessionId, isWatched.value]);
}
