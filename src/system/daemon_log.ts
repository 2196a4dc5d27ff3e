import { inertLine } from "./inert_text.ts";
import { entryAt } from "./paths.ts";

/** The log is moved aside at this size, and one older file is kept. */
export const MAX_LOG_BYTES = 4 << 20;
const MAX_LINE = 4000;

/** Records one diagnostic line. Never throws. */
export type Log = (line: string) => void;

/** A bounded log in the file at `path`. */
export function openLog(path: string): Log {
  return (line) => {
    try {
      if ((entryAt(path)?.size ?? 0) >= MAX_LOG_BYTES) Deno.renameSync(path, `${path}.1`);
      const entry = `${new Date().toISOString()} ${inertLine(line.slice(0, MAX_LINE))}\n`;
      Deno.writeTextFileSync(path, entry, { append: true, mode: 0o600 });
    } catch {
      // A full disk must not stop the daemon, and there is nowhere left to report it.
    }
  };
}
