/** Merging the user's later changes into a session's folder. */
import { isProjectSetting, mustBeHeldBack } from "../agents/project_settings.ts";
import type { ChangedFile } from "../protocol/code_shapes.ts";
import { failedWith } from "../protocol/failure.ts";
import { changedFiles, treeChanges } from "./changes.ts";
import { ignoring, versionAt, versionOf, writeCopy } from "./copied_files.ts";
import { holdBack } from "./held_back.ts";
import { EXCLUDES } from "./incoming.ts";
import { keeping, updateRefs } from "./ledger.ts";
import type { CopiedFile, SentCheckout, SentWork } from "./manifest.ts";
import { checkWritable, conflictIn, mergeTrees, planMerge } from "./merge.ts";
import { unpackObjects } from "./packs.ts";
import type { Parcel } from "./parcel.ts";
import { toText, under } from "./repo.ts";
import type { TemporaryFolder } from "./temporary_folder.ts";
import type { TrackedCheckout, TrackedFolder } from "./tracked_folder.ts";
import { type Rewrite, rewrite, snapshotToRewrite } from "./undo.ts";

/** How a parcel is merged. */
export interface MergeIn {
  /** The key of the checkout that it comes from. */
  source: string;
  markers: boolean;
  /** The folder's hooks and settings are not to be obeyed. */
  untrusted: boolean;
  temp: TemporaryFolder;
  /** Called once it is known that files will change, and before any does. */
  beforeWriting(): Promise<void>;
}

/** What a merge has done. */
interface MergedIn {
  files: ChangedFile[];
  conflicts: string[];
  /** The hooks and settings that an untrusted folder then has. */
  settings: string[];
  /** The files in which the agent's changes are gone, as when the user has applied and then dropped them. */
  reverted: string[];
  /** A sentence for each copied file that could not be written. */
  unwritten: string[];
  /** The number of the checkpoint that has the files as they were, if any has changed. */
  checkpoint?: number;
}

/** Merges, three-way. */
export async function mergeIn(
  folder: TrackedFolder,
  parcel: Parcel,
  work: SentWork,
  { source, markers, untrusted, temp, beforeWriting }: MergeIn,
): Promise<MergedIn> {
  const plans: (Rewrite & { sent: SentCheckout; common: string })[] = [];
  const conflicts: string[] = [];
  for (const checkout of folder.checkouts) {
    const sent = work.checkouts.find(({ path }) => path === checkout.path);
    if (!sent) continue;
    const { repo, path, entry: { marks } } = checkout;
    await unpackObjects(repo.bare, parcel, sent, { commits: [sent.head], trees: [sent.work] }, temp.next());
    const [snapshot, common] = [
      await snapshotToRewrite(folder, checkout, temp, true),
      marks.common[source] ?? marks.base,
    ];
    const merged = await planMerge(
      snapshot,
      common,
      { tree: sent.work, label: "yours" },
      "session",
      () => temp.next(),
    );
    await checkWritable(snapshot.repo, await treeChanges(snapshot.repo, merged.ours, merged.tree));
    conflicts.push(...merged.conflicts.map((file) => under(path, toText(file))));
    plans.push({ checkout, snapshot, from: merged.ours, to: merged.tree, sent, common });
  }
  const copies = await changedCopies(
    folder,
    work.copies.filter(({ path }) => !untrusted || !mustBeHeldBack(path)),
  );
  conflicts.push(...copies.filter(({ clashes }) => clashes).map(({ file }) => file.path));
  if (conflicts.length > 0 && !markers) throw conflictIn(conflicts);

  const files = await changedFiles(
    plans.map(({ checkout, snapshot, from, to }) => ({ repo: snapshot.repo, path: checkout.path, from, to })),
  );
  const before = await folder.trees();
  const agents = files.length > 0 ? await changedFiles(folder.compare(before)) : [];
  const checkpoint = files.length > 0 ? await folder.saveCheckpoint(before) : undefined;
  if (files.length + copies.length > 0) await beforeWriting();
  const settings = await rewrite(plans, folder.cwd, untrusted && files.length + copies.length > 0);
  const { written, unwritten } = await writeCopies(folder, parcel, copies);
  files.push(...written);
  const wasBack = new Set<string>();
  for (const { checkout, sent, common } of plans) {
    const { repo, path, entry } = checkout;
    const { marks } = entry;
    const tree = before[folder.ledger.checkouts.indexOf(entry)]!;
    if ([marks.base, marks.returned, common].includes(tree)) wasBack.add(path);
    // The user's side gets the user's own changes, and not those of the agent's that an apply has put beside them.
    const own = await mergeTrees(repo, common, { tree: marks.base, label: "base" }, {
      tree: sent.work,
      label: "yours",
    }, temp.next());
    entry.marks = {
      ...marks,
      base: own.conflicts.length > 0 ? sent.work : own.tree,
      common: { ...marks.common, [source]: sent.work },
    };
    delete entry.pulls?.[source];
    await updateRefs(repo, keeping(folder.id, [entry.marks.base, sent.work]));
    if (sent.head !== null) await fastForward(checkout, sent.head);
    // A file that is held back is the user's alone, and the index may only now have an entry for it.
    if (entry.heldBack?.length) entry.heldBack = (await holdBack(checkout, sent.work)).held;
    // A copied file that git now tracks is an ordinary one.
    for (const change of await treeChanges(repo, common, sent.work)) {
      if (change.status === "A") delete folder.ledger.copied[under(path, toText(change.path))];
    }
  }
  if (plans.some(({ common, sent }) => common !== sent.work)) folder.ledger.epoch = crypto.randomUUID();
  folder.save();
  const after = await folder.trees();
  for (const [at, entry] of folder.ledger.checkouts.entries()) {
    if (wasBack.has(entry.path)) entry.marks = { ...entry.marks, returned: after[at] };
  }
  folder.save();
  const pathsOf = (changed: ChangedFile[]) => new Set(changed.map(({ path }) => path));
  const remaining = pathsOf(agents.length > 0 ? await changedFiles(folder.compare(after)) : []);
  return {
    files,
    conflicts,
    checkpoint,
    unwritten,
    reverted: [...pathsOf(agents).intersection(pathsOf(files)).difference(remaining)],
    settings: [...settings, ...untrusted ? work.copies.map(({ path }) => path).filter(isProjectSetting) : []],
  };
}

