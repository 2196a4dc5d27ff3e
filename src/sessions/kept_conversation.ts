/** A copy of the conversation of a session that has no agent, for the agents that delete old ones. */
import { exportConversation, importConversation } from "../agents/conversation_transfer.ts";
import type { Launch } from "../agents/environment.ts";
import { builtInHarness } from "../agents/harnesses.ts";
import { failedWith, messageOf } from "../protocol/failure.ts";
import { removeIfPresent, syncToDisk } from "../system/files.ts";
import { entryAt } from "../system/paths.ts";

import type { SessionContext } from "./daemon_context.ts";
import type { StoredSession } from "./stored_session.ts";

/** An agent deletes as it starts, so a conversation that is nearly old enough is installed anew before that. */
const NEARLY_EXPIRED_MS = 20 * 86_400_000;

/** Replaces the copy with what the agent has now, and says whether it has anything. */
async function refresh(launch: Launch, id: string, file: string): Promise<boolean> {
  const next = `${file}.next`;
  removeIfPresent(next);
  try {
    await exportConversation(launch, id, next);
  } catch (error) {
    removeIfPresent(next);
    if (failedWith(error, "conversation.not_found")) return false;
    throw error;
  }
  syncToDisk(next);
  Deno.renameSync(next, file);
  return true;
}

/** Takes the copy, once the agent has ended. A failure only goes to the log. */
export async function keepConversation(
  session: StoredSession,
  runner: { launch(): Promise<Launch> },
  { home, log }: SessionContext,
): Promise<void> {
  const { spec, state: { conversationId, keptSince, updatedAt } } = session;
  if (conversationId === null || keptSince || !builtInHarness(spec.harness)?.deletesConversations) return;
  try {
    Deno.mkdirSync(home.conversations, { recursive: true, mode: 0o700 });
    if (!await refresh(await runner.launch(), conversationId, `${home.conversations}/${spec.id}`)) return;
    session.commit(
      "synced",
      ({ state }) => Object.assign(state, { keptSince: state.lastTurnAt ?? updatedAt, updatedAt }),
    );
  } catch (error) {
    log(`cannot keep a copy of the conversation: ${messageOf(error)}`);
  }
}

const recovering = new WeakMap<StoredSession, Promise<void>>();

/** Gives the agent its conversation back from the copy, if it has deleted its own or is about to. */
export function recoverConversation(
  session: StoredSession,
  launch: Launch,
  daemon: SessionContext,
): Promise<void> {
  const work = recovering.get(session) ?? recover(session, launch, daemon)
    .catch((error) => daemon.log(`cannot give the conversation back: ${messageOf(error)}`))
    .finally(() => recovering.delete(session));
  recovering.set(session, work);
  return work;
}

async function recover(session: StoredSession, launch: Launch, { home }: SessionContext): Promise<void> {
  const [{ conversationId, keptSince }, file] = [session.state, `${home.conversations}/${session.spec.id}`];
  if (conversationId === null || !keptSince) return;
  const isThere = await refresh(launch, conversationId, file);
  if (isThere && Date.now() - Date.parse(keptSince) < NEARLY_EXPIRED_MS || !entryAt(file)) return;
  const { id } = await importConversation(launch, file);
  session.commit(
    "synced",
    ({ state }) => Object.assign(state, { conversationId: id, keptSince: state.updatedAt }),
  );
}
