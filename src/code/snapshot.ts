/** A checkout's files as a git tree. It is made in an index of our own, so the checkout's own is only read. */
import { MAX_TRANSFER_BYTES } from "../protocol/limits.ts";
import { removeIfPresent } from "../system/files.ts";
import { entryAt, parentOf, realPath } from "../system/paths.ts";
import { entryIfAny } from "../system/strict_paths.ts";
import { delay } from "../system/waiting.ts";
import { tooLarge } from "./parcel.ts";
import { gitFailure, naming, nulEnded, type RawPath, type Repo, toText } from "./repo.ts";

/** How many paths are looked at on the disk before other work gets a turn. */
const PATHS_AT_ONCE = 500;

/** git rewrites the whole index for a file that changed in the same second, and would each time until that is over. */
const REFRESH_MS = 1000;

/** The entries of `ls-files -v --stage` that are submodules, in conflict, or not watched for changes. */
const UNUSUAL = /(?:^|\0)(?!H 1[02])(\S) (\d+) \w+ (\d)\t([^\0]+)/g;

/** Where a snapshot differs from what git would add. */
export interface SnapshotOptions {
  skip?(path: string): boolean;
  /** Files that count as there while they are not on the disk. */
  pinned?: Entry[];
  /** The trees whose files count even if they are ignored. */
  keep?: string[];
}

/** A file in a tree or an index. */
export interface Entry {
  mode: string;
  id: string;
  path: RawPath;
}

