/** Showing how far the daemon has got with a transfer. */
import { inertLine } from "../../../system/inert_text.ts";
import { delay } from "../../../system/waiting.ts";
import type { Context } from "../../framework/context.ts";
import { fit } from "../../output/text_width.ts";

const POLL_MS = 200;
const ERASE_LINE = "\r\x1b[K";
/** In a pipe, only a wait for something else than the transfer is mentioned. */
const WAITING = "waiting for ";

/** A size for a person to read. */
export function describeBytes(bytes: number): string {
  return bytes < 1 << 20 ? `${Math.ceil(bytes / 1024)} KiB` : `${(bytes / (1 << 20)).toFixed(1)} MiB`;
}

/** Makes a call that the daemon works on for this shell, with a line of progress at a terminal. */
export async function withProgress<T>(
  context: Context,
  call: (shell: { shellEnv: Record<string, string>; progressId: string }) => Promise<T>,
): Promise<T> {
  const { io } = context;
  const [progressId, ended] = [crypto.randomUUID(), new AbortController()];
  const draws = !context.json && io.isTerminal("stderr");
  let drawn = "";
  async function show(): Promise<void> {
    for (await delay(POLL_MS, ended.signal); !ended.signal.aborted; await delay(POLL_MS, ended.signal)) {
      const { step = "", done, total } = await context.daemon.call(
        "progress",
        { id: progressId },
        ended.signal,
      );
      const share = total ? `: ${Math.floor(100 * done! / total)}% of ${describeBytes(total)}` : "";
      const line = inertLine(step + share);
      if (ended.signal.aborted || line === drawn) continue;
      if (draws) io.err(ERASE_LINE + (line && fit(`acpmux: ${line}`, io.size().columns - 1)));
      else if (line.startsWith(WAITING)) context.say(`acpmux: ${line}`);
      drawn = line;
    }
  }
  // The call itself reports a daemon that has gone.
  show().catch(() => {});
  try {
    return await call({ shellEnv: io.environment(), progressId });
  } finally {
    ended.abort();
    if (draws && drawn !== "") io.err(ERASE_LINE);
  }
}
