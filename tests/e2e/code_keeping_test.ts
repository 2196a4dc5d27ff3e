/** Orders of commands in which work could be lost, come back twice, or slip past a guard. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { codeTest, read } from "../support/code.ts";
import { interceptor } from "../support/interceptor.ts";
import { ROOT, until } from "../support/world.ts";

const paths = ({ files }) => files.map(({ status, path }) => `${status} ${path}`);
const HERE = { remote: false };

codeTest("a fork's work outlives its source", HERE, async ({ start, turn, json }) => {
  await turn(await start("a"), "echo x >made");
  await json(["fork", "a", "-n", "b"]);
  await json(["kill", "a", "--purge", "--discard"]);
  assert.equal((await json(["kill", "b", "--purge"])).purged, false);
});

codeTest("a file that has come to be ignored is not deleted, by apply or by undo", HERE, async (t) => {
  const { repo, there, start, turn, json } = t;
  const session = await start("fix");
  await turn(session, "echo data >data.db");
  await json(["apply", "fix"]);
  await turn(session, "echo data.db >>.gitignore; mkdir build; echo old >build/out");
  assert.deepEqual(paths(await json(["apply", "fix"])), ["modified .gitignore"]);
  assert.equal(read(`${repo}/data.db`), "data\n");
  await turn(session, "sed -i /build/d .gitignore");
  assert.deepEqual(paths(await json(["undo", "fix"])), ["modified .gitignore"]);
  assert.equal(await there(session, "cat build/out"), "old");
});

codeTest("an undo remembers what has been applied, and keeps the agent's own folder", HERE, async (t) => {
  const { here, start, turn, json } = t;
  await here("mkdir pkg");
  const session = await start("fix", "--cwd", "pkg");
  await turn(session, "echo x >made; echo x >junk");
  await json(["apply", "fix"]);
  await here("echo mine >pkg/made; rm pkg/junk");
  await turn(session, "echo x >later");
  await json(["sync", "fix"]);
  await json(["undo", "fix"]);
  assert.deepEqual((await json(["apply", "fix"])).files, []);
  await json(["undo", "fix", "--turn", "1"]);
  await turn(session, 'test -z "$(ls -A)" && touch again');
});

codeTest("other branches, stashes, a merge under way and changed copies are named", async (t) => {
  const { here, there, start, turn, json, refused } = t;
  await here("echo one >.env; mkdir -p build/inner");
  assert.match((await start("hidden", "--cwd", "build/inner")).warnings[0], /git ignores build\/inner/);
  const session = await start("fix", "--copy", ".env");
  await turn(
    session,
    "git switch -qc side && echo side >src/file && git commit -qam side && git switch -q - && echo x >src/file && git stash -q",
  );
  assert.match((await json(["kill", session.ref, "--purge"])).unreturned, /the branch side, a stash/);
  assert.equal(
    (await json(["kill", "box/hidden", "--purge"])).purged,
    true,
    "they are not another session's",
  );
  await json(["ensure", session.ref]);

  await there(session, "echo main >src/file; git commit -qam main; git merge side; true");
  const { data } = await refused(["apply", session.ref]);
  assert.deepEqual([data.reason, data.runOn], ["code.unfinished", "box"]);
  assert.equal((await refused(["fork", session.ref])).data.runOn, "box");
  await there(session, "git merge --abort; echo agent >.env");
  assert.match(
    (await json(["apply", session.ref])).warnings.join(),
    /the branch side, a stash.*has changed: \.env/,
  );
  await here("echo two >.env");
  assert.match((await json(["sync", session.ref])).warnings.join(), /changed here: \.env/);

  await there(session, "git init -q inner");
  assert.match(
    (await json(["move", session.ref, "local"])).warnings.join(),
    /the branch side, a stash.*stays on box/,
  );
  const { purged, kept } = await json(["kill", session.ref, "--purge"]);
  assert.deepEqual([purged, kept], [true, session.cwd]);
});

for (
  const [kind, make, flags] of [["with --depth", "git commit -q --allow-empty -m second", ["--depth", "1"]], [
    "with no commit of the user's",
    "rm -rf .git; git init -q",
    [],
  ]]
) {
  codeTest(`work that has moved ${kind} still comes back`, async ({ laptop, here, turn, json }) => {
    await here(make);
    const session = await json(["new", "--sync", "-n", "fix", "--policy", "approve-all"]);
    await turn(session, "for n in 1 2; do touch $n; git add .; git commit -qm agent$n; done");
    await json(["move", "fix", "box", ...flags]);
    assert.match(
      await here(`git log --format=%s ${(await json(["pull", "box/fix"])).branch}`),
      /^agent2\nagent1/,
    );
    assert.deepEqual(paths(await json(["apply", "box/fix"])), ["added 1", "added 2"]);

    const renamed = await here("rm 1; mv ../app ../renamed; cd ../renamed; pwd");
    assert.deepEqual((await laptop.json(["apply", "box/fix"], { cwd: renamed })).files, []);
  });
}

codeTest(
  "a file that git status would not show takes a person, however it is hidden",
  async ({ repo, there, start, json, refused }) => {
    const session = await start("fix");
    await there(session, "ln -s src a; sed -i /.env/d .gitignore");
    await json(["apply", session.ref]);
    await there(
      session,
      "rm a; mkdir a build dist; touch a/x build/tool dist/x .env.local; echo '*' >dist/.gitignore; echo '.env*' >>.gitignore; git add -f build dist .env.local",
    );
    assert.deepEqual((await refused(["apply", session.ref])).data.files, [
      ".env.local",
      "build/tool",
      "dist/.gitignore",
      "dist/x",
    ]);
    assert.ok(!existsSync(`${repo}/build`));
  },
);

codeTest(
  "a host names no folder of this machine in a suggestion",
  { link: false },
  async ({ world, laptop, box, refused }) => {
    const relay = await interceptor(box);
    await world.link(laptop, box, { url: relay.url });
    const error = {
      code: 1,
      message: "no",
      data: { reason: "code.not_repository", cwd: laptop.mkdir("private") },
    };
    relay.on = ({ method, isAnswer, message }) =>
      void (isAnswer && /^(session.new|code_prepare)$/.test(method) && Object.assign(message, { error }));
    for (const flags of [[], ["--sync"]]) {
      assert.equal(
        (await refused(["new", "--host", "box", ...flags])).data.runOn,
        "box",
      );
    }
  },
);

codeTest(
  "a session that is leaving takes no change, and a kill calls its move off",
  { link: false },
  async (t) => {
    const { world, laptop, box, json, refused } = t;
    const relay = await interceptor(box);
    await world.link(laptop, box, { url: relay.url });
    await json(["new", "--sync", "-n", "job"]);
    const { promise: held, resolve: release } = Promise.withResolvers();
    let holding = false;
    relay.on = async ({ method }) => void (method === "parcel_write" && (holding = true, await held));
    const mover = laptop.spawn(["move", "job", "box"]);
    await until(() => holding);
    for (
      const args of [["set", "job", "policy=deny-all"], ["cancel", "job"], [
        "rule",
        "add",
        "deny",
        "Bash",
        "--session",
        "job",
      ], ["undo", "job"]]
    ) {
      assert.equal((await refused(args)).data.reason, "session.moving", args[0]);
    }
    await json(["kill", "job", "--purge", "--discard"]);
    release();
    assert.match((await mover.done()).stderr, /called off/);
    assert.deepEqual((await box.json(["ls", "--all"])).sessions, []);
  },
);

codeTest("an archive of format 1 opens whole", { remote: false }, async ({ there, json }) => {
  const session = await json(["import", `${ROOT}tests/fixtures/archive-1.acpmux`]);
  assert.deepEqual([session.name, session.tags, session.held], ["fix", { k: "v" }, 1]);
  assert.equal(await there(session, "cat .env staged link"), "A=1\nmine\ncafé");
  assert.equal(
    await there(session, "git log -1 --format=%s; git status --short"),
    "agent\nA  staged\n?? link",
  );
  assert.deepEqual((await json(["diff", "fix"])).files.map(({ path }) => path), ["link", "made"]);
  assert.equal((await json(["rule", "check", "Bash(rm x)", "--session", "fix"])).decision, "deny");
  assert.deepEqual((await json(["queue", "fix"])).queue.map(({ text }) => text), ["left waiting"]);
  assert.equal((await json(["search", "cafe"])).hits[0].ref, "fix");
  assert.match((await json(["send", "fix", "recall"])).reply, /echo café/);
});

codeTest("an apply that takes the user's uncommitted work away says how to get it back", async (t) => {
  const { repo, here, start, turn, json } = t;
  await here("echo precious >>src/file; echo notes >'my [notes]'; seq 50 >old; echo a >edited");
  const session = await start("tidy");
  await turn(session, "git checkout -q .; rm my*; mv old new; echo b >>edited");
  const before = await here("cat src/file my*");
  const { warnings: [warning, ...more] } = await json(["apply", session.ref]);
  assert.deepEqual([more, existsSync(`${repo}/my [notes]`)], [[], false]);
  assert.match(warning, /uncommitted work that you had in my \[notes\], src\/file;/);
  await json(["kill", session.ref, "--purge"]);
  await here(`git gc -q; ${warning.split("to get it back: ")[1]}`);
  assert.equal(await here("cat src/file my*"), before);
});

codeTest("a sync that takes the agent's work back says so, and can be taken back", async (t) => {
  const { here, start, turn, json } = t;
  const session = await start("fix");
  await turn(session, "echo agent >made");
  await json(["apply", session.ref]);
  await here("git stash -uq");
  const { warnings, undo } = await json(["sync", session.ref]);
  assert.deepEqual(warnings, ["this has taken back the session's own changes to made"]);
  await here(undo);
  assert.deepEqual(paths(await json(["diff", session.ref])), ["added made"]);
});

codeTest("a copy's folder that somebody has removed comes back by the suggestion", async (t) => {
  const { here, there, start, turn, refused } = t;
  const session = await start("fix");
  await turn(session, "echo agent >made");
  for (const command of ["diff", "apply"]) {
    Deno.removeSync(session.cwd, { recursive: true });
    await here((await refused([command, session.ref])).data.try);
    assert.equal(await there(session, "git status --short"), "?? made");
  }
});

codeTest("a session of a project without commits is not merged with another project", HERE, async (t) => {
  const { laptop, here, turn, json, refused } = t;
  const cwd = laptop.path("work/fresh");
  await here(`git init -q ${cwd} && echo z >${cwd}/z`);
  const session = await json(["new", "--sync", "--policy", "approve-all"], { cwd });
  await turn(session, "echo agent >made");
  for (const command of ["sync", "apply"]) {
    assert.equal((await refused([command, session.ref])).data.reason, "code.other_project");
  }
  await here("echo y >y; git add .; git commit -qm first", cwd);
  assert.deepEqual(paths(await json(["apply", session.ref], { cwd })), ["added made"]);
});

codeTest("what the user has pulled and merged does not come twice", async (t) => {
  const { repo, here, start, turn, json } = t;
  const session = await start("fix");
  const pullAndMerge = async () =>
    await here(`git merge -q --ff-only ${(await json(["pull", session.ref])).branch}`);
  for (
    const line of [
      "echo 1 >src/file; git commit -qam one",
      "echo 2 >src/file",
      "echo 3 >src/file; git commit -qam three",
    ]
  ) {
    await turn(session, line);
    await pullAndMerge();
  }
  const head = await here("git rev-parse HEAD");
  assert.equal((await json(["pull", session.ref])).commit, head);
  await turn(session, "echo 4 >src/file");
  assert.deepEqual(paths(await json(["apply", session.ref])), ["modified src/file"]);
  assert.equal(read(`${repo}/src/file`), "4\n");
});

codeTest(
  "side work holds a purge up, and --discard takes it along but no other session's",
  HERE,
  async (t) => {
    const { there, start, turn, json } = t;
    const other = await start("other");
    await turn(
      other,
      "git checkout -qb theirs; git commit -qm t --allow-empty; git checkout -q -; echo s >>src/file; git stash -q",
    );
    const commit = "echo d >d; git add d; git commit -qm d";
    const SIDE_WORK = [
      [`git checkout -q --detach; ${commit}; git checkout -q acpmux/fix`, /^it has the commit \w+,/],
      [
        `git checkout -q --detach; ${commit}; git branch keep; git checkout -q acpmux/fix`,
        /^it has the branch keep,/,
      ],
      [`${commit}; git branch keep; git reset -q --hard HEAD~`, /^it has the branch keep,/],
      ["echo s >>src/file; git stash -q", /^it has a stash,/],
      [`git checkout -q theirs; git checkout -q -`, /^it has the branch theirs,/],
    ];
    for (const [line, expected] of SIDE_WORK) {
      await turn(await start("fix"), line);
      assert.match((await json(["kill", "fix", "--purge"])).unreturned, expected);
      await json(["kill", "fix", "--purge", "--discard"]);
      assert.equal(
        await there(other, "git branch --format='%(refname:short)'; git stash list | cut -d: -f2"),
        "acpmux/other\ntheirs\n WIP on acpmux/other",
        line,
      );
    }
    await turn(await start("fix"), `git checkout -qb pulled; ${commit}`);
    await json(["pull", "fix"]);
    assert.equal((await json(["kill", "fix", "--purge"])).purged, true);
    await json(["kill", "other", "--purge", "--discard"]);
    const { kept, projects } = await json(["prune"]);
    assert.deepEqual([kept, projects.length], [[], 1]);
  },
);

codeTest("a fork names a repository that the agent has made as what apply cannot bring", HERE, async (t) => {
  const { start, turn, json } = t;
  await turn(await start("fix"), "git init -q pkg; echo n >pkg/n");
  await json(["fork", "fix", "-n", "twin"]);
  assert.match((await json(["kill", "twin", "--purge"])).unreturned, /^it has pkg, which apply cannot/);
});

codeTest("a sync merges the rest when a copied file is behind a link", { remote: false }, async (t) => {
  const { laptop, here, there, start, json } = t;
  const [session, outside] = [await start("fix"), laptop.mkdir("outside")];
  await there(session, `ln -s ${outside} build`);
  await here("mkdir build && echo A=1 >build/settings && echo two >src/file");
  const { files, warnings } = await json(["sync", "fix", "--copy", "build/settings"]);
  assert.deepEqual(files.map(({ path }) => path), ["src/file"]);
  assert.match(String(warnings), /build\/settings is behind a link or a file, so it was not written/);
  assert.equal(await there(session, `ls ${outside}; cat src/file`), "two");
  assert.deepEqual((await json(["diff", "fix", "--stat"])).files, []);
});
