/** `conversations`, `--resume`, `fork` and `native`. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { repository } from "../support/git.ts";
import { paste } from "../support/callers.ts";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { asPerson, KEYS, pty } from "../support/pty.ts";
import { promptsIn, scripted, update } from "../support/scripted.ts";
import { eventsOf } from "../support/store.ts";
import { threeWays } from "../support/three_ways.ts";
import { isRunning, needs, signal, test, until } from "../support/world.ts";

/** Has a conversation in the demo agent's own terminal program. */
const chat = (machine, id, cwd) => machine.ok(["demo-agent", "--chat", id], { cwd, stdin: `about ${id}\n` });
const remembered = async (machine, ref) =>
  JSON.parse((await machine.json(["send", ref, "recall"])).reply.split("said: ")[1]);
const promptsOf = async (machine, ref) =>
  (await eventsOf(machine, ref)).flatMap(({ prompt }) => prompt?.[0].text ?? []);

hereAndOnHost(
  "a conversation from elsewhere is listed, and carried on once",
  async ({ laptop, owner, where }) => {
    const cwd = owner.mkdir("work/app");
    await chat(owner, "c1", cwd);
    const { conversations, unlisted } = await laptop.json(["conversations", ...where]);
    assert.partialDeepStrictEqual(conversations, [{
      id: "c1",
      harness: "demo",
      cwd,
      title: "about c1",
      ref: null,
    }]);
    assert.deepEqual(unlisted.map(({ harness }) => harness), ["scripted", "steerable"]);
    assert.equal(
      (await laptop.refused(["conversations", ...where, "-m", "scripted"])).data.reason,
      "agent.unsupported",
    );

    const starts = await Promise.all(
      [1, 2].map(() => laptop.run(["--json", "new", ...where, "--resume", "c1"])),
    );
    const [session, { error }] = starts.sort((a, b) => a.code - b.code).map(({ stdout, stderr }) =>
      JSON.parse(stdout || stderr)
    );
    assert.deepEqual([session.cwd, session.harness, session.title, error.data.reason], [
      cwd,
      "demo",
      "about c1",
      "conversation.in_use",
    ]);
    await paste(error, laptop, owner);
    assert.deepEqual(await remembered(laptop, session.ref), ["about c1"]);
    assert.deepEqual(await promptsOf(laptop, session.ref), ["about c1", "recall"]);
    assert.equal((await laptop.json(["conversations", ...where])).conversations[0].ref, session.ref);
    assert.ok((await laptop.json(["search", "about c1"])).hits.length > 0);

    await laptop.ok(["kill", session.ref]);
    const second = await laptop.json(["new", ...where, "--resume", "c1", "--cwd", owner.work]);
    assert.equal(second.cwd, owner.work);
    assert.equal((await laptop.refused(["ensure", session.ref])).data.reason, "conversation.in_use");
    await laptop.ok(["kill", second.ref, "--purge"]);
    assert.equal(
      (await laptop.json(["conversations", ...where])).conversations.length,
      1,
      "it was not ours to delete",
    );

    const unknown = await laptop.refused(["new", ...where, "-m", "demo", "--resume", "nonesuch"]);
    assert.equal(unknown.data.reason, "conversation.not_found");
    await paste(unknown, laptop, owner);
    assert.equal((await laptop.json(["ls", "--all"])).sessions.length, 1);
  },
);

test("an agent that cannot list is asked for the conversation in this folder", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  laptop.write(".scripted-agent/c1", '"earlier"\n');
  laptop.write(".scripted-agent/empty", "");
  assert.equal((await laptop.json(["new", "-n", "s", "--resume", "c1"])).cwd, laptop.work);
  assert.equal((await laptop.json(["send", "s", "show turns"])).reply, "2");
  assert.deepEqual(await promptsOf(laptop, "s"), ["earlier", "show turns"]);
  for (const id of ["nonesuch", "empty"]) {
    assert.equal((await laptop.refused(["new", "--resume", id])).data.reason, "conversation.not_found");
  }
});

