/**
 * A daemon whose wall clock the test sets. It runs from source, with `shifted_clock.ts` loaded first.
 *
 *     const clock = await daemonWithClock(box);     // box must have no daemon yet
 *     clock.shift(-HOUR);                           // at once, and for each later `clock.restart()`
 */
import { join } from "node:path";
import { ROOT, until } from "./world.ts";

export const HOUR = 3_600_000;

export async function daemonWithClock(machine) {
  const file = machine.write("clock-shift", "0");
  const preload = join(ROOT, "tests/support/shifted_clock.ts");
  const argv = [Deno.execPath(), "run", "-A", "--quiet", "--preload", preload, join(ROOT, "main.ts")];
  const env = { CLOCK_SHIFT_FILE: file, DENO_DIR: await denoFolder(), DENO_NO_UPDATE_CHECK: "1" };
  let daemon;
  async function start() {
    daemon = machine.start([...argv, "daemon", "run"], { env });
    await until(async () => (await machine.json(["daemon", "status"])).pid === daemon.pid);
  }
  await start();
  return {
    shift: (ms) => Deno.renameSync(machine.write("clock-shift.draft", `${ms}`), file),
    async restart() {
      daemon.kill();
      await daemon.exited;
      await start();
    },
  };
}

/** Where the Deno that runs the tests keeps the packages that the source imports. */
async function denoFolder() {
  const { stdout } = await new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).output();
  return JSON.parse(new TextDecoder().decode(stdout)).denoDir;
}
