import { stableRef } from "../../../client/follow.ts";
import type { Session } from "../../../protocol/shapes.ts";
import type { Placed } from "../../../client/family.ts";
import type { Style } from "../../output/style.ts";
import { scrolledTo } from "../layout.ts";
import type { Filter } from "./filter.ts";
import {
  inOrder,
  isUnread,
  needsPerson,
  nextPositions,
  type Position,
  STEADY_MS,
} from "../../../client/list_order.ts";
import { sessionRows } from "./list_rows.ts";

/** The sessions at the left, and the cursor among them. The cursor stays with its session. */
export class SessionList {
  /** The session under the cursor. One that is removed stays here until the cursor moves. */
  selected?: Session;
  sessions: Session[] = [];
  #rows: Placed[] = [];
  /** The position of each session when the rows were last put in order. */
  #positions = new Map<string, Position>();
  #steady?: ReturnType<typeof setTimeout>;
  /** The rows of the last frame, by all that they were made from. */
  #drawn = new Map<string, string[]>();
  #top = 0;
  #rowHeight = 2;

  constructor(
    private readonly filter: Pick<Filter, "passes" | "hitIn">,
    private readonly changed: () => void,
  ) {}

  /** How many sessions pass the filter. */
  get length(): number {
    return this.#rows.length;
  }

  get #index(): number {
    const key = this.selected && stableRef(this.selected);
    return this.#rows.findIndex(({ session }) => stableRef(session) === key);
  }

  /** Takes the sessions as they are now, or applies a changed filter. `keepsCursor` holds it on a session that has gone. */
  update(sessions = this.sessions, keepsCursor = false): void {
    const [before, selected] = [this.#index, this.selected && stableRef(this.selected)];
    const positions = nextPositions(sessions, this.#positions, {
      isSteady: this.#steady !== undefined,
      current: selected,
    });
    [this.sessions, this.#positions] = [sessions, positions];
    this.#rows = inOrder(
      sessions.filter((session) => this.filter.passes(session)),
      (session) => positions.get(stableRef(session))!,
    );
    const index = this.#index;
    if (index >= 0 && before >= 0 && this.#top > 0) this.#top += index - before;
    const next = this.#rows[index >= 0 ? index : Math.min(Math.max(0, before), this.length - 1)]?.session;
    if (index >= 0 || !keepsCursor) this.selected = next;
  }

  /** Puts the cursor on a session. */
  select(session: Session | undefined): void {
    if (!session) return;
    this.selected = session;
    clearTimeout(this.#steady);
    this.#steady = setTimeout(() => {
      this.#steady = undefined;
      this.changed();
    }, STEADY_MS);
  }

  move(by: number): void {
    this.select(this.#rows[Math.max(0, Math.min(this.length - 1, this.#index + by))]?.session);
  }

  /** The session that is drawn on this row. */
  sessionAt(row: number): Session | undefined {
    return this.#rows[this.#top + Math.floor(row / this.#rowHeight)]?.session;
  }

  /** The next session that needs a person, or else the next unread one. The selected one comes first if `fromHere`. */
  nextInNeed(fromHere: boolean): Session | undefined {
    const all = inOrder(this.sessions, (session) => this.#positions.get(stableRef(session))!).map((
      { session },
    ) => session);
    const at = all.findIndex((session) => stableRef(session) === (this.selected && stableRef(this.selected)));
    const first = Math.max(0, at + (fromHere ? 0 : 1));
    const ring = [...all.slice(first), ...all.slice(0, first)];
    return ring.find(needsPerson) ?? ring.find(isUnread);
  }

  /** The rows in sight. */
  layout(width: number, height: number, style: Style): string[] {
    const rowHeight = this.#rowHeight = 4 * this.length <= height
      ? 4
      : 3 * this.length <= height || height >= 36
      ? 3
      : 2;
    const fitsAll = rowHeight * this.length <= height;
    const count = Math.max(1, Math.floor((fitsAll ? height : height - 1) / rowHeight));
    const index = this.#index;
    const top = this.#top = Math.max(
      0,
      Math.min(index < 0 ? this.#top : scrolledTo(this.#top, index, index, count), this.length - count),
    );
    const drawn = new Map<string, string[]>();
    const rows = this.#rows.slice(top, top + count).flatMap((placed, at) => {
      const { session, depth } = placed;
      const options = {
        width,
        height: rowHeight,
        isSelected: top + at === index,
        snippet: this.filter.hitIn(session)?.snippet,
      };
      const key = JSON.stringify([session.ref, session.revision, session.status, depth, options]);
      drawn.set(key, this.#drawn.get(key) ?? sessionRows(placed, options, style));
      return drawn.get(key)!;
    });
    this.#drawn = drawn;
    const below = this.length - top - count;
    const more = [top > 0 && `↑ ${top} more`, below > 0 && `↓ ${below} more`].filter(Boolean).join("  ");
    return fitsAll ? rows : [...rows, style.dim(`   ${more}`)];
  }
}
