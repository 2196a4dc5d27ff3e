import { statSync } from "node:fs";
import { join } from "node:path";
import type { Bundle } from "./bundle.ts";
import { compile } from "./compile.ts";
import { pack } from "./pack.ts";
import { CACHE, replaceFile, ScriptError } from "./project.ts";
import { smokeTestBinary } from "./smoke_test_binary.ts";
import { isNative, type Target } from "./targets.ts";

/** The two forms of the binary. */
export type Form = "compiled" | "packed";

/** What to build. */
export interface BinaryOptions {
  target: Target;
  /** An absolute path. */
  output: string;
  /** By default the compiled form, and the packed one if that fails. */
  form?: Form;
  /** Do not run the result before accepting it. */
  skipTry?: boolean;
}

/** This file is written when `denort` fails to download, so that the next builds do not wait for the same failure. */
const NO_DENORT = join(CACHE, "denort-unreachable");
const RETRY_DENORT_MS = 60 * 60 * 1000;

/** Writes the binary and reports it. `output` is replaced only by a whole file that has passed its smoke test. */
export async function buildBinary(bundle: Bundle, options: BinaryOptions): Promise<void> {
  if (options.form) return await buildForm(bundle, options.form, options);
  const failedAt = statSync(NO_DENORT, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  let why = "Deno's denort could not be downloaded (--compile tries again)";
  if (Date.now() - failedAt > RETRY_DENORT_MS || Deno.env.has("DENORT_BIN")) {
    try {
      return await buildForm(bundle, "compiled", options);
    } catch (error) {
      if (!(error instanceof ScriptError)) throw error;
      if (/denort-.*\.zip|^Timed out/.test(error.message)) {
        await replaceFile(NO_DENORT, (draft) => Deno.writeTextFile(draft, error.message));
      } else {
        why = `the compiled form failed:\n${error.message}`;
      }
    }
  }
  console.error(`Packing instead of compiling, because ${why}`);
  await buildForm(bundle, "packed", options);
}

async function buildForm(
  bundle: Bundle,
  form: Form,
  { target, output, skipTry }: BinaryOptions,
): Promise<void> {
  const tried = isNative(target) && !skipTry;
  await replaceFile(output, async (draft) => {
    await (form === "compiled" ? compile : pack)(bundle, target, draft);
    if (tried) await smokeTestBinary(draft);
  });
  const size = `${Math.round((await Deno.stat(output)).size / 1e6)} MB`;
  const facts = [target.name, form, size, `build ${bundle.id}`, tried ? "ran a demo turn" : "not run"];
  console.error(`Built ${output} (${facts.join(", ")})`);
}
