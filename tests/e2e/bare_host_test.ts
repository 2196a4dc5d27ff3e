/** From a machine with no agent to one that is installed and logged in, by the commands that the errors print. */
import assert from "node:assert/strict";
import { paste, tab } from "../support/callers.ts";
import { pty } from "../support/pty.ts";
import { scripted } from "../support/scripted.ts";
import { threeWays } from "../support/three_ways.ts";
import { needs, shellLine, test } from "../support/world.ts";

/** An npm whose `codex-acp` is the scripted agent, which works once its login has run in a terminal. */
function fakeNpm(machine) {
  const start = (flags) =>
    shellLine([
      "exec",
      "env",
      ...Object.entries(scripted().env).map((pair) => pair.join("=")),
      ...scripted(flags).argv,
    ]);
  machine.write(
    "agent",
    `#!/bin/sh
    if [ "$*" = "cli login" ]; then [ -t 0 ] && touch ~/logged-in; exit; fi
    [ -e ~/logged-in ] && ${start({})}
    ${start({ auth: "session/new" })}\n`,
    { mode: 0o755 },
  );
  machine.write(
    "bin/npm",
    '#!/bin/sh\necho "$@" >~/npm-args; mkdir -p "$4/bin" && cp ~/agent "$4/bin/codex-acp"\n',
    { mode: 0o755 },
  );
  machine.updateConfig({ harnesses: { codex: { askingModes: ["normal"] } } });
}

for (const host of [undefined, "box", "peer"]) {
  test(
    `an agent is installed and logged in as the errors say (${host ?? "here"})`,
    needs("sshd", "ssh"),
    async (world) => {
      const { laptop, box } = await threeWays(world);
      const [near, where] = host ? [laptop, ["--host", host]] : [box, []];
      fakeNpm(box);
      const run = ["run", ...where, "-m", "codex", "say ready"];
      const missing = await near.refused(run);
      assert.match(missing.data.try, /^acpmux harness install codex/);
      await paste({ data: { ...missing.data, then: undefined } }, near, box);
      assert.match(
        Deno.readTextFileSync(box.path("npm-args")),
        new RegExp(`--prefix ${box.home}/.*codex-acp@\\d`),
      );

      const { data } = await near.refused(run);
      assert.deepEqual([data.reason, data.runOn], [
        "agent.auth_required",
        host === "peer" ? host : undefined,
      ]);
      const unattended = await near.refused(["login", "-m", "codex", ...where]);
      assert.equal(
        unattended.data.reason,
        { box: "permission.person_required", peer: "host.not_ssh" }[host] ?? "program.failed",
      );
      const { code, output } = await pty(data.runOn ? box : near, data.try).done();
      assert.equal(code, 0, output);
      assert.match((await near.shell(data.then)).stdout, /ready/);
    },
  );
}

test("an install that fails says what npm said", async (world) => {
  const laptop = world.machine();
  assert.deepEqual(await tab(laptop, "harness install "), ["claude", "codex", "gemini", "opencode"]);
  laptop.write("bin/npm", "#!/bin/sh\necho no space >&2; exit 9\n", { mode: 0o755 });
  const { data, message } = await laptop.refused(["harness", "install", "gemini"]);
  assert.deepEqual([data.reason, /status 9[^]*no space/.test(message)], ["harness.install_failed", true]);
  assert.equal(
    (await laptop.refused(["harness", "install", "gemni"])).data.try,
    "acpmux harness install gemini",
  );
});

test("an install that fails on a host keeps npm's lines apart", needs("sshd", "ssh"), async (world) => {
  const { laptop, box } = await threeWays(world);
  box.write("bin/npm", "#!/bin/sh\necho no space >&2; echo see the log >&2; exit 9\n", { mode: 0o755 });
  const { message } = await laptop.refused(["harness", "install", "gemini", "--host", "box"]);
  assert.equal(message, "on box: npm ended with status 9:\n  | no space\n  | see the log");
});

test(
  "a start through ssh that finds no agent says how to install it, and repeats no secret",
  needs("sshd", "ssh"),
  async (world) => {
    const { laptop } = await threeWays(world);
    const start = ["new", "--host", "box", "-m", "codex", "--env", "KEY=zqsecret"];
    assert.equal(
      JSON.parse((await laptop.run([...start, "--fix", "--json"])).stderr.trim().split("\n").at(-1)).error
        .data.try,
      "acpmux harness install codex --host box",
    );
    const { stderr } = await laptop.shell((await laptop.refused(start)).data.try);
    assert.match(stderr, /harness install codex/);
    assert.doesNotMatch(stderr, /zqsecret/);
    assert.equal(
      (await laptop.refused(["login", "-m", "codex", "--host", "box"])).data.reason,
      "harness.not_installed",
    );
  },
);
