/** Agents that fall asleep, and what they wake with. */
import assert from "node:assert/strict";
import { pty } from "../support/pty.ts";
import { isRunning } from "../support/processes.ts";
import { latestCall, scripted } from "../support/scripted.ts";
import { test, until } from "../support/world.ts";

function machineWith(world, name, config = {}) {
  const machine = world.machine(name);
  const journal = machine.path("journal");
  machine.writeConfig({
    defaultHarness: "scripted",
    harnesses: { scripted: scripted({ journal }), forgetful: scripted({ restore: "none" }) },
    ...config,
  });
  return Object.assign(machine, { journal });
}
const reply = async (machine, ref, prompt) => (await machine.json(["send", ref, prompt])).reply;

test("an agent wakes with its conversation, settings, servers and environment, whenever the daemon was killed", async (world) => {
  const laptop = machineWith(world, "laptop");
  const env = { ONLY_IN_SHELL: "s3cret-välue\nwith a second line", "odd.name": "x" };
  const mcp = JSON.stringify({ mcpServers: { hub: { command: "true" } } });
  await laptop.json([
    "run",
    "-n",
    "a",
    "-m",
    "scripted/large",
    "-e",
    "high",
    "--env",
    "OWN=1",
    "--mcp",
    mcp,
    "say first",
  ], { env });
  const state = async () => [
    JSON.parse(await reply(laptop, "a", "env")),
    await reply(laptop, "a", "show model && show effort && show mode"),
  ];
  const before = await state();
  assert.equal(before[0].ONLY_IN_SHELL, env.ONLY_IN_SHELL);
  for (const killed of ["never", "asleep", "awake and asleep"]) {
    if (killed === "awake and asleep") await laptop.killDaemon();
    const { pid } = await laptop.json(["info", "a"]);
    const asleep = await laptop.json(["sleep", "a"]);
    assert.deepEqual([asleep.status, asleep.asleep, asleep.pid, isRunning(pid)], [
      "ready",
      true,
      null,
      false,
    ]);
    assert.match(await laptop.ok(["ls"]), /^a +ready \(asleep\)/m);
    assert.equal(
      (await laptop.shell("grep -rl -D skip s3cret-v --exclude='acpmux.db*' --exclude=out .acpmux", "sh", {
        cwd: laptop.home,
      })).stdout,
      "",
    );
    if (killed !== "never") await laptop.killDaemon();
    assert.deepEqual(await state(), before, killed);
    assert.equal(latestCall(laptop.journal, "session/resume").mcpServers[0].name, "hub");
    assert.equal((await laptop.json(["info", "a"])).asleep, undefined);
  }
  assert.equal(await reply(laptop, "a", "show turns"), "10");
  assert.doesNotMatch(await laptop.ok(["log", "a"]), /restarted/);
});

test("nothing of a sleeping session runs after a kill, or a stop with its agents", async (world) => {
  const laptop = machineWith(world, "laptop");
  for (const name of ["a", "b"]) {
    await laptop.ok(["sleep", (await laptop.json(["run", "-n", name, "say hi"])).ref]);
  }
  const { length } = world.processes();
  await laptop.ok(["kill", "a"]);
  assert.equal(world.processes().length, length - 1);
  await laptop.ok(["daemon", "stop", "--end-agents"]);
  await until(() => world.processes().length === 0);
  assert.equal((await laptop.json(["info", "b"])).status, "stopped");
});

test("an idle agent falls asleep by itself on a host, unless that would lose something", async (world) => {
  const [laptop, box] = [
    machineWith(world, "laptop"),
    machineWith(world, "box", { peerPolicies: ["approve-all"] }),
  ];
  await world.link(laptop, box);
  const info = (name) => laptop.json(["info", `box/${name}`]);
  const gate = box.path("gate");
  const AWAKE = {
    forgetful: [["-m", "forgetful", "say hi"], /cannot restore/],
    orphan: [
      [`sh (until [ -e ${gate} ]; do sleep 0.1; done) >/dev/null 2>&1 &`],
      /in the background: .*sh \(pid \d+\)/,
    ],
    children: [["spawn"], /in the background/],
    prepared: [
      ["--policy", "approve-all", "--setup", "sleep 600 >/dev/null 2>&1 &", "sleep 50"],
      /in the background: sleep/,
    ],
    working: [["late 50 think more"], /output coming/],
  };
  for (const [name, [args]] of Object.entries(AWAKE)) {
    await laptop.json(["run", "--host", "box", "-n", name, ...args]);
  }
  assert.equal((await until(async () => (await info("working")).active && info("working"))).status, "ready");
  await laptop.json(["run", "--host", "box", "-n", "busy", "--no-wait", "hang"]);
  await laptop.json(["run", "--host", "box", "-n", "idle", "say hi"]);
  box.updateConfig({ sleepAfter: "0.2s" });
  await until(async () => (await info("idle")).asleep);
  for (const [name, [, why]] of Object.entries(AWAKE)) {
    assert.match((await info(name)).staysAwake, why);
    assert.match((await laptop.refused(["sleep", `box/${name}`])).data.why, why);
  }
  assert.equal((await laptop.refused(["sleep", "box/busy"])).data.reason, "session.stays_awake");
  Deno.writeTextFileSync(gate, "");
  await until(async () => (await info("orphan")).asleep);
  assert.equal(await reply(laptop, "box/idle", "show turns"), "2");
});

test("work after a turn's end shows as activity until it has been quiet", async (world) => {
  const laptop = machineWith(world, "laptop");
  await laptop.json(["run", "-n", "a", "late 50 say finished"]);
  await until(async () => /^a +ready \(active\)/m.test(await laptop.ok(["ls"])));
  await until(async () => !(await laptop.json(["info", "a"])).active);
});

test("typing in attach wakes it, and only looking does not", async (world) => {
  const laptop = machineWith(world, "laptop");
  await laptop.ok(["sleep", (await laptop.json(["run", "-n", "a", "say hi"])).ref]);
  const terminal = pty(laptop, "acpmux attach a");
  await terminal.waitFor(/ready \(asleep\)/);
  assert.equal((await laptop.json(["info", "a"])).pid, null);
  terminal.type("s");
  await until(async () => (await laptop.json(["info", "a"])).pid);
  terminal.type("\x03\x04");
  await terminal.done();
});
