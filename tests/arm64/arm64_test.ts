/** The linux-arm64 build, in the emulation that `run.sh` sets up. */
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { scriptedMachine } from "../support/fleet.ts";
import { asPerson } from "../support/pty.ts";
import { promptsIn, streamed } from "../support/scripted.ts";
import { overWebSocket } from "../support/wire.ts";
import { isRunning, ROOT, test, until } from "../support/world.ts";

const ELF_MACHINE_ARM64 = 0xb7;

/** Runs the launcher for the first time, and returns the runtime that it has unpacked. */
async function unpack(machine) {
  machine.env.XDG_CACHE_HOME = machine.path("cache");
  assert.match(await machine.ok(["--version"]), /^acpmux \d/);
  const cache = machine.path("cache/acpmux");
  return `${cache}/${readdirSync(cache).find((name) => name.startsWith("acpmux-"))}`;
}

test("the launcher refuses another processor, and on arm64 unpacks its runtime", async (world) => {
  const laptop = world.machine();
  const onX64 = [
    "unshare",
    "--mount",
    "sh",
    "-c",
    'umount /usr/bin/uname && exec "$0" --version',
    laptop.binary,
  ];
  const { code, stderr } = await laptop.exec(onX64, { env: { XDG_CACHE_HOME: laptop.path("cache") } });
  assert.equal(code, 1);
  assert.match(stderr, /built for linux-arm64, not Linux x86_64/);
  assert.equal(readFileSync(await unpack(laptop)).readUInt16LE(18), ELF_MACHINE_ARM64);
});

test("the tests of libc's calls and of the folder maker pass in that runtime", async (world) => {
  const laptop = world.machine();
  const files = ["libc", "folder_maker"].map((name) => `${ROOT}tests/unit/${name}_test.ts`);
  const argv = [await unpack(laptop), "test", "-A", "--no-check", "--no-config", ...files];
  const { code, stdout, stderr } = await laptop.exec(argv);
  assert.equal(code, 0, stdout + stderr);
});

test("a daemon makes a peer's folder, runs a turn, and is killed in the middle of the next", async (world) => {
  const box = scriptedMachine(world, "box");
  await box.ok(["--version"]);
  const { url, token, peerToken } = await box.listen();
  const peer = await overWebSocket(world, url, { token, peerToken });
  const cwd = `${box.work}/new/deeper`;
  await peer.call("_acpmux/start", { name: "job", cwd });
  assert.equal(Deno.statSync(cwd).mode & 0o777, 0o700);
  assert.equal((await box.json(["run", "-m", "demo", "hello"])).stopReason, "end_turn");

  const gate = box.path("gate");
  const prompt = `stream 100 && gate ${gate} && ask`;
  await box.ok(["send", "job", "--no-wait", prompt]);
  await until(() => promptsIn(box.path("journal")).length > 0);
  const { pid } = await box.json(["info", "job"]);
  await box.killDaemon();
  box.write("gate", "");
  assert.equal((await box.refused(["wait", "job"])).data.reason, "permission.needed");
  // Telling a person from a script takes the socket's peer.
  assert.equal((await box.refused(["allow", "job"])).data.reason, "permission.person_required");
  assert.equal((await asPerson(box, ["allow", "job"])).code, 0);
  await box.ok(["wait", "job"]);
  assert.equal((await box.json(["last", "job"])).reply, `${streamed(100)}allowed`);
  assert.deepEqual([(await box.json(["info", "job"])).pid, promptsIn(box.path("journal"))], [pid, [prompt]]);
  await box.ok(["kill", "job"]);
  assert.ok(!isRunning(pid));
});
