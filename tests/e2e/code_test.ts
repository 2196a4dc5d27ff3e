/** Sending the work in hand, and getting the result back. */
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { tab } from "../support/callers.ts";
import { codeTest, codeTestTwice, GIT_STATE, LISTING, read } from "../support/code.ts";
import { asPerson } from "../support/pty.ts";
import { until } from "../support/world.ts";

const paths = ({ files }) => files.map(({ status, path }) => `${status} ${path}`);
const LINES = "seq 1 20 >lines && git add lines && git commit -qm lines";

codeTestTwice("the work goes out as it stands, and the agent's changes come back", async (t) => {
  const { laptop, box, repo, here, there, start, turn, json } = t;
  await here(`${LINES} && echo stashed >src/file && git stash -q`);
  await here(
    "echo staged >src/file && git add src/file && echo unstaged >src/file && echo new >src/untracked",
  );
  await here("echo secret >.env && mkdir build && touch build/out");
  const [state, files, status] = [
    await here(GIT_STATE),
    await here(LISTING),
    await here("git --no-optional-locks status -s"),
  ];
  const session = await start("fix", "--cwd", "src");
  assert.deepEqual([await here(GIT_STATE), await here(LISTING)], [state, files]);
  assert.match(session.cwd, /\/src$/);
  assert.equal(await there(session, "git branch --show-current"), session.branch);
  assert.equal(await there(session, "cd .. && git status -s"), status);
  assert.equal(
    await there(session, "git show :./file; cat file; git log --format=%s; git config user.name; ls -A .."),
    "staged\nunstaged\nlines\nfirst\nTest User\n.git\n.gitignore\nlines\nsrc",
  );
  assert.deepEqual((await json(["diff", session.ref])).files, []);

  await turn(session, "sed -i 2s/.*/two/ ../lines && git commit -qm two ../lines && echo made >made");
  const diff = await json(["diff", session.ref]);
  assert.deepEqual(diff.files, [
    { path: "lines", status: "modified", added: 1, removed: 1 },
    { path: "src/made", status: "added", added: 1, removed: 0 },
  ]);
  assert.equal(await laptop.ok(["diff", session.ref]), diff.patch);
  await here(`acpmux diff ${session.ref} | git apply --check`);
  assert.match(
    await laptop.ok(["diff", session.ref, "--stat"]),
    /modified +\+1 -1 +lines\n.*\n2 files, \+2 -1\n/,
  );
  await until(async () => /acpmux\/fix \+2 -1\n/.test(await laptop.ok(["ls"])));

  await here("sed -i 19s/.*/nineteen/ lines");
  const index = await here(GIT_STATE);
  assert.deepEqual(paths(await json(["apply", session.ref])), ["modified lines", "added src/made"]);
  assert.equal(await here(GIT_STATE), index);
  assert.match(read(`${repo}/lines`), /^1\ntwo\n3\n[^]*\nnineteen\n20\n$/);

  // What the user has since taken back does not come again.
  await here("rm src/made");
  assert.deepEqual((await json(["apply", session.ref])).files, []);
  await turn(session, "echo more >more");
  assert.deepEqual(paths(await json(["apply", session.ref])), ["added src/more"]);
  assert.equal((await json(["kill", session.ref, "--purge"])).purged, true);
  for (const machine of [laptop, box]) {
    for (
      const folder of ["work", "checkpoints", "transfers"].map((name) => `${machine.acpmuxHome}/${name}`)
    ) {
      assert.deepEqual(existsSync(folder) ? readdirSync(folder) : [], [], folder);
    }
  }
});

