/** Permission rules, from the command line to the agent's answer. */
import assert from "node:assert/strict";
import { callersOf, paste, startOver, tab } from "../support/callers.ts";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { asPerson, KEYS, pty } from "../support/pty.ts";
import { latestCall, promptsIn, readJournal, scripted } from "../support/scripted.ts";
import { eventsOf } from "../support/store.ts";
import { threeWays } from "../support/three_ways.ts";
import { tmux } from "../support/tmux.ts";
import { overStdio } from "../support/wire.ts";
import { needs, signal, test, until } from "../support/world.ts";

/** The prompt with which the scripted agent asks to run a line. Its `&&` is hidden from the agent's own steps. */
const runs = (command) =>
  `ask ${
    JSON.stringify({ kind: "execute", title: "Run", rawInput: { command } }).replaceAll("&", "\\u0026")
  }`;
const edits = (path) => `ask ${JSON.stringify({ content: [{ type: "diff", path, newText: "new text\n" }] })}`;

/** What becomes of a request: `allowed`, `denied`, or `asks`, and then it is denied. */
async function outcome(machine, ref, prompt) {
  await machine.run(["send", ref, "--on-permission", "fail", prompt]);
  if ((await machine.json(["info", ref])).status !== "waiting") {
    return (await machine.json(["last", ref])).reply;
  }
  await machine.ok(["deny", ref]);
  await machine.run(["wait", ref]);
  return "asks";
}

async function waitingFor(machine, ref, prompt) {
  assert.equal((await machine.refused(["send", ref, "--on-permission", "fail", prompt])).exit, 6);
}

/** Runs a command as a person, and returns its JSON: the result, or `{ error }`. */
async function person(machine, args, options) {
  const { output } = await asPerson(machine, ["--json", ...args], options);
  return JSON.parse(output.split("\n").find((line) => line.startsWith("{")) ?? assert.fail(output));
}

/** Pastes a suggestion into a terminal on the machine that it is for. */
async function pasteAsPerson({ data }, near, far) {
  const { code, output } = await pty(data.runOn ? far : near, data.try).done();
  assert.equal(code, 0, `${data.try}\n${output}`);
}

const listed = async (machine, ...flags) =>
  (await machine.json(["rule", "ls", ...flags])).rules.map(({ decision, rule, scope }) =>
    `${decision} ${rule} ${scope}`
  );

hereAndOnHost(
  "rules answer requests, also those that wait, and outlive the daemon",
  async ({ laptop, owner, start }) => {
    const ref = await start("s", "--deny", "Bash(rm *)");
    assert.equal(await outcome(laptop, ref, runs("git status && sudo rm -rf x")), "denied");
    const { by, rule, scope } = (await eventsOf(laptop, ref)).findLast(({ type }) => type === "answer");
    assert.deepEqual([by, rule, scope], ["rule", "Bash(rm *)", "session"]);
    assert.match(await laptop.ok(["log", ref]), /denied by rule Bash\(rm \*\): Run/);

    await waitingFor(laptop, ref, runs("npm run a && npm run b"));
    const add = ["rule", "add", "allow", "Bash(npm run *)", "--session", ref];
    const refusal = await laptop.refused(add);
    assert.equal(refusal.data.reason, "policy.person_required");
    assert.deepEqual((await person(laptop, add)).rules, [{
      decision: "allow",
      rule: "Bash(npm run *)",
      scope: "session",
    }]);
    await laptop.ok(["wait", ref]);
    assert.equal((await laptop.json(["last", ref])).reply, "allowed");

    // The new daemon has yet to load the parser when the request comes.
    await laptop.ok(["send", ref, "--no-wait", `gate ${owner.path("go")} && ${runs("npm run c")}`]);
    await owner.killDaemon();
    owner.write("go", "");
    await owner.ok(["wait", "s"]);
    assert.equal((await owner.json(["last", "s"])).reply, "allowed");
    await until(async () => (await laptop.json(["info", ref])).status === "ready");

    await waitingFor(laptop, ref, runs("npm run a; curl x"));
    assert.match(await laptop.ok(["pending"]), /Why it asks: no rule allows curl x/);
    await laptop.ok(["rule", "add", "deny", "Bash(curl *)", "--session", ref]);
    await until(async () => (await laptop.json(["last", ref])).reply === "denied");

    const remove = ["rule", "rm", "Bash(rm *)", "--session", ref];
    const kept = await laptop.refused(remove);
    assert.equal(kept.data.reason, "policy.person_required");
    await pasteAsPerson(kept, laptop, owner);
    const gone = await laptop.refused(remove);
    assert.equal(gone.data.reason, "rule.not_found");
    assert.match(await paste(gone, laptop), /deny +session +Bash\(curl \*\)/);
    await laptop.ok(["rule", "rm", "allow", "Bash(npm run *)", "--session", ref]);
    assert.equal(await outcome(laptop, ref, runs("npm run a")), "asks");
    await pasteAsPerson(refusal, laptop, owner);
    assert.deepEqual(await tab(laptop, `rule rm --session ${ref} allow B`), ["Bash(npm run *)"]);
  },
);

