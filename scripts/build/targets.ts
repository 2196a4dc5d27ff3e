import { type Target, TARGETS } from "../../src/system/targets.ts";
import { ScriptError } from "./project.ts";

export { type Target, TARGETS };

/** The target with this name or triple; by default, this machine's. */
export function findTarget(wanted: string = Deno.build.target): Target {
  const target = TARGETS.find(({ name, triple }) => wanted === name || wanted === triple);
  if (target) return target;
  throw new ScriptError(`Unknown target ${wanted}; choose from ${TARGETS.map((t) => t.name).join(", ")}`);
}

/** Whether this machine runs what is built for `target`. */
export function isNative(target: Target): boolean {
  return target.triple === Deno.build.target;
}