codeTest("a conflict changes nothing, and its suggestion writes both sides", async (t) => {
  const { laptop, repo, inRepo, here, there, start, turn, json, refused } = t;
  await here("printf 'a\\0b' >image && git add . && git commit -qm image");
  const session = await start("fix");
  await turn(session, "echo agent >src/file; echo agent >new; printf 'x\\0' >image; echo fine >fine");
  await there(session, "echo agent >local; mkdir cache; echo agent >cache/x; echo agent >logs");
  await here(
    "echo user >src/file; echo user >new; printf 'y\\0' >image; printf 'local\\ncache\\nlogs\\n' >>.git/info/exclude",
  );
  await here("echo user >local; mkdir ../outside logs; ln -s ../outside cache; echo user >logs/a");
  const before = await here(LISTING);
  const error = await refused(["apply", session.ref]);
  assert.deepEqual([error.data.reason, error.exit], ["merge.conflict", 1]);
  assert.deepEqual(error.data.files.sort(), ["cache", "image", "local", "logs", "new", "src/file"]);
  assert.equal(await here(LISTING), before);
  assert.match(error.data.try, /^acpmux apply box\/fix .*--markers$/);

  // Two of them are ignored here, so that `git status` would not show the change.
  const { data } = JSON.parse((await laptop.shell(`${error.data.try} --json`, "sh", inRepo)).stderr).error;
  assert.deepEqual([data.reason, data.files], ["permission.person_required", ["local"]]);
  const applied = await asPerson(laptop, data.try.split(" ").slice(1), inRepo);
  assert.equal(applied.code, 0, applied.output);
  for (const file of ["src/file", "new", "local"]) {
    assert.match(read(`${repo}/${file}`), /^<{7} yours.*\nuser\n={7}\nagent\n>{7} session.*\n$/);
  }
  assert.deepEqual(
    ["image", "image~session", "fine", "logs/a", "logs~session", "cache~session/x"].map((file) =>
      read(`${repo}/${file}`)
    ),
    ["y\0", "x\0", "fine\n", "user\n", "agent\n", "agent\n"],
  );
  assert.deepEqual(readdirSync(`${repo}/../outside`), []);
  assert.deepEqual((await json(["apply", session.ref])).files, []);
});

codeTestTwice("sync brings later changes, which never count as the agent's", async (t) => {
  const { laptop, inRepo, here, there, start, turn, json, refused } = t;
  await here(LINES);
  const session = await start("fix");
  await turn(session, "sed -i 2s/.*/agent/ lines");
  await here("sed -i 18s/.*/user/ lines && git commit -qam later && echo user >notes");
  assert.deepEqual(paths(await json(["sync", session.ref])), ["modified lines", "added notes"]);
  assert.equal(
    await there(session, "git log -1 --format=%s; git status -s; grep -c '[a-z]' lines"),
    "later\n M lines\n?? notes\n2",
  );
  const onlyAgent = [{ path: "lines", status: "modified", added: 1, removed: 1 }];
  assert.deepEqual((await json(["diff", session.ref])).files, onlyAgent);
  assert.deepEqual((await json(["sync", session.ref])).files, []);

  await json(["apply", session.ref]);
  await here("echo again >>notes");
  assert.deepEqual(paths(await json(["sync", session.ref])), ["modified notes"]);
  assert.deepEqual((await json(["diff", session.ref])).files, onlyAgent);

  await turn(session, "echo agent >notes");
  await here("echo user >notes && echo fine >fine");
  const before = await there(session, LISTING);
  const error = await refused(["sync", session.ref]);
  assert.deepEqual([error.data.reason, error.data.files], ["merge.conflict", ["notes"]]);
  assert.equal(await there(session, LISTING), before);
  assert.equal((await laptop.shell(error.data.try, "sh", inRepo)).code, 0);
  assert.match(
    await there(session, "cat notes fine"),
    /^<{7} session.*\nagent\n={7}\nuser\n>{7} yours.*\nfine$/,
  );

  await laptop.ok(["send", session.ref, "--no-wait", "sleep 60"]);
  for (const command of ["sync", "undo"]) {
    assert.equal((await refused([command, session.ref])).data.reason, "session.busy");
  }
});

