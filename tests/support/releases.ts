/**
 * The released versions, built from git history, for tests that mix them with the build under test.
 *
 *     withEachRelease("an upgrade keeps a session", async (world, release) => {
 *       const laptop = scriptedMachine(world, "laptop").use(release.binary);
 *       await laptop.ok(["new", "-n", "job"]);
 *       await laptop.use(world.binary).ok(["daemon", "restart"]);
 *     });
 *
 * A release has its `commit`, its `binary`, and `import(path)`, which loads a module of its source.
 */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { CACHE, capture, deno, ROOT } from "../../scripts/build/project.ts";
import { test } from "./world.ts";

/** Every released commit, oldest first. */
export const RELEASES = ["da53a71306c1090c485cb834d85295dbf43f7f69"];

/**
 * `withEachRelease(name, [options], body)`: a `test` for each release, whose body gets a world and the release.
 * It is skipped where the clone lacks the commit, under CI too.
 */
export function withEachRelease(name, ...rest) {
  const [body, options = {}] = rest.reverse();
  for (const commit of RELEASES) {
    const title = `${name} (${commit.slice(0, 7)})`;
    if (isInClone(commit)) test(title, options, async (world) => await body(world, await built(commit)));
    else Deno.test.ignore(`${title} (this clone lacks the commit: try git fetch --unshallow)`, () => {});
  }
}

/** Whether this clone has the commit. */
export function isInClone(commit) {
  try {
    return new Deno.Command("git", { args: ["cat-file", "-e", commit], cwd: ROOT }).outputSync().success;
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return false;
    throw error;
  }
}

/** Builds a release unless that has been done. A lock makes parallel test files wait for one build. */
export async function built(commit) {
  const folder = join(CACHE, "releases", commit);
  const binary = join(folder, "dist", "acpmux");
  Deno.mkdirSync(join(CACHE, "releases"), { recursive: true });
  using lock = Deno.openSync(`${folder}.lock`, { create: true, write: true });
  await lock.lock(true);
  // The build renames the binary into place last, so an interrupted one is begun again.
  if (!existsSync(binary)) await build(commit, folder);
  return { commit, binary, import: (path) => import(pathToFileURL(join(folder, path)).href) };
}

async function build(commit, folder) {
  if (existsSync(folder)) Deno.removeSync(folder, { recursive: true });
  Deno.mkdirSync(join(folder, ".cache"), { recursive: true });
  const archive = join(folder, ".cache", "source.tar");
  await capture("git", ["archive", "--output", archive, commit], { cwd: ROOT });
  await capture("tar", ["-xf", archive], { cwd: folder });
  // Compressing the runtime is most of a first build, so all builds share the result.
  Deno.mkdirSync(join(CACHE, "runtimes"), { recursive: true });
  Deno.symlinkSync("../../../runtimes", join(folder, ".cache", "runtimes"));
  await deno(["run", "-A", "scripts/build.ts", "--pack", "--skip-try"], undefined, folder);
}
