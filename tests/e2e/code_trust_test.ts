/** Code from another machine or from a file gets no more than it was given. */
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import * as z from "zod";
import { Parcel, ParcelWriter } from "../../src/code/parcel.ts";
import { chunksOfFile } from "../../src/system/chunks.ts";
import { callersOf } from "../support/callers.ts";
import { codeTest, GIT_STATE, LISTING, read } from "../support/code.ts";
import { interceptor } from "../support/interceptor.ts";
import { asPerson, pty } from "../support/pty.ts";
import { sshd } from "../support/sshd.ts";

const NO_WIDENING = { config: { peerPolicies: ["ask"] } };
const SETTINGS =
  "mkdir -p .claude .codex/rules; echo '{}' >.claude/settings.json; echo allow >.codex/rules/a.rules; git add .; " +
  "git commit -qm settings; echo allow >.codex/rules/b.rules";

/** Writes the parcel `from` anew as `to`. `change` gets its manifest, and a function that adds a file or a text as a part. */
async function forge(from, to, change) {
  const [parcel, manifest] = await Parcel.open(from, "it", z.any());
  using writer = new ParcelWriter(to);
  async function copyParts(value) {
    if (value?.sha256) Object.assign(value, await writer.add(parcel.read(value)));
    else if (value && typeof value === "object") {
      for (const inner of Object.values(value)) await copyParts(inner);
    }
  }
  await copyParts(manifest);
  await change(manifest, (content) => writer.add(content.file ? chunksOfFile(content.file) : content));
  return await writer.finish(manifest);
}

/** A shell line that makes a tree whose folder `name` holds a file, packs that into `file`, and prints the tree's id. */
const treeWith = (name, file) =>
  `inner=$(printf '100755 blob %s\\tplanted\\n' $(echo planted | git hash-object -w --stdin) | git mktree); ` +
  `tree=$(printf '40000 tree %s\\t%s\\n' $inner '${name}' | git mktree); echo $tree | git pack-objects -q --revs --stdout >${file}; echo $tree`;

const UNSAFE_NAMES = ["..", ".git", ".GIT", ".git ", "git~1", ".g\u200cit", "."];

codeTest("a host cannot reach past the checkout's own files", { link: false }, async (t) => {
  const { world, laptop, box, here, there, start, turn, json, refused } = t;
  const relay = await interceptor(box);
  await world.link(laptop, box, { url: relay.url });
  await here("git init -q build && touch build/x");
  const session = await start("fix");
  const state = async () => await here(`${GIT_STATE}; find .git -type f | sort; cd ..; ${LISTING}`);
  const before = await state();
  const answerWith = (change) =>
    relay.on = async ({ method, isAnswer, message: { result } }) => {
      if (method !== "code_pack" || !isAnswer) return;
      const file = `${box.acpmuxHome}/transfers/${result.parcel.id}`;
      Deno.renameSync(file, box.path("honest"));
      result.parcel.size = await forge(box.path("honest"), file, change);
    };

  const pack = box.path("pack");
  for (const name of UNSAFE_NAMES) {
    const work = await there(session, treeWith(name, pack));
    answerWith(async ({ checkouts: [top] }, add) =>
      Object.assign(top, { work, pack: await add({ file: pack }) })
    );
    for (const command of ["apply", "pull"]) {
      assert.equal((await refused([command, session.ref])).data.reason, "code.unsafe", name);
    }
  }
  for (const path of ["../app", ".git", "a/../..", "/etc"]) {
    answerWith(({ checkouts }) => checkouts.push({ ...checkouts[0], path }));
    assert.equal((await refused(["apply", session.ref])).data.reason, "archive.invalid", path);
  }
  // An ignored repository is not the session's to write into.
  const work = await there(session, treeWith("fine", pack));
  answerWith(async ({ checkouts }, add) =>
    checkouts.push({ ...checkouts[0], path: "build", work, pack: await add({ file: pack }) })
  );
  assert.deepEqual((await json(["apply", session.ref])).files, []);
  assert.equal(await state(), before);

  // A name that macOS takes, and Linux does not.
  const tooLong = await there(session, treeWith("漢".repeat(Deno.build.os === "linux" ? 100 : 300), pack));
  answerWith(async ({ checkouts: [top] }, add) =>
    Object.assign(top, { work: tooLong, pack: await add({ file: pack }) })
  );
  const files = await here(LISTING);
  assert.match((await refused(["apply", session.ref])).message, /cannot have 漢+.*nothing was changed/);
  assert.equal(await here(LISTING), files);

  relay.on = () => {};
  const ran = laptop.path("ran");
  await there(
    session,
    `git config filter.x.smudge 'touch ${ran}'; git config core.hooksPath hooks; git tag theirs; git branch other`,
  );
  await turn(session, "echo changed >src/file; git commit -qam changed");
  await json(["pull", session.ref]);
  await json(["apply", session.ref]);
  assert.ok(!existsSync(ran));
  assert.equal(
    await here(
      "git for-each-ref --format='%(refname)' | grep -v 'heads/ma'; git config --get-regexp 'filter.x|hooks' || true",
    ),
    "refs/heads/acpmux/box/fix",
  );
});

