import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { repository, sh } from "../support/git.ts";
import { withDatabase } from "../support/store.ts";
import { findProgram, needs, test } from "../support/world.ts";

hereAndOnHost(
  "a session gets its own worktree, and removing it never deletes work",
  async ({ laptop, owner, start }) => {
    const repo = await repository(owner, "work/my repo");
    owner.write(`${repo}/.git/hooks/post-checkout`, `#!/bin/sh\ntouch ${owner.path("hooked")}\n`, {
      mode: 0o755,
    });
    const branches = () => sh(owner, repo, "git branch --list 'acpmux/*' --format '%(refname:short)'");

    const cases = [
      { name: "clean", work: "true", kept: false, branch: false },
      { name: "edited", work: "echo two > file", kept: true, branch: true },
      {
        name: "untracked",
        work: "git config status.showUntrackedFiles no && touch new",
        kept: true,
        branch: true,
      },
      { name: "committed", work: "echo two > file && git commit -qam second", kept: false, branch: true },
      {
        name: "detached",
        work: "git switch -qd && echo two > file && git commit -qam second",
        kept: true,
        branch: true,
      },
    ];
    for (const { name, work, kept, branch } of cases) {
      const ref = await start(name, "--cwd", `${repo}/src`, "--worktree");
      const session = await laptop.json(["info", ref]);
      assert.equal((await laptop.json(["send", ref, "show cwd"])).reply, session.cwd);
      assert.ok(session.cwd.startsWith(`${repo}/`) && session.cwd.endsWith(`/${name}/src`), session.cwd);
      assert.equal(await sh(owner, session.cwd, "git branch --show-current"), session.branch);
      assert.ok(!existsSync(owner.path("hooked")), "a start runs no hook");
      await sh(owner, session.cwd, work);

      const removed = await laptop.json(["kill", ref, "--purge"]);
      assert.deepEqual([existsSync(session.cwd), removed.kept !== null], [kept, kept], name);
      assert.equal((await branches()).includes(session.branch), branch, name);
      assert.equal(await sh(owner, repo, "git status --porcelain -unormal"), "");
    }
    const again = await laptop.json(["info", await start("edited", "--cwd", repo, "--worktree")]);
    assert.equal(again.branch, "acpmux/edited-2", "the kept worktree is not reused");
    const { base } = withDatabase(
      owner,
      (db) => db.prepare("SELECT spec ->> '$.worktree.base' AS base FROM specs").get(),
    );
    assert.equal(base, await sh(owner, repo, "git rev-parse HEAD"));
  },
);

test("a worktree is refused outside a repository or a root, with a way out", needs("git"), async (world) => {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
  await world.link(laptop, box);
  const plain = await laptop.refused(["new", "--worktree"]);
  assert.equal(plain.data.reason, "worktree.not_repository");
  assert.equal((await laptop.shell(plain.data.try)).code, 0);

  // The folder is in a root, but its repository is not.
  const outer = await repository(box, "outer");
  await box.ok(["root", "add", `${outer}/src`]);
  const { data } = await laptop.refused([
    "new",
    "--host",
    "box",
    "-n",
    "job",
    "--cwd",
    `${outer}/src`,
    "--worktree",
  ]);
  assert.deepEqual([data.reason, data.runOn], ["remote.cwd_outside_roots", "box"]);
  assert.equal(await sh(box, outer, "git worktree list | wc -l"), "1");
  assert.equal((await box.shell(data.try)).code, 0);
  assert.equal((await laptop.json(["info", "box/job"])).branch, "acpmux/job");

  const repo = await repository(laptop, "work/repo");
  await laptop.refused(["new", "--cwd", repo, "--worktree", "-m", "scripted/nonesuch"]);
  assert.equal(
    await sh(laptop, repo, "git branch | wc -l; ls -A"),
    "1\n.git\nsrc",
    "a failed start leaves nothing",
  );
});

const startIn = (machine, cwd, name, options) =>
  machine.json(["new", "-n", name, "--cwd", cwd, "--worktree"], options);
const purge = async (machine, name) => (await machine.json(["kill", name, "--purge"])).kept;
const LEFTOVERS =
  "git branch --list 'acpmux/*'; git worktree list | grep acpmux-worktrees; ls -A | grep acpmux; :";

