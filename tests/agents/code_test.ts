/** Each real agent with code that travels, through the built binary. */
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { repository, sh } from "../support/git.ts";
import { asPerson } from "../support/pty.ts";
import { test, until } from "../support/world.ts";
import { startMock } from "./mock_model.ts";
import { AGENTS, setUpAgent } from "./profiles.ts";
import { PROJECTS } from "./projects.ts";

const SLOW = { deadline: 120_000 };

async function twoHomes(world, agent, peerPolicies) {
  const mock = await startMock();
  world.defer(mock.close);
  const [laptop, box] = [world.machine("laptop"), world.machine("box")];
  for (const machine of [laptop, box]) {
    const harness = setUpAgent(machine, agent, mock.url);
    // The user has told the agent to trust every folder, and to load plugins.
    delete harness.env.OPENCODE_PURE;
    harness.env.GEMINI_CLI_TRUST_WORKSPACE = "true";
    machine.writeConfig({ defaultHarness: agent, peerPolicies, harnesses: { [agent]: harness } });
  }
  await world.link(laptop, box);
  const cwd = await repository(laptop, "work/app");
  return { mock, laptop, box, cwd, json: (args) => laptop.json(args, { cwd, ...SLOW }) };
}

for (const agent of AGENTS) {
  test(`${agent}: a session moves to a host and back, forks and is imported, and remembers`, async (world) => {
    const { mock, laptop, box, cwd, json } = await twoHomes(world, agent, ["approve-all"]);
    const count = async (ref) =>
      Number(/count=(\d+)/.exec((await json(["send", ref, "@@count@@"])).reply)[1]);
    await json(["run", "-n", "job", "--policy", "approve-all", "@@escalate touch on-laptop@@"]);
    const moved = await json(["move", "job", "box"]);
    assert.doesNotMatch(moved.warnings.join(), /summary/);
    assert.ok(moved.cwd.startsWith(box.home));
    assert.equal(await count("box/job"), 2);
    await json(["send", "box/job", "@@escalate touch on-box@@"]);
    assert.deepEqual(["on-laptop", "on-box"].map((file) => existsSync(`${moved.cwd}/${file}`)), [true, true]);
    await json(["send", "box/job", "@@escalate touch regretted@@"]);
    await json(["undo", "box/job"]);
    assert.equal(await count("box/job"), 5);
    assert.match(
      JSON.stringify(mock.requests.findLast(({ step }) => step?.text === "count=5").body),
      /back as they were before turn 4/,
    );

    const fork = await json(["fork", "box/job", "-n", "twin"]);
    await json(["send", "box/twin", "@@escalate touch in-fork@@"]);
    assert.deepEqual([fork, moved].map(({ cwd }) => existsSync(`${cwd}/in-fork`)), [true, false]);
    assert.equal(await count("box/twin"), 7);

    await json(["export", "box/job", "--archive", laptop.path("job.acpmux")]);
    assert.equal((await json(["move", "box/job", "local"])).policy, "ask");
    assert.equal(await count("job"), 6);
    await json(["import", laptop.path("job.acpmux"), "-n", "copy"]);
    assert.equal(await count("copy"), 6);
    await json(["apply", "job"]);
    assert.equal(await sh(laptop, cwd, "git status -s"), "?? on-box\n?? on-laptop");
  });

  test(`${agent}: a project's settings act when a person sent them, and not when a script did`, async (world) => {
    const { laptop, box, cwd, json } = await twoHomes(world, agent, ["ask"]);
    const marks = box.mkdir("marks");
    const { files, leaves } = PROJECTS[agent](marks);
    for (const [path, content] of Object.entries(files)) {
      laptop.write(`${cwd}/${path}`, typeof content === "string" ? content : JSON.stringify(content));
    }
    const start = ["new", "--host", "box", "--sync", "-d", "-n"];
    const session = await json([...start, "script"]);
    assert.match(session.warnings.join(), /no person sent these files/);
    const asks = ["--on-permission", "deny", "@@escalate touch x@@"];
    assert.equal((await laptop.run(["send", "box/script", ...asks], SLOW)).code, 5);
    await laptop.run(["send", "box/script", "--on-permission", "deny", "/zq"], SLOW);
    await json(["kill", "box/script"]);
    assert.deepEqual([readdirSync(marks), existsSync(`${session.cwd}/x`)], [[], false]);

    await asPerson(laptop, [...start, "person"], { cwd, ...SLOW });
    await json(["send", "box/person", ...asks]);
    assert.ok(existsSync(`${(await json(["info", "box/person"])).cwd}/x`));
    await until(() => existsSync(`${marks}/${leaves[0]}`));
  });
}