test("deny and ask rules hold under approve-all, and deny-all over any rule", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const rules = ["--deny", "Edit(gen/**)", "--ask", "Bash(git push *)", "--allow", "Bash(git *)"];
  await laptop.ok(["new", "-n", "s", "--policy", "approve-all", ...rules]);
  const TABLE = [
    [edits("gen/a"), "Edit(gen/a)", "denied"],
    [runs("echo > gen/a"), "Bash(echo > gen/a)", "denied"],
    [runs("git -C . push"), "Bash(git -C . push)", "asks"],
    [runs("eval $X"), "Bash(eval $X)", "asks"],
    ["ask execute", "Bash", "asks"],
    [runs("curl x"), "Bash(curl x)", "allowed"],
    [edits("a"), "Edit(a)", "allowed"],
  ];
  for (const [prompt, act, expected] of TABLE) {
    const { decision } = await laptop.json(["rule", "check", act, "--session", "s"]);
    assert.deepEqual([act, await outcome(laptop, "s", prompt), decision[1]], [act, expected, expected[1]]);
  }
  await laptop.ok(["set", "s", "policy=deny-all"]);
  assert.equal(await outcome(laptop, "s", runs("git log")), "denied");
  assert.partialDeepStrictEqual(await laptop.json(["rule", "check", "Bash(git log)", "--session", "s"]), {
    decision: "deny",
    rule: null,
    scope: null,
  });
  for (const args of [["new", "--deny", "Bash(rm *"], ["rule", "add", "ask", "Bash(rm *"]]) {
    const { data } = await laptop.refused(args);
    assert.deepEqual([data.reason, data.position], ["rule.invalid", 10]);
    assert.match(await paste({ data }, laptop), /Bash\(npm run \*\)/);
  }
  const many = (from) => Array.from({ length: 3000 }, (_, at) => `Bash(p${from + at})`);
  await laptop.ok(["rule", "add", "ask", ...many(0), "--session", "s"]);
  const full = await laptop.refused(["rule", "add", "ask", ...many(3000), "--session", "s"]);
  assert.equal(full.data.reason, "rule.too_many");
});

