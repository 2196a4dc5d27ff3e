/** Builds the files of the page, which go into the daemon's bundle. @module */

import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build, type Plugin } from "rolldown";
import { ROOT, ScriptError } from "./project.ts";

const PAGE = join(ROOT, "page");
const SCRIPTS = { "page.js": "main.tsx", "worker.js": "worker.ts" };

/** Each file as gzip in base64, by name. */
export async function buildPage(packages: Plugin): Promise<Record<string, string>> {
  const namesIn = (folder: string) =>
    [...Deno.readDirSync(join(PAGE, folder))].map(({ name }) => name).sort();
  const files: [string, string | Uint8Array][] = [
    ...namesIn("static").map((
      name,
    ): [string, Uint8Array] => [name, Deno.readFileSync(join(PAGE, "static", name))]),
    ["page.css", namesIn("styles").map((name) => Deno.readTextFileSync(join(PAGE, "styles", name))).join("")],
  ];
  for (const [name, entry] of Object.entries(SCRIPTS)) {
    files.push([name, await bundleScript(entry, packages)]);
  }
  return Object.fromEntries(files.map(([name, content]) => [name, packed(content)]));
}

function packed(content: string | Uint8Array): string {
  const bytes = gzipSync(content, { level: 9 });
  bytes[9] = 255; // The header's "unknown system", so that every machine builds the same bundle.
  return bytes.toString("base64");
}

async function bundleScript(entry: string, packages: Plugin): Promise<string> {
  const { output: [chunk] } = await build({
    cwd: ROOT,
    input: join(PAGE, entry),
    write: false,
    tsconfig: false,
    platform: "browser",
    plugins: [packages],
    transform: { target: "es2022", jsx: { runtime: "automatic", importSource: "preact" } },
    checks: { pluginTimings: false },
    onLog(level, { message }) {
      if (level === "warn") throw new ScriptError(message);
    },
    output: { format: "iife", minify: true, comments: false },
  });
  return chunk.code;
}
