/** The command that runs before a session's first prompt. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { codeTest, codeTestTwice, read } from "../support/code.ts";
import { asPerson } from "../support/pty.ts";
import { isRunning, until } from "../support/world.ts";

const waitFor = (file) => `until [ -e ${file} ]; do sleep 0.05; done`;

codeTestTwice(
  "setup runs first, as the agent would, and outlives the daemon",
  async ({ laptop, box, start, json }) => {
    const command = `echo once >>runs; echo "in $ACPMUX_SESSION"; ${waitFor("go")}; echo ready | tee state`;
    const session = await start("job", "--setup", command, "shell cp state seen");
    await until(async () =>
      (await laptop.ok(["log", session.ref, "--json"])).includes(`in ${session.sessionId}`)
    );
    assert.equal((await json(["info", session.ref])).status, "running");
    await box.killDaemon();
    await box.ok(["daemon", "start"]);
    Deno.writeTextFileSync(`${session.cwd}/go`, "");
    await box.ok(["wait", "job"]);
    assert.deepEqual([read(`${session.cwd}/runs`), read(`${session.cwd}/seen`)], ["once\n", "ready\n"]);
    assert.match(
      await box.ok(["log", "job"]),
      /allowed by policy[^]*in [\w-]+\n.*ready[^]*shell cp state seen/,
    );
  },
);

codeTestTwice(
  "when setup fails, the prompts that were meant to follow it do not run",
  async ({ laptop, where, start, json, refused }) => {
    const error = await refused([
      "run",
      ...where,
      "--sync",
      "-n",
      "early",
      "--policy",
      "approve-all",
      "--setup",
      "echo broken; exit 3",
      "write made",
    ]);
    assert.deepEqual([error.data.reason, error.exit], ["setup.failed", 1]);
    assert.match(error.message, /status 3/);
    const { cwd } = await json(["info", error.data.ref]);
    assert.match(await laptop.ok(["log", error.data.ref]), /broken/);
    assert.ok(!existsSync(`${cwd}/made`));
    assert.equal((await laptop.shell(error.data.try)).code, 0);
    assert.ok(existsSync(`${cwd}/made`));

    const late = await start("late", "--setup", `echo $$ >pid; ${waitFor("never")}`, "write one");
    await laptop.ok(["send", late.ref, "--no-wait", "write two"]);
    const pid = Number(await until(() => existsSync(`${late.cwd}/pid`) && read(`${late.cwd}/pid`)));
    await laptop.ok(["cancel", late.ref]);
    await until(() => !isRunning(pid));
    const { queued, status } = await json(["info", late.ref]);
    assert.deepEqual([queued, status, existsSync(`${late.cwd}/one`), existsSync(`${late.cwd}/two`)], [
      0,
      "ready",
      false,
      false,
    ]);
  },
);

codeTest(
  "setup is judged like any command",
  { programs: ["script"] },
  async ({ laptop, box, inRepo, json, refused }) => {
    laptop.updateConfig({ presets: { here: { setup: "touch ran" } } });
    box.updateConfig({ presets: { there: { setup: "touch ran" } } });
    const typed = ["--setup", "touch ran"];
    const TABLE = [
      ["script", typed, "waits"],
      ["script", [...typed, "--allow", "Bash(touch *)"], "runs"],
      ["script", [...typed, "--policy", "deny-all"], "fails"],
      ["script", [...typed, "--policy", "approve-all", "--deny", "Bash(touch *)"], "fails"],
      ["person", typed, "runs"],
      ["person", [...typed, "--ask", "Bash"], "runs"],
      ["person", [...typed, "--deny", "Bash(touch *)"], "fails"],
      ["person", [...typed, "--policy", "deny-all", "--deny", "Bash(touch *)"], "fails"],
      ["person", ["-p", "here"], "waits"],
      ["person", ["-p", "there"], "waits"],
    ];
    for (const [at, [who, flags, expected]] of TABLE.entries()) {
      const args = ["new", "--host", "box", "-n", `s${at}x`, "-d", ...flags];
      assert.equal((await (who === "person" ? asPerson(laptop, args, inRepo) : laptop.run(args))).code, 0);
      await laptop.run(["wait", `box/s${at}x`]);
      const { cwd, status } = await json(["info", `box/s${at}x`]);
      assert.equal(
        status === "waiting" ? "waits" : existsSync(`${cwd}/ran`) ? "runs" : "fails",
        expected,
        `${who} ${flags}`,
      );
    }
    assert.match(await laptop.ok(["pending", "box/s0x"]), /\$ touch ran/);
    assert.equal((await refused(["allow", "box/s0x"])).data.reason, "permission.person_required");
    await asPerson(laptop, ["allow", "box/s0x"]);
    assert.equal((await json(["send", "box/s0x", "hello"])).stopReason, "end_turn");
    assert.ok(existsSync(`${(await json(["info", "box/s0x"])).cwd}/ran`));
    assert.equal(
      (await refused(["send", "box/s8x", "--on-permission", "deny", "hello"])).data.reason,
      "setup.failed",
    );

    // One that is killed before it has run asks again when it is opened.
    await laptop.ok(["kill", "box/s9x"]);
    await laptop.ok(["ensure", "box/s9x", "-d"]);
    await until(async () => (await json(["info", "box/s9x"])).status === "waiting");
  },
);
