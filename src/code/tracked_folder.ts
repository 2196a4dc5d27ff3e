/** A folder that acpmux made for a session: its files as trees, now and at each checkpoint. */
import { Failure } from "../protocol/failure.ts";
import { MAX_PULLS } from "../protocol/methods/code.ts";
import type { Session } from "../protocol/shapes.ts";
import type { Home } from "../system/home.ts";
import { entryAt, isFolder, realPath } from "../system/paths.ts";
import { TaskQueue } from "../system/task_queue.ts";
import type { Git } from "../workspace/git.ts";
import type { OwnedBy } from "../workspace/own_folder.ts";
import { changedFiles, type Comparison } from "./changes.ts";
import { type Checkout, leftOut } from "./checkouts.ts";
import {
  addCheckpoint,
  type Checkpoint,
  keeping,
  type Ledger,
  type LedgerCheckout,
  ledgerFolder,
  loadCheckpoints,
  loadLedger,
  saveLedger,
  updateRefs,
} from "./ledger.ts";
import { naming, Repo, under } from "./repo.ts";
import { versionAt } from "./copied_files.ts";
import { sideWorkOf } from "./side_work.ts";
import { Snapshot, type SnapshotOptions } from "./snapshot.ts";
import { EMPTY_TREE, emptyMarks, firstCheckouts } from "./first_checkouts.ts";

/** A checkpoint holds up the next prompt, and doubles what it stores, so none is taken of more new bytes than this. */
const MAX_CHECKPOINT_BYTES = 2 ** 30;

/** One checkout of the folder, with what the ledger has of it. */
export interface TrackedCheckout extends Checkout {
  entry: LedgerCheckout;
}

const MAX_RETURNED_HEADS = 100;

type Totals = NonNullable<Session["changes"]>;

/** A private index, and the state of the checkout's own when it was copied from that. */
interface Follower {
  snapshot: Snapshot;
  stamp: string;
  tree?: string;
}

/** Use it inside `exclusively`. */
export class TrackedFolder {
  /** The repositories in it that it does not track, and the files that git refuses, as of the last `trees`. */
  nested: string[] = [];
  refused: string[] = [];
  readonly #lock = new TaskQueue();
  readonly #followers = new Map<string, Follower>();
  /** The trees that are known to have refs. */
  readonly #kept = new Set<string>();
  #last?: Checkpoint;
  #totals?: { key: string; value: Totals };

  private constructor(
    readonly id: string,
    /** The folder in it that the agent runs in. */
    readonly cwd: string,
    private readonly folder: string,
    readonly ledger: Ledger,
    readonly git: Git,
  ) {
    this.#last = loadCheckpoints(folder).findLast(({ place }) => place !== null);
  }

  /** Opens a session's folder. A worktree or a scratch folder gets its ledger the first time. */
  static async open(spec: OwnedBy, home: Home, git: Git): Promise<TrackedFolder> {
    const folder = ledgerFolder(home, spec.id);
    const ledger = loadLedger(folder) ??
      { checkouts: await firstCheckouts(spec, folder, git), copied: {}, epoch: "", earlierTurns: 0 };
    const tracked = new TrackedFolder(spec.id, spec.cwd, folder, ledger, git);
    if (!entryAt(`${folder}/ledger.json`)) tracked.save();
    return tracked;
  }

  get top(): string {
    return this.ledger.checkouts[0]!.top;
  }

  get checkouts(): TrackedCheckout[] {
    return this.ledger.checkouts.map((entry) => ({
      path: entry.path,
      plain: entry.plain,
      repo: new Repo(this.git, entry),
      entry,
    }));
  }

  /** Whether somebody has removed the folder, which the last checkpoint can then bring back. */
  get isGone(): boolean {
    return !entryAt(this.top);
  }

  /** Runs a task while no other uses the folder. */
  exclusively<T>(task: () => Promise<T>): Promise<T> {
    return this.#lock.run(task);
  }

  /** Stores the ledger, after a change to it. */
  save(): void {
    saveLedger(this.folder, this.ledger);
    this.#followers.clear();
  }

  /** What the ledger has of a checkout; nothing of a repository that the agent has made. */
  readonly entryOf = ({ repo }: Checkout): LedgerCheckout | undefined =>
    this.ledger.checkouts.find(({ gitDir }) => gitDir === repo.gitDir);

  /** How a snapshot of one of its checkouts, or of a repository that the agent has made in it, is taken. */
  optionsFor(checkout: Checkout): SnapshotOptions {
    const [{ path }, entry] = [checkout, this.entryOf(checkout)];
    const { copied } = this.ledger;
    const skip = Object.keys(copied).length > 0
      ? (file: string) => Object.hasOwn(copied, under(path, file))
      : undefined;
    // A file that the user has too must not seem deleted because it has come to be ignored.
    return {
      skip,
      pinned: entry?.heldBack,
      keep: entry && [entry.marks.base, ...Object.values(entry.marks.common)],
    };
  }

  /** The files of each checkout as they are now. One that the agent has removed has none. */
  async trees(): Promise<string[]> {
    const trees = await this.#take();
    await this.keep(trees);
    return trees;
  }