codeTest("apply names the hooks and settings that it would change, and takes a person", {
  programs: ["script"],
}, async (t) => {
  const { laptop, repo, inRepo, here, there, start, json, refused } = t;
  await here(
    "git config core.hooksPath tools/on; mkdir conf .gemini; echo '{}' >conf/g.json; ln -s ../conf/g.json .gemini/settings.json",
  );
  const session = await start("fix");
  await there(
    session,
    "mkdir -p .claude tools/on build; echo x >.claude/settings.json; echo x >tools/on/run; echo x >conf/g.json; " +
      "echo '* filter=lfs' >src/.gitattributes; echo x >build/x; git add -f build/x; echo x >ordinary; echo x >CLAUDE.md",
  );
  const expected = [".claude/settings.json", "build/x", "conf/g.json", "src/.gitattributes", "tools/on/run"];
  const before = await here(LISTING);
  for (const flags of [[], ["--settings"]]) {
    const { data } = await refused(["apply", session.ref, ...flags]);
    assert.deepEqual([data.reason, data.files], ["permission.person_required", expected]);
  }
  const answer = async (keys, meanwhile) => {
    const terminal = pty(laptop, ["acpmux", "apply", session.ref], inRepo);
    await terminal.waitFor(/tools\/on\/run[^]*\[y\/N\]/);
    await meanwhile?.();
    terminal.type(keys);
    return (await terminal.done()).code;
  };
  assert.equal(await answer("\r"), 2);
  assert.equal(
    await answer("y\r", () => there(session, "echo x >.mcp.json")),
    2,
    "a yes is only for what was shown",
  );
  assert.equal(await here(LISTING), before);
  assert.equal(await answer("y\r"), 0);
  assert.equal(read(`${repo}/.mcp.json`), "x\n");
  assert.deepEqual((await json(["apply", session.ref])).files, []);
});

codeTest("hooks and settings that a script sent to a host do not act there", {
  programs: ["script"],
  ...NO_WIDENING,
}, async (t) => {
  const { laptop, box, inRepo, here, there, json } = t;
  await here(SETTINGS);
  const start = ["new", "--host", "box", "--sync", "-d", "-n"];
  const rules = ({ cwd }) => existsSync(`${cwd}/.codex/rules`) ? readdirSync(`${cwd}/.codex/rules`) : [];
  const session = await json([...start, "script"]);
  assert.match(
    session.warnings.join("\n"),
    /without the hooks and settings in \.claude\/settings\.json.*\nheld back.*a\.rules, .*b\.rules$/,
  );
  assert.deepEqual(rules(session), []);
  assert.equal(await there(session, "git checkout -q . && git reset -q --hard && git status -s"), "");
  await json(["send", session.ref, "hello"]);
  await here("echo more >.codex/rules/c.rules; git add .; git commit -qm more");
  assert.match((await json(["sync", session.ref])).warnings.join(), /c\.rules/);
  await there(session, "git checkout -q .");
  assert.deepEqual([(await json(["diff", session.ref])).files, (await json(["apply", session.ref])).files], [
    [],
    [],
  ]);
  const fork = await json(["fork", session.ref]);
  await json(["undo", session.ref]);
  assert.deepEqual([rules(session), rules(fork), (await json(["diff", fork.ref])).files], [[], [], []]);

  await asPerson(laptop, [...start, "person"], inRepo);
  const trusted = await json(["info", "box/person"]);
  assert.deepEqual([trusted.warnings, rules(trusted).length], [undefined, 3]);
  await here("echo changed >src/file");
  await json(["sync", trusted.ref]);
  assert.deepEqual(
    [rules(trusted), (await json(["info", trusted.ref])).pid],
    [[], null],
    "a script's sync ends that trust",
  );

  box.updateConfig({ peerPolicies: ["approve-all"] });
  assert.equal(rules(await json([...start, "open"])).length, 3);
});

