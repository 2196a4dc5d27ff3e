/** Moving a session between machines. */
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { codeTest, LISTING, read } from "../support/code.ts";
import { interceptor } from "../support/interceptor.ts";
import { pty } from "../support/pty.ts";
import { scripted } from "../support/scripted.ts";
import { until } from "../support/world.ts";

const eventsOf = async (machine, ref) =>
  (await machine.ok(["log", ref, "--json"])).trim().split("\n").map((line) => JSON.parse(line));

codeTest("a session goes to a host after its turn, with all that it has, and comes back", async (t) => {
  const { laptop, box, repo, here, there, turn, json, refused } = t;
  laptop.updateConfig({ rules: { deny: ["Bash(rm *)"] } });
  await here("echo secret >.env");
  const session = await json(["new", "-n", "fixer", "--policy", "approve-all", "--tag", "a=b"]);
  await json(["send", "fixer", "--prompt-id", "first", "shell echo one >>made"]);
  assert.equal((await refused(["move", "fix", "box"])).exit, 4);
  const gate = laptop.path("gate");
  await json([
    "send",
    "fixer",
    "--no-wait",
    `shell until [ -e ${gate} ]; do sleep 0.05; done; echo two >>made`,
  ]);
  const events = await eventsOf(laptop, "fixer");
  const mover = laptop.spawn(["move", "fixer", "box"]);
  await mover.waitFor("waiting for the turn to end");
  await json([
    "send",
    "fixer",
    "--no-wait",
    "--attach",
    laptop.write("notes.txt", "attached\n"),
    "shell cat .acpmux-files-*/notes.txt >>made #",
  ]);
  Deno.writeTextFileSync(gate, "");
  const { code, stdout, stderr } = await mover.done();
  assert.deepEqual([code, stdout], [0, "box/fixer\n"], stderr);
  assert.match(stderr, /ignored files stay behind: \.env\n/);

  await json(["wait", "box/fixer"]);
  const moved = await json(["info", "box/fixer"]);
  assert.deepEqual([moved.tags, moved.policy, moved.title], [
    { a: "b" },
    "approve-all",
    "shell echo one >>made",
  ]);
  assert.deepEqual([read(`${repo}/made`), read(`${moved.cwd}/made`)], ["one\ntwo\n", "one\ntwo\nattached\n"]);
  const carried = await eventsOf(laptop, "box/fixer");
  assert.deepEqual(carried.slice(0, events.length), events);
  assert.ok(existsSync(new URL(carried.findLast(({ type }) => type === "prompt").prompt[1].uri)));
  assert.match(carried.findLast(({ type }) => type === "prompt").prompt[1].uri, new RegExp(box.name));
  assert.equal((await json(["rule", "check", "Bash(rm x)", "--session", "box/fixer"])).decision, "deny");
  assert.equal((await json(["search", "made", "--host", "box"])).hits[0].ref, "box/fixer");
  await json(["send", "box/fixer", "--prompt-id", "first", "shell echo one >>made"]);
  assert.equal(await there(moved, "wc -l <made"), "3", "a prompt's id still runs once");
  assert.equal((await refused(["undo", "box/fixer", "--turn", "1"])).data.reason, "checkpoint.not_found");

  for (const args of [["send", "fixer", "hello"], ["ensure", "fixer"], ["diff", "fixer"]]) {
    const { data } = await refused(args);
    assert.deepEqual([data.reason, data.movedTo], ["session.moved", "box/fixer"]);
    assert.match(await here(data.try), /box\/fixer/);
  }
  assert.match(await laptop.ok(["ls"]), /^fixer +closed .*moved to box\/fixer$/m);

  await turn(moved, "git add made && git commit -qm agent && echo loose >loose");
  const files = await there(moved, `rm -r .acpmux-files-*; ${LISTING}; git log --format=%H`);
  const back = await json(["move", "box/fixer", "local"]);
  assert.deepEqual([back.ref, back.policy, existsSync(moved.cwd)], ["fixer", "ask", false]);
  assert.notEqual(back.cwd, session.cwd);
  assert.equal(await here(`${LISTING}; git log --format=%H`, back.cwd), files);
  assert.match((await json(["send", "fixer", "recall"])).reply, /echo one[^]*echo loose/);
  assert.equal((await refused(["send", "box/fixer", "hello"])).data.try, "acpmux info fixer");
  assert.equal((await json(["kill", "box/fixer", "--purge"])).purged, true);
  assert.equal((await json(["kill", "fixer", "--purge"])).purged, false);
  await json(["apply", "fixer"]);
  assert.deepEqual([read(`${repo}/made`), read(`${repo}/.env`)], ["one\ntwo\nattached\n", "secret\n"]);
});

