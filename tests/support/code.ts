/** A repository on `laptop`, and sessions that get a copy of it: there, or on the peer `box`. */
import { readFileSync } from "node:fs";
import { repository, sh } from "./git.ts";
import { needs, test } from "./world.ts";

/** Two linked machines whose default agent is the demo, with a repository at `~/work/app` on `laptop`. */
export async function codeWorld(world, { remote = true, config = {}, link = true } = {}) {
  const laptop = world.machine("laptop", { config: { defaultHarness: "demo" } });
  const peerPolicies = ["ask", "deny-all", "approve-all"];
  const box = remote
    ? world.machine("box", { config: { defaultHarness: "demo", peerPolicies, ...config } })
    : laptop;
  if (remote && link) await world.link(laptop, box);
  laptop.write(".gitconfig", "[user]\n\tname = Test User\n\temail = test@example.com\n");
  laptop.write("work/app/.gitignore", ".env\nbuild\n");
  const repo = await repository(laptop, "work/app");
  const inRepo = { cwd: repo };
  const where = remote ? ["--host", "box"] : [];
  return {
    world,
    laptop,
    box,
    repo,
    inRepo,
    where,
    /** Runs a shell line in the repository, or in the folder `cwd`. */
    here: (line, cwd = repo) => sh(laptop, cwd, line),
    /** Runs a shell line in a session's folder, behind its agent's back. */
    there: ({ cwd }, line) => sh(box, cwd, line),
    /** Starts a session with a copy of the repository. */
    start: (name, ...flags) =>
      laptop.json(["new", ...where, "--sync", "-n", name, "--policy", "approve-all", ...flags], inRepo),
    /** Has the agent run a shell line, as a turn. */
    async turn({ ref }, line) {
      const { reply } = await laptop.json(["send", ref, `shell ${line}`]);
      if (reply !== "It completed.") throw new Error(`${line}: ${await laptop.ok(["log", ref])}`);
    },
    json: (args, options) => laptop.json(args, { ...inRepo, ...options }),
    refused: (args, options) => laptop.refused(args, { ...inRepo, ...options }),
  };
}

/** A test of `codeWorld`, with its sessions on a peer. */
export function codeTest(name, ...rest) {
  const [body, { programs = [], ...options } = {}] = rest.reverse();
  test(name, needs("git", ...programs), async (world) => await body(await codeWorld(world, options)));
}

/** The same test twice: with its sessions here, and on a peer. */
export function codeTestTwice(name, body) {
  for (const remote of [false, true]) {
    codeTest(`${name} (${remote ? "on a host" : "here"})`, { remote }, body);
  }
}

/** A shell line that prints every file below the folder, with its mode and its hash or its link's target. */
export const LISTING =
  `find . -name .git -prune -o -type l -printf '%p -> %l\\n' -o -type f -perm -100 -printf 'x %p\\n' | LC_ALL=C sort; ` +
  `find . -name .git -prune -o -type f -print0 | LC_ALL=C sort -z | xargs -0r sha1sum`;

/** A shell line that prints all that a start must leave alone. */
export const GIT_STATE =
  "git rev-parse HEAD; git for-each-ref; git stash list; sha1sum .git/index .git/config";

export const read = (path) => readFileSync(path, "utf8");
