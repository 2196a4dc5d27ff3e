/** Guards that have to hold after the moment at which a call or a start was first judged. */
import assert from "node:assert/strict";
import { callersOf, startOver } from "../support/callers.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { latestCall, readJournal, scripted } from "../support/scripted.ts";
import { withDatabase } from "../support/store.ts";
import { sessionIdFor } from "../../src/sessions/session_id.ts";
import { asPerson } from "../support/pty.ts";
import { signal, test, until } from "../support/world.ts";

test("an agent that was started from elsewhere is not restarted through a link that leaves the roots", async (world) => {
  const box = scriptedMachine(world, "box");
  const { peer } = await callersOf(box);
  const { session } = await startOver(peer, box.mkdir("work/app"));
  await box.ok(["cancel", session.name, "--force"]);
  Deno.removeSync(session.cwd);
  Deno.symlinkSync(box.mkdir("private"), session.cwd);
  assert.equal((await box.refused(["send", session.name, "show cwd"])).data.reason, "cwd.unusable");
});

test("a token-only caller's Claude Code loads no settings from its folder", async (world) => {
  const box = scriptedMachine(world, "box");
  const journal = box.path("journal");
  box.updateConfig({ harnesses: { claude: scripted({ journal }) } });
  const callers = await callersOf(box);
  for (const [caller, sources] of [["remote", ["user"]], ["peer", undefined]]) {
    await startOver(callers[caller], box.work, { harness: "claude" });
    assert.deepEqual(latestCall(journal, "session/new")._meta.claudeCode.options.settingSources, sources);
  }
});

test("a token-only caller cannot give up a start that is not shared", async (world) => {
  const box = scriptedMachine(world, "box");
  const journal = box.path("journal");
  box.updateConfig({ harnesses: { slow: scripted({ journal, silent: ["session/new"] }) } });
  const { local, remote } = await callersOf(box);
  const startId = crypto.randomUUID();
  const starting = local.request("_acpmux/start", { harness: "slow", cwd: box.work, startId });
  await until(() => latestCall(journal, "session/new"));
  await remote.refused("_acpmux/kill", { session: sessionIdFor(startId), purge: true });
  signal(readJournal(journal)[0].pid);
  assert.equal((await starting).error.data.reason, "agent.crashed");
});

test("a call that waits tells a token-only caller nothing once the session is no longer shared", async (world) => {
  const box = scriptedMachine(world, "box");
  await box.ok(["new", "-n", "s", "--share"]);
  const { remote } = await callersOf(box);
  const waiting = remote.request("_acpmux/events", { session: "s", wait: true });
  await remote.call("_acpmux/info", { session: "s" });
  await box.ok(["set", "s", "shared=false"]);
  assert.equal((await waiting).error?.data.reason, "session.not_found");
});

test("a set that is under way does not undo a narrowing of the policy", async (world) => {
  const box = scriptedMachine(world, "box");
  const { pid } = await box.json(["new", "-n", "s", "--policy", "approve-all"]);
  const { local } = await callersOf(box);
  signal(pid, "SIGSTOP");
  const setting = local.request("_acpmux/set", { session: "s", model: "large", policy: "approve-all" });
  await local.call("_acpmux/info", { session: "s" });
  assert.equal((await asPerson(box, ["set", "s", "policy=ask"])).code, 0);
  signal(pid, "SIGCONT");
  assert.equal((await setting).error?.data.reason, "policy.person_required");
  assert.equal((await box.json(["info", "s"])).policy, "ask");
});

test("a turn is denied only if all that it asked was, and its messages leave the outbox", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const args = ["run", "--policy", "approve-reads", "--on-permission", "deny", "ask read && ask edit"];
  assert.equal((await laptop.json(args)).stopReason, "end_turn");
  await laptop.ok(["daemon", "stop"]);
  const stored = withDatabase(laptop, (db) => db.prepare("SELECT message FROM outbox").all());
  assert.deepEqual(stored.filter(({ message }) => message.includes("session/prompt")), []);
});