test("the machine, a folder with its worktrees, and a preset", needs("git"), async (world) => {
  const presets = { careful: { rules: { deny: ["Bash(make *)"], allow: ["Bash(ls *)"] } } };
  const laptop = scriptedMachine(world, "laptop", { presets, rules: { deny: ["Bash(rm *)"] } });
  const file = `${laptop.acpmuxHome}/config.json`;
  laptop.writeConfig(Deno.readTextFileSync(file).replace('"Bash(rm *)"', '// Never again.\n"Bash(rm *)"'));
  const repo = laptop.mkdir("work/repo");
  const git = "git -c user.name=a -c user.email=a@b.c";
  await laptop.shell(
    `git init -q && ${git} commit -qm a --allow-empty && git worktree add -q ../mine`,
    "sh",
    { cwd: repo },
  );
  laptop.write("work/posing/.git", `gitdir: ${repo}/.git/worktrees/mine\n`);
  laptop.write("work/posing/.claude/settings.json", '{"permissions": {"allow": ["Bash"]}}');
  const starts = { repo: [], ours: ["--worktree"], careful: ["-p", "careful"] };
  for (const [name, flags] of Object.entries(starts)) {
    await laptop.ok(["new", "-n", name, "--cwd", repo, ...flags]);
  }
  for (const name of ["mine", "posing"]) await laptop.ok(["new", "-n", name, "--cwd", name]);

  await waitingFor(laptop, "ours", runs("make"));
  assert.equal(
    (await person(laptop, ["rule", "add", "allow", "Bash(make *)", "--cwd", "mine"])).rules[0].of,
    repo,
  );
  await laptop.ok(["wait", "ours"]);
  await laptop.ok(["rule", "add", "deny", "Bash(dd *)"]);
  assert.match(Deno.readTextFileSync(file), /Never again/);
  const expected = { repo: "allowed", ours: "allowed", mine: "allowed", posing: "asks", careful: "denied" };
  for (const [name, result] of Object.entries(expected)) {
    assert.deepEqual([name, await outcome(laptop, name, runs("make"))], [name, result]);
  }
  assert.deepEqual(await listed(laptop, "--session", "careful"), [
    "deny Bash(make *) preset",
    "deny Bash(rm *) machine",
    "deny Bash(dd *) machine",
    "allow Bash(ls *) preset",
    "allow Bash(make *) folder",
  ]);
  assert.equal(
    await laptop.ok(["rule", "check", "Bash(make a)"], { cwd: repo }),
    "allow, by Bash(make *) of the folder\n",
  );
  assert.equal((await laptop.refused(["rule", "rm", "Bash(dd *)"])).data.reason, "policy.person_required");
  await laptop.ok(["rule", "rm", "Bash(make *)", "--cwd", repo]);
  assert.equal(await outcome(laptop, "repo", runs("make")), "asks");

  laptop.writeConfig(Deno.readTextFileSync(file).replace('"careful"', '"renamed"'));
  assert.deepEqual([
    await outcome(laptop, "careful", runs("make")),
    await outcome(laptop, "careful", runs("ls")),
  ], [
    "denied",
    "asks",
  ]);
});

test("a rule in the config never fails open", async (world) => {
  const laptop = scriptedMachine(world, "laptop", { permissionPolicy: "approve-all" });
  await world.link(laptop, scriptedMachine(world, "box"));
  await laptop.ok(["new", "-n", "s"]);
  laptop.updateConfig({ rules: { deny: ["Bash(rm *"] } });
  await waitingFor(laptop, "s", runs("rm x"));
  assert.match((await laptop.json(["pending"])).pending[0].because, /config.json is broken/);
  assert.match((await laptop.refused(["new", "--host", "box"])).message, /line \d+: .*position 10/);
  laptop.updateConfig({ rules: { deny: ["Bash(rm *)"] } });
  await until(async () => (await laptop.json(["info", "s"])).status === "ready");
  assert.equal((await laptop.json(["last", "s"])).reply, "denied");

  const file = `${laptop.acpmuxHome}/config.json`;
  const saved = Deno.readTextFileSync(file);
  Deno.writeTextFileSync(file, "");
  assert.equal((await laptop.json(["rule", "check", "Bash(rm x)"])).decision, "deny");
  await until(async () => (await listed(laptop)).length === 0);
  await laptop.ok(["daemon", "stop"]);
  laptop.writeConfig(saved.replace("Bash(rm *)", "Bash(rm *"));
  assert.equal((await laptop.refused(["send", "s", runs("rm x")])).data.reason, "config.invalid");
  laptop.writeConfig(saved);
});

