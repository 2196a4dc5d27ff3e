import { join } from "node:path";
import { type Bundle, ENTRY } from "./bundle.ts";
import { deno } from "./project.ts";
import type { Target } from "./targets.ts";

/** Long enough to download `denort`; a network that drops packets would otherwise hang the build. */
const COMPILE_SECONDS = 45;

/** Writes the compiled form: `deno compile`, which needs Deno's `denort` download. */
export async function compile(bundle: Bundle, target: Target, output: string): Promise<void> {
  const folder = await Deno.makeTempDir({ prefix: "acpmux-compile-" });
  try {
    for (const [name, text] of bundle.files) await Deno.writeTextFile(join(folder, name), text);
    const chunks = [...bundle.files.keys()].filter((name) => name !== ENTRY);
    await deno([
      ...["compile", "--quiet", "-A", "--no-check", "--no-config", "--no-lock", "--no-npm", "--no-remote"],
      ...["--target", target.triple, "--output", output],
      ...chunks.flatMap((name) => ["--include", join(folder, name)]),
      join(folder, ENTRY),
    ], COMPILE_SECONDS);
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}
