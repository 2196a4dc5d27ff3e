/** The methods that carry code. This and all that it imports is loaded when one of them is first called. */
import { loginEnvironment } from "../../agents/environment.ts";
import { ledgerFolder, loadLedger } from "../../code/ledger.ts";
import { havesFor } from "../../code/projects.ts";
import { forgetCheckpoints, removeCopy } from "../../code/removal.ts";
import { messageOf } from "../../protocol/failure.ts";
import { type Api, SCHEMAS } from "../../protocol/methods.ts";
import type { CODE_METHODS } from "../../protocol/methods/code.ts";
import { parseParams } from "../../protocol/shapes.ts";
import { removeIfPresent } from "../../system/files.ts";
import { userEnvironment } from "../../system/self.ts";
import { destinationOf, entriesIn } from "../../system/strict_paths.ts";
import { within } from "../../system/waiting.ts";
import { FolderRemoval } from "../../workspace/folder_locks.ts";
import { Git } from "../../workspace/git.ts";
import { judgeAhead } from "../methods/start.ts";
import type { Handlers, RoutingRequest, Services } from "../services.ts";
import { exportArchive, importArchive } from "./archives.ts";
import { moveLand } from "./arrival.ts";
import { check } from "./check.ts";
import { moveOffer, movePack, moveSettle } from "./departure.ts";
import { move, resumeMoves } from "./moving.ts";
import { dropParcel, readChunk, writeChunk } from "./parcels.ts";
import { pruneCode } from "./prune.ts";
import { apply, pull } from "./receiving.ts";
import { stage, sync } from "./sending.ts";
import { codeMerge, codePack, codeReturned, codeState, diff, undo } from "./session_files.ts";
import { removeUnclaimed } from "./staged_start.ts";
import { Progress } from "./transfer.ts";

export { prune } from "./prune.ts";
export { sendWork } from "./sending.ts";

/** How long a daemon's start waits for its moves, so that a session which stays here takes the first prompt. */
const RESUME_WAIT_MS = 300;

export const CODE_HANDLERS: Handlers<keyof typeof CODE_METHODS, RoutingRequest> = {
  diff,
  undo,
  check,
  apply,
  pull,
  sync,
  move,
  export: exportArchive,
  import: importArchive,
  stage: (params, request) => stage(params, request).then(() => ({})),
  progress: ({ id }) => Progress.of(id),

  parcel_write(params, request) {
    writeChunk(params, request);
    return {};
  },
  parcel_read: (params, request) => ({ data: readChunk(params, request) }),
  parcel_drop({ id }, { home }) {
    dropParcel(home, id);
    return {};
  },

  async code_prepare({ start, offers, relay }, request) {
    const exists = start && await judgeAhead(parseParams(SCHEMAS.start.params, { ...start, relay }), request);
    const hasProjects = offers.length > 0 && entriesIn(request.home.projects).length > 0;
    // Looking into our own repositories takes no filter, so it needs no login shell.
    return {
      exists,
      haves: hasProjects ? await havesFor(new Git(userEnvironment()), request.home, offers) : [],
    };
  },
  code_state: codeState,
  code_pack: codePack,
  code_returned: codeReturned,
  code_merge: codeMerge,
  code_prune: pruneCode,

  move_offer: moveOffer,
  move_pack: movePack,
  move_settle: moveSettle,
  move_land: moveLand,
};

/** Removes the copy that a marker among the transfers names: one that was being made, or being removed. */
async function finishRemoval({ home, sessions }: Services, marker: string): Promise<void> {
  const [, doing, id] = /^(making|removing|discarding)-(.*)/.exec(marker) ?? [];
  if (id === undefined) return;
  const session = sessions.withId(id);
  if (session && (doing !== "removing" || !session.summary.movedTo)) return;
  const git = new Git(await loginEnvironment());
  if (doing === "making") return await removeUnclaimed(git, home, id);
  const top = loadLedger(ledgerFolder(home, id))?.checkouts[0]?.top;
  if (top !== undefined && destinationOf(top) === top) {
    using removal = new FolderRemoval(top, () => sessions.open().map(({ spec }) => spec));
    await removeCopy(git, home, id, removal, doing === "discarding");
  }
  if (!session) await forgetCheckpoints(git, home, id);
}

/** Clears away the transfers of a daemon that was killed, and goes on with its moves. */
export async function recover(services: Services, call: Api): Promise<void> {
  const { home, log } = services;
  for (const { name } of entriesIn(home.transfers)) {
    try {
      await finishRemoval(services, name);
      removeIfPresent(`${home.transfers}/${name}`);
    } catch (error) {
      log(`cannot clear away transfers/${name}: ${messageOf(error)}`);
    }
  }
  await within(
    RESUME_WAIT_MS,
    resumeMoves(services, call).catch((error) => log(`cannot finish a move: ${error}`)),
  );
}