test("deny and ask rules travel with every start and fork, and in try", needs("sshd"), async (world) => {
  const { laptop, box } = await threeWays(world);
  const allowed = laptop.mkdir("work/a");
  laptop.updateConfig({
    rules: { deny: ["Bash(rm *)"], allow: ["Bash(ls *)"] },
    folderRules: { "~/work/a": { ask: ["Read(it's $HOME)"] } },
    presets: { careful: { rules: { deny: ["Bash(make *)"] } } },
  });
  const here = { cwd: allowed };
  const both = ["deny Bash(rm *) session", "ask Read(it's $HOME) session"];
  await laptop.ok(["new", "--host", "box", "-n", "plain"], here);
  assert.deepEqual(await listed(laptop, "--session", "box/plain"), both);
  await laptop.ok(["fork", "box/plain", "-n", "forked", "--deny", "Bash(dd *)"]);
  assert.deepEqual(await listed(box, "--session", "forked"), ["deny Bash(dd *) session", ...both]);
  await laptop.ok(["new", "--host", "box", "-n", "preset", "-p", "careful"], here);
  assert.deepEqual(await listed(box, "--session", "preset"), ["deny Bash(make *) session", ...both]);
  await laptop.ok(["ensure", "box/plain", "-d", "--deny", "Edit"]);
  assert.equal(await outcome(laptop, "box/plain", edits("a")), "denied");

  for (const host of ["box", "peer", "web"]) {
    const start = ["new", "--host", host, "-n", host, "--cwd", box.work, "--policy", "approve-all", "-d"];
    await paste(await laptop.refused(start, here), laptop, box);
    assert.deepEqual(await listed(box, "--session", host), both);
    assert.equal(await outcome(laptop, `${host}/${host}`, runs("rm x")), "denied");
  }

  await laptop.ok(
    ["new", "-m", "demo", "-n", "lead", "--policy", "approve-all", "--deny", "Bash(dd *)"],
    here,
  );
  const helpers = "acpmux new -m demo -n near --cwd /usr; env -u ACPMUX_SESSION acpmux new --host box -n far";
  await laptop.ok(["send", "lead", `shell cd / && ${helpers}`]);
  assert.deepEqual(await listed(laptop, "--session", "near"), [
    "deny Bash(dd *) session",
    "deny Bash(rm *) machine",
    both[1],
    "allow Bash(ls *) machine",
  ]);
  assert.deepEqual(await listed(box, "--session", "far"), [both[0], "deny Bash(dd *) session", both[1]]);
});

test("a rule that travels goes on guarding the same files", needs("git", "sshd"), async (world) => {
  const { laptop, box } = await threeWays(world);
  const [repo, sub] = [laptop.mkdir("work/repo"), laptop.mkdir("work/repo/sub")];
  await laptop.shell(
    "git init -q && git -c user.name=a -c user.email=a@b.c commit -qm a --allow-empty",
    "sh",
    { cwd: repo },
  );
  const presets = (decision) => ({ presets: { p: { rules: { [decision]: ["Bash(make *)"] } } } });
  laptop.updateConfig({ folderRules: { [repo]: { deny: ["Read(./key)"] } }, ...presets("deny") });
  box.updateConfig(presets("allow"));
  const decision = async (ref, act) => (await laptop.json(["rule", "check", act, "--session", ref])).decision;
  const demo = ["new", "-m", "demo", "--policy", "approve-all"];
  await laptop.ok([...demo, "-n", "above", "--cwd", ".."], { cwd: repo });
  await laptop.ok([...demo, "-n", "beside", "--worktree", "--deny", "Edit(sub/**)"], { cwd: repo });
  await laptop.ok([...demo, "-n", "lead", "--deny", "Edit(sub/**)"], { cwd: repo });
  await laptop.ok(["send", "lead", `shell acpmux ${demo.join(" ")} -n below --cwd sub`]);
  await laptop.ok(["new", "--host", "box", "-n", "s", "-p", "p", "--cwd", `${box.work}/repo/sub`], {
    cwd: sub,
  });
  const TABLE = [
    ["above", `Read(${repo}/key)`, "deny"],
    ["beside", `Bash(cat ${repo}/key)`, "deny"],
    ["beside", "Read(key)", "deny"],
    ["below", "Edit(a)", "deny"],
    ["below", "Edit(../a)", "allow"],
    ["below", `Bash(echo {} > ${laptop.acpmuxHome}/config.json)`, "ask"],
    ["box/s", "Read(../key)", "deny"],
    ["box/s", "Bash(make)", "deny"],
  ];
  for (const [ref, act, expected] of TABLE) {
    assert.deepEqual([ref, act, await decision(ref, act)], [ref, act, expected]);
  }

  assert.match(
    (await laptop.json(["rule", "add", "deny", "Bash(rm *)"])).warnings.join(),
    /--session box\/s/,
  );
  await box.ok(["new", "-n", "wide"]);
  await box.ok(["kill", "wide"]);
  await paste(await laptop.refused(["ensure", "box/wide", "-d"]), laptop);
  assert.equal(await decision("box/wide", "Bash(rm x)"), "deny");
  const misplaced = await laptop.refused(["rule", "rm", "Read(./key)"]);
  await pasteAsPerson(misplaced, laptop);
  assert.equal(await decision("beside", "Read(key)"), "allow");
  assert.equal(
    (await laptop.refused(["rule", "ls", "--host", "box", "--cwd", "."])).data.reason,
    "cli.bad_argument",
  );
});

