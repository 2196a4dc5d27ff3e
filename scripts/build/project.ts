/** The project's folders, and the way its scripts run programs, write files and fail. @module */

import { createHash } from "node:crypto";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** The top of the repository. */
export const ROOT: string = fileURLToPath(new URL("../..", import.meta.url));
/** Where builds and tests keep what is slow to make. Deleting it is always safe. */
export const CACHE: string = join(ROOT, ".cache");

/** A failure whose message says all that the user needs. */
export class ScriptError extends Error {}

/** Runs a script's body, and turns an expected failure into one message and exit status 1. */
export async function runScript(name: string, body: () => Promise<void>): Promise<void> {
  try {
    await body();
  } catch (error) {
    const badUsage = error instanceof Error && "code" in error &&
      `${error.code}`.startsWith("ERR_PARSE_ARGS");
    if (!(error instanceof ScriptError || badUsage)) throw error;
    console.error(`${name}: ${error.message}`);
    Deno.exitCode = 1;
  }
}

/**
 * Runs a program and returns its stdout.
 *
 * @throws {ScriptError} With the program's stderr, if it fails or outlasts `seconds`.
 */
export async function capture(
  program: string,
  args: string[],
  { seconds = 300, ...options }: Deno.CommandOptions & { seconds?: number } = {},
): Promise<string> {
  const signal = AbortSignal.timeout(seconds * 1000);
  const { success, code, stdout, stderr } = await new Deno.Command(program, { ...options, args, signal })
    .output();
  const text = new TextDecoder();
  if (success) return text.decode(stdout);
  const ending = signal.aborted ? `Timed out after ${seconds} s` : `Exit status ${code}`;
  throw new ScriptError(`${text.decode(stderr).trim()}\n${ending}`.trim());
}

/** Runs the Deno that runs this script, by default in the repository. */
export function deno(args: string[], seconds?: number, cwd = ROOT): Promise<string> {
  return capture(Deno.execPath(), args, { cwd, env: { NO_COLOR: "1", RUST_BACKTRACE: "0" }, seconds });
}

/** Has `write` fill a draft and renames it to `path`, so that nobody meets half a file. */
export async function replaceFile(path: string, write: (draft: string) => Promise<void>): Promise<void> {
  await Deno.mkdir(dirname(path), { recursive: true });
  const folder = await Deno.makeTempDir({ dir: dirname(path), prefix: ".draft-" });
  try {
    const draft = join(folder, "acpmux");
    await write(draft);
    await Deno.rename(draft, path);
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}

/** The SHA-256 of `data`, in hexadecimal. */
export function sha256(data: Uint8Array | string): string {
  return createHash("sha256").update(data).digest("hex");
}
