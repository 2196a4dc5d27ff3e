/** Each real agent asleep, and directing another. */
import assert from "node:assert/strict";
import { sh } from "../support/git.ts";
import { BINARY, test, until } from "../support/world.ts";
import { machineWith, SLOW } from "./machine.ts";
import { AGENTS } from "./profiles.ts";

/** A command that goes on in the background until the file `gate` exists, as each agent's model would start one. */
const WAITS = "until [ -e gate ]; do sleep 0.2; done";
const BACKGROUND = {
  claude: `@@call ${JSON.stringify(["Bash", { command: WAITS, run_in_background: true }])}@@`,
  codex: `@@call ${JSON.stringify(["exec_command", { cmd: WAITS, yield_time_ms: 250 }])}@@`,
  gemini: `@@call ${JSON.stringify(["run_shell_command", { command: WAITS, is_background: true }])}@@`,
  opencode: `@@run (${WAITS}) >/dev/null 2>&1 &@@`,
};

for (const agent of AGENTS) {
  test(`${agent}: it sleeps once its background command has ended, and wakes remembering`, async (world) => {
    const { laptop, json, reply } = await machineWith(world, agent);
    await json(["run", "-n", "a", "--policy", "approve-all", "--orchestrate", "@@run true@@"]);
    await json(["sleep", "a"]);
    await reply(BACKGROUND[agent]);
    assert.match((await laptop.refused(["sleep", "a"])).data.why, /background|output coming/);
    await until(async () => /in the background/.test((await json(["info", "a"])).staysAwake));
    await sh(laptop, laptop.work, "touch gate");
    if (agent === "claude") await until(async () => (await json(["info", "a"])).active);
    await until(async () => (await laptop.run(["sleep", "a"])).code === 0, SLOW);
    await laptop.killDaemon();
    assert.match(await reply("@@count@@"), /count=[3-9]/);
  });
}

for (const [agent, stored] of [["claude", ".claude/projects"], ["gemini", ".gemini/tmp/*/chats"]]) {
  test(`${agent}: a sleeping or closed session remembers a conversation that the agent has deleted`, async (world) => {
    const { laptop, json, reply } = await machineWith(world, agent);
    await json(["run", "-n", "a", "@@say first@@"]);
    for (const [at, end] of ["sleep", "kill"].entries()) {
      await json([end, "a"]);
      await sh(laptop, laptop.home, `rm -r ${stored}`);
      await json(["ensure", "a"]);
      assert.match(await reply("@@count@@"), new RegExp(`count=${at + 2}`));
    }
    await json(["kill", "a", "--purge"]);
    assert.equal(await sh(laptop, laptop.acpmuxHome, "ls conversations"), "");
  });
}

for (const agent of ["claude", "codex"]) {
  test(`${agent}: it starts a helper with the tools, and collects its answer`, async (world) => {
    const { json, reply } = await machineWith(world, agent);
    const lead = await json(["new", "-n", "a", "--orchestrate", "--allow", "mcp__acpmux"]);
    const use = (tool, input) =>
      reply(
        `@@call ${
          JSON.stringify(agent === "codex" ? [tool, input, "mcp__acpmux"] : [`mcp__acpmux__${tool}`, input])
            .replaceAll("@", "\\u0040")
        }@@`,
      );
    await use("start", { name: "helper", prompt: "@@say forty-two@@" });
    await use("wait", { session: "helper" });
    assert.match(await use("last", { session: "helper" }), /forty-two/);
    assert.equal((await json(["info", "helper"])).parent, lead.sessionId);
    if (agent === "codex") {
      assert.match(
        await reply(`@@run ${BINARY} ls --json 2>&1 | grep -o "daemon[.]s[a-z_]*"@@`),
        /daemon.sandboxed/,
      );
    }
  });
}
