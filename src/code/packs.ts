/** Putting git's objects into a parcel, and taking them out of one after git has checked them. */
import { Failure } from "../protocol/failure.ts";
import { MAX_TRANSFER_BYTES } from "../protocol/limits.ts";
import { moveFile } from "../system/files.ts";
import { clip, inertQuote } from "../system/inert_text.ts";
import { entriesIn } from "../system/strict_paths.ts";
import { packLfs, unpackLfs } from "./lfs.ts";
import { type Parcel, type ParcelWriter, type Part, tooLarge } from "./parcel.ts";
import { gitFailure, type Repo } from "./repo.ts";

/** Flaws that old, honest histories have. Every other complaint of git's, such as a path with `.git`, is fatal. */
const HARMLESS = [
  ...["badDate", "badDateOverflow", "badEmail", "badName", "badTimezone", "badFilemode", "missingEmail"],
  ...["missingNameBeforeEmail", "missingSpaceBeforeDate", "missingSpaceBeforeEmail", "missingAuthor"],
  ...["multipleAuthors", "nulInCommit", "zeroPaddedDate", "zeroPaddedFilemode"],
].map((flaw) => `${flaw}=ignore`).join(",");

/** How many of the receiver's commits have their whole trees ruled out. */
const COMPARED_COMMITS = 5;
/** A pack's header and checksum, with no object between them. */
const MAX_EMPTY_PACK_BYTES = 44;

/** What to pack. */
export interface Wanted {
  /** Commits and trees. */
  tips: (string | null | undefined)[];
  /** What the receiver has. Those that this repository lacks count for nothing. */
  haves: string[];
  /** The receiver may lack the history behind its commits. */
  treesOnly?: boolean;
  /** The tree of the checkout's files. */
  work: string;
}

/** The objects of one checkout in a parcel. */
export interface PackedObjects {
  pack: Part;
  lfs: Part[];
}

/** Packs what the receiver lacks. `pointers` are the files whose LFS objects this machine does not have. */
export async function packObjects(
  repo: Repo,
  writer: ParcelWriter,
  { tips, haves, treesOnly, work }: Wanted,
): Promise<PackedObjects & { pointers: string[] }> {
  const [types, stored] = await Promise.all([repo.typesOf(haves), storedBytes(repo)]);
  const ofType = (wanted: string) => [...types].flatMap(([id, type]) => type === wanted ? [id] : []);
  const commits = ofType("commit");
  const had = [
    ...treesOnly ? [] : commits,
    ...commits.slice(0, COMPARED_COMMITS).map((id) => `${id}^{tree}`),
    ...ofType("tree"),
  ];
  const range = [...new Set(tips.filter(Boolean)), ...had.map((name) => `^${name}`), ""].join("\n");
  // Counting takes as long as finding what to pack, so it is done only where the limit is in reach.
  if (stored > MAX_TRANSFER_BYTES) {
    const size = await repo.run(["rev-list", "--objects", "--disk-usage", "--missing=allow-any", "--stdin"], {
      input: range,
    });
    if (Number(size) > MAX_TRANSFER_BYTES) throw tooLarge("the commits and files are", true);
  }
  let pack!: Part;
  const thin = treesOnly ? [] : ["--thin"];
  await repo.online().run(["pack-objects", "--revs", ...thin, "--delta-base-offset", "--stdout", "-q"], {
    input: range,
    output: async (chunks) => pack = await writer.add(chunks),
  });
  return { pack, ...await packLfs(repo, writer, range, work) };
}

/** The same repository, as if it lacked the parents of these commits too. `file` is where that is noted. */
export function withShallow(repo: Repo, commits: string[], file: string): Repo {
  if (commits.length === 0) return repo;
  Deno.writeTextFileSync(file, commits.map((id) => `${id}\n`).join(""));
  return repo.with({ GIT_SHALLOW_FILE: file });
}

async function storedBytes(repo: Repo): Promise<number> {
  const counts = await repo.run(["count-objects", "-v"]);
  if (/^alternate: /m.test(counts)) return Infinity;
  return counts.matchAll(/^size(?:-pack)?: (\d+)/gm).reduce((sum, match) => sum + 1024 * Number(match[1]), 0);
}

/**
 * Has git check a parcel's objects, and puts them into the repository, where no ref names them yet.
 * @throws {Failure} When one is not safe, or anything that `expected` needs is missing. The repository is then as it was.
 */
export async function unpackObjects(
  repo: Repo,
  parcel: Parcel,
  { pack, lfs }: PackedObjects,
  expected: { commits: (string | null | undefined)[]; trees: (string | undefined)[] },
  quarantine: string,
): Promise<void> {
  const held = repo.quarantined(quarantine);
  if (pack.size > MAX_EMPTY_PACK_BYTES) {
    const { code, stderr } = await held.attempt([
      "index-pack",
      "--stdin",
      "--fix-thin",
      `--strict=${HARMLESS}`,
    ], {
      input: parcel.read(pack),
    });
    if (/fsck error/.test(stderr)) {
      const message = `git finds what was sent unsafe, so none of it was used: ${clip(stderr.trim(), 1000)}`;
      throw new Failure("code.unsafe", inertQuote(message));
    }
    if (code !== 0) throw gitFailure("index-pack", stderr);
  }
  const types = await held.typesOf([...expected.commits, ...expected.trees]);
  const lacks = (ids: (string | null | undefined)[], type: string) =>
    ids.some((id) => id && types.get(id) !== type);
  if (lacks(expected.commits, "commit") || lacks(expected.trees, "tree")) {
    throw parcel.invalid("lacks objects that it names");
  }
  await unpackLfs(repo, parcel, lfs, quarantine);
  // git finds a pack by its index, so that comes last.
  const names = entriesIn(`${quarantine}/pack`).map(({ name }) => name)
    .sort((a, b) => Number(a.endsWith(".idx")) - Number(b.endsWith(".idx")));
  Deno.mkdirSync(`${repo.commonDir}/objects/pack`, { recursive: true });
  for (const name of names) {
    await moveFile(`${quarantine}/pack/${name}`, `${repo.commonDir}/objects/pack/${name}`);
  }
}
