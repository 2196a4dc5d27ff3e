/** Which of a removed session's folders stay. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { startOver } from "../support/callers.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { repository, sh } from "../support/git.ts";
import { overSocket } from "../support/wire.ts";
import { findProgram, needs, test, until } from "../support/world.ts";

async function setUp(world) {
  const laptop = scriptedMachine(world, "laptop");
  laptop.write("work/repo/.gitignore", "ignored\n");
  const repo = await repository(laptop, "work/repo");
  const start = async (name, cwd = repo, options) =>
    (await laptop.json(["new", "-n", name, "--cwd", cwd, "--worktree"], options)).cwd;
  const purge = async (name) => (await laptop.json(["kill", name, "--purge"])).kept;
  return { laptop, repo, start, purge };
}

test("a worktree stays if any repository below it holds work", needs("git"), async (world, context) => {
  const { laptop, repo, start, purge } = await setUp(world);
  const other = await repository(laptop, "other");
  const CLONE = `git clone -q ${other} ignored/a/b && cd ignored/a/b`;
  const LINKED = "git worktree add -qd ignored/tree && cd ignored/tree";
  const COMMIT = "git commit -q --allow-empty -m second";
  await sh(laptop, other, `git tag -am one v1 && ${COMMIT}`);
  const SHALLOW = `git clone -q --depth 1 --branch v1 file://${other} ignored && cd ignored`;
  const MIRROR = `git clone -q --mirror ${other} ignored`;
  const REMOTE = "git config remote.origin.url host.invalid:dep";
  const EDIT = `${COMMIT} && echo two > src/file`;
  const REBASE = `${EDIT} && GIT_SEQUENCE_EDITOR="sed -i.old s/pick/edit/" git rebase -qi --autostash HEAD~1`;
  const LEAVE = "git checkout -q --detach && git commit -q --allow-empty -m left && git checkout -q";
  const OWN_REF =
    "echo two > src/file && git update-ref refs/worktree/x $(git stash create) && git checkout -q .";
  const OVERLOOK = "git ls-files -z | xargs -0 git update-index --assume-unchanged";
  const TABLE = [
    ["a rebase with an autostash", REBASE, true],
    ["a rebase whose command failed", `${EDIT} && ! git -c rebase.autoStash rebase -qx false HEAD~1`, true],
    ["a worktree in a rebase", `${LINKED} && git switch -qc rebased && ${REBASE}`, true],
    [
      "a clone in a rebase",
      `${CLONE} && echo two > src/file && ! git rebase -q --autostash -x false HEAD~1`,
      true,
    ],
    [
      "a merge with an autostash",
      `${COMMIT} && git branch side && git reset -q HEAD~1 && echo two > src/file &&
       git merge -q --autostash --no-ff --no-commit side`,
      true,
    ],
    ["a bisection", "git bisect start", true],
    ["a ref of its own", OWN_REF, true],
    [
      "a clone's worktree with a ref of its own",
      `${CLONE} && git worktree add -qd ../c && cd ../c && ${OWN_REF}`,
      true,
    ],
    ["a detached HEAD", "git checkout -q --detach", true],
    ["a commit left for another detached HEAD", `${LEAVE} --detach HEAD~1`, true],
    ["a commit left for a branch", `${LEAVE} -`, true],
    ["a worktree with a commit left behind", `${LINKED} && ${LEAVE} --detach HEAD~1`, true],
    ["a clone with a commit left behind", `${CLONE} && ${LEAVE} -`, true],
    [
      "a detached commit that got a branch",
      `${LEAVE} -b named && git commit -q --amend --allow-empty -m new`,
      false,
    ],
    [
      "a finished rebase",
      `${COMMIT} && git commit -q --amend --allow-empty -m new && git rebase -qf HEAD~1`,
      false,
    ],
    ["an empty repository", "git init -q ignored", false],
    ["an empty file named .git", "mkdir ignored && touch ignored/.git ignored/file", false],
    ["a repository below an empty .git", `${CLONE} && touch new ../.git`, true],
    ["a worktree whose .git was emptied", `${LINKED} && touch new && : > .git`, true],
    ["a shallow clone of a tag", SHALLOW, false],
    ["a shallow clone of a server's tag", `${SHALLOW} && ${REMOTE}`, false],
    ["a shallow clone with a commit", `${SHALLOW} && ${REMOTE} && ${COMMIT}`, true],
    ["a mirror", MIRROR, false],
    ["a mirror of a server", `${MIRROR} && cd ignored && ${REMOTE}`, true],
    [
      "a mirror with a commit",
      `${MIRROR} && git commit -q --allow-empty -m only && git push -q ./ignored HEAD:only`,
      true,
    ],
    [
      "a mirror of itself",
      `${MIRROR} && cd ignored && git config remote.origin.url "$PWD"`,
      true,
    ],
    ["untouched files that git overlooks", `ln -s src link && git add . && ${COMMIT} && ${OVERLOOK}`, false],
    [
      "an overlooked link that changed",
      `ln -s src link && git add . && ${COMMIT} && ${OVERLOOK} && ln -sfn x link`,
      true,
    ],
    ["an overlooked mode that changed", `${OVERLOOK} && chmod +x src/file`, true],
    ["ignored files", "mkdir ignored && touch ignored/file", false],
    ["a link to a repository with work", `touch ${repo}/new && ln -s ${repo} ignored`, false],
    ["a clean clone", CLONE, false],
    ["a clone whose commit is pushed", `${CLONE} && ${COMMIT} && git push -q origin HEAD:pushed`, false],
    ["a clean worktree", LINKED, false],
    ["a worktree with a commit on a branch", `${LINKED} && git switch -qc saved && ${COMMIT}`, false],
    ["a tracked repository", `git clone -q --bare ${other} fixture && git add . && ${COMMIT}`, false],
    ["a clone with an edit", `${CLONE} && echo two > src/file`, true],
    ["a clone with a new file", `${CLONE} && touch new`, true],
    ["a clone with a commit", `${CLONE} && ${COMMIT}`, true],
    ["a clone with a stash", `${CLONE} && echo two > src/file && git stash -q`, true],
    ["a clone with a worktree elsewhere", `${CLONE} && git worktree add -qd ${laptop.path("far")}`, true],
    ["a bare repository", `git init -q --bare ignored && git push -q ./ignored HEAD:refs/heads/only`, true],
    ["a worktree with an edit", `${LINKED} && echo two > src/file`, true],
    ["a worktree with a detached commit", `${LINKED} && ${COMMIT}`, true],
    ["a locked worktree", `${LINKED} && git worktree lock .`, true],
    ["a repository that git cannot read", `${CLONE} && rm .git/HEAD`, true],
    [
      "an edit that git is told to overlook",
      "git update-index --assume-unchanged src/file && echo 2 > src/file",
      true,
    ],
    [
      "a clone with a filter of its own",
      `${CLONE} && git config filter.x.clean 'touch ~/ran; cat' && echo '* filter=x' > .git/info/attributes &&
       touch -d tomorrow src/file`,
      true,
    ],
  ];
  for (const [index, [what, work, kept]] of TABLE.entries()) {
    await context.step(what, async () => {
      const cwd = await start(`job${index}`);
      await sh(laptop, cwd, work);
      assert.deepEqual([await purge(`job${index}`), existsSync(cwd)], [kept ? cwd : null, kept]);
      assert.doesNotMatch(await sh(laptop, repo, "git worktree list"), /prunable/);
    });
  }
  assert.ok(!existsSync(laptop.path("ran")), "a removal runs no program that a repository below it names");
});

test("core.ignoreStat keeps only a worktree that was edited", needs("git"), async (world) => {
  const { laptop, repo, start, purge } = await setUp(world);
  await sh(laptop, repo, "git config core.ignoreStat true");
  await start("clean");
  const edited = await start("edited");
  laptop.write(`${edited}/src/file`, "two\n");
  assert.deepEqual([await purge("clean"), await purge("edited")], [null, edited]);
});

test("a worktree stays while another session's worktree is in it", needs("git"), async (world) => {
  const { laptop, start, purge } = await setUp(world);
  const lead = await start("lead");
  const helper = await start("helper", lead);
  laptop.write(`${helper}/notes`, "mine");
  assert.equal(await purge("lead"), lead);
  assert.equal(await purge("helper"), helper);
  assert.ok(existsSync(`${helper}/notes`));

  const second = await start("second");
  await start("killed", second);
  await laptop.ok(["kill", "killed"]);
  assert.equal(await purge("second"), second);
  assert.equal((await laptop.json(["ensure", "killed"])).status, "ready");

  await start("inner", await start("outer"));
  assert.deepEqual([await purge("inner"), await purge("outer")], [null, null]);
});

test("a folder stays while an open session is in it", needs("git"), async (world) => {
  const { laptop, start, purge } = await setUp(world);
  const wire = await overSocket(laptop);
  const scratch = async (name) => (await laptop.json(["new", "-n", name, "--scratch"])).cwd;

  for (const [name, make, below] of [["tree", start, "/src"], ["empty", scratch, ""]]) {
    const folder = await make(name);
    await startOver(wire, folder + below);
    assert.equal(await purge(name), folder);

    const added = await make(`${name}-added`);
    Deno.symlinkSync(added + below, laptop.path(name));
    await startOver(wire, laptop.work, {}, { additionalDirectories: [laptop.path(name)] });
    await laptop.ok(["kill", `${name}-added`]);
    assert.deepEqual((await laptop.json(["prune", "--older-than", "0"])).kept, [added]);

    const left = await make(`${name}-left`);
    await laptop.ok(["kill", (await startOver(wire, left)).session.name]);
    assert.equal(await purge(`${name}-left`), null);
  }
});

test("a start and a removal of its folder do not overlap", needs("git"), async (world) => {
  const { laptop, start, purge } = await setUp(world);
  // While ~/pause names one of its arguments, this git waits before it runs.
  laptop.write(
    "tools/git",
    `#!/bin/sh
     pause() { touch ~/paused; while [ -e ~/pause ]; do sleep 0.02; done; rm -f ~/paused; }
     word=$(cat ~/pause 2>/dev/null) || word=nothing
     case " $* " in *" $word "*) pause;; esac
     exec ${findProgram("git")} "$@"\n`,
    { mode: 0o755 },
  );
  const env = { PATH: `${laptop.path("tools")}:${laptop.env.PATH}` };
  const purgeAround = async (name, word, meanwhile) => {
    const cwd = await start(name, undefined, { env });
    laptop.write("pause", word);
    const purging = purge(name);
    await until(() => existsSync(laptop.path("paused")), 10_000);
    const result = await meanwhile(cwd);
    Deno.removeSync(laptop.path("pause"));
    return { cwd, kept: await purging, result };
  };

  const early = await purgeAround("early", "status", (cwd) => laptop.ok(["new", "--cwd", cwd]));
  assert.equal(early.kept, early.cwd);

  const wire = await overSocket(laptop);
  const late = await purgeAround("late", "remove", async (cwd) => {
    const starting = startOver(wire, cwd, { shellEnv: laptop.env });
    await wire.call("_acpmux/status");
    return { starting };
  });
  assert.deepEqual([late.kept, (await late.result.starting).error.data.reason], [null, "cwd.unusable"]);
});

test("a folder stays when git fails, or something else has taken its place", needs("git"), async (world) => {
  const { laptop, repo, start, purge } = await setUp(world);
  const { cwd: scratch } = await laptop.json(["new", "-n", "file", "--scratch"]);
  await sh(laptop, repo, `rmdir ${scratch} && echo mine > ${scratch}`);
  assert.equal(await purge("file"), scratch);

  const cwd = await start("broken");
  laptop.write(".gitconfig", "not a config");
  assert.equal(await purge("broken"), cwd);
});