codeTestTwice("pull makes a branch, and never overwrites the user's commits there", async (t) => {
  const { laptop, inRepo, where, here, start, turn, json, refused } = t;
  const session = await start("fix");
  await turn(session, "echo two >src/file && git commit -qam second && echo loose >loose");
  const files = await here(`${LISTING}; sha1sum .git/index; git rev-parse HEAD`);
  const first = await json(["pull", session.ref]);
  assert.equal(first.branch, `acpmux/${where[1] ?? "local"}/fix`);
  assert.equal(await here(`git rev-parse ${first.branch}`), first.commit);
  assert.equal(
    await here(`git log --format=%s ${first.branch}`),
    `Uncommitted work of ${session.ref}\nsecond\nfirst`,
  );
  assert.equal(await here(`${LISTING}; sha1sum .git/index; git rev-parse HEAD`), files);
  assert.equal((await json(["pull", session.ref])).commit, first.commit);

  await turn(session, "git add . && git commit -qm third");
  const { branch } = await json(["pull", session.ref]);
  assert.equal(await here(`git log --format=%s ${branch}`), "third\nsecond\nfirst");

  await here(`git switch -q ${branch}`);
  await turn(session, "echo more >more");
  assert.match((await refused(["pull", session.ref])).message, /is checked out/);
  const mine = await here("git commit -q --allow-empty -m mine && git rev-parse HEAD && git switch -q -");
  const error = await refused(["pull", session.ref]);
  assert.equal(error.data.reason, "branch.refused");
  assert.equal(await here(`git rev-parse ${branch}`), mine);
  const other = (await laptop.shell(error.data.try, "sh", inRepo)).stdout.trim();
  assert.equal(await here(`git show ${other}:more`), "more");
  assert.equal((await json(["kill", session.ref, "--purge"])).purged, true);
});

for (const kind of ["--sync", "--worktree", "--scratch"]) {
  codeTest(`undo puts the files back, and can be taken back (${kind})`, { remote: false }, async (t) => {
    const { laptop, here, there, turn, json, refused } = t;
    const session = await json(["new", kind, "-n", "fixer", "--policy", "approve-all"]);
    assert.equal((await refused(["undo", "fixer"])).data.reason, "checkpoint.not_found");
    const states = [await there(session, LISTING)];
    for (const line of ["echo 1 >a; echo 1 >b", "echo 2 >a; rm b; mkdir b; ln -s ../a b/link; chmod +x a"]) {
      await turn(session, line);
      states.push(await there(session, LISTING));
    }
    assert.deepEqual(paths(await json(["diff", "fixer", "--turn", "1"])), ["added a", "added b"]);
    assert.deepEqual(paths(await json(["diff", "fixer", "--turn", "last"])), [
      "modified a",
      "deleted b",
      "added b/link",
    ]);
    assert.equal((await refused(["diff", "fixer", "--turn", "3"])).data.reason, "checkpoint.not_found");
    assert.equal((await refused(["undo", "fix"])).exit, 4);
    await laptop.killDaemon();

    await there(session, "echo by hand >c");
    const edited = await there(session, LISTING);
    const { redo } = await json(["undo", "fixer"]);
    assert.equal(await there(session, LISTING), states[1]);
    await json(["undo", "fixer", "--turn", "1"]);
    assert.equal(await there(session, LISTING), states[0]);
    assert.equal((await json(["info", "fixer"])).changes.files, 0);
    await here(redo);
    assert.equal(await there(session, LISTING), edited);
    await json(["send", "fixer", "hello"]);
    assert.match(
      (await json(["send", "fixer", "recall"])).reply,
      /put the files in your folder back as they were before turn 2/,
    );

    if (kind !== "--scratch") assert.equal(await there(session, "git log --all --format=%s"), "first");
    assert.deepEqual(paths(await json(["apply", "fixer"])), ["added a", "added b/link", "added c"]);
    assert.deepEqual((await json(["kill", "fixer", "--purge", "--discard"])).kept, null);
    assert.ok(!existsSync(session.cwd));
    assert.equal(
      await here("git for-each-ref refs/acpmux refs/heads/acpmux; git worktree list | wc -l"),
      "1",
    );
  });
}

