import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { CACHE, deno, replaceFile } from "./project.ts";
import { isNative, type Target } from "./targets.ts";

/** The Deno inside the packed form. The launcher's flags and hidden variables are checked against it. */
const RUNTIME_VERSION = "2.9.6";

/** Deno's official executable for `target`, gzipped. It is compressed once and kept under `.cache/`. */
export async function compressedRuntime(target: Target): Promise<Uint8Array> {
  const path = join(CACHE, "runtimes", `deno-${RUNTIME_VERSION}-${target.name}.gz`);
  if (!existsSync(path)) {
    console.error(`Compressing Deno ${RUNTIME_VERSION} for ${target.name} (once)`);
    const executable = await Deno.readFile(await officialRuntime(target));
    await replaceFile(path, (draft) => Deno.writeFile(draft, gzipSync(executable)));
  }
  return await Deno.readFile(path);
}

async function officialRuntime(target: Target): Promise<string> {
  // A Deno from anywhere but npm may be linked against libraries that a host lacks.
  const fromNpm = Deno.execPath().includes("/node_modules/");
  if (fromNpm && isNative(target) && Deno.version.deno === RUNTIME_VERSION) return Deno.execPath();

  // Deno downloads the package from the registry that the user has configured, and checks its hash.
  const manifest = JSON.stringify(`npm:${target.runtimePackage}@${RUNTIME_VERSION}/package.json`);
  const locate = `import ${manifest} with { type: "json" }; console.log(import.meta.resolve(${manifest}));`;
  const url = await deno(["eval", "--quiet", "--no-config", "--no-lock", locate]);
  return fileURLToPath(new URL("deno", url.trim()));
}