codeTest("an archive grants nothing", { programs: ["script"], remote: false }, async (t) => {
  const { laptop, here, there, start, turn, json, refused } = t;
  await here(SETTINGS);
  const flags = [
    "--allow",
    "Bash(ls)",
    "--deny",
    "Bash(rm *)",
    "--env",
    "KEY=hidden-value",
    "--share",
    "--add-dir",
    laptop.work,
    "--tag",
    "a=b",
  ];
  const session = await start("fix", ...flags);
  await turn(session, "echo agent >made");
  await laptop.ok(["send", "fix", "--no-wait", "sleep 60"]);
  await laptop.ok(["send", "fix", "--no-wait", "--prompt-id", "next", "hello from the queue"]);
  const archive = laptop.path("fix.acpmux");
  assert.match(
    (await json(["export", "fix", "--archive", archive])).warnings[0],
    /variables, additional folders, allow rules, sharing/,
  );
  assert.equal(Deno.statSync(archive).mode & 0o777, 0o600);
  assert.ok(!read(archive).includes("hidden-value"));
  assert.equal((await refused(["export", "fix", "--archive", archive])).data.reason, "save.failed");

  const taken = await refused(["import", archive]);
  assert.equal(taken.data.reason, "name.taken");
  assert.match(await here(taken.data.try), /^imported-/);
  const forged = laptop.path("forged");
  await forge(archive, forged, (manifest) => {
    Object.assign(manifest, { byPerson: true, untrusted: false });
    Object.assign(manifest.session.settings, {
      allow: ["Bash"],
      mode: "yolo",
      env: { A: "b" },
      share: true,
      cwd: "/",
      setup: "touch ran",
    });
    Object.assign(manifest.checkouts[0].settings, {
      "core.fsmonitor": "touch ran",
      "user.name": 'x"\n[alias]\nst = !touch ran',
    });
  });
  const copy = await json(["import", forged, "-n", "copy"]);
  const { given, ...info } = await json(["info", "copy"]);
  assert.deepEqual([info.policy, info.mode, info.shared, info.tags, info.status, info.held], [
    "ask",
    "ask",
    false,
    { a: "b" },
    "ready",
    1,
  ]);
  assert.deepEqual([given.env, given.additionalDirectories, given.rules], [[], [], 1]);
  assert.equal((await json(["rule", "check", "Bash(rm x)", "--session", "copy"])).decision, "deny");
  assert.equal(
    await there(copy, "cat made; ls .codex/rules; git config --get-regexp 'alias|fsmonitor' || true"),
    "agent",
  );
  assert.deepEqual((await json(["diff", "copy"])).files.map(({ path }) => path), ["made"]);

  assert.doesNotMatch((await json(["send", "copy", "recall"])).reply, /from the queue/);
  assert.deepEqual((await json(["queue", "copy"])).queue.map(({ promptId, held }) => [promptId, held]), [[
    "next",
    true,
  ]]);
  const { data } = await refused(["queue", "copy", "--release"]);
  const terminal = pty(laptop, data.try);
  await terminal.waitFor(/hello from the queue[^]*\[y\/N\]/);
  terminal.type("y\r");
  await terminal.done();
  await json(["wait", "copy"]);
  assert.match((await json(["send", "copy", "recall"])).reply, /echo agent[^]*from the queue/);
});

