import { join } from "node:path";
import { deno, ROOT, ScriptError, sha256 } from "./project.ts";

/** The file of a bundle that starts the program. */
export const ENTRY = "main.mjs";

/** The whole program as JavaScript, split so that a command loads only the chunks it uses. */
export interface Bundle {
  /** The hash of the content, which `buildId()` returns. */
  id: string;
  /** Source text by file name. */
  files: Map<string, string>;
}

type Chunk = [name: string, text: string];

/** Bundles `main.ts`. The same source gives the same bundle on any machine. */
export async function bundle(): Promise<Bundle> {
  const chunks = await joinCommonChunks(await runBundler(ROOT, "main.ts"));
  const names = chunks.map(([name]) => name);
  const tuned = chunks.map(([name, text]) => [asModule(name), relink(deferRequire(text), names)] as const);
  const id = sha256(JSON.stringify(tuned)).slice(0, 16);
  const stamp = (text: string) => text.replace(/\bACPMUX_BUILD_ID\b/g, ` "${id}"`);
  return { id, files: new Map(tuned.map(([name, text]) => [name, stamp(text)])) };
}

async function runBundler(cwd: string, entry: string): Promise<Chunk[]> {
  const folder = await Deno.makeTempDir({ prefix: "acpmux-bundle-" });
  try {
    const flags = ["--quiet", "--code-splitting", "--minify", "--keep-names", "--outdir", folder];
    await deno(["bundle", ...flags, entry], undefined, cwd);
    const names = Array.from(Deno.readDirSync(folder), (entry) => entry.name).sort();
    return names.map((name) => [name, Deno.readTextFileSync(join(folder, name))]);
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}

/**
 * The bundler makes a chunk for each set of lazy commands that share some code, so every start would load thirty
 * files. Bundled again with each lazy chunk importing all that the entry does, those become one.
 */
async function joinCommonChunks(chunks: Chunk[]): Promise<Chunk[]> {
  const entry = chunks.find(([name]) => name === "main.js")![1];
  const common = [...entry.matchAll(/(?:from|import)("\.\/chunk-\w+\.js")/g)].map(([, file]) =>
    `import${file};`
  ).join("");
  const folder = await Deno.makeTempDir({ prefix: "acpmux-chunks-" });
  try {
    for (const [name, text] of chunks) {
      Deno.writeTextFileSync(join(folder, name), name.startsWith("chunk-") ? text : common + text);
    }
    return await runBundler(folder, "main.js");
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}

/** A `.js` file would be read as CommonJS if a `package.json` above the cache folder said so. */
function asModule(name: string): string {
  return name.replace(/\.js$/, ".mjs");
}

/**
 * Gives CommonJS packages a `require` that loads `node:module` at its first call. Importing that in the
 * helper chunk, which every command loads, doubles the client's start-up. The bundler does just that unless
 * it is told to keep names.
 */
function deferRequire(text: string): string {
  if (text.includes("__deno_internal_createRequire")) {
    throw new ScriptError("The bundler put node:module on the client's path; build with Deno 2.9.6");
  }
  if (!text.includes("Dynamic require of")) return text;
  return `const require=id=>process.getBuiltinModule("node:module").createRequire(import.meta.url)(id);${text}`;
}

/** Renames the chunks, and hides lazy imports: Deno reads every chunk that it can see before it starts. */
function relink(text: string, names: string[]): string {
  for (const name of names) {
    const renamed = `"./${asModule(name)}"`;
    text = text.replaceAll(`import("./${name}")`, `import(String(${renamed}))`)
      .replaceAll(`"./${name}"`, renamed);
  }
  return text;
}
