/** Which paths git ignores, in a checkout as it is and as it would be with other files. */
import { writeNewFile } from "../system/chunks.ts";
import { isInside, parentOf, resolveForWrite } from "../system/paths.ts";
import { gitFailure, nulEnded, type RawPath, type Repo, toText } from "./repo.ts";

async function checkIgnore(repo: Repo, paths: RawPath[], ...options: string[]): Promise<RawPath[]> {
  if (paths.length === 0) return [];
  // `./` keeps a name from being read as a pathspec with magic.
  const input = nulEnded(paths.map((path) => `./${path}`));
  const { code, stdout, stderr } = await repo.attempt(["check-ignore", ...options, "-z", "--stdin"], {
    input,
  });
  if (code > 1) throw gitFailure("check-ignore", stderr);
  return stdout.split("\0").slice(0, -1).map((path) => path.slice(2));
}

/** Those that are ignored and untracked now. git gives up at a path behind a link or in a submodule, so none is asked about. */
export function ignoredNow(repo: Repo, paths: RawPath[], submodules: string[]): Promise<RawPath[]> {
  const plain = paths.filter((raw) => {
    const [path, folder] = [toText(raw), parentOf(`${repo.top}/${toText(raw)}`)];
    return resolveForWrite(folder) === folder &&
      !submodules.some((inner) => path !== inner && isInside(path, inner));
  });
  return checkIgnore(repo.at(repo), plain);
}

/** Those that the `.gitignore` files of `tree` would ignore. `folder` is an unused path, where those are laid out. */
export async function ignoredUnder(
  repo: Repo,
  tree: string,
  paths: RawPath[],
  folder: string,
): Promise<RawPath[]> {
  if (paths.length === 0) return [];
  const above = new Set(
    paths.flatMap((path) => path.split("/").map((_, depth, names) => names.slice(0, depth).join("/"))),
  );
  Deno.mkdirSync(folder);
  const listing = await repo.run(["ls-tree", "-r", "-z", tree]);
  for (
    const [, id, within = ""] of listing.matchAll(/(?<=^|\0)100\d+ blob (\w+)\t(?:([^\0]+)\/)?\.gitignore\0/g)
  ) {
    if (!above.has(within)) continue;
    Deno.mkdirSync(`${folder}/${toText(within)}`, { recursive: true });
    await repo.run(["cat-file", "blob", id!], {
      output: (chunks) => writeNewFile(`${folder}/${toText(within)}/.gitignore`, chunks),
    });
  }
  return await checkIgnore(repo.at({ ...repo, top: folder }), paths, "--no-index");
}
