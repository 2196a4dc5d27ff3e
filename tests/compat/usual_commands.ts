/**
 * What a user of any release relies on, to be run across two builds. Each check gets `{ laptop, owner, release,
 * where, ref }`: commands are typed on `laptop`, sessions live on `owner`, `where` is the flags that start one
 * there, and `ref(name)` is its address.
 */
import assert from "node:assert/strict";
import { asPerson } from "../support/pty.ts";
import { promptsIn, streamed } from "../support/scripted.ts";
import { eventsOf } from "../support/store.ts";
import { overStdio } from "../support/wire.ts";
import { until } from "../support/world.ts";

/** Asserts that a command fails with this exit status and reason. */
export async function assertRefused(machine, args, exit, reason) {
  const error = await machine.refused(args);
  assert.deepEqual([error.exit, error.data.reason], [exit, reason], error.message);
  return error;
}

/** Waits until a session has this status, and returns the session. */
export function untilStatus(machine, ref, status) {
  return until(async () => {
    const session = await machine.json(["info", ref]);
    return session.status === status && session;
  });
}

/** Starts the session `job`, which the other checks use, then prompts and reads it. */
export async function startAndRead({ laptop, release, where, ref }) {
  const job = ref("job");
  const started = await laptop.json(["new", ...where, "-n", "job", "--tag", "team=red"]);
  assert.partialDeepStrictEqual(started, { ref: job, status: "ready", policy: "ask", tags: { team: "red" } });
  const released = (await release.import("src/protocol/shapes.ts")).session;
  released.parse(started);
  assert.equal((await laptop.json(["ensure", "job", ...where])).sessionId, started.sessionId);

  assert.equal(await laptop.ok(["send", job, "-q", "stream 300"]), `${streamed(300)}\n`);
  const result = { ref: job, promptId: "once", reply: "marmalade", stopReason: "end_turn" };
  for (const prompt of ["say marmalade", "say again"]) {
    assert.partialDeepStrictEqual(await laptop.json(["send", job, "--prompt-id", "once", prompt]), result);
  }
  assert.equal((await laptop.json(["last", job])).reply, "marmalade");
  assert.deepEqual((await eventsOf(laptop, job)).slice(-3).map(({ type }) => type), [
    "prompt",
    "update",
    "turn_end",
  ]);
  const { sessions } = await laptop.json(["ls", "--tag", "team=red"]);
  assert.deepEqual(sessions.map((session) => released.parse(session).ref), [job]);
  assert.equal((await laptop.json(["search", "marmalade"])).hits[0].ref, job);
}

/** Failures keep their exit statuses and reasons. */
export async function failures({ laptop, where, ref }) {
  await assertRefused(laptop, ["send", ref("nobody"), "hello"], 4, "session.not_found");
  await assertRefused(laptop, ["new", ...where, "-n", "job"], 2, "name.taken");
  await assertRefused(laptop, ["send", ref("job"), "fail broken"], 1, "agent.error");
  await assertRefused(laptop, ["send", ref("job"), "stop max_tokens"], 1, "turn.incomplete");
}

/** Requests are denied by a flag or a command, and listed while they wait. */
export async function denying({ laptop, ref }) {
  const job = ref("job");
  const send = (what) => ["send", job, "--on-permission", what, "ask execute Deploy"];
  assert.equal((await assertRefused(laptop, send("deny"), 5, "permission.denied")).data.reply, "denied");
  assert.equal((await laptop.refused(send("fail"))).exit, 6);
  assert.partialDeepStrictEqual((await laptop.json(["pending"])).pending, [{ ref: job, title: "Deploy" }]);
  await laptop.ok(["deny", job]);
  await untilStatus(laptop, job, "ready");
  await laptop.ok(["send", job, "--no-wait", "--on-permission", "deny", "say unasked"]);
  await laptop.ok(["wait", job]);
  assert.equal((await laptop.json(["last", job])).reply, "unasked");
}

/** Only a person approves. It has a session of its own, so it can run at any point. */
export async function approving({ laptop, where }) {
  const { ref: job } = await laptop.json(["run", ...where, "--no-wait", "ask"]);
  assert.equal((await laptop.refused(["wait", job])).exit, 6);
  assert.equal((await laptop.refused(["allow", job])).data.reason, "permission.person_required");
  const { code, output } = await asPerson(laptop, ["allow", job]);
  assert.equal(code, 0, output);
  await laptop.ok(["wait", job]);
  assert.equal((await laptop.json(["last", job])).reply, "allowed");
}

/** `cancel` ends the running turn, and a prompt can be taken out of the queue behind it. */
export async function cancelling({ laptop, owner, ref }) {
  const job = ref("job");
  const sender = laptop.spawn(["send", job, "-q", "say begun && hang"]);
  await sender.waitFor("begun");
  await laptop.ok(["send", job, "--no-wait", "--prompt-id", "later", "say never"]);
  assert.partialDeepStrictEqual((await laptop.json(["queue", job])).queue, [{ promptId: "later" }]);
  await laptop.ok(["queue", job, "--remove", "later"]);
  assert.partialDeepStrictEqual(await laptop.json(["cancel", job]), { cancelled: true, ended: true });
  const { code, stderr } = await sender.done();
  assert.equal(code, 1);
  assert.match(stderr, /was cancelled/);
  assert.ok(!promptsIn(owner.path("journal")).includes("say never"));
}

/** An editor starts a session, prompts it and cancels a turn. */
export async function editing({ laptop, where }) {
  const editor = overStdio(laptop.spawn(["stdio", ...where]));
  await editor.initialize();
  const { sessionId } = await editor.call("session/new", { cwd: laptop.work, mcpServers: [] });
  const prompt = (text) => editor.call("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
  const hanging = prompt("say begun && hang");
  await editor.next(({ params }) => params?.update?.content?.text === "begun");
  editor.notify("session/cancel", { sessionId });
  assert.equal((await hanging).stopReason, "cancelled");
  assert.equal((await prompt("say more")).stopReason, "end_turn");
  editor.close();
  await editor.closed();
}

/**
 * `run --rm` and `kill --purge` leave no session. It comes last, because it ends `job`, and because the first
 * release takes a second for each turn once an agent has ended.
 */
export async function removing({ laptop, owner, where, ref }) {
  const namesOn = async (machine) =>
    (await machine.json(["ls", "--all"])).sessions.map(({ name }) => name).sort();
  const [here, there] = [await namesOn(laptop), await namesOn(owner)];
  assert.equal((await laptop.json(["run", ...where, "--rm", "say brief"])).reply, "brief");
  const denied = ["run", ...where, "--rm", "--on-permission", "deny", "ask"];
  await assertRefused(laptop, denied, 5, "permission.denied");
  assert.partialDeepStrictEqual(await laptop.json(["kill", ref("job")]), { status: "closed", purged: false });
  assert.partialDeepStrictEqual(await laptop.json(["kill", ref("job"), "--purge"]), {
    purged: true,
    kept: null,
  });
  assert.deepEqual(await namesOn(laptop), here.filter((name) => name !== "job"));
  assert.deepEqual(await namesOn(owner), there.filter((name) => name !== "job"));
}

/** Every check that needs no person, in an order that works. */
export const USUAL_COMMANDS = [startAndRead, failures, denying, cancelling, editing, removing];
