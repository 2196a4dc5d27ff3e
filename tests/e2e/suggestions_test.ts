/** Every suggestion for a refused start is pasted into a shell, and its session is then driven from here. */
import assert from "node:assert/strict";
import { paste } from "../support/callers.ts";
import { pty } from "../support/pty.ts";
import { threeWays } from "../support/three_ways.ts";
import { needs, test } from "../support/world.ts";

test("each kind of refusal has its kind of suggestion", needs("sshd", "ssh"), async (world) => {
  const { laptop, box } = await threeWays(world);
  const [out, program] = [box.mkdir("out/app"), box.path(".local/bin/acpmux")];
  const TABLE = [
    ["peer", ["--cwd", out], `acpmux new --host peer -n s --cwd ${box.work}/app -d --json`],
    ["peer", ["--cwd", "relative"], "acpmux new --host peer -n s -d --json"],
    ["peer", ["--mode", "plan"], "acpmux new --host peer -n s -d --json"],
    ["peer", ["--policy", "approve-all"], "acpmux new -n s --scratch --policy approve-all -d --json", "peer"],
    [
      "web",
      ["--cwd", "~/a b"],
      "mkdir -p ~/'a b' && acpmux new -n s --cwd ~/'a b' --policy ask --share -d --json",
      "web",
    ],
    [
      "box",
      ["--cwd", out, "--policy", "approve-all"],
      `ssh -- box 'mkdir -p ${out} && ${program} new -n s --cwd ${out} --policy approve-all -d --json'`,
    ],
  ];
  for (const [host, flags, line, runOn] of TABLE) {
    const refusal = await laptop.refused(["new", "--host", host, "-n", "s", "-d", ...flags]);
    assert.deepEqual([refusal.exit, refusal.data.host, refusal.data.try, refusal.data.runOn], [
      2,
      host,
      line,
      runOn,
    ]);
    assert.deepEqual((await box.json(["ls"])).sessions, []);
    for (const { argv, on } of refusal.data.steps) {
      assert.equal((await (on === "host" ? box : laptop).exec(argv)).code, 0);
    }
    assert.equal((await laptop.json(["send", `${host}/s`, "say hi"])).reply, "hi");
    await laptop.ok(["kill", `${host}/s`, "--purge"]);
  }

  const { message } = await laptop.refused(["new", "--host", "box", "--cwd", out]);
  assert.equal((await laptop.shell(/To admit .* run `(.*)`/.exec(message)[1])).code, 0);
  assert.equal((await laptop.json(["new", "--host", "box", "--cwd", out])).cwd, out);

  const once = await laptop.refused(["run", "--host", "box", "--policy", "approve-all", "--rm", "-q", "ask"]);
  assert.match(
    once.data.try,
    /^ssh -- box '[^']*' && acpmux send (box\/\S+) -q --json ask && acpmux kill \1 --purge$/,
  );
  assert.match(await paste(once, laptop), /"reply":"allowed"/);
  assert.equal((await box.json(["ls"])).sessions.length, 1);
});

test("--fix runs the suggestion, and stops where that is not safe", needs("sshd", "ssh"), async (world) => {
  const { laptop, box } = await threeWays(world);
  const out = box.path("out/it's here!");
  const wide = ["--policy", "approve-all", "--fix"];

  const ran = await laptop.run(["run", "--host", "box", "--cwd", out, "-q", ...wide], {
    stdin: "ask && show cwd",
  });
  assert.deepEqual([ran.code, ran.stdout], [0, `allowed${out}\n`]);
  assert.match(ran.stderr, /fixing remote.cwd_outside_roots.*It starts on box itself/);
  const ensured = await Promise.all([1, 2, 3].map(() => laptop.json(["ensure", "box/one", ...wide])));
  assert.equal(new Set(ensured.map(({ sessionId }) => sessionId)).size, 1);
  const moved = await laptop.run(["new", "--host", "peer", "--cwd", out, "--fix", "--json"]);
  assert.equal(JSON.parse(moved.stdout).cwd, `${box.work}/it's here!`);
  assert.match(moved.stderr, /The folder becomes/);

  const count = async () => (await box.json(["ls"])).sessions.length;
  const before = await count();
  const STOPS = [
    [["new", "--host", "peer", ...wide], /typed on peer/],
    [["new", "--host", "box", "--mode", "plan", ...wide], /without --mode plan/],
    [["run", "--host", "box", "--cwd", out, "--fix", "say hi"], /another folder/],
  ];
  for (const [args, why] of STOPS) assert.match((await laptop.refused(args)).data.fixBlocked, why);
  assert.equal(await count(), before);

  for (const [key, code, more] of [["\r", 2, 0], ["y\r", 0, 1]]) {
    const terminal = pty(laptop, ["acpmux", "new", "--host", "box", "--policy", "approve-all", "-d"]);
    await terminal.waitFor(/\ninstead:\nssh -- box .*\nRun that now\? \[y\/N\]/);
    terminal.type(key);
    assert.deepEqual([(await terminal.done()).code, await count()], [code, before + more]);
  }
});
