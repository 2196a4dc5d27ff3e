/** A session's queue, as callers are shown it. */
import type { Content } from "../protocol/shapes.ts";
import { heldIds, heldPrompt, queuedPreviews } from "../store/prompts.ts";
import { clip } from "../system/inert_text.ts";
import type { StoredSession } from "./stored_session.ts";

const MAX_HELD_SHOWN = 20_000;

export interface QueueEntry {
  promptId: string;
  text: string;
  createdAt: string;
  held?: boolean;
}

/** The waiting prompts, each cut short, and then the held ones, which a person has to be able to read. */
export function listQueue({ db, key, state: { held, createdAt } }: StoredSession): QueueEntry[] {
  const whole = (held ? heldIds(db, key) : []).map((promptId) => {
    const text = heldPrompt(db, key, promptId).content.map(describeBlock).join("\n");
    const rest = text.length > MAX_HELD_SHOWN
      ? `\n[and ${text.length - MAX_HELD_SHOWN} more characters]`
      : "";
    return { promptId, text: clip(text, MAX_HELD_SHOWN) + rest, createdAt, held: true };
  });
  return [...queuedPreviews(db, key), ...whole];
}

/** All that a block would tell an agent, but for its binary data. */
function describeBlock(block: Content[number]): string {
  if (block.type === "text" && typeof block.text === "string") return block.text;
  return JSON.stringify(block, (key, value) => key === "data" || key === "blob" ? "…" : value);
}
