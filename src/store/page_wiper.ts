/**
 * `secure_delete` overwrites a deleted row, but not the copies that SQLite left in the unused middle of a page when
 * it moved that row earlier. Nothing in SQL reaches those short of `VACUUM`, so they are overwritten here, in the
 * database file, at each checkpoint. SQLite never reads those bytes, so a crash half way does no harm.
 *
 * The layouts are those of https://sqlite.org/fileformat2.html.
 */
const PAGE_BYTES = 4096;
const [WAL_HEADER_BYTES, FRAME_HEADER_BYTES] = [32, 24];
const FRAME_BYTES = FRAME_HEADER_BYTES + PAGE_BYTES;
/** The header's length, by the first byte of each kind of b-tree page that can hold text. */
const HEADER_BYTES: Record<number, number> = { 0x02: 12, 0x0a: 8, 0x0d: 8 };
/** Page 2 and every so many after it map pointers, and may begin like a b-tree page. */
const POINTER_MAP_STRIDE = Math.floor(PAGE_BYTES / 5) + 1;
/** An overflow page begins with a page number. Below this many pages, its first byte is no b-tree page's. */
const MAX_PAGES = 0x02 << 24;

const frames = new Uint8Array(32 * FRAME_BYTES);
const zeros = new Uint8Array(PAGE_BYTES);

/** Wipes the pages in the first `count` frames of the log, all of which a checkpoint has just copied to `database`. */
export function wipeCheckpointedPages(database: Deno.FsFile, wal: Deno.FsFile, count: number): void {
  const view = new DataView(frames.buffer);
  readAt(wal, 0, frames.subarray(0, WAL_HEADER_BYTES));
  if (view.getUint32(8) !== PAGE_BYTES || database.statSync().size >= MAX_PAGES * PAGE_BYTES) return;
  const stale = new Set<number>();
  for (let done = 0; done < count; done += frames.length / FRAME_BYTES) {
    const batch = frames.subarray(0, Math.min(frames.length, (count - done) * FRAME_BYTES));
    const size = readAt(wal, WAL_HEADER_BYTES + done * FRAME_BYTES, batch);
    for (let at = 0; at + FRAME_BYTES <= size; at += FRAME_BYTES) {
      const number = view.getUint32(at);
      if (staleBytes(number, frames.subarray(at + FRAME_HEADER_BYTES, at + FRAME_BYTES))) stale.add(number);
    }
  }
  // Each is judged again as the database has it, since a later frame may have replaced it.
  for (const number of stale) wipePage(database, number);
}

/** Wipes every page of a database that nothing has open. */
export function wipeAllPages(database: Deno.FsFile): void {
  const { size } = database.statSync();
  readAt(database, 0, frames.subarray(0, 100));
  if (new DataView(frames.buffer).getUint16(16) !== PAGE_BYTES || size >= MAX_PAGES * PAGE_BYTES) return;
  for (let number = 2; number <= size / PAGE_BYTES; number++) wipePage(database, number);
}

function wipePage(database: Deno.FsFile, number: number): void {
  const [offset, page] = [(number - 1) * PAGE_BYTES, frames.subarray(0, PAGE_BYTES)];
  const range = readAt(database, offset, page) === PAGE_BYTES && staleBytes(number, page);
  if (!range) return;
  database.seekSync(offset + range.start, Deno.SeekMode.Start);
  database.writeSync(zeros.subarray(range.start, range.end));
}

/** The unused middle of a b-tree page, if there is anything in it. */
function staleBytes(number: number, page: Uint8Array): { start: number; end: number } | null {
  const view = new DataView(page.buffer, page.byteOffset);
  const header = HEADER_BYTES[view.getUint8(0)];
  if (header === undefined || (number - 2) % POINTER_MAP_STRIDE === 0) return null;
  const start = header + 2 * view.getUint16(3);
  const end = Math.min(PAGE_BYTES, view.getUint16(5));
  for (let at = start; at < end; at++) if (page[at] !== 0) return { start, end };
  return null;
}

function readAt(file: Deno.FsFile, offset: number, buffer: Uint8Array): number {
  file.seekSync(offset, Deno.SeekMode.Start);
  return file.readSync(buffer) ?? 0;
}
