/** The three machines of a round: `laptop`, its WebSocket host `box`, and its ssh host `far`. */
import assert from "node:assert/strict";
import { basename, join } from "node:path";
import { deno } from "../../scripts/build/project.ts";
import { proxy } from "../support/proxy.ts";
import { smallDisk } from "../support/small_disk.ts";
import { sshd } from "../support/sshd.ts";
import { copyProgram, ROOT, until } from "../support/world.ts";
import { Client } from "./client.ts";

const DISK_MIB = 20;
const ZEROS = new Uint8Array(1 << 20);
/** How long a follower or an ssh link gets to start the next daemon, as it would for a user. */
const LEFT_TO_OTHERS_MS = 1500;

/** A machine whose home is on a small disk, and whose acpmux reads a clock that can be shifted. */
class Site {
  /** When its disk was last full, by `performance.now()`. It is Infinity while it is. */
  fullAt = -Infinity;
  /** While this is above zero, some work that faults have kept from finishing is given its chance. */
  sheltered = 0;
  /** When a fault last struck its daemon, its disk or its link. */
  disruptedAt = -Infinity;
  /** How many pages of new events have come from it. */
  pages = 0;
  /** It still runs a release. */
  released = false;
  /** Its round has failed, so no daemon is to be started. */
  retired = false;

  constructor(machine, disk) {
    Object.assign(this, { machine, disk, name: machine.name, home: disk.root + machine.acpmuxHome });
    this.host = machine.name === "laptop" ? undefined : machine.name;
    /** The processes that stand in for its hardware and its system. */
    this.fixtures = [disk.pid];
    this.client = new Client(`${this.home}/daemon.sock`);
    machine.world.defer(() => this.client.close());
  }

  /** The pid of its daemon, if one answers. */
  daemon() {
    return this.client.call("status").then(({ pid }) => pid, () => undefined);
  }

  /** Waits until a daemon answers, and starts one unless something else does. */
  async revive() {
    if (this.name !== "box" && await until(() => this.daemon(), LEFT_TO_OTHERS_MS).catch(() => {})) return;
    let start;
    await until(async () => {
      if (await this.daemon() || this.retired) return true;
      if (start?.feed.ended !== false) {
        start = this.machine.spawn(["daemon", this.name === "box" ? "run" : "start"]);
      }
    }, 60_000).catch(() => assert.fail(`no daemon starts on ${this.name}: ${start}`));
  }

  /** Unlike `disk.fill`, this starts no process. */
  fillDisk() {
    this.fullAt = Infinity;
    using filler = Deno.openSync(`${this.home}/../filler`, { write: true, create: true });
    assert.throws(() => {
      for (;;) filler.writeSync(ZEROS);
    }, /No space left/);
  }

  freeDisk() {
    Deno.removeSync(`${this.home}/../filler`);
    this.fullAt = performance.now();
  }

  shiftClock(ms) {
    Deno.renameSync(this.machine.write("clock-shift.draft", `${ms}`), this.machine.path("clock-shift"));
  }
}

/** The names in a folder, which may be missing. */
export function namesIn(folder) {
  try {
    return Array.from(Deno.readDirSync(folder), ({ name }) => name);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return [];
    throw error;
  }
}

function headOf(path) {
  using file = Deno.openSync(path);
  const head = new Uint8Array(1 << 16);
  return head.subarray(0, file.readSync(head));
}

/** The binary, or a packed build of the source if it is a compiled one, into which no clock can be loaded. */
async function packed(world, binary) {
  if (new TextDecoder().decode(headOf(binary)).startsWith("#!")) return binary;
  const output = join(world.root, ".packed");
  await deno(["run", "-A", "scripts/build.ts", "--pack", "--skip-try", "--output", output], undefined, ROOT);
  return output;
}

/** Unpacks a packed build, and returns a copy of its launcher that loads `shifted_clock.ts` first. */
async function withShiftedClock(machine, binary) {
  assert.equal((await machine.exec([binary, "--version"], { deadline: 120_000 })).code, 0);
  const head = headOf(binary);
  // The launcher ends where the first gzip archive begins.
  const launcher = new TextDecoder().decode(head.subarray(0, head.indexOf(0x1f)));
  assert.match(launcher, / run -A /);
  const script = launcher.replace("\n", () => '\nexport CLOCK_SHIFT_FILE="$HOME/clock-shift"\n')
    .replace(" run -A ", ` run -A --preload '${join(ROOT, "tests/support/shifted_clock.ts")}' `);
  const draft = Deno.makeTempFileSync({ dir: machine.world.root, prefix: `.${basename(binary)}-` });
  Deno.writeTextFileSync(draft, script, { mode: 0o755 });
  copyProgram(draft, `${draft}.sh`);
  return `${draft}.sh`;
}

async function makeSite(world, name, journals) {
  const machine = world.machine(name);
  const agent = {
    argv: [
      Deno.execPath(),
      "run",
      "-A",
      "--quiet",
      "--no-config",
      join(ROOT, "tests/chaos/agent.js"),
      journals,
    ],
    env: { DENO_DIR: join(ROOT, ".cache/scripted"), DENO_NO_UPDATE_CHECK: "1", DENO_DISABLE_NODE_SHIM: "1" },
    askingModes: ["normal"],
  };
  machine.writeConfig({
    defaultHarness: "chaos",
    harnesses: { chaos: agent },
    webRoots: [machine.work],
    peerPolicies: ["ask", "deny-all", "approve-all"],
  });
  machine.write(".gitconfig", "[user]\n\tname = Test User\n\temail = test@example.com\n");
  const site = new Site(machine, await smallDisk(machine, DISK_MIB));
  // An ssh login has no ACPMUX_HOME.
  Deno.removeSync(machine.path(".acpmux"), { recursive: true });
  Deno.symlinkSync(machine.acpmuxHome, machine.path(".acpmux"));
  site.shiftClock(0);
  return site;
}

/** Makes and links the machines. They run `release` if there is one, and `site.upgrade` is the build under test. */
export async function makeSites(world, { binary, release, journals }) {
  const sites = await Promise.all(["laptop", "box", "far"].map((name) => makeSite(world, name, journals)));
  const [laptop, box, far] = sites;
  const upgrade = await withShiftedClock(laptop.machine, await packed(world, binary));
  for (const site of sites) {
    Object.assign(site, { upgrade, released: !!release }).machine.use(release ?? upgrade);
  }
  Deno.symlinkSync(far.machine.binary, join(far.machine.mkdir(".local/bin"), "acpmux"));
  const [{ port }, server] = await Promise.all([
    box.machine.listen(),
    sshd(laptop.machine, far.machine, { proxied: true }),
  ]);
  far.fixtures.push(server.pid);
  [box.network, far.network] = [await proxy(world, port), server.network];
  await world.link(laptop.machine, box.machine, { url: box.network.url });
  await laptop.machine.ok(["host", "add", "far"]);
  return sites;
}
