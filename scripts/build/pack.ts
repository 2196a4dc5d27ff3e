import { Buffer } from "node:buffer";
import { gzipSync } from "node:zlib";
import { type Bundle, ENTRY } from "./bundle.ts";
import { HIDDEN_VARIABLES } from "./hidden_variables.ts";
import { sha256 } from "./project.ts";
import { compressedRuntime } from "./runtime.ts";
import { tar } from "./tar.ts";
import type { Target } from "./targets.ts";

/** The launcher is padded to this size, so that it can state where the archives start. */
const LAUNCHER_BYTES = 8192;

/** Writes the packed form: `launcher.sh`, the runtime, then the bundle. */
export async function pack(bundle: Bundle, target: Target, output: string): Promise<void> {
  const runtime = await compressedRuntime(target);
  const folder = `bundle-${bundle.id}`;
  const program = gzipSync(tar(Array.from(bundle.files, ([name, text]) => [`${folder}/${name}`, text])));
  const launcher = await fillLauncher({
    TARGET: target.name,
    UNAME: target.unames.map((uname) => `"${uname}"`).join(" | "),
    HIDDEN: HIDDEN_VARIABLES.join(" "),
    // The file's name is what `ps` and `top` show.
    RUNTIME: `acpmux-${sha256(runtime).slice(0, 16)}`,
    RUNTIME_AT: LAUNCHER_BYTES,
    RUNTIME_SIZE: runtime.length,
    BUNDLE: folder,
    BUNDLE_AT: LAUNCHER_BYTES + runtime.length,
    BUNDLE_SIZE: program.length,
    ENTRY,
  });
  await Deno.writeFile(output, Buffer.concat([launcher, runtime, program]), { mode: 0o755 });
}

async function fillLauncher(values: Record<string, string | number>): Promise<Uint8Array> {
  let text = await Deno.readTextFile(new URL("launcher.sh", import.meta.url));
  for (const [name, value] of Object.entries(values)) text = text.replaceAll(`@${name}@`, `${value}`);
  const launcher = Buffer.from(text.padEnd(LAUNCHER_BYTES, "\n"));
  if (launcher.length > LAUNCHER_BYTES) throw new RangeError("The launcher has outgrown LAUNCHER_BYTES");
  return launcher;
}