codeTest("a damaged or hostile archive is refused, and leaves nothing", { remote: false }, async (t) => {
  const { laptop, here, start, json, refused } = t;
  const outside = laptop.mkdir("outside");
  await here(`ln -s ${outside} out`);
  await json(["send", (await start("fix")).ref, "hello"]);
  const archive = laptop.path("a".repeat(255));
  assert.equal((await refused(["export", "fix", "--archive", `${archive}a`])).data.reason, "save.failed");
  await json(["export", "fix", "--archive", archive]);
  await json(["kill", "fix", "--purge"]);
  await json(["prune"]);
  const pack = laptop.path("pack");
  const work = await here(treeWith(".git", pack));
  const copyAt = (...paths) => async (manifest, add) => {
    for (const path of paths) {
      manifest.copies.push(path.path ? path : { path, content: await add("planted"), executable: true });
    }
  };
  const FORGED = [
    [
      async ({ checkouts: [top] }, add) => Object.assign(top, { work, pack: await add({ file: pack }) }),
      "code.unsafe",
    ],
    [copyAt("out/planted"), "code.unsafe"],
    [copyAt({ path: "link", link: outside }, "link/planted"), "code.unsafe"],
    [copyAt("src/file"), "code.unsafe"],
    [copyAt("n".repeat(256)), "code.unsafe"],
    [copyAt({ path: "link", link: "t".repeat(4096) }), "code.unsafe"],
    [(manifest) => manifest.subfolder = "n".repeat(256), "archive.invalid"],
    ...["../planted", ".git", ".Git/config", "a/../../planted", `${outside}/planted`].map((
      path,
    ) => [copyAt(path), "archive.invalid"]),
    [(manifest) => manifest.subfolder = "out", "archive.invalid"],
    [({ checkouts }) => checkouts.push({ ...checkouts[0], path: "out/sub" }), "archive.invalid"],
    [({ checkouts }) => checkouts[0].project = "../../outside", "archive.invalid"],
    [({ checkouts }) => checkouts[0].head = "0".repeat(40), "archive.invalid"],
    [({ checkouts }) => checkouts[0].shallow = [checkouts[0].head], "archive.invalid"],
    [async ({ session }, add) => session.transcript = [await add("[1]")], "archive.invalid"],
    [({ session }) => session.transcript = Array(100).fill(session.transcript[0]), "archive.invalid"],
    [(manifest) => delete manifest.session, "archive.invalid"],
  ];
  const file = laptop.path("bad");
  for (const [change, reason] of FORGED) {
    await forge(archive, file, change);
    assert.equal((await refused(["import", file])).data.reason, reason, String(change));
    Deno.removeSync(file);
  }
  const bytes = Deno.readFileSync(archive);
  const text = (text) => new TextEncoder().encode(text);
  const DAMAGED = [
    [bytes.subarray(0, -5), "archive.invalid", /cut short/],
    [bytes.with(60, bytes[60] ^ 1), "archive.invalid", /damaged/],
    [new Uint8Array([0xef, 0xbb, 0xbf, ...bytes]), "archive.invalid", /as if it were text/],
    [text("# A transcript\n"), "archive.invalid", /not an archive/],
    [text(""), "archive.invalid", /not an archive/],
    [text("acpmux archive 2\n"), "archive.newer", /format 2/],
  ];
  for (const [content, reason, message] of DAMAGED) {
    Deno.writeFileSync(file, content);
    const error = await refused(["import", file]);
    assert.equal(error.data.reason, reason);
    assert.match(error.message, message);
  }
  assert.deepEqual((await json(["ls", "--all"])).sessions, []);
  for (
    const folder of [
      outside,
      ...["work", "checkpoints", "transfers"].map((name) => `${laptop.acpmuxHome}/${name}`),
    ]
  ) {
    assert.deepEqual(readdirSync(folder), [], folder);
  }
  await json(["import", archive]);
  assert.deepEqual(Deno.readFileSync(archive), bytes);
});

codeTest(
  "the token alone gets none of it, and a peer none of the host's own checkouts",
  { link: false },
  async (t) => {
    const { world, laptop, box, there, refused } = t;
    box.updateConfig({ webRoots: [box.mkdir("work/inner")] });
    await world.link(laptop, box, { as: "remote" });
    await there({ cwd: box.work }, "git init -q; touch secret inner/open");
    await laptop.ok(["new", "--host", "box", "--cwd", box.path("work/inner"), "-n", "shared"]);
    await laptop.ok(["new", "-n", "own", "--scratch"]);
    for (const flags of [["--sync"], ["--cwd", box.path("work/inner"), "--setup", "true"]]) {
      assert.equal((await refused(["new", "--host", "box", ...flags])).data.reason, "remote.field_refused");
    }
    assert.equal(
      (await refused(["kill", "box/shared", "--purge", "--discard"])).data.reason,
      "remote.field_refused",
    );
    const commands = [["diff"], ["apply"], ["pull"], ["sync"], ["undo"], ["move", "local"], [
      "export",
      "--archive",
      "x",
    ]];
    for (const [command, ...rest] of commands) {
      assert.equal((await refused([command, "box/shared", ...rest])).data.reason, "access.denied", command);
    }
    assert.equal((await refused(["move", "own", "box"])).data.reason, "access.denied");

    const { peer } = await callersOf(box);
    const reasonOf = async (method, params) => (await peer.refused(`_acpmux/${method}`, params)).data.reason;
    assert.deepEqual((await peer.call("_acpmux/diff", { session: "shared" })).files.map(({ path }) => path), [
      "inner/open",
    ]);
    assert.equal(await reasonOf("move_pack", { session: "shared", haves: [] }), "remote.cwd_outside_roots");
    assert.equal(await reasonOf("start", { sync: true, cwd: box.path("work/inner") }), "rpc.invalid_params");
    assert.equal(await reasonOf("apply", { session: "shared", cwd: box.work }), "access.denied");
    assert.equal(await reasonOf("import", { file: "/dev/null" }), "access.denied");
  },
);

