import type { SessionEvent } from "../../../protocol/shapes.ts";
import type {
  AgentText,
  Item,
  PermissionRequest,
  Plan,
  Question,
  TranscriptChange,
} from "../../../transcript/items.ts";
import { MarkdownPieces, MAX_PIECE_LENGTH, type Piece } from "../../../transcript/markdown_pieces.ts";
import { hasEnded } from "../../../transcript/open_calls.ts";
import { Transcript } from "../../../transcript/transcript.ts";
import type { Style } from "../../output/style.ts";
import { areApart, type Detail, itemRows } from "../chat/item_rows.ts";
import { markdownRows } from "../chat/markdown_rows.ts";

const MAX_RUNNING_ROWS = 3;
/** How many of the latest turn's tool calls and thoughts can be opened after they have been printed. */
const MAX_FOLDED = 50;

/** Rows that have yet to be drawn, so that those of a long history never are. */
type Block = (width: number) => string[];

/**
 * A transcript for a terminal's own scrollback, where nothing can be changed once it is printed. What may still
 * change is kept apart: the last piece of the reply, the thought and the tool calls under way, and the plan.
 */
export class Scrollback {
  /** The request that the printed part ends with. */
  lastRequest?: PermissionRequest | Question;
  readonly #transcript = new Transcript();
  #detail: Detail = "preview";
  #finished: Block[] = [];
  #lastType?: Item["type"];
  #message?: { seq: number; pieces: MarkdownPieces };
  #thought?: AgentText;
  #plan?: Plan;
  #folded: Item[] = [];

  /** `cells` gives the terminal's size, since a piece that is taller could not be seen whole until it is finished. */
  constructor(private readonly style: Style, private readonly cells: () => number) {}

  add(events: SessionEvent[]): void {
    for (const event of events) for (const change of this.#transcript.add(event)) this.#apply(change);
  }

  /** Prints an item now. */
  print(item: Item): void {
    // A call that runs in the background may end in the middle of a sentence.
    if (item.type !== "tool_call") this.endText();
    const detail = this.#detail;
    if (detail !== "whole" && (item.type === "tool_call" || item.type === "thought")) {
      this.#folded = [...this.#folded.slice(1 - MAX_FOLDED), item];
    }
    this.#push(item.type, (width) => itemRows(item, detail, width, this.style));
    if (item.type === "request" || item.type === "question") this.lastRequest = item;
  }

  /** Prints lines of acpmux's own. */
  say(lines: string[]): void {
    this.#finished.push(() => lines);
    this.lastRequest = undefined;
  }

  /** Takes the reply or the thought that is under way as complete. */
  endText(): void {
    const thought = this.#thought;
    this.#message?.pieces.end();
    this.#takePieces();
    this.#message = this.#thought = undefined;
    if (thought) this.print(thought);
  }

  /** Switches between previews and whole tool calls and thoughts. Opening prints those of the latest turn again. */
  toggle(): void {
    const opens = this.#detail !== "whole";
    this.#detail = opens ? "whole" : "preview";
    this.say([
      this.style.dim(
        opens
          ? "(Tool calls and thoughts are open; Ctrl-O folds them)"
          : "(Tool calls and thoughts are folded)",
      ),
    ]);
    for (const item of this.#folded.splice(0)) this.print(item);
  }

  /** Takes out the rows that are ready, or the last `most` of them. `cut` says whether there were more. */
  take(width: number, most = Infinity): { rows: string[]; cut: boolean } {
    const [blocks, taken] = [this.#finished.splice(0), [] as string[][]];
    let count = 0;
    while (blocks.length > 0 && count <= most) {
      taken.push(blocks.pop()!(width));
      count += taken.at(-1)!.length;
    }
    return { rows: taken.reverse().flat().slice(-most), cut: count > most };
  }

  /** The rows of what may still change. */
  live(width: number): string[] {
    const { style } = this;
    const piece = this.#message?.pieces.open;
    const items = [this.#thought ?? [], this.#transcript.openCalls.slice(-MAX_RUNNING_ROWS), this.#plan ?? []]
      .flat();
    let above = piece ? "message" as const : this.#lastType;
    return [
      ...piece ? [...this.#isApart("message", piece) ? [""] : [], ...markdownRows(piece, width, style)] : [],
      ...items.flatMap((
        item,
      ) => [...areApart(above, above = item.type) ? [""] : [], ...itemRows(item, "line", width, style)]),
    ];
  }

  #apply(change: TranscriptChange): void {
    switch (change.type) {
      case "text":
        return change.text === "" ? undefined : this.#addText(change.of, change.seq, change.text);
      case "message_end":
      case "tool_start":
        return this.endText();
      case "plan":
        return void (this.#plan = change);
      case "tool_call":
        return hasEnded(change) ? this.print(change) : undefined;
      case "request":
        return change.asked ? this.print(change) : undefined;
      case "prompt":
        if (!change.steered) this.#folded = [];
        return this.print(change);
      case "turn_end":
        this.endText();
        if (this.#plan && change.stopReason !== "dropped") this.print(this.#plan);
        if (change.stopReason !== "dropped") this.#plan = undefined;
        return change.stopReason === "end_turn" && !change.forced ? undefined : this.print(change);
      default:
        return this.print(change);
    }
  }

  #addText(type: AgentText["type"], seq: number, text: string): void {
    if ((this.#message ?? this.#thought)?.seq !== seq) this.endText();
    if (type === "thought") {
      return void (this.#thought = { type, seq, text: (this.#thought?.text ?? "") + text });
    }
    this.#message ??= {
      seq,
      pieces: new MarkdownPieces(Math.min(MAX_PIECE_LENGTH, Math.max(400, this.cells() >> 1))),
    };
    this.#message.pieces.add(text);
    this.#takePieces();
  }

  #takePieces(): void {
    for (const piece of this.#message?.pieces.finished.splice(0) ?? []) {
      this.#push("message", (width) => markdownRows(piece, width, this.style), piece);
    }
  }

  #isApart(type: Item["type"], piece?: Piece): boolean {
    return !piece?.joined && areApart(this.#lastType, type);
  }

  #push(type: Item["type"], block: Block, piece?: Piece): void {
    this.#finished.push(this.#isApart(type, piece) ? (width) => ["", ...block(width)] : block);
    [this.#lastType, this.lastRequest] = [type, undefined];
  }
}
