/** A session's own folder and its checkpoints. The code that runs git for them is loaded when one is first needed. */
import type { Environment } from "../agents/environment.ts";
import type { TrackedFolder } from "../code/tracked_folder.ts";
import { failedWith, messageOf } from "../protocol/failure.ts";
import { removeIfPresent } from "../system/files.ts";
import { entryAt } from "../system/paths.ts";
import { Git } from "../workspace/git.ts";
import { type FolderContext, type KeptFolder, removeOwnFolder } from "../workspace/own_folder.ts";
import { loadPart, type SessionContext } from "./daemon_context.ts";
import type { StoredSession } from "./stored_session.ts";

/** The folder of one session. */
export class SessionFolder {
  #tracked?: Promise<TrackedFolder>;

  constructor(
    private readonly session: StoredSession,
    private readonly daemon: SessionContext,
    private readonly environment: () => Promise<Environment>,
  ) {}

  /** Runs a task on a folder that acpmux made, while no other does. */
  async use<T>(task: (folder: TrackedFolder) => Promise<T>): Promise<T> {
    const folder = await (this.#tracked ??= this.#open().catch((error) => {
      this.#tracked = undefined;
      throw error;
    }));
    return await folder.exclusively(() => task(folder));
  }

  /** Takes the checkpoint before the next turn or after the last. If that fails, the transcript says so and turns go on. */
  async checkpoint(edge: "before" | "after"): Promise<void> {
    const { session } = this;
    const turn = (session.state.turns ?? 0) + Number(edge === "before");
    let [changes, problem] = [session.state.changes, undefined as unknown];
    try {
      changes = await this.use((folder) => folder.checkpoint(turn, edge));
    } catch (error) {
      problem = error;
    }
    const message = problem === undefined
      ? undefined
      : `no checkpoint was taken, so undo cannot come back here: ${messageOf(problem)}`;
    const { state, spec } = session;
    const isNews = message !== state.checkpointProblem;
    if (!isNews && !state.checkpointDue && JSON.stringify(changes) === JSON.stringify(state.changes)) return;
    if (message && isNews) this.daemon.log(message);
    // A scratch folder has to work on a machine without git, and a missing folder fails the prompt anyway.
    const unsaid = failedWith(problem, "cwd.unusable") || spec.scratch && failedWith(problem, "git.failed");
    session.commit("unsynced", (change) => {
      Object.assign(change.state, { changes, checkpointDue: undefined, checkpointProblem: message });
      if (message && isNews && !unsaid) {
        change.append({ type: "notice", kind: "no_checkpoint", message }, null);
      }
    });
  }

  /** What of a copy's work has not come back, or cannot be shown to have; null for any other folder. */
  async unreturned(): Promise<string | null> {
    if (!this.session.spec.copy) return null;
    const { move } = this.session.state;
    return await this.use(async (folder) => {
      if (move?.phase === "moved" && move.sent) await folder.noteReturned(move.sent);
      return await folder.unreturned();
    }).catch((error) => `it cannot be told whether its work has come back: ${messageOf(error)}`);
  }

  /** Says that a copy is about to be removed. If this daemon ends before the result is disposed, the next removes it. */
  markDoomed(discard: boolean): Disposable | null {
    const [{ id, copy }, { home, log }] = [this.session.spec, this.daemon];
    if (!copy) return null;
    const marker = `${home.transfers}/${discard ? "discarding" : "removing"}-${id}`;
    try {
      Deno.mkdirSync(home.transfers, { recursive: true, mode: 0o700 });
      Deno.writeTextFileSync(marker, "");
    } catch (error) {
      log(`cannot note that a folder is being removed: ${messageOf(error)}`);
    }
    return { [Symbol.dispose]: () => removeIfPresent(marker) };
  }

  /** Removes the folder, if acpmux made it and it may go. With `forget`, the checkpoints go in any case. */
  async remove(
    { discard = false, openSessions }: Pick<FolderContext, "discard" | "openSessions">,
    forget: boolean,
  ): Promise<KeptFolder | null> {
    const [{ spec }, { home, log }, { environment }] = [this.session, this.daemon, this];
    const load = async () =>
      [await loadPart(() => import("../code/removal.ts")), new Git(await environment())] as const;
    await (await this.#tracked?.catch(() => {}))?.exclusively(() => Promise.resolve());
    const kept = await removeOwnFolder(spec, {
      discard,
      openSessions,
      environment,
      removeCopy: async (removal) =>
        // The session itself is elsewhere, so only its folder stays for what was left behind.
        !discard && this.session.summary.movedTo && await this.unreturned() ||
        await load().then(([code, git]) => code.removeCopy(git, home, spec.id, removal, discard)),
    });
    if (forget && entryAt(`${home.checkpoints}/${spec.id}`)) {
      await load().then(([code, git]) => code.forgetCheckpoints(git, home, spec.id))
        .catch((error) => log(`cannot remove the checkpoints: ${messageOf(error)}`));
    }
    return kept;
  }

  async #open(): Promise<TrackedFolder> {
    const { TrackedFolder } = await loadPart(() => import("../code/tracked_folder.ts"));
    return await TrackedFolder.open(this.session.spec, this.daemon.home, new Git(await this.environment()));
  }
}
