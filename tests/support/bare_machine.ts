import { join } from "node:path";
import { Machine } from "./machine.ts";
import { findProgram } from "./world.ts";

const NOBODY = 65534;
const asRoot = Deno.uid() === 0;
export const needsToDropRoot = asRoot ? ["setpriv"] : [];

/** A machine whose user is not root, and has only HOME and a PATH of system tools without Deno or Node. */
export class BareMachine extends Machine {
  constructor(world, name, binary) {
    super(world, name);
    world.machines.push(this);
    for (const gift of [".cache", ".profile", "bin"]) Deno.removeSync(this.path(gift), { recursive: true });
    this.binary = binary;
    this.env = { HOME: this.home, PATH: systemTools(world) };
    Deno.chmodSync(world.root, 0o755);
    for (const folder of asRoot ? [this.home, this.work] : []) Deno.chownSync(folder, NOBODY, NOBODY);
  }

  start(argv, options) {
    const drop = [findProgram("setpriv"), `--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups"];
    return super.start(asRoot ? [...drop, ...argv] : argv, options);
  }
}

function systemTools(world) {
  const folder = Deno.makeTempDirSync({ dir: world.root });
  Deno.chmodSync(folder, 0o755);
  for (const name of ["sh", "cat", "env", "mkdir", "mkfifo", "ps"]) {
    Deno.symlinkSync(findProgram(name), join(folder, name));
  }
  return folder;
}
