/** Packing a session's whole folder, for a move, an archive or a fork. */
import { type Checkout, leftOut, repoAt, takeCheckouts, type Taken } from "../../code/checkouts.ts";
import { packCopies } from "../../code/copied_files.ts";
import type { SentWork } from "../../code/manifest.ts";
import { packCheckouts } from "../../code/outgoing.ts";
import type { ParcelWriter } from "../../code/parcel.ts";
import { naming, toText, under } from "../../code/repo.ts";
import { TemporaryFolder } from "../../code/temporary_folder.ts";
import type { TrackedFolder } from "../../code/tracked_folder.ts";
import type { Haves } from "../../protocol/code_shapes.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import type { MovedFiles } from "../../sessions/record.ts";
import { entryAt, isInside } from "../../system/paths.ts";
import { ownFolderOf } from "../../workspace/own_folder.ts";
import type { Request } from "../services.ts";
import { usersRepo } from "./session_repo.ts";

/** A session's folder: its checkouts as far as they are known without a look at the files, the top's first. */
interface Source {
  checkouts: Checkout[];
  subfolder: string;
  tracked?: TrackedFolder;
}

/** Runs a task on a session's folder, whoever made that. */
export async function withSource<T>(
  session: LiveSession,
  request: Request,
  task: (source: Source) => Promise<T>,
): Promise<T> {
  const top = ownFolderOf(session.spec);
  if (top === null) {
    const { repo, subfolder } = await usersRepo(session, request, "whole");
    return await task({ checkouts: [{ path: "", repo }], subfolder });
  }
  return await session.folder.use(async (tracked) => {
    const checkouts: Checkout[] = tracked.checkouts.filter(({ repo }) => entryAt(repo.top));
    // The agent may have made its scratch folder a repository, whose commits then go along.
    if (checkouts.length === 0 || checkouts[0]?.plain && entryAt(`${top}/.git`)) {
      checkouts[0] = { path: "", repo: (await repoAt(tracked.git, top)).repo };
    }
    return await task({ checkouts, subfolder: session.spec.cwd.slice(top.length + 1), tracked });
  });
}

/** What has been packed of a folder. `leavesFiles`: some of them stay behind. */
export interface PackedFolder {
  work: SentWork;
  sent: MovedFiles[];
  leavesFiles: boolean;
}

/** Packs a session's files, with those that were copied into them. */
export function packFolder(
  session: LiveSession,
  request: Request,
  writer: ParcelWriter,
  wanted: { haves(checkouts: Checkout[]): Promise<Haves> | Haves; depth?: number },
): Promise<PackedFolder> {
  return withSource(session, request, async ({ checkouts, subfolder, tracked }) => {
    using temp = new TemporaryFolder(request.home);
    const [top] = checkouts;
    const known = (path: string) => checkouts.some((checkout) => checkout.path === path);
    const found = await takeCheckouts({ ...top!, repo: top!.repo.until(request.signal) }, {
      temp,
      distrusts: (path) => tracked !== undefined && !known(path),
      optionsFor: (checkout) => tracked?.optionsFor(checkout) ?? {},
    });
    const { taken } = found;
    const copied = Object.keys(tracked?.ledger.copied ?? {}).filter((path) =>
      entryAt(`${top!.repo.top}/${path}`)
    );
    const copies = await packCopies(writer, top!.repo.top, copied, false);
    const packed = await packCheckouts(writer, taken, {
      haves: await wanted.haves(taken),
      depth: wanted.depth,
      temp,
      entryOf: tracked?.entryOf,
    });
    const ignored = await ignoredFiles(taken, copied);
    const left = [
      ...found.warnings,
      ...copies.warnings,
      ...leftOut(await tracked?.sideWork() ?? [], "other branches and stashes"),
      ...ignored.length > 0 ? [`ignored files stay behind: ${naming(ignored, 20)}`] : [],
    ];
    const warnings = [...left, ...packed.warnings];
    return {
      work: {
        checkouts: packed.checkouts,
        subfolder,
        copies: copies.copies,
        untrusted: session.spec.untrustedFiles,
        warnings,
      },
      sent: taken.map(({ path, work, head }) => ({ path, work, head })),
      leavesFiles: left.length > 0,
    };
  });
}

/** The ignored files and folders, but for those that go along. */
async function ignoredFiles(taken: Taken[], copied: string[]): Promise<string[]> {
  const [ignored, goes] = [[] as string[], new Set(copied)];
  for (const { path: prefix, snapshot: { repo } } of taken) {
    const list = async (...options: string[]) =>
      (await repo.entries(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", ...options])).map(
        toText,
      );
    for (const name of await list("--directory", "--no-empty-directory")) {
      const path = under(prefix, name);
      if (goes.has(path) || /(^|\/)\.acpmux-files-\w{8}\//.test(path)) continue;
      const mixed = name.endsWith("/") && copied.some((file) => isInside(file, path.slice(0, -1)));
      if (!mixed || (await list("--", `:(literal)${name}`)).some((file) => !goes.has(under(prefix, file)))) {
        ignored.push(path);
      }
    }
  }
  return ignored;
}
