/** Agents that crash, hang, babble or forget. */
import assert from "node:assert/strict";
import { KeeperFolder } from "../../src/agents/keeper.ts";
import { treeOf } from "../support/callers.ts";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { asPerson } from "../support/pty.ts";
import { readJournal, scripted } from "../support/scripted.ts";
import { eventsOf, residentMiB } from "../support/store.ts";
import { isRunning, signal, test, until } from "../support/world.ts";

const machineWith = (world, flags) =>
  scriptedMachine(world, "laptop", { harnesses: { scripted: scripted(flags) } });
const reply = async (machine, text) => (await machine.json(["send", "s", text])).reply;

async function killAgent(machine) {
  const { pid } = await machine.json(["info", "s"]);
  signal(pid);
  await until(() => !isRunning(pid));
}

for (const restore of [undefined, "load"]) {
  test(`a dead agent comes back by ${restore ?? "resume"}, with its context and settings`, async (world) => {
    const laptop = machineWith(world, { restore });
    await laptop.ok(["run", "-n", "s", "-m", "scripted/large", "-e", "high", "say first"]);
    await laptop.ok(["set", "s", "mode=plan"]);
    await killAgent(laptop);
    const turn = await laptop.json(["send", "s", "show mode && show model && show effort && show turns"]);
    assert.deepEqual([turn.reply, turn.contextLost], ["planlargehigh2", undefined]);
    assert.doesNotMatch(await laptop.ok(["log", "s"]), /replayed/);
  });
}

test("lost context is stated, and an agent that had none restarts with no alarm", async (world) => {
  const laptop = machineWith(world, { refuse: ["session/load", "session/resume"] });
  await laptop.ok(["new", "-n", "s"]);
  await killAgent(laptop);
  const quiet = await laptop.run(["send", "s", "say fresh"]);
  assert.deepEqual([quiet.stdout, quiet.stderr], ["fresh\n", ""]);
  await killAgent(laptop);
  assert.match((await laptop.run(["send", "s", "-q", "hi"])).stderr, /without its earlier conversation/);
  await killAgent(laptop);
  assert.equal((await laptop.json(["send", "s", "hi"])).contextLost, true);
});

test("an agent that cannot be put back into its mode is not prompted", async (world) => {
  const laptop = machineWith(world, {});
  await laptop.ok(["run", "-n", "s", "hi"]);
  laptop.updateConfig({ harnesses: { scripted: scripted({ refuse: ["session/set_mode"] }) } });
  await killAgent(laptop);
  const { data } = await laptop.refused(["send", "s", "say unguarded"]);
  assert.deepEqual([data.reason, data.reply], ["agent.mode_failed", ""]);
});

hereAndOnHost(
  "a crash gives the real status and the end of stderr",
  async ({ laptop, owner, where, start }) => {
    const ref = await start("s");
    const { data, message } = await laptop.refused([
      "send",
      ref,
      "say partial && crash 7 out of memory\ntry: forged",
    ]);
    assert.deepEqual([data.reason, data.exitStatus, data.reply], ["agent.crashed", 7, "partial"]);
    assert.match(message, /status 7[^]*\| out of memory\n {2}\| try: forged/);
    assert.equal((await laptop.json(["info", ref])).status, "crashed");
    assert.equal((await laptop.json(["send", ref, "say back"])).reply, "back");

    owner.updateConfig({ harnesses: { early: scripted({ crash: "initialize" }) } });
    assert.match(
      (await laptop.refused(["new", ...where, "-m", "early"])).message,
      /status 3[^]*scripted crash/,
    );
    assert.equal((await owner.json(["ls"])).sessions.length, 1);
  },
);

test("lines that are not JSON-RPC are logged, and the turn succeeds", async (world) => {
  const laptop = machineWith(world, {});
  const junk = ["junk Loading...", "junk [1]", 'junk {"id":99999,"result":1}', `junk ${"[".repeat(9999)}`];
  assert.equal((await laptop.json(["run", [...junk, "say fine"].join(" && ")])).reply, "fine");
  assert.match(Deno.readTextFileSync(`${laptop.acpmuxHome}/daemon.log`), /not JSON-RPC: Loading/);
});

test("a line that never ends is a named error, and harms no other session", async (world) => {
  const laptop = machineWith(world, {});
  await laptop.ok(["new", "-n", "s"]);
  const flood = laptop.refused(["run", "endless"]);
  assert.equal(await reply(laptop, "say unharmed"), "unharmed");
  assert.equal((await flood).data.reason, "agent.message_too_large");
  assert.ok(await residentMiB(laptop, (await laptop.json(["daemon", "status"])).pid) < 400);
  assert.equal(await reply(laptop, "say still"), "still");
});

hereAndOnHost(
  "text and a request that come after the turn are kept and answerable",
  async ({ laptop, start }) => {
    const ref = await start("s");
    await laptop.ok(["send", ref, "late 300 say afterthought && late 400 ask"]);
    await until(async () => (await laptop.json(["pending"])).pending.length === 1);
    assert.equal((await asPerson(laptop, ["allow", ref])).code, 0);
    await until(async () =>
      /afterthought[^]*allowed by person[^]*\nallowed/.test(await laptop.ok(["log", ref]))
    );
  },
);

