import { join } from "node:path";
import { bundle } from "../../scripts/build/bundle.ts";
import { buildBinary } from "../../scripts/build/binary.ts";
import { findTarget } from "../../scripts/build/targets.ts";
import { copyProgram } from "./processes.ts";

/** A real binary of the same source that calls itself the build `id`. Returns its path. */
export async function otherBuild(world, id = "0000000000000002") {
  const own = await bundle();
  const files = new Map([...own.files].map(([name, text]) => [name, text.replaceAll(own.id, id)]));
  const output = join(world.root, `.build-${id}`);
  await buildBinary({ id: [...own.id].reverse().join(""), files }, {
    target: findTarget(),
    output,
    form: "packed",
    skipTry: true,
  });
  copyProgram(output, `${output}-copy`);
  return `${output}-copy`;
}
