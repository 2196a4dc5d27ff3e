/** A session's side of a move or an export. */
import { exportConversation } from "../../agents/conversation_transfer.ts";
import { packCopies } from "../../code/copied_files.ts";
import type { CarriedSession, SentWork } from "../../code/manifest.ts";
import { offersOf } from "../../code/outgoing.ts";
import type { ParcelWriter } from "../../code/parcel.ts";
import { TemporaryFolder } from "../../code/temporary_folder.ts";
import type { CarriedSettings } from "../../protocol/code_shapes.ts";
import { failedWith, messageOf } from "../../protocol/failure.ts";
import type { Params, Result } from "../../protocol/methods.ts";
import { isGiven } from "../../protocol/vocabulary.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import {
  beginLeaving,
  checkMovable,
  decideMove,
  noteSent,
  waitingPrompts,
} from "../../sessions/move_steps.ts";
import { wasCalledOff } from "../../sessions/move_state.ts";
import { rulesInForce } from "../../sessions/session_rules.ts";
import { chunksOfFile } from "../../system/chunks.ts";
import { realPath } from "../../system/paths.ts";
import { entriesIn } from "../../system/strict_paths.ts";
import { attachmentsFolder } from "../../workspace/attachments_folder.ts";
import { ownFolderOf } from "../../workspace/own_folder.ts";
import { checkWholeName } from "../methods/session.ts";
import { restraintsToCarry } from "../methods/start_rules.ts";
import type { Request } from "../services.ts";
import { packFolder, withSource } from "./packed_session.ts";
import { makeParcel } from "./parcels.ts";
import { findSession } from "./session_repo.ts";

function settingsOf(session: LiveSession, request: Request): CarriedSettings {
  const { name, harness, model, effort, policy, tags, systemPrompt, questions } = session.spec;
  const { ask, deny } = restraintsToCarry(session, request);
  return {
    name,
    harness,
    model: model ?? undefined,
    effort: effort ?? undefined,
    policy,
    ask,
    deny,
    tags,
    systemPrompt,
    questions,
  };
}

/** What the session has here that grants something, and so does not travel. */
function grantsLeft(session: LiveSession, request: Request): string[] {
  const { spec, askingModes } = session;
  const left = Object.entries({
    "variables": spec.envNames,
    "MCP servers": spec.mcpServers,
    "tools of --orchestrate": spec.orchestrate,
    "additional folders": spec.additionalDirectories,
    "allow rules": rulesInForce(spec, request).flatMap(({ rules }) => rules.allow ?? []),
    "mode": spec.mode !== null && askingModes !== null && spec.mode !== askingModes[0] &&
      askingModes.length > 0,
    "sharing": spec.shared,
  }).filter(([, value]) => isGiven(value)).map(([what]) => what);
  return left.length > 0 ? [`it goes without its ${left.join(", ")}`] : [];
}

/** Says what would be sent. */
export async function moveOffer(
  params: Params<"move_offer">,
  request: Request,
): Promise<Result<"move_offer">> {
  const session = findSession(params, request);
  if (params.leaves) {
    checkWholeName(session.summary, params.session, "move");
    checkMovable(session);
  }
  const offers = await withSource(
    session,
    request,
    ({ checkouts, tracked }) => offersOf(checkouts, { depth: params.depth, entryOf: tracked?.entryOf }),
  );
  return { session: session.summary, settings: settingsOf(session, request), offers };
}

/** Packs the session. For a move it first stops taking prompts, and takes them again if the packing fails. */
export async function movePack(
  { moveId, haves, depth, ...params }: Params<"move_pack">,
  request: Request,
): Promise<Result<"move_pack">> {
  const session = findSession(params, request);
  try {
    if (moveId !== undefined) await beginLeaving(session, moveId, request.signal);
    const [settings, warnings] = [settingsOf(session, request), grantsLeft(session, request)];
    const parcel = await makeParcel(request, async (writer): Promise<SentWork> => {
      const { work, sent, leavesFiles } = await packFolder(session, request, writer, {
        haves: () => haves,
        depth,
      });
      const carried = { settings, ...await packSession(session, writer, request) };
      if (moveId !== undefined) noteSent(session, moveId, sent, leavesFiles);
      warnings.push(...work.warnings);
      if (ownFolderOf(session.spec) === null) {
        warnings.push(
          `diff and apply count from here on: what is in ${session.spec.cwd} now counts as yours`,
        );
      }
      return { ...work, warnings: [], session: carried };
    });
    return { parcel, settings, warnings };
  } catch (error) {
    if (moveId !== undefined && request.sessions.has(session)) decideMove(session, moveId);
    throw error;
  }
}

async function packSession(
  session: LiveSession,
  writer: ParcelWriter,
  { home }: Request,
): Promise<Omit<CarriedSession, "settings">> {
  const { spec, conversationId: id, record: { state: { turns = 0, handover } } } = session;
  const [transcript, queue] = [[], []] as [CarriedSession["transcript"], CarriedSession["queue"]];
  for (const prompt of waitingPrompts(session)) queue.push(await writer.add(JSON.stringify(prompt)));
  for (let since = 0, { lastSeq } = session.summary; since < lastSeq;) {
    const { json, next } = session.readEvents({ since });
    transcript.push(await writer.add(json));
    since = next;
  }
  const folder = attachmentsFolder(spec);
  const names = realPath(folder) === folder
    ? entriesIn(folder).filter(({ isFile }) => isFile).map(({ name }) => name)
    : [];
  const attachments = names.length > 0
    ? { folder, files: (await packCopies(writer, folder, names, false)).copies }
    : undefined;

  using temp = new TemporaryFolder(home);
  const file = temp.next();
  // Without it, the agent there is handed a summary, and the session says so.
  const exported = id !== null &&
    await exportConversation(await session.launch(), id, file).catch((error) => {
      if (!failedWith(error, "conversation.not_found")) throw error;
    });
  const conversation = exported ? { content: await writer.add(chunksOfFile(file)) } : undefined;
  return { turns, transcript, queue, attachments, conversation, handover };
}

/** Decides a move. A copy that has gone whole is removed, and any other folder stays. */
export async function moveSettle(
  { moveId, to, session: ref }: Params<"move_settle">,
  request: Request,
): Promise<Result<"move_settle">> {
  const { sessions, log } = request;
  const session = sessions.withId(ref);
  // One that has been purged takes no more prompts. Unless it had stayed, the target has the only copy.
  if (!session) return { moved: !wasCalledOff(request.db, moveId) };
  const moved = decideMove(session, moveId, to);
  const [folder, { move }] = [ownFolderOf(session.spec), session.record.state];
  if (!moved || move?.phase !== "moved" || move.sent === undefined) return { moved };
  if (!session.spec.copy) return { moved, kept: folder ?? session.spec.cwd };
  try {
    let stays = await session.folder.unreturned() !== null || !!move.leavesFiles;
    if (!stays) {
      using _doomed = session.folder.markDoomed(false);
      stays = await sessions.removeFolder(session, false) !== null;
    }
    return { moved, kept: stays ? folder! : undefined };
  } catch (error) {
    log(`cannot remove the folder of a session that has moved: ${messageOf(error)}`);
    return { moved, kept: folder! };
  }
}
