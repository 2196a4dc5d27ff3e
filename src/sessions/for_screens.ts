/** What only a screen asks of a session. */
import type { Content, SessionEvent } from "../protocol/shapes.ts";
import { heldPrompt, rewritePrompt } from "../store/prompts.ts";
import { commandsIn, type SlashCommand } from "../transcript/commands.ts";
import { blockText } from "../transcript/content.ts";
import type { LiveSession } from "./live_session.ts";
import { checkQueued } from "./turns.ts";

/** Records that a person has seen the events up to `seq`. Looking is no activity, so `updatedAt` stays. */
export function markRead({ stored }: LiveSession, seq: number): void {
  const { unreadSeq = Infinity, updatedAt } = stored.state;
  if (seq < unreadSeq) return;
  stored.commit("unsynced", ({ state }) => Object.assign(state, { unreadSeq: undefined, updatedAt }));
}

/** The commands that the agent last announced. */
export function slashCommands(session: LiveSession): SlashCommand[] {
  const { commandsSeq } = session.record.state;
  if (commandsSeq === undefined) return [];
  const { json } = session.readEvents({ since: commandsSeq - 1, limit: 1 });
  return commandsIn(session.stored.db.parse<SessionEvent[]>(json)) ?? [];
}

/** Replaces a waiting prompt's text, or steers it. Its files stay. `checkSize` judges the new content. */
export function reviseQueued(
  session: LiveSession,
  { promptId, text, steer = false }: { promptId: string; text?: string; steer?: boolean },
  checkSize: (content: Content) => void,
): { text: string; steered: boolean } {
  session.checkSettled();
  const isText = ({ type }: Content[number]) => type === "text";
  return session.stored.commit("synced", (change) => {
    checkQueued(change, promptId);
    const prompt = heldPrompt(change.tx, change.key, promptId);
    if (text !== undefined) {
      prompt.content = [{ type: "text", text }, ...prompt.content.filter((block) => !isText(block))];
      checkSize(prompt.content);
      rewritePrompt(change.tx, change.key, prompt);
    }
    const steered = steer && session.supervisor.steer(change, prompt);
    return { text: prompt.content.filter(isText).map(blockText).join("\n"), steered };
  });
}
