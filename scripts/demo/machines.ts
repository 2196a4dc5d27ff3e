/** Two throw-away machines on loopback, each a home folder with a daemon of its own. @module */

import { join } from "node:path";
import { ScriptError } from "../build/project.ts";

export type Machine = "laptop" | "box";
const MACHINES = ["laptop", "box"] as const;

export class Machines implements AsyncDisposable {
  readonly top: string;

  /** `top` is the folder of machines that another process has made. */
  constructor(binary: string, top?: string) {
    // Not under TMPDIR, which can be too long for a socket's path.
    this.top = top ?? Deno.realPathSync(Deno.makeTempDirSync({ dir: "/tmp", prefix: "acpmux-demo-" }));
    if (top) return;
    for (const folder of ["bin", ...MACHINES]) Deno.mkdirSync(join(this.top, folder));
    Deno.symlinkSync(binary, join(this.top, "bin", "acpmux"));
    // Ctrl-C ends the command that is running, and then the daemons are still stopped.
    Deno.addSignalListener("SIGINT", () => {});
  }

  /** Runs a line in a machine's shell, and returns what it printed. It must end with the status `expected`. */
  async run(machine: Machine, line: string, expected = 0): Promise<string> {
    const { top } = this;
    const home = join(top, machine);
    const { code, stdout } = await new Deno.Command("/bin/sh", {
      args: ["-c", `exec 2>&1; ${line}`],
      cwd: home,
      clearEnv: true,
      env: { HOME: home, PATH: `${top}/bin:/usr/bin:/bin`, XDG_CACHE_HOME: `${top}/cache` },
    }).output();
    const printed = new TextDecoder().decode(stdout).trimEnd();
    if (code !== expected) throw new ScriptError(`${line} ended with status ${code}:\n${printed}`);
    return printed;
  }

  /** Opens box's listener, and returns the command with which laptop links to it as a peer. */
  async linkCommand(): Promise<string> {
    const { listen } = JSON.parse(await this.run("box", "acpmux daemon listen 127.0.0.1:0 --json"));
    Deno.writeTextFileSync(
      join(this.top, "laptop", "box.tokens"),
      await this.run("box", "acpmux token --peer"),
    );
    return `acpmux host add box ws://${listen} --token-file box.tokens`;
  }

  /** Turns laptop's page on, and returns a link that pairs a browser. That takes a terminal, which `script` gives. */
  async pairingLink(): Promise<string> {
    const { listen } = JSON.parse(await this.run("laptop", "acpmux web ls --json"));
    const web = `acpmux web --json --listen ${listen ?? "127.0.0.1:0"}`;
    const line = Deno.build.os === "darwin" ? `script -q /dev/null ${web}` : `script -qec '${web}' /dev/null`;
    return JSON.parse(/\{.*\}/.exec(await this.run("laptop", line))![0]).url;
  }

  /** Adds keys to a machine's config. */
  async configure(machine: Machine, keys: object): Promise<void> {
    const config = JSON.parse(
      await this.run(machine, "mkdir -p -m 700 .acpmux; cat .acpmux/config.json 2>/dev/null || echo {}"),
    );
    Deno.writeTextFileSync(
      join(this.top, machine, ".acpmux/config.json"),
      JSON.stringify({ ...config, ...keys }),
    );
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const machine of MACHINES) await this.run(machine, "acpmux daemon stop --end-agents");
    Deno.removeSync(this.top, { recursive: true });
  }
}