hereAndOnHost(
  "a fork has the conversation so far, and then goes its own way",
  async ({ laptop, owner, start }) => {
    const ref = await start("s", "-m", "demo", "-e", "high", "--system-prompt", "Be brief");
    await laptop.ok(["send", ref, "one"]);
    const fork = await laptop.json(["fork", ref, "-n", "f"]);
    assert.partialDeepStrictEqual(fork, { name: "f", effort: "high" });
    assert.equal(
      fork.cwd === (await owner.json(["info", "s"])).cwd,
      owner === laptop,
      "only a folder of the user's is shared",
    );
    await laptop.ok(["send", ref, "two"]);
    assert.deepEqual(await remembered(laptop, fork.ref), ["one"]);
    assert.deepEqual(await promptsOf(laptop, fork.ref), ["one", "recall"]);

    const other = (await laptop.ok(["fork", ref, "-m", "scripted"])).trim();
    assert.match(await laptop.ok(["log", other]), /does not get that conversation itself, but this summary/);
    await owner.ok(["daemon", "stop", "--end-agents"]);
    await owner.ok(["daemon", "start"]);
    for (const text of ["three", "four"]) await laptop.ok(["send", other, text]);
    assert.match(
      promptsIn(owner.path("journal")).join("|"),
      /Be brief[^]*User: one[^]*User: two[^]*three\|four$/,
    );

    await laptop.ok(["kill", fork.ref, "--purge"]);
    assert.equal((await owner.json(["conversations", "-m", "demo"])).conversations.length, 1);
  },
);

test("a fork and a resume are judged with their source", needs("sshd", "ssh"), async (world) => {
  const { laptop, box } = await threeWays(world);
  const outside = box.mkdir("private");
  await chat(box, "hidden", outside);
  assert.deepEqual((await laptop.json(["conversations", "--host", "peer"])).conversations, []);
  assert.equal((await laptop.refused(["conversations", "--host", "web"])).data.reason, "access.denied");
  const asking = ["--policy", "ask", "--share"];
  for (
    const [name, ...flags] of [["wide"], ["out", ...asking, "--cwd", outside], [
      "env",
      ...asking,
      "--env",
      "KEY=1",
    ], ["plain", ...asking]]
  ) {
    await box.ok(["run", "-n", name, ...flags, "say hi"]);
  }
  const TABLE = [
    [["fork", "box/wide"], "remote.policy_refused", { policy: "approve-all", cwd: box.work }],
    [["fork", "peer/out"], "remote.cwd_outside_roots", { policy: "ask", cwd: outside }],
    [["fork", "box/env"], "remote.field_refused", { policy: "ask" }],
    [["fork", "web/plain"], "remote.field_refused", { policy: "ask", shared: true, cwd: box.work }],
    [["new", "--host", "box", "--resume", "hidden"], "remote.cwd_outside_roots", {
      policy: "ask",
      cwd: outside,
    }],
    [["new", "--host", "peer", "--resume", "hidden", "--cwd", box.work], "remote.cwd_outside_roots", {
      cwd: box.work,
    }],
    [["new", "--host", "web", "--resume", "hidden"], "remote.field_refused", { cwd: outside, shared: true }],
  ];
  for (const [args, reason, expected] of TABLE) {
    const error = await laptop.refused([...args, "-n", "made"]);
    assert.equal(error.data.reason, reason, error.message);
    if (args[0] === "new") assert.doesNotMatch(JSON.stringify(error), /private/);
    await paste(error, laptop, box);
    assert.partialDeepStrictEqual(await box.json(["info", "made"]), expected);
    if (args[1] === "box/env") assert.match((await box.json(["send", "made", "x && env KEY"])).reply, /1$/);
    await box.ok(["kill", "made", "--purge"]);
  }
  assert.equal((await laptop.json(["fork", "peer/wide", "--policy", "ask"])).policy, "ask");
  assert.equal((await laptop.json(["fork", "box/wide", "--fix"])).policy, "approve-all");
});

for (const ref of ["s", "box/s"]) {
  test(
    `native lends the conversation, and takes it back with what was said (${ref})`,
    needs("sshd", "ssh"),
    async (world) => {
      const { laptop, box } = ref === "s" ? { laptop: world.machine() } : await threeWays(world);
      await laptop.ok(["ensure", ref, "-m", "demo"]);
      assert.match((await asPerson(laptop, ["native", ref])).output, /no conversation to open/);
      await laptop.ok(["send", ref, "again"]);
      assert.equal((await laptop.refused(["native", ref])).data.reason, "permission.person_required");
      if (box) {
        assert.partialDeepStrictEqual((await laptop.refused(["native", "peer/s"])).data, {
          try: "acpmux native s",
          runOn: "peer",
        });
      }

      const terminal = pty(laptop, ["acpmux", "native", ref]);
      await terminal.waitFor(/policy ask does not hold[^]*demo> /);
      await laptop.ok(["send", ref, "--no-wait", "queued"]);
      await (box ?? laptop).killDaemon();
      terminal.type(`again${KEYS.enter}`);
      await terminal.waitFor(/You said: again[^]*demo> /);
      assert.partialDeepStrictEqual(await (box ?? laptop).json(["info", "s"]), {
        native: true,
        queued: 1,
        pid: null,
      });
      assert.match((await asPerson(laptop, ["native", ref])).output, /own terminal program already/);
      terminal.type(KEYS.ctrlD);
      assert.equal((await terminal.done()).code, 0, terminal.output);
      assert.ok(terminal.output.includes(`acpmux attach ${ref} goes on`));
      assert.deepEqual(await remembered(laptop, ref), ["again", "again", "queued"]);
      assert.deepEqual(await promptsOf(laptop, ref), ["again", "again", "queued", "recall"]);
    },
  );
}

