/** Every suggestion for a refused start is pasted into a shell, and its session is then driven from here. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { paste } from "../support/callers.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { pty } from "../support/pty.ts";
import { promptsIn } from "../support/scripted.ts";
import { sshd } from "../support/sshd.ts";
import { needs, test } from "../support/world.ts";

const SHELLS = ["sh", "bash", "zsh", "fish"];
const AWKWARD = [
  "plain",
  "two words",
  `it's "quoted"`,
  "bang!",
  "$(touch pwned)",
  "`x`;&|",
  "back\\slash\\",
  "é日本",
  "-dash",
  "*",
  "~",
  "a=b%c#",
];

/** One host, which `laptop` reaches three ways: as `box` over ssh, as `peer` and as `web`. */
async function threeWays(world) {
  const [laptop, box] = [
    world.machine("laptop"),
    scriptedMachine(world, "box", { permissionPolicy: "approve-all" }),
  ];
  await sshd(laptop, box);
  box.install();
  await laptop.ok(["host", "add", "box"]);
  await world.link(laptop, box, { name: "peer" });
  await world.link(laptop, box, { name: "web", as: "remote" });
  box.write("work/file", "");
  return { laptop, box };
}

test("no generated start is refused twice", needs("sshd", "ssh", ...SHELLS), async (world) => {
  const { laptop, box } = await threeWays(world);
  const FOLDERS = {
    none: () => undefined,
    inside: (leaf) => box.mkdir(`work/${leaf}`),
    missingInside: (leaf) => `${box.work}/${leaf}`,
    outside: (leaf) => box.mkdir(`out/${leaf}`),
    missingOutside: (leaf) => box.path(`out/${leaf}`),
    tilde: (leaf) => `~/out/${leaf}`,
    relative: (leaf) => leaf,
    belowFile: (leaf) => `${box.work}/file/${leaf}`,
  };
  const pick = (values) => fc.constantFrom(...values);
  const starts = fc.record({
    host: pick(["box", "peer", "web"]),
    folder: pick(Object.keys(FOLDERS)),
    policy: pick([undefined, "ask", "deny-all", "approve-edits", "approve-all"]),
    mode: pick([undefined, undefined, "yolo"]),
    verb: pick(["new", "run", "ensure"]),
    awkward: pick(AWKWARD),
    worktree: pick([false, false, false, false, true]),
    stdin: fc.boolean(),
    shell: pick(SHELLS),
  });
  let [count, refusals] = [0, 0];
  const holds = async ({ host, folder, policy, mode, verb, awkward, worktree, stdin, shell }) => {
    const [name, prompt] = [`s${++count}`, `say ${awkward} ${count}`];
    const flags = {
      "--host": host,
      "--cwd": FOLDERS[folder](`${count}/${awkward}`),
      "--policy": policy,
      "--mode": mode,
    };
    const args = [
      ...verb === "ensure" ? [verb, name] : [verb, "-n", name],
      ...Object.entries(flags).flatMap(([flag, value]) => value ? [flag, value] : []),
      ...[
        "--tag",
        `k=${awkward}`,
        "-e",
        "high",
        ...worktree ? ["--worktree"] : [],
        "--json",
        stdin ? "-" : prompt,
      ],
    ];
    const { code, stderr } = await laptop.run(args, { stdin: prompt });
    if (code !== 0) {
      const { error } = JSON.parse(stderr);
      refusals++;
      assert.equal(code, 2, stderr);
      if (error.data.reason.startsWith("remote.")) {
        assert.ok(error.message.endsWith(`; instead: ${error.data.try}`));
      }
      await paste(error, laptop, box, shell);
    }
    const ref = `${host}/${name}`;
    assert.equal((await laptop.json(["send", ref, "show mode"])).reply, "normal");
    await laptop.ok(["cancel", ref]);
    const session = await laptop.json(["info", ref]);
    assert.deepEqual([session.policy, session.effort, session.tags], [policy ?? "ask", "high", {
      k: awkward,
    }]);
    assert.equal(promptsIn(box.path("journal")).filter((text) => text === prompt).length, 1);
    await laptop.ok(["kill", ref, "--purge"]);
  };
  const [seed, numRuns] = [Number(Deno.env.get("SEED") ?? 1), Number(Deno.env.get("RUNS") ?? 30)];
  await fc.assert(fc.asyncProperty(starts, holds), { seed, numRuns, endOnFailure: true });
  assert.ok(refusals > numRuns / 2);
  assert.equal((await box.shell(`find ${world.root} -name pwned`)).stdout, "");
});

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
