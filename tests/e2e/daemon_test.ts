/** Starting and stopping the daemon, in bad weather. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { scriptedMachine } from "../support/fleet.ts";
import { isRunning, needs, signal, test, until } from "../support/world.ts";

test("status starts nothing, and a second daemon gives way", async (world) => {
  const laptop = world.machine();
  assert.equal((await laptop.json(["daemon", "status"])).running, false);
  assert.ok(!existsSync(laptop.acpmuxHome));
  assert.match(await laptop.ok([]), /First steps/);
  assert.equal((await laptop.refused(["daemon", "run"])).data.reason, "daemon.already_running");
});

test("twenty clients start one daemon while the old one is stopping", async (world) => {
  const laptop = world.machine();
  const old = await laptop.json(["daemon", "start"]);
  const clients = () =>
    Array.from({ length: 10 }, () => laptop.run(["daemon", "start", "--json"], { deadline: 60_000 }));
  const early = clients();
  signal(old.pid, "SIGTERM");
  for (const { code, stderr } of await Promise.all([...early, ...clients()])) {
    assert.ok(code === 0 || stderr.includes("daemon.disconnected"), stderr);
  }
  const { pid, socket } = await laptop.json(["daemon", "status"]);
  assert.deepEqual([world.processes(), existsSync(socket)], [[pid], true]);
  assert.notEqual(pid, old.pid);
});

test("leftovers and a long home do not stop it, and it signals nobody else", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const bystander = laptop.start(["sleep", "600"]);
  await laptop.ok(["daemon", "start"]);
  await laptop.ok(["daemon", "stop"]);
  laptop.write(".acpmux/daemon.sock", "stale");
  laptop.write(".acpmux/daemon.lock", `${bystander.pid}\n1\nboot`);
  laptop.write(".acpmux/agents/orphan/pid", `${bystander.pid}\n`);
  assert.equal((await laptop.json(["daemon", "stop"])).stopped, false);
  await laptop.ok(["run", "hi"]);
  await until(() => !existsSync(`${laptop.acpmuxHome}/agents/orphan`));
  assert.ok(isRunning(bystander.pid));

  const deep = world.machine("deep");
  deep.env.ACPMUX_HOME = deep.acpmuxHome = deep.path("é ".repeat(60), "home");
  assert.equal((await deep.json(["run", "-m", "demo", "hi"])).stopReason, "end_turn");
});

test(
  "a daemon started on demand holds none of its caller's pipes or locks",
  needs("flock"),
  async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    const { code } = await laptop.shell("(flock 9; acpmux new 8>&1 | cat) 9>lock; flock -n lock true");
    assert.equal(code, 0);
  },
);

test("a daemon that is stuck is replaced, with its agents kept", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const { pid } = await laptop.json(["new", "-n", "s"]);
  signal((await laptop.json(["daemon", "status"])).pid, "SIGSTOP");
  const [stuck, restart] = [laptop.spawn(["ls"]), laptop.ok(["daemon", "restart"])];
  await stuck.waitFor("acpmux daemon restart replaces it");
  await restart;
  assert.equal((await laptop.json(["send", "s", "show pid"])).reply, `${pid}`);
});

test("a reader that leaves is a quiet exit", needs("bash"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["run", "-n", "s", "stream 20000"]);
  const { code, stdout, stderr } = await laptop.shell(
    "set -o pipefail; acpmux log s --json | head -1",
    "bash",
  );
  assert.deepEqual([code, JSON.parse(stdout).seq, stderr], [0, 1, ""]);
});

test("the calling shell's environment reaches the agent and never the disk", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["daemon", "start"], { env: { FIRST_SHELL: "x" } });
  await laptop.ok(["new", "-n", "s"], { env: { API_KEY: "s3cr3t-value", CLAUDECODE: "1" } });
  const seen = async () =>
    JSON.parse((await laptop.json(["send", "s", 'sh echo "${#API_KEY} $CLAUDECODE$FIRST_SHELL"'])).reply)
      .stdout;
  assert.equal(await seen(), "12 \n");
  assert.equal((await laptop.exec(["grep", "-rlD", "skip", "s3cr3t-value", laptop.acpmuxHome])).stdout, "");
  await laptop.ok(["daemon", "stop", "--end-agents"]);
  await laptop.ok(["daemon", "start"], { env: { FIRST_SHELL: "x" } });
  assert.equal(await seen(), "0 \n");
});
