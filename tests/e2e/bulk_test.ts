/** Commands that are about many sessions at once, on two machines. */
import assert from "node:assert/strict";
import { codeTest } from "../support/code.ts";
import { BINARY, until } from "../support/world.ts";

const refs = ({ results }) => results.map(({ ref }) => ref);

/** Starts sessions, each as `[ref, ...flags]`. */
async function startAll(laptop, ...sessions) {
  const started = {};
  for (const [ref, ...flags] of sessions) {
    const [name, host] = ref.split("/").reverse();
    started[ref] = await laptop.json([
      "new",
      "-n",
      name,
      "--policy",
      "approve-all",
      ...host ? ["--host", host] : [],
      ...flags,
    ]);
  }
  return started;
}

codeTest(
  "send, set, cancel and kill take a tag, on every host but not in the caller's own session",
  async ({ laptop, json, refused }) => {
    const job = ["--tag", "job=1"];
    const { me } = await startAll(laptop, ["a", ...job], ["box/b", ...job], ["me", ...job], [
      "other",
      "--tag",
      "job=2",
    ], ["gone", ...job]);
    await json(["kill", "gone"]);
    const inside = { env: { ACPMUX_SESSION: me.sessionId } };
    for (const command of [["send", "hello"], ["set", "tag.x=y"], ["cancel"], ["kill"]]) {
      assert.deepEqual(refs(await json([...command, ...job, "--dry-run"], inside)), ["a", "box/b"]);
    }
    assert.deepEqual((await json(["ls"])).sessions.filter(({ lastTurn, tags }) => lastTurn || tags.x), []);

    const sent = await json(["send", ...job, "shell true"], inside);
    assert.deepEqual(sent.results.map(({ ref, reply, stopReason }) => [ref, reply, stopReason]), [[
      "a",
      "It completed.",
      "end_turn",
    ], ["box/b", "It completed.", "end_turn"]]);
    assert.match(await laptop.ok(["send", ...job, "shell true"], inside), /^== box\/b\nIt completed.$/m);
    assert.equal((await json(["info", "me"])).lastTurn, null);
    for (
      const args of [["send", "a", "hi", ...job], ["kill", "a", ...job], ["kill", "a", "--dry-run"], [
        "kill",
        ...job,
        "--purge",
        "--discard",
      ]]
    ) {
      assert.equal((await refused(args)).data.reason, "cli.bad_argument", String(args));
    }

    await json(["set", ...job, "tag.x=y"], inside);
    await json(["send", "--tag", "x", "--no-wait", "sleep 60"]);
    assert.deepEqual((await json(["cancel", "--tag", "x=y"])).results.map(({ cancelled }) => cancelled), [
      true,
      true,
    ]);
    assert.deepEqual(refs(await json(["kill", ...job, "--purge"], inside)), ["a", "box/b", "gone"]);
    assert.deepEqual((await json(["ls"])).sessions.map(({ ref }) => ref).sort(), ["me", "other"]);
    assert.deepEqual(await json(["kill", "--tag", "nothing"]), { results: [] });
  },
);

codeTest(
  "one session's failure stops no other, and is in the error's data",
  async ({ laptop, box, json, refused }) => {
    await startAll(laptop, ["a", "--tag", "job=1"], ["box/b", "--tag", "job=1"]);
    await box.ok(["daemon", "stop"]);
    const { exit, data } = await refused(["send", "--tag", "job", "shell true"]);
    assert.deepEqual([exit, data.reason], [1, "bulk.failed"]);
    assert.deepEqual(data.results.map(({ ref, reply, error }) => [ref, reply, error?.reason]), [[
      "a",
      "It completed.",
      undefined,
    ], ["box/b", undefined, "host.unreachable"]]);
    assert.equal((await json(["last", "a"])).reply, "It completed.");
  },
);

codeTest(
  "wait --check takes every session with the tag, and fails if any last turn did",
  async ({ laptop, json, refused }) => {
    const job = ["--tag", "job=1"];
    await startAll(laptop, ["early", ...job], ["box/late", ...job], ["idle", ...job]);
    await json(["send", "early", "say done"]);
    await json(["kill", "early"]);
    await json(["send", "box/late", "--no-wait", "sleep 0.3"]);
    assert.deepEqual(
      (await json(["wait", "--check", ...job])).results.map(({ ref, stopReason }) => [ref, stopReason]),
      [["box/late", "end_turn"], ["early", "end_turn"], ["idle", null]],
    );

    await startAll(laptop, ["crashes", ...job], ["unset", ...job, "--setup", "exit 3"]);
    await refused(["send", "crashes", "shell kill -9 $PPID"]);
    await refused(["send", "unset", "hello"]);
    await refused(["run", "-n", "denied", ...job, "--policy", "deny-all", "write x y"]);
    const { exit, data } = await refused(["wait", "--check", ...job]);
    assert.deepEqual([exit, data.reason], [1, "bulk.failed"]);
    assert.deepEqual(data.results.flatMap(({ ref, error }) => error ? [[ref, error.reason]] : []), [
      ["crashes", "agent.crashed"],
      ["denied", "permission.denied"],
      ["unset", "setup.failed"],
    ]);
    assert.deepEqual((await json(["wait", "--all", ...job])).sessions, []);
    assert.equal((await refused(["wait", "--check", "--tag", "jbo"])).exit, 4);
  },
);

codeTest(
  "a session that an agent starts has it as its parent, and kill --tree ends the family",
  async ({ laptop, json, turn }) => {
    const { lead } = await startAll(laptop, ["lead", "--cwd", laptop.work], ["stranger"]);
    await turn(
      lead,
      `${BINARY} new -d -n near --policy approve-all && ${BINARY} new -d --host box -n far --policy approve-all`,
    );
    await turn({ ref: "box/far" }, `${BINARY} new -d -n farther`);
    const far = await json(["info", "box/far"]);
    assert.deepEqual([lead.parent, far.parent, (await json(["info", "box/farther"])).parent], [
      undefined,
      lead.sessionId,
      far.sessionId,
    ]);
    const tree = await laptop.ok(["ls", "--tree"]);
    assert.match(tree, /^lead .*\n( {2}near .*\n)? {2}box\/far .*\n {4}box\/farther /m);
    assert.match(tree, /^stranger /m);

    await json(["kill", "box/far"]);
    assert.deepEqual(refs(await json(["kill", "lead", "--tree", "--dry-run"])).sort(), [
      "box/farther",
      "lead",
      "near",
    ]);
    assert.deepEqual(refs(await json(["kill", "lead", "--tree"])).sort(), ["box/farther", "lead", "near"]);
    assert.deepEqual((await json(["ls", "--status", "ready"])).sessions.map(({ ref }) => ref), ["stranger"]);
    assert.equal((await json(["kill", "lead", "--tree", "--purge"])).results.length, 4);

    const { self } = await startAll(laptop, ["self", "--cwd", laptop.work]);
    await laptop.run(["send", self.ref, `shell ${BINARY} new -d -n child; ${BINARY} kill @ --tree`]);
    await until(async () => (await json(["ls", "--status", "closed"])).sessions.length === 2);
  },
);
