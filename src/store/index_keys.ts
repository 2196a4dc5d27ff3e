/**
 * FTS5's `secure-delete` takes a word out of the index's pages, but the key that leads to a page stays the beginning
 * of the word that was once first on it. Such a key is replaced here by the word that is first now, which sorts
 * the same among the pages. The layouts are those of "FTS5 Data Structures" in https://sqlite.org/fts5.html.
 */
import type { Transaction } from "./sql.ts";

const KEYS_PER_STEP = 500;

/** A row of the table of keys. */
export interface IndexKey {
  segid: number;
  term: Uint8Array;
}

/** Sorts before every key. */
export const FIRST_INDEX_KEY: IndexKey = { segid: 0, term: new Uint8Array(1) };

/** Wipes some of the keys after `from`. Returns where to go on, or null at the end. */
export function wipeIndexKeys(tx: Transaction, from: IndexKey): IndexKey | null {
  const rows = tx.all<IndexKey & { page: Uint8Array | null }>(
    `SELECT segid, term, block AS page FROM messages_idx LEFT JOIN messages_data ON id = (segid << 37) + (pgno >> 1)
     WHERE (segid, term) > (?, ?) AND length(term) > 0 ORDER BY segid, term LIMIT ${KEYS_PER_STEP}`,
    from.segid,
    from.term,
  );
  for (const { segid, term, page } of rows) {
    const first = page && firstWord(page);
    // A merge that is under way has taken the page, and lookups no longer go to it.
    if (!page) tx.run("DELETE FROM messages_idx WHERE segid = ? AND term = ?", segid, term);
    else if (first && term.some((byte, at) => byte !== first[at])) {
      tx.run("UPDATE messages_idx SET term = ? WHERE segid = ? AND term = ?", first, segid, term);
    }
  }
  return rows[KEYS_PER_STEP - 1] ?? null;
}

function firstWord(page: Uint8Array): Uint8Array | null {
  // The footer, whose offset the header gives, begins with the first word's offset. That word is stored whole.
  const view = new DataView(page.buffer, page.byteOffset, page.length);
  let at = view.getUint16(2);
  if (at >= page.length) return null;
  const varint = () => {
    let value = 0;
    do value = value * 128 + (view.getUint8(at) & 127); while (view.getUint8(at++) > 127);
    return value;
  };
  at = varint();
  const length = varint();
  return page.subarray(at, at + length);
}