/** Puts entries into an index, and touches no file. The mode `0` removes one. */
export async function setEntries(repo: Repo, entries: Entry[]): Promise<void> {
  if (entries.length === 0) return;
  const input = nulEnded(entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}`));
  await repo.run(["update-index", "-z", "--index-info"], { input });
}

/** A private index that follows a checkout's files. */
export class Snapshot {
  /** The checkout, with this index in place of its own. */
  readonly repo: Repo;
  /** The folders that are repositories of their own, as of the last `update`. */
  nested: string[] = [];
  /** The files that git will not store under their names. */
  refused: string[] = [];
  /** The checkout's own index has a conflict. */
  unmerged = false;
  /** The submodules in that index, checked out or not. */
  readonly submodules: string[] = [];
  #updated = false;
  #refreshedAt = -Infinity;
  #maxBytes = MAX_TRANSFER_BYTES;

  private constructor(checkout: Repo, file: string, private readonly options: SnapshotOptions) {
    this.repo = checkout.with({ GIT_INDEX_FILE: file });
  }

  /** Begins, in `file`, with what the checkout's own index has. */
  static async ofIndex(checkout: Repo, file: string, options: SnapshotOptions = {}): Promise<Snapshot> {
    const snapshot = new Snapshot(checkout, file, options);
    for (const stale of [file, `${file}.lock`]) removeIfPresent(stale);
    const own = entryIfAny(`${checkout.gitDir}/index`);
    if (!own) return snapshot;
    await Deno.copyFile(`${checkout.gitDir}/index`, file);
    // git looks again at the files that are no older than the index, so the copy must not seem newer.
    Deno.utimeSync(file, own.mtime!, own.mtime!);
    await snapshot.#watchEveryFile();
    return snapshot;
  }

  /** The tree of what the index has now. */
  tree(): Promise<string> {
    // A partial clone lacks the files outside its sparse checkout.
    return this.repo.run(["write-tree", "--missing-ok"]);
  }

  /** Takes in the changed, deleted and new files that are not ignored, and returns their paths. */
  async update(maxBytes = MAX_TRANSFER_BYTES): Promise<RawPath[]> {
    this.#maxBytes = maxBytes;
    if (this.#updated) return await this.#followFiles();
    const { pinned = [], keep = [] } = this.options;
    const absent = pinned.filter(({ path }) => !entryAt(`${this.repo.top}/${toText(path)}`));
    await setEntries(this.repo, absent);
    await this.#change(["--skip-worktree"], absent.map(({ path }) => path));
    const changed = await this.#followFiles();
    for (const tree of new Set(keep)) await this.addThoseIn(tree);
    this.#updated = true;
    return changed;
  }

  async #followFiles(): Promise<RawPath[]> {
    const status = ["status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=all"];
    const refreshes = performance.now() - this.#refreshedAt > REFRESH_MS;
    if (refreshes) this.#refreshedAt = performance.now();
    const repo = this.repo.with({ GIT_OPTIONAL_LOCKS: refreshes ? "1" : "0" });
    const changed = (await repo.entries(status)).filter((entry) => entry[1] !== " ");
    const pathsWhere = (test: (entry: RawPath) => boolean) =>
      changed.filter(test).map((entry) => entry.slice(3));
    this.nested = [
      ...this.submodules.filter((path) => entryAt(`${this.repo.top}/${path}/.git`)),
      ...pathsWhere((entry) => entry.endsWith("/")).map((path) => toText(path).slice(0, -1)),
    ];
    const deleted = pathsWhere((entry) => entry[1] === "D");
    await this.#change(["--force-remove"], deleted);
    this.refused = [];
    return [...deleted, ...await this.#add(pathsWhere((entry) => entry[1] !== "D" && !entry.endsWith("/")))];
  }

  /** Takes in the files that `tree` has and that are on the disk, even if they are ignored. */
  async addThoseIn(tree: string): Promise<void> {
    const lacking = ["diff-index", "--cached", "-z", "--name-only", "--no-renames", "--diff-filter=D", tree];
    const present: RawPath[] = [];
    await eachInTurn(await this.repo.entries(lacking), (raw) => {
      const place = `${this.repo.top}/${toText(raw)}`;
      if (entryAt(place)?.isDirectory === false && realPath(parentOf(place)) === parentOf(place)) {
        present.push(raw);
      }
    });
    await this.#add(present);
  }

  /** `git status` passes over files that are marked as unchanged. Only those that are not on the disk stay so. */
  async #watchEveryFile(): Promise<void> {
    const listing = await this.repo.run(["ls-files", "-z", "-v", "--stage"]);
    const [assumed, present]: [RawPath[], RawPath[]] = [[], []];
    await eachInTurn([...listing.matchAll(UNUSUAL)], ([, tag = "", mode, stage, raw = ""]) => {
      if (stage !== "0") this.unmerged = true;
      else if (mode === "160000") this.submodules.push(toText(raw));
      else {
        if (/[a-z]/.test(tag)) assumed.push(raw);
        if (/s/i.test(tag) && entryAt(`${this.repo.top}/${toText(raw)}`)) present.push(raw);
      }
    });
    await this.#change(["--no-assume-unchanged"], assumed);
    await this.#change(["--no-skip-worktree"], present);
    const { skip } = this.options;
    if (!skip) return;
    const all = listing.split("\0").slice(0, -1).map((entry) => entry.slice(entry.indexOf("\t") + 1));
    await this.#change(["--force-remove"], all.filter((raw) => skip(toText(raw))));
  }

  async #add(found: RawPath[]): Promise<RawPath[]> {
    const { skip } = this.options;
    const paths = skip ? found.filter((raw) => !skip(toText(raw))) : found;
    const sizes: [string, number][] = [];
    await eachInTurn(paths.map(toText), (path) => {
      sizes.push([path, entryAt(`${this.repo.top}/${path}`)?.size ?? 0]);
    });
    if (sizes.reduce((sum, [, size]) => sum + size, 0) > this.#maxBytes) {
      const largest = sizes.sort((a, b) => b[1] - a[1]).slice(0, 3).map(([path]) => path);
      const failure = tooLarge(
        `the uncommitted files, of which the largest are ${naming(largest)}, are`,
        false,
      );
      throw failure.withFacts({ ...failure.facts, files: largest });
    }
    const said = await this.#change(["--add", "--remove", "--replace"], paths);
    this.refused.push(...said.matchAll(/^Ignoring path (.*)/gm).map((match) => match[1]!));
    return paths;
  }

  /** Runs `update-index` on some paths, and returns what it says. */
  async #change(options: string[], paths: RawPath[]): Promise<string> {
    if (paths.length === 0) return "";
    const { code, stderr } = await this.repo.attempt(["update-index", ...options, "-z", "--stdin"], {
      input: nulEnded(paths),
    });
    if (code !== 0) throw gitFailure("update-index", stderr);
    return stderr;
  }
}

/** Visits many items without holding up the daemon's other work. */
export async function eachInTurn<T>(items: T[], visit: (item: T) => void): Promise<void> {
  for (const [index, item] of items.entries()) {
    if (index % PATHS_AT_ONCE === PATHS_AT_ONCE - 1) await delay(0);
    visit(item);
  }
}
