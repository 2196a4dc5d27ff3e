import type { SearchHit } from "../protocol/methods.ts";
import type { SessionEvent } from "../protocol/shapes.ts";
import type { Log } from "../system/daemon_log.ts";
import { TaskQueue } from "../system/task_queue.ts";
import { delay } from "../system/waiting.ts";
import { PIECE_LENGTH, type SearchMessage, SearchMessages } from "../transcript/search_messages.ts";
import type { Database } from "./database.ts";
import { readEvents } from "./event_log.ts";
import { IN_SESSION, ROW_KEY, SEQ_MASK } from "./sql.ts";

/** About how many characters are indexed in one transaction, so that no other call waits long. */
const STEP_LENGTH = 128 << 10;
/** Turns are indexed this long after they end. */
const INDEX_DELAY_MS = 3000;

/** A letter of a script that puts no spaces between words, or none before a word's endings, with its marks. */
const UNSPACED_LETTER = new RegExp(
  `[ー${
    "Han Hiragana Katakana Hangul Bopomofo Yi Thai Lao Khmer Myanmar Tibetan Javanese Balinese Tai_Le Tai_Tham Tai_Viet New_Tai_Lue"
      .replace(/(\w+) ?/g, "\\p{sc=$1}")
  }]\\p{M}*`,
  "gu",
);
/** INVISIBLE SEPARATOR, which ends a word for the tokenizer and is taken out of snippets. */
const WORD_BREAK = "\u2063";

/** Makes each such letter a word. A search for several is then a phrase, which is found anywhere in a sentence. */
function breakWords(text: string): string {
  return /[^ -~\n]/.test(text)
    ? text.normalize().replace(UNSPACED_LETTER, `${WORD_BREAK}$&${WORD_BREAK}`)
    : text;
}

/** A text in pieces that end at white space where there is any. */
function* piecesOf(text: string): Generator<string> {
  for (let at = 0; at < text.length;) {
    const tail = text.slice(at + PIECE_LENGTH, at + 2 * PIECE_LENGTH);
    const end = at + PIECE_LENGTH + (tail.search(/[\s。、，]|$/) + 1);
    yield text.slice(at, at = end);
  }
}

/** Full-text search over finished messages. It runs behind the event log, off every turn's path. */
export class SearchIndex {
  readonly #runs = new TaskQueue();
  readonly #due = new Set<number | "all">();
  #timer?: ReturnType<typeof setTimeout>;

  constructor(private readonly db: Database, private readonly log: Log) {}

  /** Has one session, or all that are behind, indexed in a moment, together with any others. */
  schedule(key: number | "all"): void {
    this.#due.add(key);
    this.#timer ??= setTimeout(() => {
      const due = [...this.#due];
      this.#due.clear();
      this.#timer = undefined;
      this.catchUp(due.every((key) => key !== "all") ? due : undefined)
        .catch((error) => this.log(`while indexing: ${error}`));
    }, INDEX_DELAY_MS);
  }

  /** Indexes what these sessions, or all that are behind, have finished since last time. */
  catchUp(keys?: number[]): Promise<void> {
    const behind = () =>
      this.db.all<{ key: number }>("SELECT key FROM sessions WHERE indexed_seq < last_seq");
    return this.#runs.run(async () => {
      for (const key of keys ?? behind().map(({ key }) => key)) await this.#index(key);
    });
  }

  /** Drops what has been scheduled. The next daemon catches up. */
  close(): void {
    clearTimeout(this.#timer);
  }

  /** The messages that hold every word of `text`, best first. The words are never read as query syntax. */
  async search(text: string, sharedOnly: boolean, limit: number): Promise<SearchHit[]> {
    const words = breakWords(text).split(/[\s\0]+/).filter(Boolean).map((word) =>
      `"${word.replaceAll('"', '""')}"`
    );
    if (words.length === 0) return [];
    // What was scheduled is done now. Left to run later, it would chase the output of a running turn.
    this.#due.clear();
    await this.catchUp();
    return this.db.all<SearchHit>(
      `SELECT name AS ref, seq, role, state ->> 'updatedAt' AS updatedAt,
         substr(replace(snippet(messages, 0, '', '', '…', ?), '${WORD_BREAK}', ''), 1, 400) AS snippet
       FROM messages CROSS JOIN sessions ON key = messages.rowid >> 32
       WHERE messages MATCH ? AND shared >= ? ORDER BY rank LIMIT ?`,
      words.join().includes(WORD_BREAK) ? 48 : 16,
      `${words.join(" ")}*`,
      Number(sharedOnly),
      limit,
    );
  }

  async #index(key: number): Promise<void> {
    const progress = () =>
      this.db.get<{ indexed: number; lastSeq: number; busy: number }>(
        `SELECT indexed_seq AS indexed, last_seq AS lastSeq, state ->> '$.life.phase' = 'working' AS busy
         FROM sessions WHERE key = ?`,
        key,
      );
    const start = progress();
    if (!start) return;
    const { indexed, lastSeq, busy } = start;
    const messages = new SearchMessages(indexed);
    for (let since = indexed; since < lastSeq && progress();) {
      const page = readEvents(this.db, key, { since, lastSeq });
      const finished = messages.add(JSON.parse(page.json) as SessionEvent[]);
      since = page.next;
      const unfinished = since === lastSeq && !busy ? messages.flush() : [];
      await this.#store(key, finished.concat(unfinished), messages.resumeAfter);
    }
  }

  /** Indexes the messages in short steps. A step that a killed daemon had taken is not taken again. */
  async #store(key: number, messages: SearchMessage[], indexed: number): Promise<void> {
    const { db } = this;
    const latest = (count: number) =>
      db.all<{ n: number; seq: number }>(
        `SELECT rowid & ${SEQ_MASK} AS n, seq FROM messages WHERE rowid ${IN_SESSION} ORDER BY rowid DESC LIMIT ?2`,
        key,
        count,
      );
    const all = messages.flatMap((message) =>
      [...piecesOf(message.text)].map((text) => ({ ...message, text }))
    );
    const firstSeq = all[0]?.seq ?? Infinity;
    const stored = (latest(1)[0]?.seq ?? 0) < firstSeq
      ? []
      : latest(all.length).filter(({ seq }) => seq >= firstSeq);
    const pieces = all.slice(stored.length);
    do {
      // The session may have been purged since the last step.
      if (!db.get("SELECT 1 FROM sessions WHERE key = ?", key)) return;
      db.transaction("unsynced", (tx) => {
        let n = latest(1)[0]?.n ?? 0;
        for (let length = 0, piece; length < STEP_LENGTH && (piece = pieces.shift());) {
          const { seq, role, text } = piece;
          const sql = `INSERT INTO messages (rowid, text, role, seq) VALUES (${ROW_KEY}, ?, ?, ?)`;
          tx.run(sql, key, ++n, breakWords(text), role, seq);
          length += text.length + 100;
        }
        if (pieces.length === 0) tx.run("UPDATE sessions SET indexed_seq = ? WHERE key = ?", indexed, key);
      });
      await delay(0);
    } while (pieces.length > 0);
  }
}
