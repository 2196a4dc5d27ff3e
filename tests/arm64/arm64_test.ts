/** The linux-arm64 build, in the emulation that `run.sh` sets up. */
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { scriptedMachine } from "../support/fleet.ts";
import { asPerson } from "../support/pty.ts";
import { promptsIn, streamed } from "../support/scripted.ts";
import { overStream } from "../support/wire.ts";
import { isRunning, ROOT, test, until } from "../support/world.ts";

const ELF_MACHINE_ARM64 = 0xb7;

test("the launcher refuses x64 and unpacks on arm64, where the tests of libc's calls pass", async (world) => {
  const laptop = world.machine("laptop");
  laptop.env.XDG_CACHE_HOME = laptop.path("cache");
  const withRealUname = ["unshare", "--mount", "sh", "-c", 'umount /usr/bin/uname && exec "$0" --version'];
  const refused = await laptop.exec([...withRealUname, laptop.binary]);
  assert.equal(refused.code, 1);
  assert.match(refused.stderr, /built for linux-arm64, not Linux x86_64/);

  assert.match(await laptop.ok(["--version"]), /^acpmux \d/);
  const cache = laptop.path("cache/acpmux");
  const runtime = `${cache}/${readdirSync(cache).find((name) => name.startsWith("acpmux-"))}`;
  assert.equal(readFileSync(runtime).readUInt16LE(18), ELF_MACHINE_ARM64);
  const tests = await laptop.exec([
    runtime,
    "test",
    "-A",
    "--no-check",
    "--no-config",
    `${ROOT}tests/unit/libc_test.ts`,
  ]);
  assert.equal(tests.code, 0, tests.stdout + tests.stderr);
});

/** Runs a daemon, and connects to it. An emulated one may take longer to start than a command waits. */
async function runDaemon(machine) {
  const daemon = machine.spawn(["daemon", "run"]);
  const socket = await until(async () => {
    const socket = connect(`${machine.acpmuxHome}/daemon.sock`);
    await once(socket, "connect");
    return socket;
  });
  return { daemon, wire: overStream(machine.world, socket) };
}

// Each command takes seconds under emulation, so most calls are made on the socket.
test("a daemon makes a peer's folder, and finishes a turn in which it was killed", async (world) => {
  const box = scriptedMachine(world, "box");
  const first = await runDaemon(box);
  await first.wire.call("_acpmux/link");
  const cwd = `${box.work}/new/deeper`;
  const { session: { pid } } = await first.wire.call("_acpmux/start", { name: "job", cwd });
  assert.equal(Deno.statSync(cwd).mode & 0o777, 0o700);
  assert.equal((await box.json(["send", "job", "say hello"])).reply, "hello");

  const text = `stream 100 && gate ${box.path("gate")} && ask`;
  await first.wire.call("_acpmux/send", { session: "job", prompt: [{ type: "text", text }] });
  await until(() => promptsIn(box.path("journal")).includes(text));
  first.daemon.kill("SIGKILL");
  await first.daemon.exited;
  box.write("gate", "");

  const { wire } = await runDaemon(box);
  const call = (method) => wire.call(`_acpmux/${method}`, { session: "job" });
  await until(async () => (await call("wait")).session.status === "waiting");
  // Telling a person from a script takes the process at the socket's other end.
  assert.equal(
    (await wire.refused("_acpmux/allow", { session: "job" })).data.reason,
    "permission.person_required",
  );
  assert.equal((await asPerson(box, ["allow", "job"])).code, 0);
  assert.equal((await call("wait")).session.pid, pid);
  assert.equal((await call("reply")).turn.reply, `${streamed(100)}\n\nallowed`);
  assert.deepEqual(promptsIn(box.path("journal")), ["say hello", text]);
  await call("kill");
  assert.ok(!isRunning(pid));
});