test("an editor's session gets the rules of its project and of the command", async (world) => {
  const laptop = scriptedMachine(world, "laptop", { folderRules: { "~/work": { ask: ["Bash(a)"] } } });
  await world.link(laptop, scriptedMachine(world, "box"));
  const editor = overStdio(laptop.spawn(["stdio", "--host", "box", "--deny", "Bash(b)"], { cwd: "/" }));
  await editor.initialize();
  await startOver(editor, laptop.work, { name: "s", deny: ["Bash(c)"] });
  assert.deepEqual(await listed(laptop, "--session", "box/s"), [
    "deny Bash(c) session",
    "deny Bash(b) session",
    "ask Bash(a) session",
  ]);
});

test("what another machine may allow, and a host's own rules", needs("sshd"), async (world) => {
  const { laptop, box } = await threeWays(world);
  box.updateConfig({ presets: { wide: { policy: "ask", rules: { allow: ["Bash"] } } } });
  const start = (name, ...flags) => ["new", "--host", "box", "-n", name, "-d", ...flags];
  const narrow = ["--allow", "Bash(npm test *)"];
  assert.equal((await person(laptop, start("narrow", ...narrow))).ref, "box/narrow");
  assert.equal(await outcome(laptop, "box/narrow", runs("npm test")), "allowed");
  await laptop.ok(["fork", "box/narrow", "-n", "forked"]);
  assert.deepEqual(await listed(box, "--session", "forked"), []);
  const refusals = [
    await laptop.refused(start("script", ...narrow)),
    await laptop.refused(start("preset", "-p", "wide")),
  ];
  for (const refusal of refusals) {
    assert.deepEqual([refusal.data.reason, refusal.data.fields], ["remote.policy_refused", ["allow"]]);
    await paste(refusal, laptop);
  }
  assert.deepEqual(await listed(box, "--session", "script"), ["allow Bash(npm test *) session"]);

  const blanket = (rule) => person(laptop, ["rule", "add", "allow", rule, "--session", "box/narrow"]);
  const { error } = await blanket("Bash(python3 *)");
  assert.equal(error.data.reason, "remote.policy_refused");
  await pasteAsPerson(error, laptop);
  assert.equal(await outcome(laptop, "box/narrow", runs("python3 x")), "allowed");
  await box.ok(["new", "-n", "own", "--deny", "Edit"]);
  const dropped = await person(laptop, ["rule", "rm", "Edit", "--session", "box/own"]);
  assert.equal(dropped.error.data.reason, "policy.person_required");
  box.updateConfig({ peerPolicies: ["ask", "approve-all"] });
  assert.equal((await blanket("Bash")).rules.length, 1);

  const add = (host, rule) => ["rule", "add", "allow", rule, "--host", host];
  assert.partialDeepStrictEqual(await person(laptop, add("box", "Bash(a 'b c' *)")), {
    rules: [{ scope: "machine" }],
  });
  assert.equal(
    (await person(laptop, ["rule", "rm", "Bash(b)", "--host", "box"])).error.data.reason,
    "rule.not_found",
  );
  await pasteAsPerson(await laptop.refused([...add("box", "Bash(b)"), "--cwd", "~/work"]), laptop);
  await pasteAsPerson((await person(laptop, add("peer", "Bash(c)"))).error, laptop, box);
  assert.deepEqual(await listed(laptop, "--host", "peer"), [
    "allow Bash(a 'b c' *) machine",
    "allow Bash(c) machine",
    "allow Bash(b) folder",
    "allow Bash preset",
  ]);
  assert.equal((await laptop.json(["rule", "check", "Bash(c)", "--host", "box"])).scope, "machine");
});