test("a worktree gets its submodules from this machine's copies", needs("git"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const [repo, lib, deep] = await Promise.all(
    ["work/repo", "lib", "deep"].map((path) => repository(laptop, path)),
  );
  await sh(laptop, lib, `git submodule -q add ${deep} deep && git commit -qm deep`);
  await sh(laptop, lib, "git tag aside $(git commit-tree -m aside HEAD^{tree})");
  await sh(
    laptop,
    repo,
    `git submodule -q add ${lib} 'my libs/lib' && git submodule -q add ${deep} unused &&
     git submodule -q update --init --recursive && git -C 'my libs/lib' switch -qd &&
     git -C 'my libs/lib' commit -q --allow-empty -m unpushed && git commit -qam lib &&
     git submodule -q deinit unused && rm -rf ${lib} ${deep}`,
  );
  laptop.write("hooks/post-checkout", `#!/bin/sh\ntouch ${laptop.path("hooked")}\n`, { mode: 0o755 });
  await sh(laptop, repo, `git config --global core.hooksPath ${laptop.path("hooks")}`);

  const { cwd } = await startIn(laptop, repo, "clean");
  assert.equal(await sh(laptop, cwd, "cat my*/lib/src/file my*/lib/deep/src/file; ls -A unused"), "one\none");
  assert.equal(await sh(laptop, cwd, "git submodule status --recursive | cut -c1 | tr ' \n' ok"), "okok-k");
  const ORIGIN = "cd my*/lib && git remote get-url origin && git for-each-ref refs/remotes/origin/ma*";
  assert.equal(await sh(laptop, cwd, ORIGIN), await sh(laptop, repo, ORIGIN));
  assert.ok(!existsSync(laptop.path("hooked")), "a start runs no hook");
  assert.equal(await purge(laptop, "clean"), null);
  assert.equal(await sh(laptop, repo, `git status --porcelain; ${LEFTOVERS}`), "");

  const COMMIT_ASIDE = "git switch -qc aside && git commit -q --allow-empty -m x && git switch -qd @{-1}";
  const WORK = {
    edited: "git config submodule.'my libs/lib'.ignore all && echo two > 'my libs/lib/deep/src/file'",
    committed: "git -C my*/lib commit -q --allow-empty -m x && git commit -qam moved",
    branched: `cd my*/lib/deep && ${COMMIT_ASIDE}`,
    stashed: "cd my*/lib && echo two > src/file && git stash -q",
    emptied: `(cd my*/lib && ${COMMIT_ASIDE}) && rm -r my*/lib && mkdir 'my libs/lib'`,
    misplaced: "touch unused/notes",
  };
  for (const [name, work] of Object.entries(WORK)) {
    const { cwd } = await startIn(laptop, repo, name);
    await sh(laptop, cwd, work);
    assert.equal(await purge(laptop, name), cwd, name);
  }
});

test("git runs with the caller's PATH, or else the login's", needs("git", "git-lfs"), async (world) => {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
  // The system may have git-lfs too, so the filter calls it by a name that only the user's PATH has.
  box.write("tools/users-lfs", `#!/bin/sh\nexec ${findProgram("git-lfs")} "$@"\n`, { mode: 0o755 });
  const env = { PATH: `${box.path("tools")}:${box.env.PATH}` };
  await world.link(laptop, box);
  const [repo, lib] = [await repository(box, "work/repo"), await repository(box, "lib")];
  const ADD = "git lfs track '*.bin' && echo large > a.bin && git add . && git commit -qm large";
  await sh(box, lib, `git lfs install && git config --global filter.lfs.process 'users-lfs filter-process'`);
  await sh(box, lib, ADD, env);
  await sh(box, repo, `git submodule -q add file://${lib} lib && ${ADD} && rm -rf ${lib}`, env);

  assert.equal((await box.refused(["new", "--cwd", repo, "--worktree"])).data.reason, "worktree.failed");
  assert.equal(await sh(box, repo, LEFTOVERS), "", "a failure leaves nothing");

  const works = async (machine, { ref, cwd }) => {
    assert.equal(await sh(box, cwd, "cat a.bin lib/a.bin && touch a.bin lib/a.bin"), "large\nlarge");
    assert.equal(await purge(machine, ref), null);
  };
  await works(box, await startIn(box, repo, "here", { env }));
  box.write(".profile", 'PATH="$HOME/tools:$PATH"\n', { append: true });
  await works(laptop, await laptop.json(["new", "--host", "box", "--cwd", repo, "--worktree"]));
});

test("a worktree can be made where .git points to a bare repository", needs("git"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const [origin, project] = [await repository(laptop, "origin"), laptop.mkdir("work/project")];
  await sh(
    laptop,
    project,
    `git clone -q --bare ${origin} .bare && echo 'gitdir: ./.bare' > .git && git worktree add -q main`,
  );
  for (const folder of [project, `${project}/main`]) {
    const { cwd } = await startIn(laptop, folder, "job");
    assert.equal(cwd, `${folder}/.acpmux-worktrees/job`);
    assert.equal(await sh(laptop, cwd, "cat src/file"), "one");
    assert.equal(await purge(laptop, "job"), null);
    assert.equal(await sh(laptop, folder, LEFTOVERS), "");
  }
});

test(
  "git clean leaves the user's checkout clean and the worktrees removable",
  needs("git"),
  async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    const repo = await repository(laptop, "work/repo");
    laptop.write(`${repo}/.git/info/exclude`, "mine");
    for (const clean of ["git clean -qfdx", "git clean -qffdx"]) {
      await startIn(laptop, repo, "job");
      assert.equal(await sh(laptop, repo, `${clean} && touch mine && git status --porcelain`), "");
      assert.equal(await purge(laptop, "job"), null);
      assert.equal(await sh(laptop, repo, LEFTOVERS), "");
    }

    // git still has the deleted worktree on its list, and with it the only name of a commit.
    const { cwd } = await startIn(laptop, repo, "job");
    await sh(
      laptop,
      cwd,
      "git switch -qd && git commit -q --allow-empty -m lonely && git branch -qD acpmux/job",
    );
    await sh(laptop, repo, "git clean -qffdx");
    await purge(laptop, "job");
    assert.match(await sh(laptop, repo, "git log --all --oneline"), /lonely/);
    assert.equal((await startIn(laptop, repo, "job")).branch, "acpmux/job-2");
  },
);
