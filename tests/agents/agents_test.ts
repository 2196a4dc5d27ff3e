/** Each real agent, started on a peer through the built binary. `deno task test:agents` runs this. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { asPerson } from "../support/pty.ts";
import { isRunning, signal, test, until } from "../support/world.ts";
import { startMock } from "./mock_model.ts";
import { AGENTS, setUpAgent } from "./profiles.ts";

const SLOW = { deadline: 90_000 };

/** A model and an effort that are not the agent's default, and where the effort shows in its request. */
const CHOICES = {
  claude: { model: "sonnet", effort: "low", effortIn: (body) => body.output_config?.effort },
  codex: { model: "gpt-5.5", effort: "high", effortIn: (body) => body.reasoning?.effort },
  gemini: { model: "gemini-3.8-flash" },
  opencode: { model: "mock/m2", effort: "high", effortIn: (body) => body.reasoning_effort },
};

async function twoMachines(world, agent) {
  const mock = await startMock();
  world.defer(mock.close);
  const [laptop, box] = [world.machine("laptop"), world.machine("box")];
  box.writeConfig({ webRoots: [box.work], harnesses: { [agent]: setUpAgent(box, agent, mock.url) } });
  await world.link(laptop, box, { as: "peer" });

  /** Has the agent try to write a file, and returns once that waits for approval. */
  async function askedToWrite(name) {
    const file = join(box.work, name);
    const turn = laptop.spawn(["send", "box/job", "--json", `@@write ${file}@@`], { stdin: "" });
    const pending = async () => (await laptop.json(["pending"])).pending[0];
    const request = await until(async () => turn.feed.ended || await pending(), SLOW.deadline);
    assert.equal(request.ref, "box/job", `the write did not ask: ${turn}`);
    assert.ok(!existsSync(file));
    assert.match((await laptop.ok(["log", "box/job"])).split("? Request").at(-1), /│ \+ hello/);
    return { file, turn, request };
  }

  async function allow({ file, turn }) {
    const answer = await asPerson(laptop, ["allow", "box/job"]);
    assert.equal(answer.code, 0, answer.output);
    const { code, stderr } = await turn.done(SLOW.deadline);
    assert.equal(code, 0, stderr);
    assert.equal(Deno.readTextFileSync(file), "hello\n");
  }

  const onPeer = ["--host", "box", "--cwd", box.work];
  return { mock, laptop, box, onPeer, askedToWrite, allow };
}

/** Kills the session's agent and all that it started, as a reboot would. */
async function killAgent(world) {
  const inAgent = (pid) => {
    try {
      return Deno.readTextFileSync(`/proc/${pid}/environ`).includes("ACPMUX_SESSION=");
    } catch {
      return false; // It has ended.
    }
  };
  const pids = world.processes().filter(inAgent);
  assert.ok(pids.length > 0, "no agent is running");
  for (const pid of pids) signal(pid);
  await until(() => !pids.some(isRunning));
}

for (const agent of AGENTS) {
  test(`${agent}: under ask a write waits, lands after allow and not after deny`, async (world) => {
    const { laptop, onPeer, askedToWrite, allow } = await twoMachines(world, agent);
    await laptop.ok(["new", ...onPeer, "-m", agent, "-n", "job"], SLOW);
    await allow(await askedToWrite("allowed.txt"));

    const { file, turn } = await askedToWrite("denied.txt");
    await laptop.ok(["deny", "box/job"]);
    assert.equal((await turn.done(SLOW.deadline)).code, 5);
    assert.ok(!existsSync(file));
  });

  test(`${agent}: approve-all, started on the host as the refusal says, writes unasked`, async (world) => {
    const { laptop, box, onPeer } = await twoMachines(world, agent);
    const { data } = await laptop.refused([
      "new",
      ...onPeer,
      "-m",
      agent,
      "-n",
      "job",
      "--policy",
      "approve-all",
    ]);
    const pasted = await box.shell(data.try, "sh", SLOW);
    assert.equal(pasted.code, 0, pasted.stderr);

    const file = join(box.work, "unasked.txt");
    await laptop.ok(["send", "box/job", "--on-permission", "fail", `@@write ${file}@@`], SLOW);
    assert.equal(Deno.readTextFileSync(file), "hello\n");
  });

  test(`${agent}: a turn outlives its daemon, and a killed agent comes back asking`, async (world) => {
    const { laptop, box, onPeer, askedToWrite, allow } = await twoMachines(world, agent);
    await laptop.ok(["new", ...onPeer, "-m", agent, "-n", "job"], SLOW);
    const first = await askedToWrite("first.txt");
    await box.killDaemon();
    await box.ok(["daemon", "start"]);
    assert.deepEqual((await box.json(["pending"])).pending.map(({ id }) => id), [first.request.id]);
    await until(async () => (await laptop.json(["info", "box/job"])).status === "waiting");
    await allow(first);

    await killAgent(world);
    await until(async () => (await box.json(["info", "job"])).status !== "ready");
    await allow(await askedToWrite("second.txt"));
    assert.match(
      (await laptop.json(["send", "box/job", "@@count@@"], SLOW)).reply,
      /count=3/,
      "context is kept",
    );
  });

  test(`${agent}: a steer joins the turn where it is offered, and queues where not`, async (world) => {
    const { mock, laptop, onPeer, askedToWrite, allow } = await twoMachines(world, agent);
    await laptop.ok(["new", ...onPeer, "-m", agent, "-n", "job"], SLOW);
    const write = await askedToWrite("steered.txt");
    const { steered } = await laptop.json(
      ["send", "box/job", "--steer", "--no-wait", "mind the tests"],
      SLOW,
    );
    assert.equal(steered, ["claude", "codex"].includes(agent));
    // A steer may withdraw the request.
    if ((await laptop.json(["pending"])).pending.length > 0) await allow(write);
    await until(() =>
      mock.requests.some(({ body }) => JSON.stringify(body ?? "").includes("mind the tests"))
    );
  });

  test(`${agent}: -m and -e reach the model, and an unknown value lists the choices`, async (world) => {
    const { mock, laptop, onPeer } = await twoMachines(world, agent);
    const { model, effort, effortIn } = CHOICES[agent];
    const chosen = [...onPeer, "-m", `${agent}/${model}`];
    const { reply } = await laptop.json(
      ["run", ...chosen, ...effort ? ["-e", effort] : [], "@@say pong@@"],
      SLOW,
    );
    assert.match(reply, /pong/);
    const { path, body } = mock.requests.find(({ step }) => step?.text === "pong");
    assert.match(body.model ?? path, new RegExp(RegExp.escape(model.split("/").at(-1))));
    if (effort) assert.equal(effortIn(body), effort);

    const noModel = await laptop.refused(["new", ...onPeer, "-m", `${agent}/nonesuch`], SLOW);
    assert.ok(noModel.message.includes(model), noModel.message);
    const noEffort = await laptop.refused(["new", ...chosen, "-e", "nonesuch"], SLOW);
    assert.ok(noEffort.message.includes(effort ?? "effort"), noEffort.message);
  });
}
