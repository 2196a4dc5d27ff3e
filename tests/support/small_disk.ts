/**
 * Puts a machine's ACPMUX_HOME on a small file system, in a mount namespace that all its commands then enter.
 *
 *     test("…", needsSmallDisk, async (world) => {
 *       const disk = await smallDisk(laptop, 16);   // MiB; its config is carried over
 *       await disk.fill();
 *       await disk.free();
 *     });
 */
import assert from "node:assert/strict";
import { needs } from "./world.ts";

export const needsSmallDisk = needs("unshare", "nsenter");

export async function smallDisk(machine, mib) {
  const mount = machine.mkdir("disk");
  const home = `${mount}/acpmux`;
  const script =
    `mount -t tmpfs -o size=${mib}m tmpfs "$0" && cp -a "$1" "$2" && echo mounted && exec sleep 3600`;
  const own = Deno.uid() === 0 ? [] : ["--user", "--map-root-user"];
  const holder = machine.start([
    "unshare",
    ...own,
    "--mount",
    "sh",
    "-c",
    script,
    mount,
    machine.acpmuxHome,
    home,
  ]);
  await holder.waitFor("mounted");

  const enter = [
    "nsenter",
    `--target=${holder.pid}`,
    ...own.length ? ["--user", "--preserve-credentials"] : [],
    "--mount",
  ];
  const start = machine.start.bind(machine);
  machine.start = (argv, options) =>
    start([...enter, "env", "-C", options?.cwd ?? machine.work, ...argv], options);
  machine.acpmuxHome = machine.env.ACPMUX_HOME = home;
  return {
    /** The process that keeps the namespace. */
    pid: holder.pid,
    /** What to put before a path to reach it from outside the namespace. */
    root: `/proc/${holder.pid}/root`,
    async fill() {
      assert.match((await machine.shell(`cat /dev/zero >>${mount}/filler`)).stderr, /No space left/);
    },
    free: () => machine.exec(["rm", `${mount}/filler`]),
    freeKiB: async () => Number((await machine.shell(`df -k --output=avail ${mount} | tail -n 1`)).stdout),
  };
}
