/** Links that freeze, drop and stay down, over both transports. */
import assert from "node:assert/strict";
import { paste } from "../support/callers.ts";
import { daemonWithClock, HOUR } from "../support/clock.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { proxy } from "../support/proxy.ts";
import { promptsIn, scriptedAfter, streamed } from "../support/scripted.ts";
import { sshd } from "../support/sshd.ts";
import { needs, test, until } from "../support/world.ts";

function overBoth(name, body) {
  for (const kind of ["ssh", "WebSocket"]) {
    test(`${name} (${kind})`, kind === "ssh" ? needs("sshd", "ssh") : {}, async (world) => {
      const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
      let network;
      if (kind === "ssh") {
        ({ network } = await sshd(laptop, box, { proxied: true }));
        box.install();
        await laptop.ok(["host", "add", "box"]);
      } else {
        network = await proxy(world, (await box.listen()).port);
        await world.link(laptop, box, { url: network.url });
      }
      await laptop.ok(["new", "--host", "box", "-n", "s"]);
      const status = async () => (await laptop.json(["ls", "--host", "box"])).sessions[0].status;
      await body({ laptop, box, network, status });
    });
  }
}

overBoth(
  "a link that freezes and is cut in a turn leaves no gap, repeat or second prompt",
  async (setting) => {
    const { laptop, box, network, status } = setting;
    const gated = (name) => `gate ${box.path(name)} && say ${name} && stream 2000`;
    const prompt = `say begun && ${gated("frozen")} && ${gated("cut")}`;
    const sender = laptop.spawn(["send", "box/s", "-q", prompt]);
    await sender.waitFor("begun");
    network.freeze();
    box.write("frozen", "");
    assert.equal((await laptop.json(["run", "say unhindered"])).reply, "unhindered");
    await until(async () => await status() === "unreachable", 12_000);
    network.thaw();
    await sender.waitFor("frozen");
    network.cut();
    box.write("cut", "");
    const { code, stdout } = await sender.done();
    assert.deepEqual([code, stdout], [0, `begunfrozen${streamed(2000)}cut${streamed(2000)}\n`]);
    assert.deepEqual(promptsIn(box.path("journal")), [prompt]);
  },
);

overBoth("a host that is down stays listed, and the next command tries at once", async (setting) => {
  const { laptop, box, network, status } = setting;
  network.down();
  await until(async () => await status() === "unreachable");
  await laptop.ok(["daemon", "restart"]);
  assert.equal(await status(), "unreachable");

  assert.deepEqual(await laptop.json(["pending"]), { pending: [], unreachable: ["box"] });
  assert.equal((await laptop.refused(["pending", "--host", "box"])).exit, 1);

  const before = network.connections;
  const unsent = await laptop.refused(["send", "box/s", "say later"]);
  assert.deepEqual([unsent.exit, unsent.data.sent], [1, false]);
  assert.match(unsent.message, /not sent/);
  assert.ok(network.connections > before);
  network.thaw();
  assert.equal((await laptop.shell(unsent.data.then)).stdout, "later\n");
  assert.deepEqual([await status(), promptsIn(box.path("journal"))], ["ready", ["say later"]]);
});

overBoth("a request in flight when the link drops may have run, and has a safe retry", async (setting) => {
  const { laptop, box, network } = setting;
  box.updateConfig({
    harnesses: { slow: scriptedAfter("touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done") },
  });
  const starting = laptop.refused(["run", "--host", "box", "-m", "slow", "-n", "job"], {
    stdin: "say precious",
  });
  await until(() => Deno.statSync(box.path("begun")));
  network.cut();
  const lost = await starting;
  assert.equal(lost.data.reason, "host.link_lost");
  assert.match(lost.message, /may have run/);
  box.write("go", "");
  assert.match(await paste(lost, laptop), /"reply":"precious"/);
  assert.deepEqual((await box.json(["ls"])).sessions.map(({ name }) => name).sort(), ["job", "s"]);
});

overBoth("20 MB go either way whole", async ({ laptop }) => {
  const big = 20 << 20;
  const { reply } = await laptop.json(["send", "box/s", "-"], { stdin: `size ${"y".repeat(big - 5)}` });
  assert.equal(reply, `${big}`);
  assert.equal((await laptop.ok(["send", "box/s", "-q", `big ${big}`])).length, big + 1);
  const log = await laptop.ok(["log", "box/s"]);
  assert.ok(log.includes("y".repeat(big - 5)) && log.includes("x".repeat(big)));
});

test("a clock set back while a link is up does not delay the next dial", async (world) => {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
  const clock = await daemonWithClock(laptop);
  const network = await proxy(world, (await box.listen()).port);
  await world.link(laptop, box, { url: network.url });
  await laptop.ok(["new", "--host", "box", "-n", "s"]);
  // Links that drop at once bring the backoff to its longest, which is 15 s or more.
  for (let drops = 0; drops < 9; drops++) {
    network.cut();
    await until(() => laptop.ok(["info", "box/s"]));
  }
  clock.shift(-HOUR);
  await laptop.ok(["send", "box/s", "sleep 1100"]);
  const before = network.connections;
  network.cut();
  await until(() => network.connections > before, 8000);
});

test("a host that restarts with its clock set back is still mirrored and followed", async (world) => {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
  const clock = await daemonWithClock(box);
  await world.link(laptop, box);
  await laptop.ok(["new", "--host", "box", "-n", "gone"]);
  const before = await laptop.json(["new", "--host", "box", "-n", "s"]);
  const sender = laptop.spawn(["send", "box/s", "-q", `say begun && gate ${box.path("go")} && say ended`]);
  await sender.waitFor("begun");
  clock.shift(-HOUR);
  await clock.restart();
  assert.ok((await box.json(["info", "s"])).revision < before.revision);

  box.write("go", "");
  assert.equal((await sender.done()).stdout, "begunended\n");
  await box.ok(["kill", "gone", "--purge"]);
  await box.ok(["rename", "s", "renamed"]);
  await box.ok(["new", "-n", "added"]);
  await until(async () => {
    const { sessions } = await laptop.json(["ls"]);
    return `${sessions.map(({ ref, status }) => `${ref} ${status}`).sort()}` ===
      "box/added ready,box/renamed ready";
  });
});
