/** What differs between two trees. */
import type { ChangedFile } from "../protocol/code_shapes.ts";
import { type RawPath, type Repo, toText, under } from "./repo.ts";

const STATUSES: Record<string, string> = { A: "added", D: "deleted", R: "renamed" };
const COMPARE = ["diff-tree", "-r", "--no-ext-diff", "--no-textconv"];

/** Two states of the checkout at `path` in a folder. */
export interface Comparison {
  repo: Repo;
  path: string;
  from: string;
  to: string;
  /** Compares only what is in this folder of the checkout. */
  within?: string;
}

/** One path that differs, with what it becomes. A deleted one has the mode `000000`. */
export interface TreeChange {
  path: RawPath;
  status: string;
  /** Its mode before, and after. */
  former: string;
  mode: string;
  id: string;
}

const pathspec = (within?: string) => within ? ["--", `:(literal)${within}`] : [];

/** The paths that differ, with no search for renames. */
export async function treeChanges(repo: Repo, from: string, to: string): Promise<TreeChange[]> {
  if (from === to) return [];
  const listing = await repo.run([...COMPARE, "-z", "--no-renames", from, to]);
  return [...listing.matchAll(/:(\d+) (\d+) \w+ (\w+) (\w)\0([^\0]+)\0/g)]
    .map((match) => ({
      former: match[1]!,
      mode: match[2]!,
      id: match[3]!,
      status: match[4]!,
      path: match[5]!,
    }));
}

/** The files that differ, with their counts of lines. */
export async function changedFiles(comparisons: Comparison[]): Promise<ChangedFile[]> {
  const all: ChangedFile[][] = [];
  for (const { repo, path: prefix, from, to, within } of comparisons.filter(({ from, to }) => from !== to)) {
    const fields =
      (await repo.entries([...COMPARE, "-z", "-M", "--raw", "--numstat", from, to, ...pathspec(within)]))
        .values();
    const nextPath = () => under(prefix, toText(fields.next().value!));
    const files: ChangedFile[] = [];
    let counted = 0;
    // Every file's raw line comes first, and then every file's counts, in the same order.
    for (const field of fields) {
      if (field.startsWith(":")) {
        const letter = field.split(" ")[4]![0]!;
        const former = letter === "R" ? nextPath() : undefined;
        files.push({
          path: nextPath(),
          status: STATUSES[letter] ?? "modified",
          added: 0,
          removed: 0,
          from: former,
        });
        continue;
      }
      const [file, [added, removed]] = [files[counted++]!, field.split("\t")];
      Object.assign(
        file,
        added === "-" ? { binary: true } : { added: Number(added), removed: Number(removed) },
      );
      // A rename's two paths follow its counts.
      for (let skipped = 0; file.from !== undefined && skipped < 2; skipped++) fields.next();
    }
    all.push(files);
  }
  return all.flat();
}

/** Hands `output` the patch of each comparison in turn. Together they are one that `git apply` takes at the top. */
export async function writePatch(
  comparisons: Comparison[],
  output: (chunks: AsyncIterable<Uint8Array>) => Promise<void>,
): Promise<void> {
  for (const { repo, path, from, to, within } of comparisons.filter(({ from, to }) => from !== to)) {
    // The lines of a rename do not get the prefix.
    const options = path === ""
      ? ["-M"]
      : ["--no-renames", `--src-prefix=a/${path}/`, `--dst-prefix=b/${path}/`];
    await repo.run([...COMPARE, "-p", "--binary", ...options, from, to, ...pathspec(within)], { output });
  }
}
