/** `host setup` and `host update` when things change or go wrong, and the doctors. */
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { paste } from "../support/callers.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { otherBuild } from "../support/other_build.ts";
import { asPerson } from "../support/pty.ts";
import { promptsIn, streamed } from "../support/scripted.ts";
import { sshd } from "../support/sshd.ts";
import { needs, test } from "../support/world.ts";

const OVER_SSH = needs("sshd", "ssh");

/** A host in the middle of a turn that `laptop` follows. `finish` lets it end, and checks that nothing was lost. */
async function busyHost(world) {
  const [laptop, box] = [world.machine("laptop"), scriptedMachine(world, "box")];
  const server = await sshd(laptop, box, { proxied: true });
  const { output } = await asPerson(laptop, ["host", "setup", "box"]);
  assert.match(output, /Copying acpmux to box: \d+ of \d+ MB[^]*box is ready/);
  const { pid } = await laptop.json(["new", "--host", "box", "-n", "s"]);
  const prompt = `stream 50 && gate ${box.path("go")} && stream 50`;
  const sender = laptop.spawn(["send", "box/s", "-q", prompt]);
  await sender.waitFor("49 ");
  const finish = async () => {
    box.write("go", "");
    assert.equal((await sender.done()).stdout, `${streamed(50).repeat(2)}\n`);
    assert.deepEqual([(await laptop.json(["info", "box/s"])).pid, promptsIn(box.path("journal"))], [pid, [
      prompt,
    ]]);
    assert.deepEqual([...Deno.readDirSync(box.path(".local/bin"))].map(({ name }) => name), ["acpmux"]);
  };
  return { laptop, box, server, finish };
}

test("an update in the middle of a turn keeps the agent", OVER_SSH, async (world) => {
  const { laptop, box, finish } = await busyHost(world);
  const updated = await laptop.json(["host", "update", "box", "--binary", await otherBuild(world)]);
  assert.deepEqual(updated.hosts.map(({ build, copied, restarted }) => [build, copied, restarted]), [[
    "0000000000000002",
    true,
    true,
  ]]);
  assert.equal((await laptop.json(["host", "ls"])).hosts[0].build, "0000000000000002");
  assert.match((await box.run(["ls"])).stderr, /another build.*acpmux daemon restart/);

  const skew = (await laptop.json(["host", "doctor", "box"])).checks.find(({ name }) => name === "version");
  assert.equal(skew.status, "warning");
  assert.match(await paste({ data: skew }, laptop), /box now runs/);
  assert.match(await laptop.ok(["host", "update", "--all"]), /box already runs/);
  await finish();
});

test("a failed update changes nothing, or is rolled back", OVER_SSH, async (world) => {
  const { laptop, box, finish } = await busyHost(world);
  const installed = box.path(".local/bin/acpmux");
  // It says its version, and stops the old daemon, but starts none.
  const halfGood = `#!/bin/sh
case $1$2 in
  --version*) echo '{"version":"9.0.0","build":"broken"}' ;;
  daemonrestart) ${world.binary} daemon stop; echo 'it fell over' >&2; exit 1 ;;
  *) exit 1 ;;
esac\n`;
  const TABLE = [
    ["not a program\n", "host.install_failed", /nothing was changed.*does not run/],
    ["#!/bin/sh\n", "host.install_failed", /nothing was changed.*does not run/],
    [halfGood, "host.rolled_back", /back on its old binary.*it fell over/],
  ];
  for (const [text, reason, message] of TABLE) {
    const error = await laptop.refused(["host", "update", "box", "--binary", laptop.write("bad", text)]);
    assert.equal(error.data.reason, reason);
    assert.match(error.message, message);
    assert.ok(readFileSync(installed).equals(readFileSync(world.binary)));
    assert.equal((await box.json(["daemon", "status"])).running, true);
  }
  await finish();
});