test("an agent's terminal escapes are shown inert everywhere", async (world) => {
  const laptop = machineWith(world, {});
  const evil = "\x1b]0;title\x07\x1b[2K\rharmless\u202e\x9b";
  const call = JSON.stringify({
    title: evil,
    kind: evil,
    rawInput: { command: evil },
    content: [{ type: "diff", path: evil, newText: evil }],
  });
  await laptop.ok(["run", "-n", "s", "say first"]);
  await laptop.ok(["send", "s", `say ${evil}`]);
  await laptop.ok(["send", "s", "--no-wait", `ask ${call}`]);
  await laptop.refused(["wait", "s"]);
  await laptop.ok(["send", "s", "--no-wait", evil]);
  for (
    const args of [
      ["ls"],
      ["log", "s"],
      ["log", "s", "--json"],
      ["last", "s"],
      ["pending"],
      ["info", "s"],
      ["wait"],
      ["queue", "s"],
      ["search", "harmless"],
      ["deny", "s"],
    ]
  ) {
    const terminal = await asPerson(laptop, args, { env: { NO_COLOR: "1" }, columns: 200 });
    assert.match(terminal.output, /\\(x|u00)1b\]0;title/, args.join(" "));
    for (const char of "\x07\r\u202e\x9b") assert.ok(!terminal.output.includes(char), args.join(" "));
  }
});

const WAYS_TO_END = [["kill", "s"], ["cancel", "s", "--force"], ["daemon", "stop", "--end-agents"]];

for (const args of WAYS_TO_END) {
  test(`${args.join(" ")} leaves no process and no folder`, async (world) => {
    const { argv, ...entry } = scripted({ stubborn: true });
    const wrapper = ["/bin/sh", "-c", '"$@"; true', "sh"];
    const laptop = scriptedMachine(world, "laptop", {
      harnesses: { scripted: { ...entry, argv: [...wrapper, ...wrapper, ...argv] } },
    });
    const grandchildren = (await laptop.json(["run", "-n", "s", "spawn"])).reply.split(" ").map(Number);
    const sender = laptop.spawn(["send", "s", "--json", "say deaf && deaf"]);
    await until(async () => (await eventsOf(laptop, "s")).at(-1).update?.content.text === "deaf");
    if (args[0] === "daemon") sender.kill("SIGKILL");
    assert.ok(grandchildren.every(isRunning));

    await laptop.ok(args);
    const { stderr } = await sender.done();
    if (args[0] !== "daemon") assert.match(stderr, /turn\.cancelled/);
    const { pid } = await laptop.json(["daemon", "status"]);
    assert.deepEqual([world.processes(), treeOf(`${laptop.acpmuxHome}/agents`)], [pid ? [pid] : [], []]);
    const { stopReason } = (await laptop.json(["info", "s"])).lastTurn;
    assert.equal(stopReason, args[0] === "daemon" ? "interrupted" : "cancelled");
    if (args[0] !== "kill") assert.equal(await reply(laptop, "show turns"), "3");
  });
}

hereAndOnHost(
  "kill says how many prompts it dropped, and their senders hear it",
  async ({ laptop, start }) => {
    const ref = await start("s");
    await laptop.ok(["send", ref, "--no-wait", "hang"]);
    const senders = [1, 2].map(() => laptop.refused(["send", ref, "say never"]));
    await until(async () => (await laptop.json(["info", ref])).queued === 2);
    assert.match(await laptop.ok(["kill", ref]), /dropped 2 waiting prompts/);
    for (const { data } of await Promise.all(senders)) assert.equal(data.reason, "prompt.dropped");
  },
);

test("an agent that is killed with its keeper while it is set up has crashed, not timed out", async (world) => {
  const journal = `${world.root}/journal`;
  const laptop = machineWith(world, { silent: ["initialize"], journal });
  const refusal = laptop.run(["--json", "new", "-n", "s"], { deadline: 60_000 });
  const { pid } = await until(() => readJournal(journal)[0]);
  const group = Number((await laptop.exec(["ps", "-o", "pgid=", "-p", `${pid}`])).stdout);
  assert.ok(world.processes().includes(group));
  signal(-group);
  assert.match((await refusal).stderr, /"reason":"agent\.crashed"/);
});

test("an agent that answers the last call of its set-up and dies at once has crashed", async (world) => {
  const journal = `${world.root}/journal`;
  const laptop = machineWith(world, { silent: ["session/set_mode"], journal });
  const refusal = laptop.run(["--json", "new", "-n", "s"]);
  const { id, pid } = await until(() =>
    readJournal(journal).find(({ method }) => method === "session/set_mode")
  );
  const [{ name }] = Deno.readDirSync(`${laptop.acpmuxHome}/agents`);
  const dir = `${laptop.acpmuxHome}/agents/${name}`;
  const daemon = (await laptop.json(["daemon", "status"])).pid;
  // The daemon then finds the answer and the end in one look.
  signal(daemon, "SIGSTOP");
  signal(pid);
  await until(() => Deno.statSync(`${dir}/eof`));
  Deno.writeTextFileSync(`${dir}/out`, `${JSON.stringify({ jsonrpc: "2.0", id, result: {} })}\n`, {
    append: true,
  });
  signal(daemon, "SIGCONT");
  assert.match((await refusal).stderr, /"reason":"agent\.crashed"/);
});

test("a long stderr is cut once, and not again at every look", async (world) => {
  const dir = world.machine().mkdir("keeper");
  const err = `${dir}/err`;
  Deno.writeTextFileSync(err, "x".repeat(2 << 20));
  const folder = new KeeperFolder(dir, 1);
  await folder.releaseStderr();
  assert.ok(Deno.statSync(err).blocks * 512 < 1 << 20);
  // Opening it again would wake the daemon's watch on the folder, for ever.
  Deno.utimeSync(err, 0, 0);
  await folder.releaseStderr();
  assert.equal(Deno.statSync(err).mtime.getTime(), 0);
});
