import { promptText, replyText } from "../protocol/content.ts";
import type { SearchHit } from "../protocol/methods.ts";
import type { SessionEvent } from "../protocol/shapes.ts";
import { delay } from "../system/waiting.ts";
import type { Database } from "./database.ts";
import { readEvents } from "./event_log.ts";
import { PLACE, SEQ_MASK } from "./migrations.ts";

/** A long reply is indexed in pieces of about this many characters. */
const PIECE_LENGTH = 32 << 10;

interface Message {
  seq: number;
  role: "user" | "agent" | "tool";
  text: string;
}

/** Full-text search over finished messages. It runs behind the event log, off every turn's path. */
export class SearchIndex {
  #work: Promise<unknown> = Promise.resolve();

  constructor(private readonly db: Database) {}

  /** Indexes what these sessions, or all that are behind, have finished since last time. */
  catchUp(keys?: number[]): Promise<void> {
    const done = this.#work.then(async () => {
      const behind = () =>
        this.db.all<{ key: number }>("SELECT key FROM sessions WHERE indexed_seq < last_seq");
      for (const key of keys ?? behind().map(({ key }) => key)) await this.#index(key);
    });
    this.#work = done.catch(() => {});
    return done;
  }

  /** The messages that hold every word of `text`, best first. The words are never read as query syntax. */
  async search(text: string, sharedOnly: boolean, limit: number): Promise<SearchHit[]> {
    const words = text.split(/[\s\0]+/).filter(Boolean).map((word) => `"${word.replaceAll('"', '""')}"`);
    if (words.length === 0) return [];
    await this.catchUp();
    return this.db.all<SearchHit>(
      `SELECT name AS ref, messages.rowid & ${SEQ_MASK} AS seq, role, record ->> 'updatedAt' AS updatedAt,
         substr(snippet(messages, 0, '', '', '…', 16), 1, 400) AS snippet
       FROM messages CROSS JOIN sessions ON key = messages.rowid >> 32
       WHERE messages MATCH ? AND shared >= ? ORDER BY rank LIMIT ?`,
      `${words.join(" ")}*`,
      Number(sharedOnly),
      limit,
    );
  }

  async #index(key: number): Promise<void> {
    const progress = () =>
      this.db.get<{ indexed: number; lastSeq: number; busy: number }>(
        `SELECT indexed_seq AS indexed, last_seq AS lastSeq, record ->> 'turn' IS NOT NULL AS busy
         FROM sessions WHERE key = ?`,
        key,
      );
    const start = progress();
    let reply: Message | null = null;
    for (let since = start?.indexed ?? 0; start && since < start.lastSeq && progress();) {
      const page = readEvents(this.db, key, { since, lastSeq: start.lastSeq });
      const finished: Message[] = [];
      for (const event of JSON.parse(page.json) as SessionEvent[]) {
        const chunk = replyText(event);
        const other = chunk === "" ? wholeMessage(event) : null;
        if (chunk !== "") (reply ??= { seq: event.seq, role: "agent", text: "" }).text += chunk;
        const long = reply !== null && reply.text.length >= PIECE_LENGTH * (/\s$/.test(chunk) ? 1 : 2);
        if (reply && (long || other || event.type === "turn_end")) {
          finished.push(reply);
          reply = null;
        }
        if (other) finished.push(other);
      }
      since = page.next;
      if (reply && since === start.lastSeq && !start.busy) {
        finished.push(reply);
        reply = null;
      }
      this.#store(key, finished, reply ? reply.seq - 1 : since);
      await delay(0);
    }
  }

  #store(key: number, messages: Message[], indexed: number): void {
    this.db.transaction(false, () => {
      for (const { seq, role, text } of messages) {
        this.db.run(`INSERT INTO messages (rowid, text, role) VALUES (${PLACE}, ?, ?)`, key, seq, text, role);
      }
      this.db.run("UPDATE sessions SET indexed_seq = ? WHERE key = ?", indexed, key);
    });
  }
}

/** The message in an event that is one by itself. */
function wholeMessage(event: SessionEvent): Message | null {
  if (event.type === "prompt") return { seq: event.seq, role: "user", text: promptText(event.prompt) };
  const title = event.type === "update" && event.update.sessionUpdate === "tool_call" && event.update.title;
  return typeof title === "string" ? { seq: event.seq, role: "tool", text: title } : null;
}
