/**
 * A throw-away world of machines that run the built binary: `$ACPMUX_BIN`, or `dist/acpmux`.
 *
 *     test("a peer starts a session in a root", async (world) => {
 *       const laptop = world.machine("laptop");
 *       const box = world.machine("box", { config: { webRoots: ["~/work"], harnesses: { scripted: scripted() } } });
 *       await world.link(laptop, box, { as: "peer" });
 *       const session = await laptop.json(["new", "--host", "box", "-m", "scripted", "--cwd", box.work]);
 *       assert.equal((await laptop.json(["send", session.ref, "say hi"])).reply, "hi");
 *     });
 *
 *     test("Tab in zsh", needs("zsh"), async (world) => { … });
 *
 * When a test ends, its daemons and agents are stopped, whatever else it started is killed, and its folders
 * are removed. `KEEP_WORLD=1` keeps the folders. `machine.ts` has what a machine can do.
 */
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Machine } from "./machine.ts";
import { copyProgram, processesAtHomeIn, signal } from "./processes.ts";
import { until } from "./until.ts";

export { copyProgram, isRunning, signal } from "./processes.ts";
export { shellLine } from "./program.ts";
export { until, within } from "./until.ts";

/** The top of the repository. */
export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
/** The binary under test. */
export const BINARY = resolve(Deno.env.get("ACPMUX_BIN") ?? join(ROOT, "dist", "acpmux"));

export class World {
  machines = [];
  #deferred = [];

  constructor() {
    if (!existsSync(BINARY)) throw new Error(`${BINARY} is missing: run \`deno task build\``);
    // Not under TMPDIR, which can be too long for a socket's path.
    this.root = Deno.realPathSync(Deno.makeTempDirSync({ dir: "/tmp", prefix: "acpmux-" }));
    // A copy, so that a build during the test changes nothing and the test cannot harm the build.
    this.binary = join(this.root, ".acpmux-binary");
    copyProgram(BINARY, this.binary);
  }

  /** A new machine. Options: `config`, and `env` to add to its environment. */
  machine(name = "laptop", options) {
    const machine = new Machine(this, name, options);
    this.machines.push(machine);
    return machine;
  }

  /**
   * Adds `far` as a host of `near` over WebSocket, waits for the link, and returns `far.listen()`.
   * Options: `as` ("peer" or "remote"), the host's `name`, and a `url` to dial instead, such as a proxy's.
   */
  async link(near, far, { as = "peer", name = far.name, url } = {}) {
    const listener = await far.listen();
    const proof = as === "peer" ? [`--peer-token=${listener.peerToken}`] : [];
    await near.ok(["host", "add", name, url ?? listener.url, `--token=${listener.token}`, ...proof]);
    await until(async () => {
      const { hosts } = await near.json(["host", "ls"]);
      return hosts.some((host) => host.name === name && host.connected && host.servedAs === as);
    });
    return listener;
  }

  /** Runs `cleanUp` when the world ends, latest first. */
  defer(cleanUp) {
    this.#deferred.push(cleanUp);
  }

  /** The ids of the world's living processes. */
  processes() {
    return processesAtHomeIn(this.root);
  }

  async close() {
    try {
      while (this.#deferred.length > 0) await this.#deferred.pop()();
      const used = this.machines.filter((machine) => existsSync(machine.acpmuxHome));
      await Promise.allSettled(
        used.map((m) => m.run(["daemon", "stop", "--end-agents"], { deadline: 10_000 })),
      );
    } finally {
      await until(() => this.processes().map((pid) => signal(pid)).length === 0);
      if (Deno.env.get("KEEP_WORLD")) console.error(`Kept ${this.root}`);
      else await Deno.remove(this.root, { recursive: true });
    }
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }
}

/** The path of a system program, or undefined. */
export function findProgram(name) {
  const folders = ["/usr/bin", "/bin", "/usr/sbin", ...(Deno.env.get("PATH") ?? "").split(":")];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}

/** Options for `test` that skip it, with the reason, where a program is missing. Under CI it fails instead. */
export function needs(...programs) {
  return { missing: programs.filter((name) => !findProgram(name)) };
}

/** `test(name, [options], body)`: a Deno test whose body gets a new world and Deno's test context. */
export function test(name, ...rest) {
  const [body, { missing = [], ...options } = {}] = rest.reverse();
  const reason = missing.length > 0 && `needs ${missing.join(", ")}`;
  if (reason && !Deno.env.get("CI")) return Deno.test.ignore(`${name} (${reason})`, () => {});
  Deno.test(name, { sanitizeOps: false, sanitizeResources: false, ...options }, async (context) => {
    if (reason) throw new Error(`This test ${reason}, which CI must install`);
    const world = new World();
    try {
      await body(world, context);
    } finally {
      await world.close();
    }
  });
}
