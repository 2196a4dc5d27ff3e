/** Work that a killed daemon or a full disk has cut short leaves nothing behind. */
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { codeTest } from "../support/code.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { interceptor } from "../support/interceptor.ts";
import { needsSmallDisk, smallDisk } from "../support/small_disk.ts";
import { findProgram, needs, signal, test, until, within } from "../support/world.ts";

const namesIn = (folder) => existsSync(folder) ? readdirSync(folder) : [];

/** Gives a machine a git that can be made to hang. The result arms it, and kills the daemon once it hangs. */
function killableAtGit(machine) {
  const [armed, hangs] = [machine.path("armed"), machine.path("hangs")];
  const script = `[ -e ${armed} ] && sh ${armed} && : >${hangs} && exec sleep 600\nexec ${
    findProgram("git")
  } "$@"`;
  machine.write("bin/git", `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return async (condition = "true") => {
    machine.write("armed", condition);
    await until(() => existsSync(hangs));
    Deno.removeSync(armed);
    await machine.killDaemon();
  };
}

test("a prompt that is sent again after its file was half copied leaves one copy", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const { sessionId } = await laptop.json(["new", "-n", "s"]);
  const { pid } = await laptop.json(["daemon", "status"]);
  const folder = laptop.mkdir(`work/.acpmux-files-${sessionId.slice(0, 8)}`);
  const watcher = Deno.watchFs(folder);
  const sender = laptop.spawn(["send", "s", "--attach", laptop.write("big", "x".repeat(30 << 20)), "say hi"]);
  sender.finished.then(() => watcher.close()).catch(() => {});
  for await (const { paths } of watcher) if (paths.includes(`${folder}/big`)) break;
  signal(pid);
  assert.equal((await sender.done()).code, 0);
  assert.deepEqual(namesIn(folder).sort(), [".gitignore", "big"]);
  assert.equal(Deno.statSync(`${folder}/big`).size, 30 << 20);
});

test("a prompt that the outbox could not store is not left there", needsSmallDisk, async (world) => {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
  const disk = await smallDisk(laptop, 16);
  const outbox = `${disk.root}${laptop.acpmuxHome}/outbox`;
  await world.link(laptop, box);
  await box.ok(["daemon", "stop"]);
  await until(async () => !(await laptop.json(["host", "ls"])).hosts[0].connected);
  await disk.fill();
  const { data } = await laptop.refused(["send", "box/s", "--when-online", "say hi"]);
  assert.deepEqual([data.reason, namesIn(outbox)], ["store.write_failed", []]);

  await disk.free();
  await laptop.killDaemon();
  Deno.writeTextFileSync(`${outbox}/1.json.new`, "half a prompt");
  await laptop.ok(["daemon", "start"]);
  assert.deepEqual(namesIn(outbox), []);
});

test(
  "a move that cannot be noted says that the disk is full",
  needs("git", "unshare", "nsenter"),
  async (world) => {
    const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
    const disk = await smallDisk(laptop, 16);
    await world.link(laptop, box);
    await laptop.ok(["new", "--host", "box", "--scratch", "-n", "s"]);
    await disk.fill();
    assert.equal((await laptop.refused(["move", "box/s", "local"])).data.reason, "store.write_failed");
    await disk.free();
    assert.equal((await laptop.json(["move", "box/s", "local"])).ref, "s");
  },
);

codeTest("the next daemon removes the rest of a purged session's copy", { remote: false }, async (t) => {
  const { laptop, start, json } = t;
  const killAtGit = killableAtGit(laptop);
  const { cwd } = await start("job");
  const killed = killAtGit(`[ ! -e ${cwd} ]`);
  await Promise.all([killed, laptop.run(["kill", "job", "--purge"])]);
  await json(["prune"]);
  for (const name of ["work", "checkpoints", "projects", "transfers"]) {
    assert.deepEqual(namesIn(`${laptop.acpmuxHome}/${name}`), [], name);
  }
});

codeTest("a source that dies as it decides a move still removes its copy", { link: false }, async (t) => {
  const { world, laptop, box, start } = t;
  const [killAtGit, relay, killed] = [killableAtGit(box), await interceptor(box), Promise.withResolvers()];
  await world.link(laptop, box, { url: relay.url });
  const { cwd } = await start("job");
  Deno.writeTextFileSync(`${cwd}/made`, "work\n");
  relay.on = ({ method }) => {
    if (method !== "move_settle") return;
    relay.on = () => {};
    killed.resolve(killAtGit());
  };
  const mover = laptop.spawn(["move", "box/job", "local"]);
  await within(killed.promise, () => `the decision of ${mover}`);
  await box.ok(["daemon", "start"]);
  await until(async () => !(await laptop.json(["info", "job"])).moving);
  await until(() => !existsSync(cwd));
});
