/** Every other error has a reason, and its suggestion runs. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { paste } from "../support/callers.ts";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { asPerson, pty } from "../support/pty.ts";
import { promptsIn, scripted } from "../support/scripted.ts";
import { needs, test } from "../support/world.ts";

hereAndOnHost("an error's suggestion runs", async ({ laptop, owner, where, start }) => {
  const [one, two] = [await start("job-1"), await start("job-2")];
  await laptop.ok(["kill", two]);
  const TABLE = [
    [["info", `${one}x`], 4, "session.not_found"],
    [["info", one.slice(0, -1)], 2, "session.ambiguous"],
    [["send", two, "hi"], 2, "session.closed"],
    [["new", ...where, "-n", "job-1", "say kept"], 2, "name.taken"],
    [["rename", two, "job-1"], 2, "name.taken"],
    [["new", ...where, "-n", ".hidden"], 2, "name.invalid"],
    [["run", ...where, "-m", "scriptde", "say typo"], 2, "harness.unknown"],
    [["run", ...where, "-m", "scripted/huge", "say model"], 2, "agent.value_unknown"],
    [["run", ...where, "--cwd", owner.work, "--worktree", "say tree"], 2, "worktree.not_repository"],
    [["set", one, "effort=max"], 2, "agent.value_unknown"],
    [["deny", one], 2, "permission.not_pending"],
    [["queue", one, "--remove", "x"], 2, "prompt.not_found"],
    [["send", one], 2, "prompt.empty"],
    [["info", "nohost/x"], 2, "host.unknown"],
    [["root", "rm", "/opt"], 2, "root.unknown"],
    [["lss"], 2, "cli.unknown_command"],
    [["help", "remot"], 2, "cli.unknown_command"],
    [["ls", "--stauts", "ready"], 2, "cli.bad_argument"],
  ];
  for (const [args, exit, reason] of TABLE) {
    const error = await laptop.refused(args);
    assert.deepEqual([error.exit, error.data.reason], [exit, reason], args.join(" "));
    if (reason !== "prompt.empty") await paste(error, laptop, owner);
  }
  const prompts = promptsIn(owner.path("journal"));
  for (const word of ["kept", "typo", "model", "tree"]) assert.ok(prompts.includes(`say ${word}`), word);
  assert.match((await laptop.refused(["new", ...where, "-m", "scripted/huge"])).message, /small, large/);
  assert.match((await laptop.refused(["new", ...where, "-e", "hgh"])).data.try, / -e high /);
  if (where.length > 0) {
    assert.match((await laptop.refused(["info", "job-1"])).message, /did you mean "box\/job-1"/);
  }

  const gone = await start("gone", "--cwd", owner.mkdir("work/gone"));
  await laptop.ok(["cancel", gone, "--force"]);
  Deno.removeSync(owner.path("work/gone"));
  await paste(await laptop.refused(["send", gone, "hi"]), laptop, owner);
  assert.equal((await laptop.json(["send", gone, "say", "-"], { stdin: "piped" })).reply, "\npiped");
});

test("a local start with a bad folder or a mode has a way out", needs("script"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  for (const cwd of ["~/fresh", "new/deep", laptop.write("file", "")]) {
    const error = await laptop.refused(["run", "--cwd", cwd, "--worktree", "show cwd"]);
    assert.equal(error.data.reason, "cwd.unusable");
    assert.match(await paste(error, laptop), /"reply":"\//);
  }
  assert.ok(existsSync(laptop.path("fresh")) && !existsSync(`${laptop.work}/~`));
  await laptop.ok(["new", "-n", "old", "--cwd", laptop.mkdir("gone")]);
  await laptop.ok(["kill", "old"]);
  Deno.removeSync(laptop.path("gone"));
  await paste(await laptop.refused(["ensure", "old"]), laptop);
  assert.equal((await laptop.json(["send", "old", "show cwd"])).reply, laptop.path("gone"));

  const scripted = await laptop.refused(["run", "--mode", "plan", "show mode"]);
  assert.equal(scripted.data.reason, "mode.person_required");
  assert.match(await paste(scripted, laptop), /"reply":"plan"/);

  const { output } = await asPerson(laptop, ["run", "-m", "scripted/huge", "--mode", "plan", "show mode"]);
  assert.match((await pty(laptop, /try:\n(.*)/.exec(output)[1]).done()).output, /^plan$/m);
});

hereAndOnHost(
  "a missing or logged-out agent names its cure, and keeps the prompt",
  async ({ laptop, owner, where }) => {
    const missing = await laptop.refused(["run", ...where, "-m", "codex"], {
      stdin: `say ${"precious ".repeat(999)}`,
    });
    assert.deepEqual([missing.exit, missing.data.reason], [1, "harness.not_installed"]);
    assert.match(missing.message, /codex-acp is not on the PATH .*\/usr\/bin/);
    assert.match(missing.data.try, /^acpmux harness install codex$/);

    for (const auth of ["session/new", "session/prompt"]) {
      owner.updateConfig({ harnesses: { codex: scripted({ auth }) } });
      const { data, message } = await laptop.refused(["run", ...where, "-m", "codex", "hi"]);
      assert.deepEqual([data.reason, data.try, data.runOn], [
        "agent.auth_required",
        "acpmux login -m codex",
        where[1],
      ]);
      assert.equal(message.startsWith("on box: "), where.length > 0);
    }
    owner.updateConfig({ harnesses: { codex: scripted() } });
    assert.match((await laptop.shell(missing.data.then)).stdout, /(precious ){998}/);
  },
);