test("when native is killed, the daemon takes over only once the program has ended", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const script =
    `trap '' HUP; echo '"in there"' >>~/.scripted-agent/$0; sleep 600 & echo pids $PPID $$ $!; wait`;
  laptop.updateConfig({
    harnesses: { scripted: { ...scripted(), native: ["sh", "-c", script, "{id}"] }, plain: scripted() },
  });
  await laptop.ok(["run", "-n", "s", "say first"]);
  const terminal = pty(laptop, "acpmux native s; sleep 600");
  const [client, program, child] = (await terminal.waitFor(/pids (\d+) (\d+) (\d+)\n/)).slice(1).map(Number);
  signal(client);
  assert.equal((await laptop.refused(["send", "s", "--timeout", "2.5", "show turns"])).data.running, false);
  signal(program);
  await laptop.ok(["wait", "s"]);
  assert.deepEqual([(await laptop.json(["last", "s"])).reply, isRunning(child)], ["3", false]);
  assert.deepEqual(await promptsOf(laptop, "s"), ["say first", "in there", "show turns"]);

  const second = pty(laptop, ["acpmux", "native", "s"]);
  await second.waitFor("pids");
  await laptop.ok(["kill", "s"]);
  await second.done();
  await laptop.ok(["ensure", "s", "hang"]);
  await until(async () => (await laptop.json(["info", "s"])).promptId);
  assert.match((await asPerson(laptop, ["--json", "native", "s"])).output, /"session.busy"/);
  await laptop.ok(["run", "-m", "plain", "-n", "p", "hi"]);
  assert.match((await asPerson(laptop, ["native", "p"])).output, /harnesses\.plain\.native/);
});

test("a summary outlasts a failed first turn, and is handed on by a further fork", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const journal = laptop.path("journal");
  laptop.updateConfig({
    harnesses: { once: scripted({ journal, refuse: ["session/prompt"], refuseTimes: 1 }) },
  });
  await laptop.ok(["run", "-m", "demo", "-n", "s", "zqfirst"]);
  await laptop.ok(["fork", "s", "-m", "once", "-n", "f"]);
  await paste(await laptop.refused(["fork", "f", "-n", "s"]), laptop);
  assert.match(await laptop.ok(["log", (await laptop.json(["fork", "f"])).ref]), /User: zqfirst/);
  await paste(await laptop.refused(["send", "f", "go"]), laptop);
  await laptop.ok(["send", "f", "on"]);
  assert.deepEqual(promptsIn(journal).map((text) => text.includes("zqfirst")), [true, true, false]);
});

test("a session and its fork each remove their own folder", needs("git"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const repo = await repository(laptop, "work/repo");
  for (const flags of [["--scratch"], ["--worktree", "--cwd", repo]]) {
    const folders = [
      (await laptop.json(["new", "-n", "s", ...flags])).cwd,
      (await laptop.json(["fork", "s", "-n", "f"])).cwd,
    ];
    await laptop.ok(["kill", "s", "--purge"]);
    assert.deepEqual(folders.map(existsSync), [false, true]);
    await laptop.ok(["kill", "f", "--purge"]);
    assert.ok(!existsSync(folders[1]));
  }
});

test("a fork of a session whose model is no longer offered suggests one that is", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const configOptions = [{ id: "model", category: "model", currentValue: "retired", options: [] }];
  await laptop.ok(["run", "-n", "s", update("config_option_update", { configOptions })]);
  await paste(await laptop.refused(["fork", "s", "-n", "f"]), laptop);
  assert.equal((await laptop.json(["info", "f"])).model, "small");
});
