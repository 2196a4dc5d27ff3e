/** Sessions that go with the command that started them. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { treeOf } from "../support/callers.ts";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { proxy } from "../support/proxy.ts";
import { scriptedAfter } from "../support/scripted.ts";
import { test, until } from "../support/world.ts";

const names = async (machine) =>
  (await machine.json(["ls", "--host", "local"])).sessions.map(({ name }) => name);
const nothingLeft = (machine) =>
  until(async () =>
    treeOf(`${machine.acpmuxHome}/agents`).length === 0 && (await names(machine)).length === 0
  );

hereAndOnHost("run --rm leaves nothing after a signal in its turn", async ({ laptop, owner, where }) => {
  for (const [signal, status] of [["SIGTERM", 143], ["SIGHUP", 129], ["SIGKILL", 137]]) {
    const run = laptop.spawn(["run", "--rm", ...where, "say begun && hang"]);
    await run.waitFor("begun");
    if (signal === "SIGKILL") await laptop.killDaemon();
    run.kill(signal);
    assert.equal((await run.done()).code, status);
    if (signal !== "SIGKILL") assert.deepEqual(await names(owner), []);
    await laptop.ok(["daemon", "start"]);
    await nothingLeft(owner);
  }
});

hereAndOnHost(
  "a start that its command does not outlive leaves nothing",
  async ({ laptop, owner, where }) => {
    const slow = scriptedAfter("touch ~/starting; until [ -e ~/go ]; do sleep 0.02; done");
    owner.updateConfig({ harnesses: { scripted: slow } });
    for (
      const [args, signal] of [[["run", "--rm"], "SIGTERM"], [["run", "--rm", "--timeout", "2"]], [
        ["new"],
        "SIGINT",
      ]]
    ) {
      const command = laptop.spawn([...args, ...where, "say never"]);
      await until(() => existsSync(owner.path("starting")));
      if (signal) command.kill(signal);
      assert.notEqual((await command.done()).code, 0);
      if (args[0] === "new") owner.write("go", "");
      await nothingLeft(owner);
      Deno.removeSync(owner.path("starting"));
    }
  },
);

test("a restart or a dropped link removes nothing, and a host that was down is caught up", async (world) => {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
  const network = await proxy(world, (await box.listen()).port);
  await world.link(laptop, box, { url: network.url });
  await laptop.ok(["new", "--host", "box", "-n", "stays"]);
  const run = (name) =>
    laptop.spawn([
      "run",
      "--rm",
      "-q",
      "--host",
      "box",
      "-n",
      name,
      `say begun && gate ${box.path("go")} && say done`,
    ]);
  const [living, killed] = [run("living"), run("killed")];
  for (const command of [living, killed]) await command.waitFor("begun");
  network.down();
  killed.kill("SIGKILL");
  await laptop.killDaemon();
  await laptop.ok(["daemon", "start"]);
  network.thaw();
  // The sweep that removes the one has looked at the other too.
  await until(async () => !(await names(box)).includes("killed"));
  box.write("go", "");
  assert.equal((await living.done()).stdout, "begundone\n");
  assert.deepEqual(await names(box), ["stays"]);
});
