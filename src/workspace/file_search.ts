/** Finding files in a session's folder by part of their name. */
import type { Git } from "./git.ts";

const MAX_MATCHES = 50;
/** How many entries are looked at in a folder that is no repository. */
const MAX_WALKED = 20_000;

/** The files under a folder: in a repository those that git does not ignore, and elsewhere the nearest. */
export async function listFiles(git: Git, folder: string): Promise<string[]> {
  const { code, stdout } = await git.run(
    folder,
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
  );
  const files = code === 0 && stdout !== "" ? stdout.split("\0").slice(0, -1) : await walk(folder);
  const paths = new Set(files);
  // A folder that is added here is visited too, which adds its own parent.
  for (const path of paths) paths.add(path.slice(0, path.lastIndexOf("/", path.length - 2) + 1));
  paths.delete("");
  return [...paths];
}

/** Links are named but never followed. */
async function walk(top: string): Promise<string[]> {
  const [found, folders] = [[] as string[], [""]];
  for (const folder of folders) {
    try {
      for await (const { name, isDirectory } of Deno.readDir(`${top}/${folder}`)) {
        if (found.push(folder + name + (isDirectory ? "/" : "")) >= MAX_WALKED) return found;
        if (isDirectory && !name.startsWith(".") && name !== "node_modules") folders.push(found.at(-1)!);
      }
    } catch {
      // A folder that cannot be read has nothing to offer.
    }
  }
  return found;
}

/** The paths that hold the query's letters in order, the closest first. Letter case does not count. */
export function bestMatches(paths: string[], query: string): string[] {
  const wanted = query.normalize().toLowerCase();
  return paths.map((path) => ({ path, rank: rankOf(path.normalize().toLowerCase(), wanted) }))
    .filter(({ rank }) => rank < Infinity)
    .sort((a, b) => a.rank - b.rank || a.path.length - b.path.length || (a.path < b.path ? -1 : 1))
    .slice(0, MAX_MATCHES).map(({ path }) => path);
}

function rankOf(path: string, wanted: string): number {
  const nameAt = path.lastIndexOf("/", path.length - 2) + 1;
  if (path === wanted && path.endsWith("/")) return Infinity;
  if (path.startsWith(wanted)) return nameAt <= wanted.length ? 0 : 2;
  if (path.startsWith(wanted, nameAt)) return 1;
  if (path.includes(wanted)) return 3;
  let at = -1;
  return [...wanted].every((letter) => (at = path.indexOf(letter, at + 1)) >= 0) ? 4 : Infinity;
}