codeTest("a refused move leaves the session as it was, and says what works", {
  programs: ["script"],
  config: { peerPolicies: ["ask"] },
}, async (t) => {
  const { laptop, box, here, json, refused } = t;
  const { pid } = await json(["new", "-n", "wide", "--policy", "approve-all", "--sync"]);
  await json(["new", "--host", "box", "-n", "wide"]);
  const taken = await refused(["move", "wide", "box"]);
  assert.deepEqual([taken.data.reason, /--name wide-/.test(taken.data.try)], ["name.taken", true]);
  await json(["kill", "box/wide", "--purge"]);
  const { data } = await refused(["move", "wide", "box"]);
  assert.deepEqual([data.reason, data.thenOn, (await json(["info", "wide"])).pid], [
    "remote.policy_refused",
    "box",
    pid,
  ]);
  assert.equal(await here(data.try), "box/wide");
  await pty(box, data.then).done();
  assert.equal((await json(["info", "box/wide"])).policy, "approve-all");

  await json(["new", "-n", "asks", "write file"]);
  await laptop.run(["wait", "asks"]);
  assert.equal((await refused(["move", "asks", "box"])).data.try, "acpmux pending asks");
  await json(["new", "-n", "loose", "--cwd", laptop.mkdir("loose")]);
  assert.equal((await refused(["move", "loose", "box"])).data.reason, "code.not_repository");

  // The agent there fails only once everything has been sent.
  laptop.updateConfig({ harnesses: { other: scripted() } });
  box.updateConfig({ harnesses: { other: scripted({ refuse: ["session/new"] }) } });
  await json(["run", "-n", "other", "-m", "other", "--scratch", "remember the heron"]);
  assert.equal((await refused(["move", "other", "box"])).data.reason, "agent.error");
  assert.equal((await json(["send", "other", "say here"])).reply, "here");
  box.updateConfig({ harnesses: { other: scripted() } });
  assert.match((await json(["move", "other", "box"])).warnings.join(), /only a summary/);
  assert.match((await json(["send", "box/other", "and?"])).reply, /heron/);
});

codeTest(
  "host to host goes through this machine, and grants nothing",
  async ({ world, laptop, there, json }) => {
    await world.link(laptop, world.machine("far", { config: { peerPolicies: ["approve-all"] } }));
    const session = await json([
      "new",
      "--host",
      "box",
      "-n",
      "job",
      "--policy",
      "approve-all",
      "shell until [ -e go ]; do sleep 0.05; done",
    ]);
    await json(["send", "box/job", "--no-wait", "queued"]);
    const mover = laptop.spawn(["move", "box/job", "far", "--json"]);
    await until(async () => (await json(["info", "box/job"])).moving);
    await there(session, "touch go");
    const moved = JSON.parse((await mover.done()).stdout);
    assert.deepEqual([moved.ref, moved.policy, moved.held, moved.status, readdirSync(moved.cwd)], [
      "far/job",
      "ask",
      1,
      "ready",
      ["go"],
    ]);
    assert.deepEqual((await json(["diff", "far/job"])).files.map(({ path }) => path), ["go"]);
    const [{ promptId }] = (await json(["queue", "far/job"])).queue;
    assert.deepEqual((await json(["queue", "far/job", "--remove", promptId])).queue, []);
  },
);

/** The calls that cross the link, when the host is the target and when it is the source. */
const STEPS = {
  box: ["parcel_write", "session/new", "move_land"],
  local: ["move_pack", "parcel_read", "move_settle"],
};

