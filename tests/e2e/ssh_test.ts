/** ssh hosts, against a real sshd. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { paste } from "../support/callers.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { asPerson, pty } from "../support/pty.ts";
import { scripted } from "../support/scripted.ts";
import { sshd } from "../support/sshd.ts";
import { needs, shellLine, test, until } from "../support/world.ts";

const NOISE = {
  sh: ".profile",
  bash: ".bashrc",
  zsh: ".zshenv",
  fish: ".config/fish/config.fish",
  tcsh: ".tcshrc",
};

for (const shell of Object.keys(NOISE)) {
  test(
    `from nothing to an approved turn, with ${shell} on the far side`,
    needs("sshd", "ssh", shell),
    async (world) => {
      const [laptop, box] = [world.machine("laptop"), world.machine("box")];
      await sshd(laptop, box, { shell });
      box.write(
        NOISE[shell],
        `echo 'Welcome!'; echo '{"half":'; sh -c 'echo warning >&2'; printf 'no newline'\n`,
      );
      const root = `my "work" it's!`;

      const added = await laptop.json(["host", "setup", "box", "--root", `~/${root}`]);
      assert.deepEqual([added.name, added.servedAs, added.copied, added.roots], ["box", "peer", true, [
        box.path(root),
      ]]);
      const { pid, listen } = await box.json(["daemon", "status"]);
      const again = await laptop.json(["host", "setup", "box", "--root", `~/${root}`]);
      assert.deepEqual([again.copied, again.restarted, again.roots.length], [false, false, 1]);
      assert.deepEqual([(await box.json(["daemon", "status"])).pid, listen], [pid, null]);
      assert.deepEqual([...Deno.readDirSync(box.path(".local/bin"))].map(({ name }) => name), ["acpmux"]);

      const folder = `${root}/a \\ $b`;
      const start = ["new", "--host", "box", "-m", "demo", "--cwd", `~/${folder}`];
      const refusal = await laptop.refused([...start, "-n", "wide", "--policy", "approve-all"]);
      assert.equal(refusal.data.reason, "remote.policy_refused");
      await paste(refusal, laptop, box, shell);
      await laptop.ok(["send", "box/wide", "write unasked.txt"]);
      assert.ok(existsSync(box.path(folder, "unasked.txt")));
      assert.equal(
        (await laptop.json([...start, "--policy", "approve-edits", "--fix"])).policy,
        "approve-edits",
      );

      await laptop.ok([...start, "-n", "asks", "write asked.txt"]);
      assert.equal((await laptop.refused(["wait", "box/asks"])).exit, 6);
      assert.equal((await laptop.refused(["allow", "box/asks"])).data.reason, "permission.person_required");
      assert.equal((await asPerson(laptop, ["allow", "box/asks"])).code, 0);
      await laptop.ok(["wait", "box/asks"]);
      assert.ok(existsSync(box.path(folder, "asked.txt")));
    },
  );
}

const NPM = '#!/bin/sh\nmkdir -p "$4/bin" && cp /bin/sh "$4/bin/claude-agent-acp"\n';

test(
  "agents off ssh's PATH are found, with the login's variables and none from here",
  needs("sshd", "ssh"),
  async (world) => {
    const [laptop, box] = [world.machine("laptop", { env: { SECRET: "mine" } }), world.machine("box")];
    await sshd(laptop, box);
    box.install();
    const { argv, ...entry } = scripted();
    for (const file of [".local/bin/near", "bin/far"]) {
      box.write(
        file,
        `#!/bin/sh\nexec ${shellLine(argv)}\n`,
        { mode: 0o755 },
      );
    }
    box.write(".profile", "export API_KEY=from-login\n", { append: true });
    box.writeConfig({ harnesses: { near: entry, far: entry } });
    await laptop.ok(["host", "add", "box"]);

    for (const flags of [["-m", "near"], ["-m", "far"], ["-m", "far", "--policy", "approve-all", "--fix"]]) {
      const env = JSON.parse((await laptop.json(["run", "--host", "box", ...flags, "env"])).reply);
      assert.deepEqual([env.HOME, env.API_KEY, env.SECRET], [box.home, "from-login", undefined]);
      assert.ok(env.PWD.startsWith(`${box.acpmuxHome}/scratch/`));
    }
    const missing = await laptop.refused(["new", "--host", "box", "-m", "claude"]);
    assert.ok(
      missing.message.includes(`PATH ${box.bin}:`) && missing.message.includes(box.path(".local/bin")),
    );
    box.write("bin/npm", NPM, { mode: 0o755 });
    assert.match(
      (await pty(laptop, missing.data.try).done()).output,
      /Installed claude as /,
    );
  },
);

test(
  "suggestions and updates work where the login shell is tcsh",
  needs("sshd", "ssh", "tcsh"),
  async (world) => {
    const [laptop, box] = [world.machine("laptop"), world.machine("box")];
    await sshd(laptop, box, { shell: "tcsh" });
    box.write(".login", "set path = (~/bin $path)\n");
    box.env.ACPMUX_HOME = box.acpmuxHome = box.path("it's home!");
    await laptop.ok(["host", "setup", "box", "--home", "~/it's home!", "--root", "~/work"]);
    await box.ok(["daemon", "stop"]);
    Deno.removeSync(box.path(".local/bin/acpmux"));
    assert.equal((await laptop.json(["host", "update", "box"])).hosts[0].copied, true);

    box.write("bin/npm", NPM, { mode: 0o755 });
    const missing = await laptop.refused(["new", "--host", "box", "-m", "claude"]);
    const { checks } = await laptop.json(["host", "doctor", "box"]);
    for (
      const line of [
        missing.data.try,
        checks.find((check) => check.try?.includes("harness install")).try,
      ]
    ) {
      assert.match((await pty(laptop, line).done()).output, /Installed claude as /);
    }
  },
);

test(
  "the user's ssh config cannot keep the link down, nor another home hide it",
  needs("sshd", "ssh"),
  async (world) => {
    const [laptop, box] = [world.machine("laptop"), world.machine("box")];
    const sshConfig =
      "RequestTTY force\nRemoteCommand echo hijacked\nPermitLocalCommand yes\nLocalCommand echo local\nLocalForward 1 127.0.0.1:1\nExitOnForwardFailure yes";
    const server = await sshd(laptop, box, { sshConfig });
    box.env.ACPMUX_HOME = box.acpmuxHome = box.path("other home");
    await laptop.ok(["host", "setup", server.url, "--name", "b", "--home", "~/other home"]);
    const refusal = await laptop.refused([
      "run",
      "--host",
      "b",
      "-m",
      "demo",
      "--policy",
      "approve-all",
      "hello",
    ]);
    assert.match(refusal.data.try, new RegExp(`^ssh -p ${server.port} .*env .*ACPMUX_HOME=`));
    assert.match(await paste(refusal, laptop), /You said: hello/);
    assert.equal((await box.json(["ls"])).sessions.length, 1);
  },
);

test("ssh's failures are told apart, and none waits on a prompt", needs("sshd", "ssh"), async (world) => {
  const laptop = world.machine("laptop");
  const hostWith = (name, options) => sshd(laptop, world.machine(name), options);
  await (await hostWith("refusing")).stop();
  await hostWith("stranger", { knownHost: false });
  await hostWith("locked", { authorized: false, sshdConfig: "PasswordAuthentication yes" });
  const bare = await hostWith("bare");
  const changed = await hostWith("changed");
  Deno.writeTextFileSync(
    changed.knownHosts,
    Deno.readTextFileSync(bare.knownHosts).replace("bare", "changed"),
  );
  await hostWith("old");
  world.machines.at(-1).write(".local/bin/acpmux", "#!/bin/sh\necho unknown command >&2; exit 2\n", {
    mode: 0o755,
  });
  // What ssh says of a name that does not resolve, without asking any resolver.
  await hostWith("lost", {
    sshConfig: `ProxyCommand sh -c 'echo "ssh: Could not resolve hostname lost" >&2'`,
  });

  const TABLE = [
    ["refusing", "ssh.refused", /^ssh -v -- refusing true$/],
    ["stranger", "ssh.host_key", /^ssh -o StrictHostKeyChecking=ask/],
    ["changed", "ssh.host_key", /^ssh -- changed true$/],
    ["locked", "ssh.key_rejected", /^ssh-copy-id locked$/],
    ["lost", "ssh.no_route", /^ssh -v/],
    ["bare", "ssh.acpmux_missing", /^acpmux host setup/],
    ["old", "host.version_skew", /^acpmux host update old$/],
  ];
  for (const [name, reason, fix] of TABLE) {
    const added = await asPerson(laptop, ["host", "add", name]);
    assert.equal(added.code, 0);
    assert.match(added.output, /warning: .*\ntry: /);
    const error = await laptop.refused(["new", "--host", name, "-m", "demo"]);
    assert.equal(error.data.reason, reason, error.message);
    assert.match(error.data.try, fix);
    const [check] = (await laptop.refused(["host", "doctor", name])).data.checks;
    assert.deepEqual([check.status, check.reason, check.try], ["failed", reason, error.data.try]);
    if (reason === "ssh.acpmux_missing") assert.match(error.message, /PATH \/usr\/bin:\/bin/);
    if (error.data.try.startsWith("acpmux")) await paste(error, laptop);
    else if (name === "stranger") {
      const terminal = pty(laptop, error.data.try);
      await terminal.waitFor("yes/no");
      terminal.type("yes\r");
      await terminal.done();
      await laptop.ok(["host", "setup", name]);
    } else {
      assert.equal((await laptop.refused(["host", "setup", name])).data.reason, reason);
      continue;
    }
    await laptop.ok(["run", "--host", name, "-m", "demo", "hello"]);
  }
});

test("a bad destination is refused on host add, on setup and on load", async (world) => {
  const laptop = world.machine("laptop");
  for (
    const bad of ["-oProxyCommand=x", "two words", "a;b", "$(x)", "me@-x", "box:99999", "box/path", "a\nb"]
  ) {
    for (const args of [["add", "--", "box", `ssh://${bad}`], ["setup", "--", bad]]) {
      assert.equal((await laptop.refused(["host", ...args])).data.reason, "host.url_invalid", bad);
    }
  }
  laptop.writeConfig({ peers: { box: { url: "ssh://-oProxyCommand=x" } } });
  assert.deepEqual((await laptop.json(["host", "ls"])).hosts, []);
  assert.equal((await laptop.refused(["daemon", "restart"])).data.reason, "config.invalid");
});

test("a daemon that a login started outlives it", needs("sshd", "ssh"), async (world) => {
  const [laptop, box] = [world.machine("laptop"), scriptedMachine(world, "box")];
  await sshd(laptop, box);
  const login = pty(laptop, [
    "ssh",
    "-t",
    "box",
    `${box.install()} new -d -n s 'gate go && say alive'; sleep 60`,
  ]);
  await login.waitFor("Next:");
  const { pid } = await box.json(["daemon", "status"]);
  login.hangUp();
  await until(async () =>
    !(await box.shell("ps -Ao args=")).stdout.includes(`${box.home}/.local/bin/acpmux new`)
  );
  box.write("go", "");
  await box.ok(["wait", "s"]);
  assert.deepEqual([(await box.json(["last", "s"])).reply, (await box.json(["daemon", "status"])).pid], [
    "alive",
    pid,
  ]);
});
