/** Lets the bundler find the npm packages that `deno.json` imports. @module */

import { join } from "node:path";
import type { Plugin } from "rolldown";
import { deno, ROOT } from "./project.ts";

/**
 * Deno keeps packages in its own cache, where a bundler does not look. This has it lay out the locked versions as a
 * `node_modules` in the empty `folder`, and returns a plugin that resolves the project's imports from there.
 */
export async function installPackages(folder: string): Promise<Plugin> {
  for (const file of ["deno.json", "deno.lock"]) await Deno.copyFile(join(ROOT, file), join(folder, file));
  await deno(["install", "--quiet", "--frozen", "--node-modules-dir=auto"], undefined, folder);
  const installed = await Deno.realPath(folder);
  return {
    name: "locked-packages",
    resolveId: {
      filter: { id: /^[@a-z]/ },
      handler(name, importer, { kind }) {
        if (importer === undefined || importer.startsWith(installed)) return null;
        return this.resolve(name, join(installed, "deno.json"), { kind });
      },
    },
  };
}
