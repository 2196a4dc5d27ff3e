/**
 * One pretend computer: a home folder, a clean environment, and `acpmux` on its PATH. See `world.ts`.
 *
 * Every way to run something takes `{ stdin, env, cwd, deadline }`. `env` adds to the machine's, and a
 * variable set to undefined is left out. `cwd` defaults to `machine.work`, which is `~/work`.
 */
import assert from "node:assert/strict";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { copyProgram, isRunning, signal } from "./processes.ts";
import { Program } from "./program.ts";
import { until } from "./until.ts";

const UNPACKED = fileURLToPath(new URL("../../.cache/unpacked", import.meta.url));

export class Machine {
  constructor(world, name, { env = {}, config } = {}) {
    this.world = world;
    this.name = name;
    this.home = join(world.root, name);
    this.acpmuxHome = join(this.home, ".acpmux");
    this.work = this.mkdir("work");
    /** First on its PATH. */
    this.bin = this.mkdir("bin");
    this.binary = join(this.bin, "acpmux");
    const PATH = `${this.bin}:/usr/bin:/bin`;
    this.env = {
      HOME: this.home,
      ACPMUX_HOME: this.acpmuxHome,
      PATH,
      SHELL: "/bin/sh",
      LANG: "C.UTF-8",
      ...env,
    };

    this.use(world.binary);
    this.write(".profile", 'PATH="$HOME/bin:$PATH"\n');
    // A link, not XDG_CACHE_HOME, so that login shells and ssh share the unpacked runtime too.
    Deno.mkdirSync(UNPACKED, { recursive: true, mode: 0o700 });
    Deno.symlinkSync(UNPACKED, join(this.mkdir(".cache"), "acpmux"));
    if (config) this.writeConfig(config);
  }

  /** Replaces its `acpmux` with another build, as an upgrade does. What already runs stays as it is. */
  use(build) {
    this.build = build;
    Deno.symlinkSync(build, `${this.binary}.draft`);
    Deno.renameSync(`${this.binary}.draft`, this.binary);
    return this;
  }

  /** Starts any program, and returns a `Program`. */
  start(argv, { env, cwd = this.work, stdin } = {}) {
    const variables = Object.entries({ ...this.env, ...env }).filter(([, value]) => value !== undefined);
    const program = new Program(argv, { env: Object.fromEntries(variables), cwd, stdin });
    this.world.defer(() => program.kill("SIGKILL"));
    return program;
  }

  /** Starts `acpmux ARGS`, and returns a `Program`. */
  spawn(args, options) {
    return this.start([this.binary, ...args], options);
  }

  /** Runs any program to its end: `{ code, stdout, stderr }`. */
  exec(argv, options = {}) {
    return this.start(argv, { stdin: "", ...options }).done(options.deadline);
  }

  /** Runs `acpmux ARGS` to its end: `{ code, stdout, stderr }`. */
  run(args, options) {
    return this.exec([this.binary, ...args], options);
  }

  /** Runs a command line as if pasted into that shell: `{ code, stdout, stderr }`. */
  shell(command, shell = "sh", options) {
    return this.exec([shell, "-c", command], options);
  }

  /** Runs `acpmux ARGS`, which must succeed, and returns its stdout. */
  async ok(args, options) {
    const { code, stdout, stderr } = await this.run(args, options);
    assert.equal(code, 0, `${this.name}: acpmux ${args.join(" ").slice(0, 500)} exited ${code}\n${stderr}`);
    return stdout;
  }

  /** Runs `acpmux --json ARGS`, which must succeed, and returns what it printed. */
  async json(args, options) {
    return JSON.parse(await this.ok(["--json", ...args], options));
  }

  /** Runs `acpmux --json ARGS`, which must fail, and returns `{ code, message, data, exit }`. */
  async refused(args, options) {
    const { code, stdout, stderr } = await this.run(["--json", ...args], options);
    assert.notEqual(code, 0, `${this.name}: acpmux ${args.join(" ").slice(0, 500)} succeeded\n${stdout}`);
    assert.equal(stdout, "", "an error must leave stdout empty");
    assert.match(stderr, /^\{[^]*\}\n$/, "an error must be one JSON object on stderr");
    return { ...JSON.parse(stderr).error, exit: code };
  }

  /** A path under the home folder. */
  path(...parts) {
    return resolve(this.home, ...parts);
  }

  /** Makes a folder under the home folder, and returns its path. */
  mkdir(path) {
    Deno.mkdirSync(this.path(path), { recursive: true });
    return this.path(path);
  }

  /** Writes a file under the home folder, and returns its path. */
  write(path, text, options) {
    this.mkdir(dirname(this.path(path)));
    const draft = options?.mode & 0o100 ? join(this.world.root, ".draft") : this.path(path);
    Deno.writeTextFileSync(draft, text, options);
    if (draft !== this.path(path)) copyProgram(draft, this.path(path));
    return this.path(path);
  }

  /** Replaces `config.json` with an object or raw text. That drops what `link` and `root add` wrote. */
  writeConfig(config) {
    Deno.mkdirSync(this.acpmuxHome, { recursive: true, mode: 0o700 });
    const draft = join(this.acpmuxHome, "config.draft");
    Deno.writeTextFileSync(draft, typeof config === "string" ? config : JSON.stringify(config, null, 2), {
      mode: 0o600,
    });
    Deno.renameSync(draft, join(this.acpmuxHome, "config.json"));
  }

  /** Sets some top-level keys of `config.json`, and keeps the rest. */
  updateConfig(changes) {
    this.writeConfig({
      ...JSON.parse(Deno.readTextFileSync(join(this.acpmuxHome, "config.json"))),
      ...changes,
    });
  }

  /** Puts its own copy of the binary in `~/.local/bin`, and returns that path. */
  install() {
    const path = join(this.mkdir(".local/bin"), "acpmux");
    copyProgram(this.build, path);
    return path;
  }

  /** Turns the listener on: `{ url, port, token, peerToken }`. Later calls give the same. */
  listen() {
    return this.listener ??= (async () => {
      await this.ok(["daemon", "listen", "127.0.0.1:0"]);
      await this.ok(["daemon", "start"]);
      const address = await until(async () => (await this.json(["daemon", "status"])).listen);
      // Keep the port it was given, so that links find it again after a restart.
      await this.ok(["daemon", "listen", address]);
      const { token, peerToken } = await this.json(["token", "--peer"]);
      return { url: `ws://${address}`, port: Number(address.split(":").at(-1)), token, peerToken };
    })();
  }

  /** Kills its daemon as a crash would, and returns the pid that it had. */
  async killDaemon() {
    const { running, pid } = await this.json(["daemon", "status"]);
    assert.ok(running, `${this.name} has no daemon`);
    signal(pid, "SIGKILL");
    await until(() => !isRunning(pid));
    return pid;
  }
}
