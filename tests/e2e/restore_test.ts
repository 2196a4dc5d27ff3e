/** Restarting an agent with its conversation. */
import assert from "node:assert/strict";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { readJournal, scripted, scriptedAfter } from "../support/scripted.ts";
import { eventsOf, filesWith } from "../support/store.ts";
import { test } from "../support/world.ts";

const RESTORING = ["session/resume", "session/load"];

/** Has one turn with the session `s`, and ends its agent, which will come back with these flags. */
async function restartWith(laptop, flags) {
  await laptop.ok(["run", "-n", "s", "say one"]);
  await laptop.ok(["cancel", "s", "--force"]);
  laptop.updateConfig({ harnesses: { scripted: scripted(flags) } });
  return readJournal(laptop.path("journal")).find(({ method }) => method === "session/prompt").params
    .sessionId;
}

test("a passing error does not cost the conversation", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await restartWith(laptop, { refuse: RESTORING, refuseTimes: 3 });
  const { reply, contextLost } = await laptop.json(["send", "s", "show turns"]);
  assert.deepEqual([reply, contextLost], ["2", undefined]);
});

for (
  const refusal of [{ code: -32000, message: "Authentication required" }, {
    message: "You are not logged in",
  }]
) {
  test(`"${refusal.message}" on a restore changes nothing`, async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    await restartWith(laptop, { refuse: RESTORING, refusal });
    assert.equal((await laptop.refused(["send", "s", "say two"])).data.reason, "agent.auth_required");
    laptop.updateConfig({ harnesses: { scripted: scripted() } });
    assert.equal((await laptop.json(["send", "s", "show turns"])).reply, "2");
  });
}

test("a conversation that is given up keeps its id", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const id = await restartWith(laptop, {
    refuse: RESTORING,
    refusal: { message: "nothing in /srv/login/here" },
  });
  const { stdout, stderr } = await laptop.run(["send", "s", "-q", "show turns"]);
  assert.equal(stdout, "1\n");
  assert.ok(stderr.includes(id), stderr);
  await laptop.killDaemon();
  assert.deepEqual((await laptop.json(["info", "s"])).lostConversations, [id]);
});

test("an agent finds its conversation and its tools without the shell that started it", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const PATH = `${laptop.mkdir("tools")}:${laptop.env.PATH}`;
  const env = { SCRIPTED_HOME: laptop.path("elsewhere"), PATH, API_KEY: "wombat", VAULT_HOME: "wombat" };
  await laptop.ok(["run", "-n", "moved", "say one"], { env });
  await laptop.ok(["run", "-n", "plain", "say one"]);
  await laptop.ok(["daemon", "stop", "--end-agents"]);
  assert.deepEqual(await filesWith(laptop, "wombat"), []);
  laptop.write(".profile", `export SCRIPTED_HOME=${laptop.path("third")}\n`, { append: true });

  const { stdout, stderr } = await laptop.run([
    "send",
    "moved",
    "-q",
    "show turns && env API_KEY && env PATH",
  ]);
  assert.ok(stdout.startsWith(`2(unset)${PATH}`), stdout);
  assert.match(stderr, /restarted in a login shell's environment/);
  assert.equal((await laptop.run(["send", "moved", "-q", "say again"])).stderr, "");
  assert.equal((await laptop.json(["send", "plain", "show turns"])).reply, "2");

  await laptop.ok(["kill", "moved"]);
  await laptop.ok(["ensure", "moved"]);
  assert.equal((await laptop.json(["send", "moved", "show turns"])).reply, "4");
});

hereAndOnHost("an ensure that fails leaves the session closed", async ({ laptop, owner, start }) => {
  const ref = await start("s");
  await laptop.ok(["kill", ref]);
  owner.updateConfig({ harnesses: { scripted: scriptedAfter("exit 3") } });
  assert.equal((await laptop.refused(["ensure", ref])).data.reason, "agent.crashed");
  assert.equal((await laptop.refused(["send", ref, "hi"])).data.reason, "session.closed");
  owner.updateConfig({ harnesses: { scripted: scripted() } });
  assert.equal((await laptop.json(["ensure", ref])).status, "ready");
  assert.deepEqual((await eventsOf(laptop, ref)).filter(({ type }) => type === "prompt"), []);
});

test("a custom harness's own way to log in is shown", async (world) => {
  const authMethods = [{ id: "cli", name: "Log in", description: "Run `mine signin` in a terminal" }];
  const laptop = scriptedMachine(world, "laptop");
  for (const auth of ["session/new", "session/prompt"]) {
    laptop.updateConfig({ harnesses: { scripted: scripted({ auth, authMethods }) } });
    const { data, message } = await laptop.refused(["run", "hi"]);
    assert.equal(data.reason, "agent.auth_required");
    assert.match(message, /Run `mine signin` in a terminal/);
  }
});