/** A copy that differs from the session's. It `clashes` if that is not the version which was sent before. */
interface ChangedCopy {
  file: CopiedFile;
  clashes: boolean;
  isNew: boolean;
}

async function changedCopies({ top, ledger: { copied } }: TrackedFolder, files: CopiedFile[]) {
  const changed: ChangedCopy[] = [];
  for (const file of files) {
    const [sent, there] = [
      Object.hasOwn(copied, file.path) ? copied[file.path] : null,
      await versionAt(`${top}/${file.path}`),
    ];
    if (versionOf(file) === there || versionOf(file) === sent && there !== null) continue;
    changed.push({ file, clashes: there !== null && there !== sent, isNew: there === null });
  }
  return changed;
}

/** Writes the copies. The other files have been merged by now, so one that has no place is only left out. */
async function writeCopies(folder: TrackedFolder, parcel: Parcel, copies: ChangedCopy[]) {
  const [written, unwritten]: [ChangedFile[], string[]] = [[], []];
  const placeOf = ({ file, clashes }: ChangedCopy) => clashes ? `${file.path}~yours` : file.path;
  const known = new Set(Object.keys(folder.ledger.copied));
  noteCopies(folder, copies.map((copy) => ({ ...copy.file, path: placeOf(copy) })));
  for (const copy of copies) {
    const [{ file, clashes, isNew }, path] = [copy, placeOf(copy)];
    try {
      await writeCopy(parcel, folder.top, { ...file, path }, true);
      folder.ledger.copied[file.path] = versionOf(file);
      written.push({ path, status: isNew || clashes ? "added" : "modified", added: 0, removed: 0 });
    } catch (error) {
      if (!failedWith(error, "code.unsafe", "archive.invalid")) throw error;
      if (!known.has(path)) delete folder.ledger.copied[path];
      unwritten.push(error.message);
    }
  }
  return { written, unwritten };
}

/** Keeps copied files out of the snapshots, and out of the agent's `git add`, before they are written. */
function noteCopies(folder: TrackedFolder, files: CopiedFile[]): void {
  const { copied, checkouts } = folder.ledger;
  const added = files.filter(({ path }) => !Object.hasOwn(copied, path));
  if (added.length === 0) return;
  for (const file of added) copied[file.path] = versionOf(file);
  folder.save();
  for (const { path, gitDir } of checkouts) {
    Deno.writeTextFileSync(`${gitDir}/${EXCLUDES}`, ignoring(path, added), { append: true });
  }
}

/** Moves the session's branch on to the user's later commit, unless the agent has committed or staged its own. */
async function fastForward({ repo, entry }: TrackedCheckout, head: string): Promise<void> {
  const old = await repo.commit("HEAD");
  if (entry.plain || old === head || old !== null && !await repo.isAncestor(old, head)) return;
  const staged = (await repo.attempt(["write-tree"])).stdout.trim();
  const moved = staged === entry.sentIndex
    ? await repo.attempt(["read-tree", "--reset", head])
    : await repo.attempt(["read-tree", "-m", "-i", old ?? await repo.emptyTree(), head]);
  if (moved.code !== 0) return;
  await repo.run(["update-ref", "-m", "acpmux sync", "HEAD", head, old ?? ""]);
  Object.assign(entry, {
    sentHead: head,
    sentIndex: undefined,
    marks: { ...entry.marks, returnedHead: head },
  });
}
