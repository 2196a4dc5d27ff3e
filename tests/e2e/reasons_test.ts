/** Failures whose reason no test of a feature looks at. */
import assert from "node:assert/strict";
import { scriptedMachine } from "../support/fleet.ts";
import { scripted } from "../support/scripted.ts";
import { overSocket } from "../support/wire.ts";
import { test, until } from "../support/world.ts";

async function assertRefused(machine, args, reason, exit, options) {
  const error = await machine.refused(args, options);
  assert.deepEqual([error.data.reason, error.exit], [reason, exit], error.message);
}

test("a command that stops waiting for a turn says why", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await assertRefused(
    laptop,
    ["run", "-n", "asks", "--on-permission", "fail", "ask edit"],
    "permission.needed",
    6,
  );
  await assertRefused(laptop, ["attach", "asks"], "cli.terminal_required", 2);
  await laptop.ok(["new", "-n", "s"]);
  const sender = laptop.spawn(["--json", "send", "s", "hang"]);
  await until(async () => (await laptop.json(["info", "s"])).promptId);
  const waiter = laptop.spawn(["--json", "send", "s", "queued"]);
  await until(async () => (await laptop.json(["info", "s"])).queued === 1);
  await assertRefused(laptop, ["wait", "s", "--timeout", "0.2"], "cli.timeout", 3);
  const reasonOf = async (program) => JSON.parse((await program.done()).stderr).error.data.reason;
  waiter.kill("SIGINT");
  assert.equal(await reasonOf(waiter), "cli.interrupted");
  await laptop.ok(["cancel", "s"]);
  assert.equal(await reasonOf(sender), "turn.cancelled");
});

test("a call that its client withdraws is answered as cancelled", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["new", "-n", "s", "hang"]);
  const wire = await overSocket(laptop);
  wire.send({ jsonrpc: "2.0", id: "w", method: "_acpmux/wait", params: { session: "s" } });
  wire.notify("$/cancel_request", { requestId: "w" });
  assert.equal((await wire.next(({ id }) => id === "w")).error.data.reason, "rpc.cancelled");
});

test("a home that cannot be used is named", async (world) => {
  const laptop = world.machine();
  await assertRefused(laptop, ["ls"], "daemon.start_failed", 1, {
    env: { ACPMUX_HOME: laptop.write("file", "") },
  });
  laptop.mkdir(".acpmux/config.json");
  await assertRefused(laptop, ["new", "-m", "demo"], "config.unreadable", 2);
});

test("an agent cannot pose as a link", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const { stdout, stderr } = JSON.parse(
    (await laptop.json(["run", "sh acpmux --json link </dev/null"])).reply,
  );
  assert.match(stdout + stderr, /"link.inside_agent"/);
});

test("a host that cannot be used says why", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const box = scriptedMachine(world, "box", {
    harnesses: { silent: { ...scripted(), askingModes: undefined } },
  });
  await world.link(laptop, box, { as: "remote" });
  await assertRefused(
    laptop,
    ["new", "--host", "box", "-m", "silent", "--cwd", box.work],
    "remote.harness_refused",
    2,
  );

  const proxy = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    () => new Response(null, { status: 403 }),
  );
  world.defer(() => proxy.shutdown());
  laptop.write("bin/ssh", '#!/bin/sh\ncase "$*" in *-G*) exit 0;; esac\necho broken >&2\nexit 7\n', {
    mode: 0o755,
  });
  const TABLE = [[`ws://127.0.0.1:${proxy.addr.port}`, ["--token", "t"], "host.forbidden"], [
    "ssh://127.0.0.1",
    [],
    "ssh.failed",
  ]];
  for (const [url, flags, reason] of TABLE) {
    await laptop.run(["host", "add", "other", url, ...flags]);
    await assertRefused(laptop, ["new", "--host", "other"], reason, 1);
    await laptop.ok(["host", "rm", "other"]);
  }
});

test("a machine without ssh is told to install it", async (world) => {
  const laptop = world.machine();
  for (const program of ["sh", "uname", "id", "readlink", "dirname"]) {
    Deno.symlinkSync(`/usr/bin/${program}`, `${laptop.bin}/${program}`);
  }
  await laptop.ok(["--version"]);
  await assertRefused(laptop, ["host", "setup", "127.0.0.1"], "ssh.not_installed", 1, {
    env: { PATH: laptop.bin },
  });
});
