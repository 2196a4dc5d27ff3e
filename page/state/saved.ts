/** What is kept in this browser through a reload. */
import { type Signal, signal } from "@preact/signals";

const signals = new Map<string, Signal<unknown>>();

/** Stores a value, or with undefined forgets it. If the storage is full or off, it only does not survive a reload. */
export function store(key: string, value: unknown): void {
  try {
    if (value === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
  } catch {
    // It is still in memory.
  }
}

/** What the page itself has stored, which is taken as typed. */
export function stored<T>(key: string): T | undefined {
  try {
    return JSON.parse(localStorage.getItem(key) ?? "");
  } catch {
    return undefined;
  }
}

/** The one signal for a key. It begins with what is stored, and stores each change. */
export function saved<T>(key: string, empty: T): Signal<T> {
  if (!signals.has(key)) {
    const value = signal(stored<T>(key) ?? empty);
    let last = value.peek();
    value.subscribe((now) =>
      now !== last && store(key, JSON.stringify(last = now) === JSON.stringify(empty) ? undefined : now)
    );
    signals.set(key, value);
  }
  return signals.get(key) as Signal<T>;
}

/** What has been typed for a session and not sent. */
export const draftOf = (session: string) => saved(`draft ${session}`, "");