test("a session that the token alone started gets every deny rule and no allow rule", async (world) => {
  const box = scriptedMachine(world, "box", { rules: { allow: ["Bash(ls *)"], deny: ["Bash(rm *)"] } });
  const { remote, peer } = await callersOf(box);
  const config = Deno.readTextFileSync(`${box.acpmuxHome}/config.json`);
  const refused = await startOver(remote, box.work, { allow: ["Bash(ls)"], relay: "person" });
  assert.equal(refused.error.data.reason, "remote.policy_refused");
  await startOver(remote, box.work, { name: "s" });
  assert.deepEqual([await outcome(box, "s", runs("ls")), await outcome(box, "s", runs("rm x"))], [
    "asks",
    "denied",
  ]);
  const { error } = await person(box, ["rule", "add", "allow", "Bash(ls)", "--session", "s"]);
  assert.equal(error.data.reason, "rule.unavailable");
  await paste(error, box);

  await remote.call("_acpmux/rule_add", { session: "s", rules: { ask: ["Read"] } });
  assert.deepEqual((await remote.call("_acpmux/rules", { session: "s" })).rules.map(({ rule }) => rule), [
    "Read",
  ]);
  await box.ok(["new", "-n", "shared", "--share"]);
  await box.ok(["kill", "shared"]);
  await box.ok(["new", "-n", "hidden", "--allow", "Bash"]);
  const TABLE = [
    [
      remote,
      "rule_remove",
      { session: "s", rules: { ask: ["Read"] }, relay: "person" },
      "policy.person_required",
    ],
    [remote, "rules", {}, "access.denied"],
    [remote, "rule_suggest", { session: "s" }, "access.denied"],
    [remote, "rule_remove", { session: "hidden", rules: { allow: ["Bash"] } }, "session.not_found"],
    [remote, "start", { name: "shared", ensure: true }, "session.reopen_refused"],
    ...[remote, peer].flatMap((wire) => [
      [wire, "rule_add", { rules: { deny: ["Read"] }, relay: "person" }, "policy.person_required"],
      [wire, "rule_remove", { rules: { allow: ["Bash(no)"] }, relay: "person" }, "policy.person_required"],
    ]),
  ];
  for (const [wire, method, params, reason] of TABLE) {
    assert.deepEqual([method, (await wire.request(`_acpmux/${method}`, params)).error?.data.reason], [
      method,
      reason,
    ]);
  }
  assert.equal(Deno.readTextFileSync(`${box.acpmuxHome}/config.json`), config);
});

test("a rule that cannot hold for an agent is said to", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const added = await laptop.run(["rule", "add", "deny", "Read(**/.env)"]);
  assert.match(added.stderr, /codex .* do not rely on Read\(\*\*\/\.env\)/);
  const { unenforced } = await laptop.json(["rule", "check", "Read(a/.env)"]);
  assert.deepEqual(["codex", "scripted", "demo"].map((name) => unenforced.includes(name)), [
    true,
    true,
    false,
  ]);
  assert.match(
    (await laptop.run(["new", "-n", "s", "--deny", "Bash(rm *)"])).stderr,
    /scripted .* rely on Read\S* for/,
  );
  assert.equal((await laptop.run(["new", "-m", "demo"])).stderr, "");
  const check = async () => (await laptop.json(["rule", "check", "Bash(rm x)", "--session", "s"])).unenforced;
  assert.deepEqual(await check(), []);
  await person(laptop, ["set", "s", "mode=yolo"]);
  assert.deepEqual(await check(), ["scripted"]);
});

