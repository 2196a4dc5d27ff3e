/** The reason that is given for a folder that stays. */
import assert from "node:assert/strict";
import { removeOwnFolder } from "../../src/workspace/own_folder.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { repository, sh } from "../support/git.ts";
import { needs, test } from "../support/world.ts";

test("a folder that stays is explained", needs("git"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  laptop.write("work/repo/.gitignore", "sub\n");
  const repo = await repository(laptop, "work/repo");
  const reasonsFor = async (spec, open = []) => {
    const kept = await removeOwnFolder(spec, {
      openSessions: () => open.map((cwd) => ({ cwd, additionalDirectories: [] })),
      environment: () => Promise.resolve(laptop.env),
    });
    return kept?.because ?? "";
  };

  const CLONE = `git clone -q ${repo} sub/x && cd sub/x`;
  const TABLE = [
    [":", /^$/],
    ["touch new", /^it has uncommitted changes$/],
    ["git checkout -q --detach", /^it has a detached HEAD$/],
    ["git worktree lock .", /^it is locked$/],
    [`${CLONE} && touch new`, /^sub\/x has uncommitted changes$/],
    [`${CLONE} && git bisect start`, /^sub\/x has a bisection under way$/],
    [`${CLONE} && git commit -q --allow-empty -m x`, /^sub\/x has a stash or unpushed commits$/],
    ["mkdir -p sub/x && echo junk > sub/x/.git", /^sub\/x has a \.git that cannot be read$/],
    ["echo junk > $(git rev-parse --git-path index)", /^it could not be checked or removed: .*index.*$/],
  ];
  for (const [index, [work, reason]] of TABLE.entries()) {
    const [path, branch] = [`${repo}/.acpmux-worktrees/${index}`, `job${index}`];
    await sh(laptop, repo, `git worktree add -qb ${branch} ${path} && cd ${path} && ${work}`);
    const worktree = { repository: repo, path, branch, base: null };
    assert.match(await reasonsFor({ worktree, scratch: false, cwd: path }), reason);
  }

  const scratch = { worktree: null, scratch: true, cwd: repo };
  assert.equal(await reasonsFor(scratch), "it is not empty");
  assert.equal(await reasonsFor(scratch, [repo]), "a session is in it");
});