codeTest("an undo across a sync does not make the user's changes the agent's deletions", async (t) => {
  const { here, there, start, turn, json } = t;
  const session = await start("fix");
  await turn(session, "echo agent >agent");
  await here("echo user >user");
  await json(["sync", session.ref]);
  assert.match((await json(["undo", session.ref])).warnings[0], /sync/);
  assert.deepEqual([(await json(["diff", session.ref])).files, (await json(["apply", session.ref])).files], [
    [],
    [],
  ]);
  await json(["sync", session.ref]);
  assert.equal(await there(session, "ls"), "src\nuser");
});

codeTest("in a folder of the user's, diff says so, and nothing is written", { remote: false }, async (t) => {
  const { laptop, inRepo, here, turn, json, refused } = t;
  const session = await json(["new", "-n", "own", "--policy", "approve-all"]);
  await turn(session, "echo two >src/file && git commit -qam second && echo new >new");
  const objects = await here("git count-objects");
  const diff = await json(["diff", "own"]);
  assert.deepEqual(paths(diff), ["added new", "modified src/file"]);
  assert.match(diff.warnings[0], /your own edits may be in it/);
  assert.equal(await here("git count-objects"), objects);
  for (const command of ["apply", "undo", "sync"]) {
    const { data } = await refused([command, "own"]);
    assert.equal(data.reason, "code.not_own_folder");
    assert.match(await here(data.try), /^\+new$/m);
  }
  assert.match(
    (await laptop.run(["new", "--worktree"], inRepo)).stderr,
    /without the 1 uncommitted change .*--sync/,
  );
});

codeTestTwice("work that has not come back is never purged unasked", async (t) => {
  const { laptop, box, repo, where, here, there, start, turn, json, refused } = t;
  const ran = await json([
    "run",
    ...where,
    "--sync",
    "--rm",
    "-n",
    "once",
    "--policy",
    "approve-all",
    "write made x",
  ]);
  assert.deepEqual([ran.purged, ran.try], [false, `acpmux apply ${ran.ref}`]);
  const TABLE = {
    edited: "echo two >src/file",
    committed: "touch x && git add x && git commit -qm x && git rm -q x",
    nested: "git init -q inner && touch inner/x",
  };
  const sessions = {};
  for (const [name, line] of Object.entries(TABLE)) {
    await turn(sessions[name] = await start(name), line);
    const killed = await json(["kill", sessions[name].ref, "--purge"]);
    assert.deepEqual([killed.purged, killed.status, killed.try], [
      false,
      "closed",
      `acpmux apply ${sessions[name].ref}`,
    ], name);
  }
  await json(["kill", (await start("clean")).ref]);
  for (const dry of [["--dry-run"], []]) {
    const pruned = await json(["prune", ...where, "--older-than", "0", ...dry]);
    assert.deepEqual([pruned.pruned.length, pruned.unreturned.length, pruned.projects], [1, 4, undefined]);
  }

  await here(ran.try);
  assert.equal(read(`${repo}/made`), "x\n");
  await json(["pull", sessions.committed.ref]);
  await there(sessions.nested, "git branch side");
  assert.equal((await refused(["kill", sessions.edited.ref.slice(0, -1), "--purge", "--discard"])).exit, 4);
  for (const { ref, cwd } of [sessions.edited, sessions.nested]) {
    assert.equal((await json(["kill", ref, "--purge", "--discard"])).purged, true);
    assert.ok(!existsSync(cwd));
  }
  const { pruned, kept: [store], keptBecause } = await json(["prune", ...where, "--older-than", "0"]);
  assert.deepEqual([pruned.length, keptBecause[store]], [2, "it has refs/heads/side"]);
  await there({ cwd: store }, "git branch -D side");
  assert.deepEqual((await json(["prune", ...where])).projects, [store]);
  assert.deepEqual(readdirSync(`${box.acpmuxHome}/projects`), []);
  assert.deepEqual((await laptop.json(["ls"])).sessions, []);
});

