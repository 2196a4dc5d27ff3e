import type { Reason } from "../protocol/reasons.ts";

const BEGINNINGS: [string, Reason][] = [
  ["a permission policy other than ask or deny-all is accepted only", "remote.policy_refused"],
  ["a mode at session start is accepted only", "remote.mode_refused"],
  ["cwd is refused: from a WebSocket connection it must be", "remote.cwd_missing"],
  ["cwd is refused: a remote WebSocket connection may use only", "remote.cwd_outside_roots"],
];

/** The reason behind a refusal by an older host, which gives none. The only place that matches on a message. */
export function olderHostReason(message: string): Reason | undefined {
  return BEGINNINGS.find(([beginning]) => message.startsWith(beginning))?.[1];
}
