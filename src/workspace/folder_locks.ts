/** Keeps a start and the removal of a folder that it would use from overlapping. */
import { absolute, isInside } from "../system/paths.ts";
import { destinationOf } from "../system/strict_paths.ts";

/** The folders that a session works in. */
export interface SessionFolders {
  cwd: string;
  additionalDirectories: string[];
}

const starts = new Set<SessionFolders>();
const removals = new Set<FolderRemoval>();

/** Whether a session works at or below a canonical folder. One that cannot be placed is taken to. */
function worksIn({ cwd, additionalDirectories }: SessionFolders, folder: string): boolean {
  try {
    return isInside(cwd, folder) || additionalDirectories.map((path) => absolute(path, cwd))
      .some((path) => isInside(path, folder) || isInside(destinationOf(path), folder));
  } catch {
    return true;
  }
}

/**
 * Keeps a starting session's folders from being removed, until it is disposed. It first waits for any deletion
 * that has already begun, so the folders may be gone when it returns.
 */
export async function holdFolders(session: SessionFolders): Promise<Disposable> {
  const start = { ...session };
  starts.add(start);
  const affected = [...removals].filter(({ folder }) => worksIn(start, folder));
  await Promise.all(affected.map((removal) => removal.interrupt()));
  return { [Symbol.dispose]: () => void starts.delete(start) };
}

/** One attempt to remove a folder, from its first check until it is disposed. */
export class FolderRemoval implements Disposable {
  /** A session has started there since the checks began, and may have written behind them. */
  #interrupted: boolean;
  #deletion: Promise<unknown> = Promise.resolve();

  constructor(readonly folder: string, private readonly openSessions: () => SessionFolders[]) {
    this.#interrupted = [...starts].some((start) => worksIn(start, folder));
    removals.add(this);
  }

  /** Whether a session is in the folder, or has been since the attempt began. */
  get inUse(): boolean {
    return this.#interrupted || this.openSessions().some((session) => worksIn(session, this.folder));
  }

  /** Runs `remove` unless the folder is in use. No session starts there until it has finished. */
  async unlessInUse(remove: () => Promise<void>): Promise<void> {
    if (!this.inUse) await (this.#deletion = remove());
  }

  /** Calls the removal off, or waits for its end if it is too late for that. */
  async interrupt(): Promise<void> {
    this.#interrupted = true;
    await this.#deletion.catch(() => {});
  }

  [Symbol.dispose](): void {
    removals.delete(this);
  }
}
