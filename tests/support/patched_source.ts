/** A copy of the source with a few edits, for tests of what a later version will do. */
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { CACHE, deno, ROOT } from "../../scripts/build/project.ts";

const COPIED = ["src", "page", "scripts", "docs", "completions", "main.ts", "deno.json", "deno.lock"];

/** Copies the source into `folder`. Each edit is `[path, anchor, text]`, and puts the text before the anchor. */
export function patchSource(folder, edits) {
  for (const name of COPIED) cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  for (const [path, anchor, text] of edits) {
    const source = Deno.readTextFileSync(join(folder, path));
    const at = source.search(anchor);
    assert.ok(at >= 0, `${path} no longer has ${anchor}`);
    Deno.writeTextFileSync(join(folder, path), source.slice(0, at) + text + source.slice(at));
  }
}

/** Generates and builds a patched copy as a developer would, and returns the binary's path. */
export async function buildPatched(folder) {
  Deno.mkdirSync(join(folder, ".cache"));
  Deno.mkdirSync(join(CACHE, "runtimes"), { recursive: true });
  Deno.symlinkSync(join(CACHE, "runtimes"), join(folder, ".cache", "runtimes"));
  await deno(["run", "-A", "scripts/generate.ts"], undefined, folder);
  await deno(["run", "-A", "scripts/build.ts", "--pack", "--skip-try"], undefined, folder);
  return join(folder, "dist", "acpmux");
}
