/** `deno task build`: writes acpmux as one self-contained file. @module */

import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { buildBinary } from "./build/binary.ts";
import { bundle } from "./build/bundle.ts";
import { ROOT, runScript, ScriptError } from "./build/project.ts";
import { findTarget, isNative, TARGETS } from "./build/targets.ts";

const USAGE = `Usage: deno task build [OPTIONS]

Compiles with \`deno compile\`, or packs the runtime behind a shell launcher where that fails.

  --pack           Only pack
  --compile        Only compile
  --target TARGET  ${TARGETS.map((target) => target.name).join(", ")} (default: this machine)
  --output FILE    Default: dist/acpmux, or dist/acpmux-TARGET for another platform
  --skip-try       Do not run a demo turn with the result`;

await runScript("build", async () => {
  const { values: flags } = parseArgs({
    args: Deno.args,
    options: {
      pack: { type: "boolean" },
      compile: { type: "boolean" },
      target: { type: "string" },
      output: { type: "string" },
      "skip-try": { type: "boolean" },
      help: { type: "boolean", short: "h" },
    },
  });
  if (flags.help) return console.log(USAGE);
  if (flags.pack && flags.compile) throw new ScriptError("Choose one of --pack and --compile");

  const target = findTarget(flags.target);
  const usual = join(ROOT, "dist", isNative(target) ? "acpmux" : `acpmux-${target.name}`);
  await buildBinary(await bundle(), {
    target,
    output: resolve(flags.output ?? usual),
    form: flags.pack ? "packed" : flags.compile ? "compiled" : undefined,
    skipTry: flags["skip-try"],
  });
});
