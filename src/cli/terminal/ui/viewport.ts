import { EventWindow } from "../../../client/event_window.ts";
import { stableRef } from "../../../client/follow.ts";
import type { Session, SessionEvent } from "../../../protocol/shapes.ts";
import type { Display } from "../display.ts";
import { unpainted } from "../layout.ts";
import { type Block, ConversationRows } from "./conversation_rows.ts";

/** Earlier events are read for an item that is in sight and has lost its beginning, up to this many in all. */
const MAX_EVENTS_FOR_ITEM = 8000;

/** What a viewport needs of the session's screen. */
export interface ViewportOwner {
  readonly session: Session;
  update(session: Session): void;
  heard(events: SessionEvent[]): void;
}

/** The part of a conversation that is in sight. While it is scrolled up it takes no new events, so nothing moves. */
export class Viewport implements Disposable {
  /** Why its events cannot be read. */
  problem?: unknown;
  isLoaded = false;
  readonly #rows: ConversationRows;
  readonly #window: EventWindow;
  /** How many rows are below the last one in sight. */
  #scroll = 0;
  #size = { width: 80, height: 24 };
  /** Rows that stand after the conversation, for the item with this seq. */
  #pinned?: Block;
  /** The item on each row in sight. */
  #shown: number[] = [];
  /** What a search has found: the event, and the words to mark. */
  #found?: { seq: number; words: string[]; isPlaced: boolean };

  constructor(private readonly display: Display, private readonly owner: ViewportOwner) {
    this.#rows = new ConversationRows(display.style);
    const take = (events: SessionEvent[], apply: () => void) => {
      apply();
      this.isLoaded = true;
      if (this.isFollowing) owner.heard(events);
      display.redraw();
    };
    this.#window = new EventWindow(
      display.context.daemon.call,
      stableRef(owner.session),
      (signal) => display.retry(signal),
      {
        added: (events) => take(events, () => this.#keepingPlace(() => this.#rows.add(events))),
        replaced: (events) => take(events, () => this.#rows.replace(events)),
        session: (session) => owner.update(session),
        failed: (error) => {
          this.problem = error;
          display.redraw();
        },
      },
    );
  }

  get isFollowing(): boolean {
    return this.#window.isFollowing;
  }

  /** Shows the end, and follows it. */
  toEnd(): void {
    [this.#scroll, this.#found] = [0, undefined];
    if (this.isFollowing && !this.problem) return;
    this.problem = undefined;
    this.#window.follow(this.owner.session.lastSeq);
  }

  /** Shows where a search has found these words. */
  toEvent(seq: number, words: string[]): void {
    [this.#found, this.isLoaded, this.problem] = [
      {
        seq,
        words: words.map((word) => word.toLowerCase()),
        isPlaced: false,
      },
      false,
      undefined,
    ];
    this.#window.jumpTo(seq, this.owner.session.lastSeq);
  }

  /** Scrolls up by this many rows, or down. */
  scrollBy(rows: number): void {
    const { lastSeq } = this.owner.session;
    const most = this.#count(this.#scroll + rows + this.#size.height) - this.#size.height;
    this.#scroll = Math.max(0, Math.min(most, this.#scroll + rows));
    if (this.#scroll > 0) this.#window.pause();
    else if (this.#window.end < lastSeq && !this.isFollowing) this.#window.stepOn(lastSeq);
    else this.toEnd();
  }

  /** Opens or folds the item on a row, which stays where it is, or else all. */
  toggle(row?: number): void {
    const seq = this.#shown[row ?? 0];
    if (row !== undefined && seq === undefined) return;
    if (row === undefined && this.isFollowing) return this.#rows.toggle();
    this.#keepingPlace(() => this.#rows.toggle(row === undefined ? undefined : seq), seq);
  }

  /** The rows in sight, `height` at most. `pinned` stands last, whatever the agent says after it. */
  layout(width: number, height: number, pinned?: Block): string[] {
    [this.#size, this.#pinned] = [{ width, height }, pinned];
    if (this.#found?.isPlaced === false && this.isLoaded) this.#placeFound(this.#found);
    const window = this.#window;
    const total = this.#count(this.#scroll + 2 * height);
    this.#scroll = Math.max(0, Math.min(this.#scroll, total - height));
    const shown: { seq: number; row: string }[] = [];
    let below = 0;
    for (const { seq, rows } of this.#blocks()) {
      const end = rows.length - Math.max(0, this.#scroll - below);
      const part = end > 0 ? rows.slice(Math.max(0, end - (height - shown.length)), end) : [];
      shown.unshift(...part.map((row) => ({ seq, row })));
      below += rows.length;
      if (shown.length >= height) break;
    }
    this.#shown = shown.map(({ seq }) => seq);
    const isCut = this.#shown[0] === this.#rows.firstSeq && window.end - window.start < MAX_EVENTS_FOR_ITEM;
    if (this.isLoaded && !window.isFlooded && (isCut || total < this.#scroll + 2 * height)) window.stepBack();
    return shown.map(({ row }) => this.#marked(row));
  }

  [Symbol.dispose](): void {
    this.#window[Symbol.dispose]();
  }

  *#blocks(): Generator<Block> {
    const pinned = this.#pinned;
    if (pinned) yield { seq: pinned.seq, rows: ["", ...pinned.rows] };
    yield* this.#rows.backwards(this.#size.width, pinned?.seq);
  }

  /** How many rows there are, counting no further than `enough`, nor beyond the item `fromSeq`. */
  #count(enough: number, fromSeq = -Infinity): number {
    let count = 0;
    for (const { seq, rows } of this.#blocks()) {
      if (count >= enough || seq < fromSeq && seq !== this.#pinned?.seq) break;
      count += rows.length;
    }
    return count;
  }

  /** Makes a change without moving the beginning of the item `seq`. While following, only a given one is held. */
  #keepingPlace(change: () => void, seq = this.isFollowing ? undefined : this.#shown[0]): void {
    if (seq === undefined) return change();
    const before = this.#count(Infinity, seq);
    const room = Math.max(0, this.#size.height - this.#shown.length);
    change();
    this.#scroll = Math.max(0, this.#scroll + this.#count(Infinity, seq) - before - room);
    if (this.#scroll > 0) this.#window.pause();
    else if (this.#window.end >= this.owner.session.lastSeq && !this.#found) this.toEnd();
  }

  /** Scrolls to the first row with the words in the item that holds the event. */
  #placeFound(found: { seq: number; words: string[]; isPlaced: boolean }): void {
    let [below, target, item] = [0, 0, -Infinity];
    for (const { seq, rows } of this.#blocks()) {
      if (seq < item) break;
      if (seq <= found.seq) {
        const at = rows.findIndex((row) => unpainted(row).toLowerCase().includes(found.words[0] ?? ""));
        if (at >= 0 || item < 0) target = below + rows.length - Math.max(0, at);
        item = seq;
      }
      below += rows.length;
    }
    [this.#scroll, found.isPlaced] = [Math.max(0, target - (this.#size.height >> 1)), true];
  }

  #marked(row: string): string {
    const { words = [] } = this.#found ?? {};
    if (words.length === 0) return row;
    const [text, pattern] = [
      unpainted(row),
      new RegExp(words.map((word) => RegExp.escape(word)).join("|"), "gi"),
    ];
    return pattern.test(text) ? text.replace(pattern, this.display.style.inverse) : row;
  }
}
