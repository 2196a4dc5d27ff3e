/** What the page has to say in passing. */
import { signal } from "@preact/signals";
import { Failure } from "../../src/protocol/failure.ts";
import { shifts } from "./arming.ts";

const SHOWN_MS = 5000;

/** A failure stays until it is dismissed. */
export const notice = signal<string | Failure | undefined>(undefined);

// It may have covered a button.
notice.subscribe((told) => told === undefined && shifts.value++);

export function notify(text: string): void {
  notice.value = text;
  setTimeout(() => notice.value === text && (notice.value = undefined), SHOWN_MS);
}

export function report(error: unknown): void {
  notice.value = Failure.from(error);
}