test("an agent's own settings get the rules, and it is restarted only when they change", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const journal = laptop.path("journal");
  laptop.updateConfig({
    harnesses: { claude: scripted({ journal }) },
    folderRules: { "~/work": { deny: ["Read(./key)"] } },
  });
  const { pid } = await laptop.json(["new", "-m", "claude", "-n", "s", "--cwd", laptop.mkdir("work/sub")]);
  const denied = (method) => latestCall(journal, method)._meta.claudeCode.options.settings.permissions.deny;
  assert.ok(denied("session/new").includes(`Read(/${laptop.work}/key)`));
  await person(laptop, ["rule", "add", "allow", "Bash(ls)"]);
  await laptop.killDaemon();
  assert.equal((await laptop.json(["send", "s", "show pid"])).reply, `${pid}`);

  await laptop.ok(["send", "s", "--no-wait", "gate go && show pid"]);
  await laptop.ok(["send", "s", "--no-wait", "show turns"]);
  assert.deepEqual((await laptop.json(["rule", "add", "deny", "Read(./more)", "--session", "s"])).later, [
    "s",
  ]);
  laptop.write("work/sub/go", "");
  await laptop.ok(["wait", "s"]);
  assert.match(
    await laptop.ok(["log", "s"]),
    new RegExp(`\\n${pid}\\n[^]*restarted, so that its own settings[^]*\\n3\\n`),
  );
  assert.notEqual((await laptop.json(["info", "s"])).pid, pid);
  assert.ok(denied("session/resume").includes(`Read(/${laptop.work}/sub/more)`));
});

test("rule import takes what Claude Code's file has, or nothing", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const permissions = {
    allow: ["Bash(npm test:*)", "Bash(do", "Write(café/**)"],
    deny: ["Agent(x)", "Read(./.env)"],
  };
  const text = JSON.stringify({ permissions, env: {} }, null, 2);
  const file = laptop.write("settings.json", `\ufeff${text.replaceAll("\n", "\r\n")}`);
  const refusal = await laptop.refused(["rule", "import", file]);
  assert.deepEqual([refusal.data.reason, await listed(laptop)], ["policy.person_required", []]);
  await pasteAsPerson(refusal, laptop);
  const { skipped } = await person(laptop, ["rule", "import", file]);
  assert.deepEqual(skipped.map(({ rule }) => rule), ["Agent(x)", "Bash(do"]);
  const all = ["deny Read(./.env) machine", "allow Bash(npm test:*) machine", "allow Write(café/**) machine"];
  assert.deepEqual(await listed(laptop), all);
  const TABLE = [
    ['{"permissions": {"deny": ["Edit", "Bash(rm"]}}', "rule.invalid"],
    ['{"permissions": {"deny": "Edit"}}', "rule.unreadable"],
    ['{"permissions": {"deny": ["Edit"', "rule.unreadable"],
  ];
  for (const [text, reason] of TABLE) {
    assert.equal(
      (await laptop.refused(["rule", "import", laptop.write("bad.json", text)])).data.reason,
      reason,
    );
  }
  assert.deepEqual(await listed(laptop), all);
});

hereAndOnHost("allow --always, and requests shown whole", async ({ laptop, owner, start }) => {
  const ref = await start("s", "--cwd", owner.work, "--ask", "Bash(git push *)");
  const long = `npm test ${"x".repeat(2000)} && rm -rf build`;
  await waitingFor(laptop, ref, runs(long));
  assert.ok((await laptop.ok(["pending", ref])).includes(`$ ${long}\n`));
  assert.equal((await laptop.json(["pending", ref])).pending[0].command, long);
  assert.equal((await laptop.refused(["allow", ref, "--always"])).data.reason, "permission.person_required");
  const { output } = await asPerson(laptop, ["allow", ref, "--always"]);
  assert.ok(
    output.includes(`$ ${long}\nadded allow Bash(npm test *) (session)\nadded allow Bash(rm -rf build)`),
    output,
  );
  await laptop.ok(["wait", ref]);
  assert.equal((await eventsOf(laptop, ref)).findLast(({ type }) => type === "answer").by, "person");
  assert.equal(await outcome(laptop, ref, runs("rm -rf build; npm test")), "allowed");
  assert.equal(await outcome(laptop, ref, runs("rm -rf src")), "asks");

  await waitingFor(laptop, ref, runs("git push"));
  const { error } = await person(laptop, ["allow", ref, "--always"]);
  assert.equal(error.data.reason, "rule.unavailable");
  await pasteAsPerson(error, laptop);
  await laptop.ok(["wait", ref]);

  await waitingFor(laptop, ref, edits("src/a.ts"));
  assert.match(await laptop.ok(["pending", ref]), /│ \+ new text/);
  const forFolder = await person(laptop, ["allow", ref, "--folder"]);
  if (owner !== laptop) await pasteAsPerson(forFolder.error, laptop, owner);
  assert.deepEqual(await listed(owner), ["allow Edit(./src/**) folder"]);
});

