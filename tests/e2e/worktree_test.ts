import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { needs, test } from "../support/world.ts";

async function sh(machine, cwd, line) {
  const env = {
    GIT_AUTHOR_NAME: "t",
    GIT_AUTHOR_EMAIL: "t@t",
    GIT_COMMITTER_NAME: "t",
    GIT_COMMITTER_EMAIL: "t@t",
  };
  const { code, stdout, stderr } = await machine.shell(line, "sh", { cwd, env });
  assert.equal(code, 0, stderr);
  return stdout.trim();
}

async function repository(machine, path) {
  machine.write(`${path}/src/file`, "one\n");
  await sh(machine, machine.path(path), "git init -q && git add . && git commit -qm first");
  return machine.path(path);
}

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
