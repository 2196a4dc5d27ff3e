/** Putting a session's files back as they were at a checkpoint. */
import { mustBeHeldBack } from "../agents/project_settings.ts";
import type { ChangedFile } from "../protocol/code_shapes.ts";
import { Failure } from "../protocol/failure.ts";
import { destinationOf, entryIfAny } from "../system/strict_paths.ts";
import { removeIfEmpty } from "../system/files.ts";
import { realPath } from "../system/paths.ts";
import { ignoredUnder } from "./ignore_rules.ts";
import { changedFiles, treeChanges } from "./changes.ts";
import { holdBack } from "./held_back.ts";
import type { Checkpoint } from "./ledger.ts";
import { avoidObstacles, writeFiles } from "./merge.ts";
import { naming, toText, under } from "./repo.ts";
import { setEntries, Snapshot } from "./snapshot.ts";
import type { TemporaryFolder } from "./temporary_folder.ts";
import type { TrackedCheckout, TrackedFolder } from "./tracked_folder.ts";

/** One checkout's files, and what they are to become. */
export interface Rewrite {
  checkout: TrackedCheckout;
  snapshot: Snapshot;
  from: string;
  to: string;
}

/** Makes the folder of a checkout again if the agent has removed it, and takes a snapshot of it. */
export async function snapshotToRewrite(
  folder: TrackedFolder,
  checkout: TrackedCheckout,
  temp: TemporaryFolder,
  quarantined: boolean,
): Promise<Snapshot> {
  const { repo } = checkout;
  if (destinationOf(repo.top) !== repo.top) {
    throw new Failure("cwd.unusable", `a link has taken the place of ${repo.top}`, { cwd: repo.top });
  }
  if (!entryIfAny(repo.top)) {
    Deno.mkdirSync(repo.top, { recursive: true });
    Deno.writeTextFileSync(`${repo.top}/.git`, `gitdir: ${repo.gitDir}\n`);
  }
  const options = folder.optionsFor(checkout);
  return quarantined
    ? await Snapshot.ofIndex(repo.quarantined(temp.next()), temp.next(), { ...options, skip: undefined })
    : await Snapshot.ofIndex(repo, temp.next(), options);
}

/** Writes the files, and keeps the agent's own folder `cwd`. Where they are `untrusted`, those that an agent would obey stay off the disk, and all such are returned. */
export async function rewrite(rewrites: Rewrite[], cwd: string, untrusted: boolean): Promise<string[]> {
  // git removes a folder that it has emptied. An empty one inside prevents that, and is no file to git.
  const pin = `${cwd}/.acpmux-${crypto.randomUUID()}`;
  if (realPath(cwd) === cwd) Deno.mkdirSync(pin);
  using _pinned = { [Symbol.dispose]: () => void removeIfEmpty(pin) };
  const settings: string[] = [];
  for (const { checkout, snapshot, from, to } of rewrites) {
    const { path, entry } = checkout;
    await writeFiles(
      snapshot.repo,
      from,
      to,
      untrusted ? (file) => mustBeHeldBack(under(path, file)) : undefined,
    );
    if (!untrusted) continue;
    const found = await holdBack({ path, repo: checkout.repo.with(snapshot.repo.objectsEnv) }, to);
    entry.heldBack = found.held;
    settings.push(...found.settings);
  }
  return settings;
}

/** Restores a checkpoint, after saving the files as they are. Returns what changed, and the number of that checkpoint. */
export async function restore(
  folder: TrackedFolder,
  target: Checkpoint & { trees: string[] },
  untrusted: boolean,
  temp: TemporaryFolder,
): Promise<{ files: ChangedFile[]; checkpoint: number; warnings: string[] }> {
  const rewrites: Rewrite[] = [];
  const [before, blocked]: [string[], string[]] = [[], []];
  for (const [at, checkout] of folder.checkouts.entries()) {
    const [snapshot, to] = [await snapshotToRewrite(folder, checkout, temp, false), target.trees[at]!];
    await snapshot.update();
    // A file that has since been ignored is saved too, because it is about to be replaced.
    await snapshot.addThoseIn(to);
    const from = await snapshot.tree();
    const { conflicts } = await avoidObstacles(
      snapshot.repo,
      from,
      { tree: to, conflicts: [] },
      "undo",
      temp.next(),
    );
    blocked.push(...conflicts.map((file) => under(checkout.path, toText(file))));
    before.push(from);
    // What was ignored then is in no checkpoint, though it may well have been there.
    const deleted = (await treeChanges(snapshot.repo, from, to)).filter(({ status }) => status === "D");
    const spared = new Set(
      await ignoredUnder(snapshot.repo, to, deleted.map(({ path }) => path), temp.next()),
    );
    const entries = deleted.filter(({ path }) => spared.has(path));
    await setEntries(snapshot.repo, entries.map((entry) => ({ ...entry, mode: "0" })));
    rewrites.push({ checkout, snapshot, from: spared.size > 0 ? await snapshot.tree() : from, to });
  }
  if (blocked.length > 0) {
    const message = `no checkpoint has ${
      naming(blocked)
    }, so nothing was changed; move that out of the way first`;
    throw new Failure("merge.conflict", message, { files: blocked, inTheWay: true });
  }
  const checkpoint = await folder.saveCheckpoint(before);
  // The user's own changes that a sync has brought go too, and must not then pass for the agent's deletions.
  const crossesSync = target.epoch !== folder.ledger.epoch;
  await rewrite(rewrites, folder.cwd, untrusted);
  if (crossesSync) {
    for (const [at, entry] of folder.ledger.checkouts.entries()) {
      entry.marks = { ...target.marks[at]!, returnedHead: entry.marks.returnedHead };
    }
    folder.ledger.epoch = target.epoch;
  }
  folder.save();
  const warnings = crossesSync
    ? [
      "that checkpoint is on the other side of a sync; until you sync again, a pull takes your changes back too",
    ]
    : [];
  return {
    files: await changedFiles(folder.compare(target.trees, rewrites.map(({ from }) => from))),
    checkpoint,
    warnings,
  };
}
