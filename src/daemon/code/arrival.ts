/** The target's side of a move or an import. */
import * as z from "zod";
import { canCarryConversation, importConversation } from "../../agents/conversation_transfer.ts";
import type { Launch } from "../../agents/environment.ts";
import { writeCopy } from "../../code/copied_files.ts";
import { carriedPrompt, type CarriedSession } from "../../code/manifest.ts";
import type { Parcel } from "../../code/parcel.ts";
import { TemporaryFolder } from "../../code/temporary_folder.ts";
import { withoutSuggestions } from "../../hosts/readdress.ts";
import { standInFor } from "../../protocol/fallbacks.ts";
import type { Params, Result, Start } from "../../protocol/methods.ts";
import { type Content, event } from "../../protocol/shapes.ts";
import { isObject } from "../../protocol/vocabulary.ts";
import { Arrival, endArriving } from "../../sessions/move_steps.ts";
import { sessionIdFor } from "../../sessions/session_id.ts";
import type { Origin, StoredSession } from "../../sessions/stored_session.ts";
import { writeNewFile } from "../../system/chunks.ts";
import type { Home } from "../../system/home.ts";
import { handoverOf, movedFolderNote, Summary } from "../../transcript/summary.ts";
import { attachmentsFolder } from "../../workspace/attachments_folder.ts";
import { withoutMeta } from "../../guard/access.ts";
import type { Request } from "../services.ts";
import { dropParcel } from "./parcels.ts";

/** A page of a transcript. An event of a newer acpmux gets its stand-in. */
const page = z.array(
  z.preprocess(
    (value) => !isObject(value) || event.safeParse(value).success ? value : standInFor(value),
    event,
  ),
);

/** The starts of moves that are under way, by the move's id. */
const arriving = new Map<string, Promise<unknown>>();

/** Runs the start of a move, so that the move's end waits for it. */
export function whileArriving<T>(moveId: string, start: () => Promise<T>): Promise<T> {
  const started = start();
  arriving.set(moveId, started.catch(() => {}).finally(() => arriving.delete(moveId)));
  return started;
}

/** Gives the agent its conversation, and returns what the new session begins with. */
export async function arrive(
  parcel: Parcel,
  carried: CarriedSession,
  { moveId, foreign }: NonNullable<Start["arrival"]>,
  launch: Launch,
  home: Home,
): Promise<Origin> {
  const { name: harness } = launch.harness;
  using temp = new TemporaryFolder(home);
  const file = temp.next();
  const content = carried.settings.harness === harness && canCarryConversation(harness) &&
    carried.conversation?.content;
  if (content) await writeNewFile(file, parcel.read(content));
  const imported = content ? await importConversation(launch, file) : undefined;

  async function fill(stored: StoredSession): Promise<void> {
    const [arrival, summary] = [new Arrival(stored, carried.turns, moveId), new Summary()];
    for (const part of carried.transcript) {
      const events = (await parcel.json(part, page)).map(withoutSuggestions);
      arrival.addEvents(events);
      if (!imported) summary.add(events);
    }
    const text = summary.text();
    const how = text === ""
      ? ""
      : `. ${harness} cannot be given that conversation itself, so it gets a summary of it`;
    arrival.endTranscript(
      `this session was ${moveId ? "moved here" : "imported"}, and goes on in ${launch.cwd}${how}`,
    );
    const told = imported ? [carried.handover, movedFolderNote(launch.cwd)] : [text && handoverOf(text)];
    arrival.tellAgent(
      told.filter(Boolean).join("\n\n"),
      how ? `${harness} has only a summary of the earlier conversation` : undefined,
    );

    const folder = attachmentsFolder(stored.spec);
    const { folder: former, files = [] } = carried.attachments ?? {};
    for (const attached of files.filter((file) => "content" in file)) {
      await writeCopy(parcel, launch.cwd, {
        ...attached,
        path: `${folder.split("/").at(-1)}/${attached.path}`,
      });
    }
    for (const part of carried.queue) {
      const prompt = await parcel.json(part, carriedPrompt);
      const content = relink(withoutMeta(prompt.content), former, folder);
      arrival.addPrompt({ ...prompt, content, held: prompt.held || foreign });
    }
  }
  return { conversationId: imported?.id, fill, undo: imported?.undo };
}

/** A prompt whose links to attached files lead to their new folder. */
function relink(content: Content, former: string | undefined, folder: string): Content {
  if (former === undefined) return content;
  const encoded = (path: string) => path.split("/").map(encodeURIComponent).join("/");
  return content.map((block) => {
    const spell = [encoded, String].find((spell) => String(block.uri).startsWith(`file://${spell(former)}/`));
    return spell
      ? {
        ...block,
        uri: `file://${spell(folder)}${String(block.uri).slice(`file://${spell(former)}`.length)}`,
      }
      : block;
  });
}

/** Lets the session of a move take prompts, or removes it because its source has stayed. */
export async function moveLand(
  { moveId, moved }: Params<"move_land">,
  { sessions, home }: Request,
): Promise<Result<"move_land">> {
  // The parcel has the move's id. Without it, a start that is still on its way fails.
  if (!arriving.has(moveId)) dropParcel(home, moveId);
  await arriving.get(moveId);
  const session = sessions.withId(sessionIdFor(moveId));
  const { move } = session?.record.state ?? {};
  if (!session || move?.id !== moveId || move.phase !== "arriving") return { session: session?.summary };
  if (moved) {
    endArriving(session);
    return { session: session.summary };
  }
  await session.close("daemon");
  await sessions.purge(session, true);
  await sessions.finishPurges([session.spec.id]);
  return {};
}