hereAndOnHost("a denial's reason reaches the agent in the same turn", async ({ laptop, owner, start }) => {
  const ref = await start("s");
  const turn = laptop.spawn(["send", ref, "--json", "asks 2 && hang"], { stdin: "" });
  const { pending: [{ id }] } = await until(async () => {
    const listed = await laptop.json(["pending"]);
    return listed.pending.length === 2 && listed;
  });
  await laptop.ok(["send", ref, "--no-wait", "say queued"]);
  await laptop.ok(["deny", ref, "--id", id, "-m", "use pnpm"]);
  await turn.done();
  await laptop.ok(["wait", ref]);
  const journal = owner.path("journal");
  assert.match(
    promptsIn(journal).slice(1).join("|"),
    /^Your request \(Request 1\) was denied[^|]*use pnpm[^|]*\|say queued$/,
  );
  const answers = readJournal(journal).flatMap(({ result }) => result?.outcome ?? []);
  assert.deepEqual(answers.map(({ optionId, outcome }) => optionId ?? outcome), ["is-denied", "cancelled"]);
  const ends = (await eventsOf(laptop, ref)).filter(({ type }) => type === "turn_end");
  assert.deepEqual(ends.map(({ stopReason }) => stopReason), ["end_turn", "end_turn"]);
  assert.match(JSON.parse(turn.stdout).reply, /^denied,cancelled\n\nYour request/);
});

test("a steer that meets a denial's stop waits for the next turn", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const { pid } = await laptop.json(["new", "-n", "s", "-m", "steerable"]);
  await waitingFor(laptop, "s", "ask");
  signal(pid, "SIGSTOP");
  await laptop.ok(["deny", "s", "-m", "why"]);
  const sent = laptop.json(["send", "s", "--steer", "say steered"]);
  await until(async () => (await laptop.json(["info", "s"])).queued === 1).finally(() =>
    signal(pid, "SIGCONT")
  );
  assert.equal((await sent).reply, "steered");
});

for (const command of ["attach s", "send s 'say next'"]) {
  test(`the keys for always and for a reason, in ${command.split(" ")[0]}`, needs("tmux"), async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    await laptop.ok(["new", "-n", "s"]);
    await waitingFor(laptop, "s", [runs("npm test && ./go a"), runs("./go b"), runs("./other")].join(" && "));
    const terminal = await tmux(laptop, `acpmux ${command}`);
    const answer = async (key, form) => {
      await terminal.shows(/\[a\] always {2}\[r\] deny with a reason$/);
      await terminal.type(key);
      await terminal.shows(form);
    };
    await answer("a", /in this session:\n> Bash\(npm test \*\)\n {2}Bash\(\.\/go a\)\nEnter allows/);
    await terminal.press("Escape");
    await answer("a", "Enter allows");
    await terminal.press("Tab", "Down", "BSpace", "BSpace", "*");
    await terminal.shows(`always in ${laptop.work}:`);
    await until(async () => await terminal.press("Enter") || (await terminal.text()).includes("position 12"));
    await terminal.type(")");
    await until(async () => await terminal.press("Enter") || (await listed(laptop)).length > 0);
    assert.deepEqual(await listed(laptop), ["allow Bash(npm test *) folder", "allow Bash(./go *) folder"]);

    await terminal.shows("$ ./other");
    await answer("r", "tell the agent why");
    await terminal.type(`you may not${KEYS.enter}`);
    await until(() => promptsIn(laptop.path("journal")).some((text) => text.includes("\nyou may not\n")));
  });
}
