/** Finding an agent that only the user's shell start-up files put on the PATH. */
import assert from "node:assert/strict";
import { startOver } from "../support/callers.ts";
import { scripted } from "../support/scripted.ts";
import { overSocket, overStdio } from "../support/wire.ts";
import { findProgram, needs, shellLine, test } from "../support/world.ts";

const ADD_TOOLS = 'PATH="$HOME/tools:$PATH"\n';

/** A machine whose default agent is `~/tools/my-agent`. */
function machineWith(world, shell) {
  const machine = world.machine("box", { env: { SHELL: findProgram(shell) } });
  const { argv, ...entry } = scripted();
  machine.write("tools/my-agent", `#!/bin/sh\nexec ${shellLine(argv)}\n`, { mode: 0o755 });
  machine.writeConfig({ defaultHarness: "mine", harnesses: { mine: { ...entry, argv: ["my-agent"] } } });
  return machine;
}

/** Starts a session that brings no environment, and returns a variable of its agent, or the refusal's reason. */
async function variableOf(machine, wire, name) {
  const { session, error } = await startOver(wire, machine.work);
  return error?.data.reason ?? (await machine.json(["send", session.name, `env ${name}`])).reply;
}

test("a slow rc file is waited for once, and again when it changes", needs("zsh"), async (world) => {
  const box = machineWith(world, "zsh");
  box.write(".zshrc", `echo >> ~/logins; sleep 7; export KEY=old; ${ADD_TOOLS}`);
  const wire = await overSocket(box);
  assert.equal(await variableOf(box, wire, "KEY"), "old");
  // Longer than the answer of a quick shell is reused.
  await box.ok(["run", "-m", "demo", "sleep 1.5"]);
  assert.equal(await variableOf(box, wire, "KEY"), "old");
  assert.equal(Deno.readTextFileSync(box.path("logins")), "\n");
  box.write(".zshrc", `export KEY=new; ${ADD_TOOLS}`);
  assert.equal(await variableOf(box, wire, "KEY"), "new");
});

test("a login that failed is tried again at the next start", needs("zsh"), async (world) => {
  const box = machineWith(world, "zsh");
  box.write(".zshrc", `[ -e ~/ready ] || exit 1; export KEY=found; ${ADD_TOOLS}`);
  const wire = await overSocket(box);
  assert.equal(await variableOf(box, wire, "KEY"), "harness.not_installed");
  box.write("ready", "");
  assert.equal(await variableOf(box, wire, "KEY"), "found");
});

const START_FILES = {
  bash: { ".bash_profile": `export KEY=found; ${ADD_TOOLS}` },
  fish: { ".config/fish/config.fish": "set -x KEY found; set -x PATH ~/tools $PATH\n" },
  tcsh: { ".tcshrc": "if (! $?prompt) exit\nset path = (~/tools $path)\n", ".login": "setenv KEY found\n" },
};
for (const [shell, files] of Object.entries(START_FILES)) {
  test(`the login environment comes from ${shell}`, needs(shell), async (world) => {
    const box = machineWith(world, shell);
    for (const [path, text] of Object.entries(files)) box.write(path, text);
    assert.equal(await variableOf(box, await overSocket(box), "KEY"), "found");
  });
}

test("an editor that has had no login gets one's environment under its own", async (world) => {
  const box = machineWith(world, "sh");
  box.write(".profile", `export KEY=login OWN=login; ${ADD_TOOLS}`);
  // The editor's environment, and the agent's KEY and OWN.
  const TABLE = [
    [{ PATH: "/usr/bin:/bin:/usr/sbin:/sbin" }, "logineditor"],
    [{ PATH: "/opt/editor/bin:/usr/bin:/bin" }, "logineditor"],
    [{ PATH: `${box.path("tools")}:/usr/bin:/bin` }, "(unset)editor"],
  ];
  for (const [env, said] of TABLE) {
    const editor = overStdio(box.spawn(["stdio"], { env: { ...env, OWN: "editor" } }));
    const { sessionId } = await editor.call("session/new", { cwd: box.work, mcpServers: [] });
    assert.equal((await box.json(["send", sessionId, "env KEY && env OWN"])).reply, said, env.PATH);
  }
});