codeTest("copied files arrive, and stay out of git", async (t) => {
  const { laptop, box, here, there, start, turn, json, refused } = t;
  laptop.updateConfig({ presets: { full: { copy: ["build/*.key"] } } });
  await here(
    "echo TOKEN=first >../shared.env && ln -s ../shared.env .env && mkdir build && echo key >build/a.key && touch build/big",
  );
  const session = await start("fix", "--copy", ".env", "--copy", "nothing", "-p", "full");
  assert.deepEqual(session.warnings, ["--copy nothing matches no ignored file in the repository"]);
  assert.equal(await there(session, "test ! -h .env && cat .env && ls build"), "TOKEN=first\na.key");
  await turn(session, "rm .gitignore && git add -A && git commit -qm all && echo '!.env' >.gitignore");
  assert.deepEqual(paths(await json(["diff", session.ref])), ["modified .gitignore"]);
  await json(["pull", session.ref]);
  const everything = "git cat-file --batch-all-objects --batch | grep -ac TOKEN= || true";
  assert.deepEqual([await here(everything), await there(session, everything)], ["0", "0"]);

  await here("echo TOKEN=second >.env");
  await json(["sync", session.ref, "--copy", ".env"]);
  assert.equal(await there(session, "cat .env && echo TOKEN=agent >.env"), "TOKEN=second");
  await here("echo TOKEN=third >.env");
  assert.deepEqual((await refused(["sync", session.ref, "--copy", ".env"])).data.files, [".env"]);
  assert.equal(await there(session, everything), "0");

  box.updateConfig({ presets: { greedy: { copy: [".env"] } } });
  assert.ok(
    !existsSync(`${(await start("other", "-p", "greedy")).cwd}/.env`),
    "a host's preset names no file of this machine",
  );
  assert.equal((await refused(["new", "--copy", ".env"])).data.reason, "cli.bad_argument");
});

codeTest("a fork gets its own copy of the files", async (t) => {
  const { laptop, here, there, start, turn, json } = t;
  await here("echo secret >.env");
  const session = await start("fix", "--copy", ".env");
  await turn(session, "echo first >made && git add made");
  const fork = await json(["fork", session.ref, "-n", "other"]);
  assert.notEqual(fork.cwd, session.cwd);
  assert.equal(
    await there(fork, `${LISTING}; git status -s`),
    await there(session, `${LISTING}; git status -s`),
  );
  await turn(fork, "echo second >made");
  assert.equal(read(`${session.cwd}/made`), "first\n");
  assert.match((await laptop.json(["send", fork.ref, "recall"])).reply, /echo first/);
  await json(["kill", session.ref, "--purge", "--discard"]);
  assert.deepEqual(paths(await json(["apply", fork.ref])), ["added made"]);
});

codeTest("a command in the wrong checkout is refused, and Tab knows the places", async (t) => {
  const { laptop, here, start, json, refused } = t;
  const [session, local] = [await start("fix"), await json(["new", "--sync", "-n", "near"])];
  const other = laptop.mkdir("work/other");
  assert.equal((await refused(["apply", session.ref], { cwd: other })).data.reason, "code.not_repository");
  await here("git init -q && git commit -q --allow-empty -m other", other);
  for (const command of ["apply", "pull", "sync"]) {
    assert.equal((await refused([command, session.ref, "--cwd", other])).data.reason, "code.other_project");
  }
  assert.equal((await refused(["apply", "near"], { cwd: local.cwd })).data.reason, "code.other_project");
  assert.deepEqual(await tab(laptop, "move near "), ["box"]);
  assert.deepEqual(await tab(laptop, "move box/fix "), ["local"]);
  assert.deepEqual(await tab(laptop, "apply box/"), ["box/fix"]);

  const { code, stdout } = await laptop.run(["shell", "near", "--", "sh", "-c", "pwd; exit 7"]);
  assert.deepEqual([code, stdout], [7, `${local.cwd}\n`]);
  const { data } = await refused(["shell", session.ref]);
  assert.deepEqual([data.reason, data.try, data.runOn], ["host.not_ssh", "acpmux shell fix", "box"]);
});