  async #take(limit?: number): Promise<string[]> {
    if (!isFolder(this.top) || realPath(this.top) !== this.top) {
      throw new Failure("cwd.unusable", `the session's folder ${this.top} is gone`, {
        cwd: this.top,
        restorable: this.isGone,
      });
    }
    const [trees, nested, refused]: [string[], string[], string[]] = [[], [], []];
    for (const [at, checkout] of this.checkouts.entries()) {
      const { path, repo } = checkout;
      if (realPath(repo.top) !== repo.top) {
        trees.push(await repo.bare.emptyTree());
        continue;
      }
      const follower = await this.#follow(checkout, at, limit);
      trees.push(follower.tree!);
      nested.push(...follower.snapshot.nested.map((inner) => under(path, inner)));
      refused.push(...follower.snapshot.refused.map((file) => under(path, file)));
    }
    this.nested = nested.filter((inner) => !this.ledger.checkouts.some(({ path }) => path === inner));
    this.refused = refused;
    return trees;
  }

  /** What the last `trees` has left out. */
  get warnings(): string[] {
    return [
      ...leftOut(this.nested, "repositories that were made in the session's folder"),
      ...leftOut(this.refused, "files whose names git refuses"),
    ];
  }

  /** Keeps a tree of each checkout from git's garbage collection. */
  async keep(trees: string[]): Promise<void> {
    for (const [at, { repo, path }] of this.checkouts.entries()) {
      const key = `${trees[at]} ${path}`;
      if (this.#kept.has(key)) continue;
      await updateRefs(repo.bare, keeping(this.id, [trees[at]]));
      this.#kept.add(key);
    }
  }

  /** Takes the checkpoint before or after a turn. @throws After noting that there is none. */
  async checkpoint(turn: number, edge: "before" | "after"): Promise<Totals> {
    let trees: string[] | null = null;
    try {
      const taken = await this.#take(MAX_CHECKPOINT_BYTES);
      const [totals] = await Promise.all([this.totals(taken), this.keep(taken)]);
      trees = taken;
      return totals;
    } finally {
      const checkpoint = this.#describe(2 * turn - Number(edge === "before"), trees);
      if (JSON.stringify({ ...checkpoint, place: 0 }) !== JSON.stringify({ ...this.#last, place: 0 })) {
        addCheckpoint(this.folder, checkpoint);
        this.#last = checkpoint;
      }
    }
  }

  /** Saves trees that are about to be replaced, and returns the number of their checkpoint. */
  async saveCheckpoint(trees: string[]): Promise<number> {
    await this.keep(trees);
    addCheckpoint(this.folder, this.#describe(null, trees));
    return loadCheckpoints(this.folder).length;
  }

  /** The checkpoint with this number, the latest, or the one before or after a turn. */
  checkpointAt(
    where: number | "latest" | { turn: number; edge: "before" | "after" },
  ): Checkpoint & { trees: string[] } {
    const all = loadCheckpoints(this.folder);
    const missing = (why: string) => new Failure("checkpoint.not_found", why);
    if (where === "latest") {
      const sent = this.ledger.checkouts.map(({ marks }) => marks.base);
      const found = all.findLast(({ trees }) => trees && trees[0] !== EMPTY_TREE) ??
        this.#describe(null, sent);
      return { ...found, trees: found.trees! };
    }
    if (typeof where === "number") {
      const found = all[where - 1];
      if (!found?.trees) throw missing(`there is no checkpoint ${where}`);
      return { ...found, trees: found.trees };
    }
    const { turn, edge } = where;
    if (turn <= this.ledger.earlierTurns) {
      throw missing(`turn ${turn} was before the session came here, and its checkpoints stayed behind`);
    }
    const found = all.findLast(({ place }) =>
      place !== null && place <= 2 * turn - Number(edge === "before")
    );
    // A scratch folder has no checkpoint for as long as it is empty.
    const [first] = this.ledger.checkouts;
    const empty = { place: 0, trees: [EMPTY_TREE], epoch: "", marks: [emptyMarks()] };
    const checkpoint = found ?? (first?.plain ? empty : undefined);
    if (!checkpoint?.trees) throw missing(`no checkpoint could be taken ${edge} turn ${turn}`);
    return { ...checkpoint, trees: checkpoint.trees };
  }

  /** Each checkout, from one list of trees to another. By default it is from the user's own side. */
  compare(to: string[], from = this.ledger.checkouts.map(({ marks }) => marks.base)): Comparison[] {
    return this.checkouts.map(({ repo, path }, at) => ({
      repo: realPath(repo.top) === repo.top ? repo : repo.bare,
      path,
      from: from[at]!,
      to: to[at]!,
    }));
  }

  /** How much these trees differ from the user's own side. */
  async totals(trees: string[]): Promise<Totals> {
    const comparisons = this.compare(trees);
    const key = String(comparisons.map(({ from, to }) => from + to));
    if (this.#totals?.key !== key) {
      const files = await changedFiles(comparisons);
      const sum = (lines: "added" | "removed") => files.reduce((sum, file) => sum + file[lines], 0);
      this.#totals = { key, value: { files: files.length, added: sum("added"), removed: sum("removed") } };
    }
    return this.#totals.value;
  }

  /** Notes that these files are safe elsewhere: if in the checkout `key`, `merged` into its own or else in a commit. */
  async noteReturned(
    returned: { path: string; work: string; head: string | null; commit?: string }[],
    key = "",
    merged = false,
  ): Promise<void> {
    for (const { repo, path, entry } of this.checkouts) {
      const { work, commit, head = null } = returned.find((checkout) => checkout.path === path) ?? {};
      if (work === undefined) continue;
      const types = await repo.bare.typesOf([work, head]);
      // The folder of a move may have had a repository that the agent made in it.
      if (types.get(work) !== "tree" || head !== null && types.get(head) !== "commit") continue;
      await updateRefs(repo.bare, keeping(this.id, [work]));
      const common = { ...entry.marks.common, ...merged && { [key]: work } };
      const earlier = (entry.pulls?.[key] ?? []).filter((pull) => pull.commit !== commit);
      const pulls = merged ? [] : [...earlier, ...commit ? [{ work, head, commit }] : []];
      if (key) entry.pulls = { ...entry.pulls, [key]: pulls.slice(-MAX_PULLS) };
      entry.returnedHeads = [...new Set([...entry.returnedHeads ?? [], ...head && !merged ? [head] : []])]
        .slice(-MAX_RETURNED_HEADS);
      entry.marks = { ...entry.marks, common, returned: work, returnedHead: head };
    }
    saveLedger(this.folder, this.ledger);
  }

  /** What of its work has not come back, in a few words; null when all has. */
  async unreturned(): Promise<string | null> {
    const trees = isFolder(this.top) ? await this.trees() : [];
    const made: string[] = [];
    for (const [at, { repo, path, entry: { marks, plain, known } }] of this.checkouts.entries()) {
      const tree = trees[at] ?? marks.base;
      // A fork or a move has carried along a repository that the agent had made.
      if (at > 0 && known?.length === 0 && marks.base === EMPTY_TREE && marks.returned === undefined) {
        made.push(path);
        continue;
      }
      if (![marks.returned, marks.base, ...Object.values(marks.common)].includes(tree)) {
        const files = await changedFiles([{
          repo: repo.bare,
          path,
          from: marks.returned ?? marks.base,
          to: tree,
        }]);
        return `its changes to ${naming(files.map(({ path }) => path), 3)} have not come back`;
      }
      const head = plain || !entryAt(repo.gitDir) ? null : await repo.withoutFiles.commit("HEAD");
      const { returnedHead } = marks;
      if (head !== null && !(returnedHead !== null && await repo.bare.isAncestor(head, returnedHead))) {
        return "its commits have not come back";
      }
    }
    const others = [
      ...trees.length > 0 ? [...made, ...this.nested, ...this.refused] : [],
      ...await this.sideWork(),
    ];
    return others.length > 0 ? `it has ${naming(others, 3)}, which apply cannot bring back` : null;
  }

  /** The branches that a copy has been on and the stashes made there, as far as they hold what has not come back. */
  async sideWork(): Promise<string[]> {
    const found: string[] = [];
    for (
      const checkout of this.checkouts.filter(({ entry }) =>
        entry.known && !entry.plain && entryAt(entry.gitDir)
      )
    ) {
      found.push(
        ...(await sideWorkOf(checkout.repo.withoutFiles, checkout.entry)).map((what) =>
          checkout.path === "" ? what : `${what} in ${checkout.path}`
        ),
      );
    }
    return found;
  }

  /** The files of `--copy` that are no longer as they were sent. */
  async changedCopies(): Promise<string[]> {
    const changed: string[] = [];
    for (const [path, version] of Object.entries(this.ledger.copied)) {
      if (![null, version].includes(await versionAt(`${this.top}/${path}`))) changed.push(path);
    }
    return changed;
  }

  #describe(place: number | null, trees: string[] | null): Checkpoint {
    const { epoch, checkouts } = this.ledger;
    return { place, trees, epoch, marks: checkouts.map(({ marks }) => marks) };
  }

  /** Brings a checkout's private index up to date. It begins again whenever git's view of the files may have changed. */
  async #follow(checkout: TrackedCheckout, at: number, limit?: number): Promise<Follower> {
    const { path, repo } = checkout;
    const own = entryAt(`${repo.gitDir}/index`);
    const stamp = `${own?.ino} ${own?.size} ${own?.mtime?.getTime()}`;
    const known = this.#followers.get(path);
    const reused = known?.stamp === stamp ? known : undefined;
    // One that fails half way is not used again.
    this.#followers.delete(path);
    const follower = reused ??
      {
        stamp,
        snapshot: await Snapshot.ofIndex(repo, `${this.folder}/index-${at}`, this.optionsFor(checkout)),
      };
    const changed = await follower.snapshot.update(limit);
    if (reused && changed.some((file) => /(^|\/)\.gitignore$/.test(file))) {
      return await this.#follow(checkout, at, limit);
    }
    if (!reused || changed.length > 0) follower.tree = await follower.snapshot.tree();
    this.#followers.set(path, follower);
    return follower;
  }
}
