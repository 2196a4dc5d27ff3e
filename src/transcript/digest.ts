/** What lists show of a conversation: its title, its last line, its plan and its use of the context. */
import type { Session, SessionEvent } from "../protocol/shapes.ts";
import { isObject } from "../protocol/vocabulary.ts";
import { clip } from "../system/inert_text.ts";
import { blockText, objectsIn, textIn } from "./content.ts";
import { type Update, updateKind } from "./updates.ts";

const MAX_LENGTH = 200;
const MAX_PLAN_ENTRIES = 50;

/** It is stored with the session, and so is part of the database's format. */
export interface Digest extends Pick<Session, "title" | "lastLine" | "plan" | "usage"> {
  /** The next chunk of the reply continues `lastLine`. */
  midLine?: boolean;
}

/** The digest of a conversation that has not begun. */
export function emptyDigest(): Digest {
  return { title: null, lastLine: null, plan: null, usage: null };
}

/** Brings a digest up to date with one event, in place, because every chunk passes here. */
export function addToDigest(digest: Digest, event: SessionEvent): void {
  if (event.type === "update") return addUpdate(digest, event.update);
  digest.midLine = false;
  if (event.type === "prompt") {
    digest.title ??= firstLine(event.prompt.map(blockText).find((text) => /\S/.test(text)));
  }
}

function addUpdate(digest: Digest, update: Update): void {
  switch (updateKind(update)) {
    case "message":
      return addReply(digest, blockText(update.content));
    case "thought":
    case "tool_start":
      digest.midLine = false;
      return;
    case "info":
      digest.title = firstLine(textIn(update.title)) ?? digest.title;
      return;
    case "plan":
      digest.midLine = false;
      digest.plan = objectsIn(update.entries).slice(0, MAX_PLAN_ENTRIES).map((entry) => ({
        content: clip(textIn(entry.content), MAX_LENGTH),
        status: clip(textIn(entry.status), 20) || "pending",
        priority: clip(textIn(entry.priority), 20) || undefined,
      }));
      return;
    case "usage": {
      const { used, size, cost } = update;
      if (!isAmount(used) || !isAmount(size)) return;
      const { amount, currency } = isObject(cost) ? cost : {} as Update;
      // Claude Code gives the cost only at the end of a turn.
      const known = isAmount(amount) ? { amount, currency: clip(textIn(currency), 10) } : digest.usage?.cost;
      digest.usage = { used, size, cost: known ?? null };
    }
  }
}

function addReply(digest: Digest, text: string): void {
  const end = text.trimEnd().length;
  const start = text.lastIndexOf("\n", end - 1) + 1;
  const continues = digest.midLine && (start === 0 || end === 0);
  if (end === 0 && !continues) return;
  const lineEnd = text.indexOf("\n", end);
  const piece = text.slice(end === 0 ? 0 : start, lineEnd < 0 ? undefined : lineEnd);
  const before = continues ? digest.lastLine ?? "" : "";
  if (before.length < MAX_LENGTH) digest.lastLine = clip((before + piece).trimStart(), MAX_LENGTH);
  digest.midLine = lineEnd < 0;
}

function isAmount(value: unknown): value is number {
  return typeof value === "number" && Number.isFinite(value) && value >= 0;
}

function firstLine(text = ""): string | null {
  return clip(/\S[^\r\n]{0,400}/.exec(text)?.[0].trimEnd() ?? "", MAX_LENGTH) || null;
}
