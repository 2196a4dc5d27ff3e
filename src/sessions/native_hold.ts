/** Whether a conversation that was lent to the agent's own terminal program is still in use there. */
import { readIfPresent } from "../system/files.ts";
import { bootId, isAlive, processInfo } from "../system/processes.ts";
import type { NativeHold } from "./record.ts";

/** The file in which the program's process is noted. */
export function pidFileOf(home: string, sessionId: string): string {
  return `${home}/native/${sessionId}`;
}

/** Whether `acpmux native`, or the program that it started, still runs. */
export function isHeld({ holder, boot }: NativeHold, home: string, sessionId: string): boolean {
  if (boot !== bootId()) return false;
  const pid = Number(readIfPresent(pidFileOf(home, sessionId)));
  return isAlive(holder) || pid > 0 && processInfo(pid)?.session === sessionId;
}