for (const [to, steps] of Object.entries(STEPS)) {
  for (const fault of ["the link", "this daemon", "the host's daemon"]) {
    codeTest(`a move to ${to} survives the end of ${fault} at every step`, { link: false }, async (t) => {
      const { world, laptop, box, json, refused } = t;
      const relay = await interceptor(box);
      await world.link(laptop, box, { url: relay.url });
      for (const [at, [step, answered]] of steps.flatMap((step) => [[step, false], [step, true]]).entries()) {
        const [name, where] = [`job${at}x`, `${step} ${answered ? "answered" : "asked"}`];
        const source = await json([
          "new",
          ...to === "local" ? ["--host", "box"] : [],
          "--sync",
          "-n",
          name,
          "--policy",
          "approve-all",
        ]);
        await json(["send", source.ref, "write made remembered"]);
        relay.on = async ({ method, isAnswer }) => {
          if (method !== step || isAnswer !== answered || relay.down) return;
          relay.down = true;
          if (fault !== "the link") await (fault === "this daemon" ? laptop : box).killDaemon();
          return false;
        };
        const mover = laptop.spawn(["move", source.ref, to]);
        await until(() => relay.down && mover.feed.ended || relay.down && fault !== "this daemon");
        const takers = async () => {
          const sent = await Promise.all(
            [laptop, box].map((machine) => machine.run(["--json", "send", name, "recall"])),
          );
          const reasons = sent.filter(({ code }) => code !== 0).map(({ stderr }) =>
            JSON.parse(stderr).error.data.reason
          );
          for (const reason of reasons) assert.match(reason, /^session\.(moving|moved|not_found)$/, where);
          return [laptop, box].filter((_, index) => sent[index].code === 0);
        };
        await until(async () => (await laptop.run(["ls"])).code === 0 && (await box.run(["ls"])).code === 0);
        assert.ok((await takers()).length < 2, where);

        relay.on = () => {};
        relay.down = false;
        await until(async () =>
          (await laptop.run(["ls", "--host", "box"])).code === 0 &&
          readdirSync(`${laptop.acpmuxHome}/moves`).length === 0
        );
        await mover.done();
        const [owner, ...others] = await takers();
        assert.ok(owner && others.length === 0, where);
        assert.match((await owner.json(["send", name, "recall"])).reply, /write made remembered/, where);
        assert.equal(read(`${(await owner.json(["info", name])).cwd}/made`), "remembered\n", where);
        const other = owner === laptop ? `box/${name}` : name;
        assert.match(
          (await refused(["send", other, "hello"])).data.reason,
          /^session\.(moved|not_found)$/,
          where,
        );
        await owner.ok(["kill", name, "--purge", "--discard"]);
        await laptop.run(["kill", other, "--purge"]);
        const left = () =>
          [laptop, box].flatMap(({ acpmuxHome }) =>
            ["work", "transfers", "checkpoints"].flatMap((name) =>
              existsSync(`${acpmuxHome}/${name}`) ? readdirSync(`${acpmuxHome}/${name}`) : []
            )
          );
        await until(() => left().length === 0).catch(() => assert.fail(`${where} left ${left()}`));
      }
    });
  }
}

codeTest(
  "a source whose mover has gone for good can be called back",
  { link: false },
  async ({ world, laptop, box, json }) => {
    const relay = await interceptor(box);
    await world.link(laptop, box, { url: relay.url });
    await json(["new", "--host", "box", "-n", "job"]);
    relay.on = ({ method }) => !(relay.down ||= method === "move_settle");
    assert.equal((await laptop.refused(["move", "box/job", "local"])).data.reason, "session.moving");
    assert.equal((await laptop.refused(["kill", "job", "--purge"])).data.reason, "session.moving");
    assert.match(
      (await box.refused(["send", "job", "hello"])).message,
      /move of job is unfinished.*cancel --force/,
    );
    await box.ok(["cancel", "job", "--force"]);
    await box.ok(["send", "job", "hello"]);
    relay.on = () => {};
    relay.down = false;
    await until(async () =>
      (await laptop.run(["ls", "--host", "box"])).code === 0 && (await laptop.run(["info", "job"])).code === 4
    );
  },
);
