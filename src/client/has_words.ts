import type { Session } from "../protocol/shapes.ts";

const plain = (text: string) => text.normalize("NFD").replace(/\p{Mn}/gu, "").toLowerCase();

/** Whether what a list shows of a session has every word, whatever the case and the accents. */
export function hasWords(session: Session, words: string[]): boolean {
  if (words.length === 0) return true;
  const { ref, title, harness, model, status, unread, branch, lastLine, tags } = session;
  const facts = [ref, title, harness, model, status, unread && "unread", branch, lastLine];
  const row = plain(
    [...facts.filter(Boolean), ...Object.entries(tags).map((tag) => tag.join("="))].join(" "),
  );
  return words.every((word) => row.includes(plain(word)));
}