test(
  "a copy that is damaged, or for another platform, is not installed",
  needs("sshd", "ssh", "zsh"),
  async (world) => {
    const [laptop, box] = [world.machine("laptop"), world.machine("box")];
    await sshd(laptop, box, { shell: "zsh" });
    box.write(".zshenv", 'PATH="$HOME/fake:$PATH"\n');
    const fake = (name, script) => box.write(`fake/${name}`, `#!/bin/sh\n${script}\n`, { mode: 0o755 });

    const cat = fake("cat", "/bin/cat | tr a b");
    const damaged = await laptop.refused(["host", "setup", "box"]);
    assert.match(damaged.message, /checksum/);
    Deno.removeSync(cat);
    fake("uname", '[ "$1" = -sm ] && echo Darwin arm64 || /bin/uname "$@"');
    const other = await laptop.refused(["host", "setup", "box", "--root", "w"]);
    assert.equal(other.data.reason, "host.other_platform");
    assert.match(
      other.data.try,
      /task build --target darwin-arm64 --output (\S+) && acpmux host setup box --root w --binary \1$/,
    );
    assert.deepEqual([
      [...Deno.readDirSync(box.path(".local/bin"))],
      (await laptop.json(["host", "ls"])).hosts,
    ], [[], []]);

    const given = await laptop.json(["host", "setup", "box", "--root", "w", "--binary", world.binary]);
    assert.deepEqual(given.roots, [box.path("w")]);
    const unquoted = await laptop.run([
      "host",
      "setup",
      "box",
      "--root",
      laptop.work,
      "--binary",
      world.binary,
    ]);
    assert.equal((await laptop.shell(/unquoted ~ .* undo it with (.*)/.exec(unquoted.stderr)[1])).code, 0);
    assert.deepEqual((await laptop.json(["root", "ls", "--host", "box"])).roots, given.roots);
    const taken = await laptop.refused(["host", "setup", "ssh://root@box", "--name", "box"]);
    assert.equal(taken.data.reason, "host.exists");
  },
);

test("doctor prints a fix for each fault, and the fixes work", async (world) => {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
  await world.link(laptop, box);
  assert.ok((await laptop.json(["doctor"])).checks.every(({ status }) => status === "ok"));
  for (const [machine, args] of [[laptop, ["doctor"]], [box, ["host", "doctor", "box"]]]) {
    machine.updateConfig({ webRoots: ["~/gone"] });
    const text = await laptop.run(args);
    assert.equal(text.code, 1);
    assert.match(text.stdout, /failed +root: ~\/gone is not in force.*\n +try/);
    const error = await laptop.refused(args);
    assert.equal(error.data.reason, "doctor.failed");
    await paste(error, laptop, box);
    await laptop.ok(args);
  }
  assert.equal((await laptop.refused(["host", "update", "box"])).data.reason, "host.not_ssh");
  laptop.updateConfig({ notifyCommand: ["no-such-notifier"] });
  assert.match(
    (await laptop.run(["doctor"])).stdout,
    /failed +config: notifyCommand: no-such-notifier is not on the PATH/,
  );

  box.write("bin/loginctl", "#!/bin/sh\necho KillUserProcesses=yes; echo Linger=no\n", { mode: 0o755 });
  const logout = (await laptop.json(["host", "doctor", "box"])).checks.find(({ name }) => name === "logout");
  // A process in a system service is safe, however logind is set.
  const inService = Deno.build.os !== "linux" ||
    Deno.readTextFileSync("/proc/self/cgroup").includes("/system.slice/");
  assert.equal(logout?.try, inService ? undefined : "loginctl enable-linger && acpmux daemon install");
});

test(
  "daemon install hands the daemon to systemd, and its agents stay",
  { ignore: Deno.build.os !== "linux" },
  async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    const unit = laptop.path(".config/systemd/user/acpmux.service");
    const { pid } = await laptop.json(["new", "-n", "s"]);
    laptop.write("bin/systemctl", "#!/bin/sh\necho 'Failed to connect to bus' >&2; exit 1\n", {
      mode: 0o755,
    });
    assert.equal((await laptop.refused(["daemon", "install"])).data.reason, "service.failed");
    assert.ok(!existsSync(unit));

    // A stand-in for systemctl that runs the unit's own ExecStart.
    laptop.write(
      "bin/systemctl",
      `#!/bin/sh\necho "$*" >>~/calls\n[ "$2" = start ] || exit 0\neval "exec $(sed -n s/^ExecStart=//p ${unit})" >/dev/null 2>&1 &\necho $! >~/main\n`,
    );
    const managed = () => Number(Deno.readTextFileSync(laptop.path("main")));
    assert.equal((await laptop.json(["daemon", "install"])).pid, managed());
    assert.match(Deno.readTextFileSync(unit), /^KillMode=process$/m);
    assert.equal((await laptop.json(["daemon", "restart"])).pid, managed());
    assert.equal((await laptop.json(["send", "s", "show pid"])).reply, `${pid}`);
    await laptop.ok(["daemon", "install", "--remove"]);
    assert.ok(!existsSync(unit));
    const verbs = Deno.readTextFileSync(laptop.path("calls")).match(/(?<=--user )\S+/g);
    assert.deepEqual(verbs, ["daemon-reload", "enable", "start", "start", "disable"]);
  },
);
