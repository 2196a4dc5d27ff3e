import { statIfPresent } from "./strict_paths.ts";
import { runProgram } from "./run_program.ts";
import { buildId, selfCommand, userEnvironment } from "./self.ts";

/**
 * Call it before a lazy import in the daemon. A packed binary runs from a cache folder that may have been deleted
 * since it started, and running the binary unpacks that again. False when it cannot: the binary is another build now.
 */
export async function ensureUnpacked(): Promise<boolean> {
  const isThere = () =>
    buildId() === "source" || statIfPresent(decodeURIComponent(new URL(import.meta.url).pathname));
  if (isThere()) return true;
  await runProgram([...selfCommand(), "--version"], { env: userEnvironment(), timeoutMs: 60_000 }).catch(
    () => {},
  );
  return !!isThere();
}
