import { readIfPresent } from "./files.ts";
import { inertLine } from "./inert_text.ts";
import { entryAt } from "./paths.ts";

/** The log is moved aside at this size, and one older file is kept. */
const MAX_LOG_BYTES = 4 << 20;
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

/** Takes the lines that `matches` picks out of the log and its older file. In place, so that it works on a full disk. */
export function removeLogLines(path: string, matches: (line: string) => boolean): void {
  for (const file of [path, `${path}.1`]) {
    const lines = readIfPresent(file)?.split("\n") ?? [];
    if (!lines.some(matches)) continue;
    const kept = new TextEncoder().encode(lines.filter((line) => !matches(line)).join("\n"));
    using log = Deno.openSync(file, { write: true });
    for (let at = 0; at < kept.length;) at += log.writeSync(kept.subarray(at));
    log.truncateSync(kept.length);
  }
}