codeTest("a refused start over ssh still gets the work in hand", {
  programs: ["sshd", "ssh", "script"],
  link: false,
  ...NO_WIDENING,
}, async (t) => {
  const { laptop, box, repo, inRepo, here, there, json, refused } = t;
  await sshd(laptop, box);
  box.install();
  await laptop.ok(["host", "add", "box"]);
  await here("echo dirty >src/file; echo secret >.env");
  const folder = await refused(["new", "--host", "box", "--cwd", repo, "-n", "plain"]);
  assert.match(folder.message, /--sync/);
  assert.doesNotMatch(folder.data.try, /--sync/);
  assert.equal(
    await there(JSON.parse(await here(folder.data.trySync, laptop.home)), "cat src/file"),
    "dirty",
  );
  assert.equal(
    (await refused(["new", "--host", "box", "--cwd", laptop.mkdir("none")])).data.trySync,
    undefined,
  );

  const args = [
    "--host",
    "box",
    "--sync",
    "--copy",
    ".env",
    "--policy",
    "approve-all",
    "--cwd",
    "src",
    "shell cat file ../.env >seen",
  ];
  const { data } = await refused(["new", "-n", "pasted", "-d", ...args]);
  assert.equal(data.reason, "remote.policy_refused");
  await here(data.try, laptop.home);
  await json(["wait", "box/pasted"]);
  assert.equal((await laptop.run(["run", "-n", "fixed", "--fix", ...args], inRepo)).code, 0);
  for (const ref of ["box/pasted", "box/fixed"]) {
    const session = await json(["info", ref]);
    assert.deepEqual([session.policy, await there(session, "cat seen")], ["approve-all", "dirty\nsecret"]);
  }
  assert.deepEqual(readdirSync(`${box.acpmuxHome}/transfers`), []);

  const ran = await laptop.run([
    "shell",
    "box/fixed",
    "--",
    "sh",
    "-c",
    'cat seen; echo "$0"; exit 3',
    "it's $HOME",
  ]);
  assert.deepEqual([ran.code, ran.stdout], [3, "dirty\nsecret\nit's $HOME\n"]);
  const terminal = pty(laptop, ["acpmux", "shell", "box/fixed"]);
  terminal.type("cat seen; exit 4\r");
  const { code, output } = await terminal.done();
  assert.deepEqual([code, /dirty\nsecret/.test(output)], [4, true]);
});

codeTest("a refused start over WebSocket is started asking, and then widened there", {
  programs: ["script"],
  ...NO_WIDENING,
}, async (t) => {
  const { laptop, box, inRepo, here, json, refused } = t;
  const args = ["new", "--host", "box", "--sync", "--policy", "approve-all", "-d", "write made"];
  const { data } = await refused([...args, "-n", "fix"]);
  assert.deepEqual([data.reason, data.runOn, data.thenOn], ["remote.policy_refused", undefined, "box"]);
  await here(data.try);
  assert.equal((await laptop.run(["wait", "box/fix"])).code, 6);
  assert.equal((await pty(box, data.then).done()).code, 0);
  await json(["wait", "box/fix"]);
  assert.deepEqual((await json(["apply", "box/fix"])).files.map(({ path }) => path), ["made"]);
  const fixed = await laptop.run([...args, "-n", "other", "--fix"], inRepo);
  assert.match(fixed.stderr, /type `acpmux set other policy=approve-all` in a terminal on box/);
  assert.equal((await json(["info", "box/other"])).policy, "ask");
});
