import { builtinModules } from "node:module";
import { join } from "node:path";
import { build, type Plugin } from "rolldown";
import { esmExternalRequirePlugin } from "rolldown/plugins";
import { minifySync } from "rolldown/utils";
import { TREE } from "../../src/cli/tree.ts";
import { installPackages } from "./packages.ts";
import { buildPage } from "./page.ts";
import { ROOT, ScriptError, sha256 } from "./project.ts";

/** The file of a bundle that starts the program. */
export const ENTRY = "main.mjs";

/** The whole program as JavaScript, split so that a command loads only the chunks it uses. */
export interface Bundle {
  /** The hash of the content, which `buildId()` returns. */
  id: string;
  /** Source text by file name. */
  files: Map<string, string>;
}

const MAIN = join(ROOT, "main.ts");
/**
 * Each file costs a command up to a millisecond, so each of these is one chunk: the modules and all that they
 * import, less what an earlier one has. `answers.ts` is in the first because both `send` and Tab need it.
 */
const JOINED = {
  main: [MAIN, join(ROOT, "src/protocol/answers.ts")],
  send: [join(ROOT, "src/cli/commands/turn/send.ts")],
  guide: [join(ROOT, "src/cli/guide.ts")],
  // What the daemon needs of the commands, so that it does not load the rest.
  options: [join(ROOT, "src/protocol/start_options.ts"), join(ROOT, "src/cli/commands/daemon/run.ts")],
  commands: [join(ROOT, "src/cli/tree.ts")],
};
/** What `ws` requires inside a `try`, to use if it happens to be installed. */
const OPTIONAL_ADDONS = ["bufferutil", "utf-8-validate"];

/** Minifies each chunk. Functions keep their names for the daemon's stack traces, except where start-up would pay. */
const minifier: Plugin = {
  name: "minify",
  renderChunk(source, { name, fileName }) {
    const { code, errors: [error] } = minifySync(fileName, source, {
      module: true,
      mangle: { keepNames: !(name in JOINED) },
    });
    if (error) throw new ScriptError(`Cannot minify ${fileName}: ${error.message}`);
    return code;
  },
};

/** Bundles `main.ts`. The same source gives the same bundle on any machine. */
export async function bundle(): Promise<Bundle> {
  const folder = await Deno.makeTempDir({ prefix: "acpmux-bundle-" });
  try {
    const packages = await installPackages(folder);
    const page = await buildPage(packages);
    // The bundle contains its own id, so the id is the hash of a first bundle that has none.
    const id = sha256(JSON.stringify([...await runBundler(packages, page, "")])).slice(0, 16);
    return { id, files: await runBundler(packages, page, id) };
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}

async function runBundler(packages: Plugin, page: object, id: string): Promise<Bundle["files"]> {
  const { output } = await build({
    cwd: ROOT,
    input: MAIN,
    write: false,
    tsconfig: false,
    // The `node` platform would import `node:module` on the client's path, which doubles its start-up.
    platform: "neutral",
    resolve: { conditionNames: ["deno", "node", "default"], mainFields: ["module", "main"] },
    external: OPTIONAL_ADDONS,
    // A CommonJS package's `require` of a Node module becomes an import in that package's own chunk.
    plugins: [esmExternalRequirePlugin({ external: [/^node:/, ...builtinModules] }), packages, minifier],
    preserveEntrySignatures: "allow-extension",
    transform: {
      define: {
        ACPMUX_BUILD_ID: JSON.stringify(id),
        ACPMUX_PAGE: JSON.stringify(page),
        ACPMUX_DECLARATIONS: JSON.stringify(JSON.stringify({ ...TREE, commands: undefined })),
      },
    },
    checks: { pluginTimings: false },
    onLog(level, { message }) {
      if (level === "warn") throw new ScriptError(message);
    },
    output: {
      // A `.js` file would be read as CommonJS if a `package.json` above the cache folder said so.
      entryFileNames: ENTRY,
      chunkFileNames: "[name]-[hash].mjs",
      codeSplitting: {
        groups: Object.entries(JOINED).map(([name, modules], index, all) => (
          { name, priority: all.length - index, test: (file: string) => modules.includes(file) }
        )),
      },
      minify: false,
      minifyInternalExports: true,
      paths: (name) => builtinModules.includes(name) ? name.replace(/^(node:)?/, "node:") : name,
      comments: false,
    },
  });
  const chunks = output.filter((file) => file.type === "chunk");
  chunks.sort((a, b) => a.fileName < b.fileName ? -1 : 1);
  return new Map(chunks.map(({ fileName, code }) => [fileName, code]));
}
