/** `deno task release [--pack] [--output FOLDER]`: a binary for every platform, and `SHA256SUMS`. @module */

import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { VERSION } from "../src/protocol/version.ts";
import { buildBinary } from "./build/binary.ts";
import { bundle } from "./build/bundle.ts";
import { replaceFile, ROOT, runScript, sha256 } from "./build/project.ts";
import { TARGETS } from "./build/targets.ts";

await runScript("release", async () => {
  const { values: flags } = parseArgs({
    args: Deno.args,
    options: { pack: { type: "boolean" }, output: { type: "string" } },
  });
  const folder = resolve(flags.output ?? join(ROOT, "dist", "release"));
  const program = await bundle();

  let sums = "";
  for (const target of TARGETS) {
    const name = `acpmux-${VERSION}-${target.name}`;
    const output = join(folder, name);
    await buildBinary(program, { target, output, form: flags.pack ? "packed" : undefined });
    sums += `${sha256(await Deno.readFile(output))}  ${name}\n`;
  }
  await replaceFile(join(folder, "SHA256SUMS"), (draft) => Deno.writeTextFile(draft, sums));
  console.error(`Wrote ${join(folder, "SHA256SUMS")}`);
});
