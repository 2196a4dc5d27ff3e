import { fetchRequest } from "../../../client/fetch_request.ts";
import { failedWith, Failure } from "../../../protocol/failure.ts";
import type { HostSummary } from "../../../protocol/methods.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { PermissionRequest, Question } from "../../../transcript/items.ts";
import { remedyLines } from "../../output/failure.ts";
import { describePlan } from "../../../client/progress.ts";
import { wrap } from "../../output/text_width.ts";
import type { Chat } from "../chat/chat.ts";
import { itemRows } from "../chat/item_rows.ts";
import type { Key } from "../keys.ts";
import { cropped, cut, folded, type Layout, spread, stack, still } from "../layout.ts";
import type { Block } from "./conversation_rows.ts";
import { Viewport } from "./viewport.ts";

const WHEEL_ROWS = 3;

/** How a pane is to be drawn. */
export interface PaneOptions {
  width: number;
  height: number;
  hasFocus: boolean;
  /** The session's host, if it has one. */
  host?: HostSummary;
  /** Rows for the foot of the conversation. */
  messages: string[];
}

/** The chosen session: its conversation, the request that waits, and its chat. */
export class Pane implements Disposable {
  readonly viewport: Viewport;
  readonly #closed = new AbortController();
  #request?: { id: string; whole?: PermissionRequest | Question; rows?: Block & { width: number } };
  #conversationRows = 0;
  /** The draft as it was when the person gave the request the focus. */
  #draftSetAside?: string;

  constructor(readonly chat: Chat) {
    this.viewport = new Viewport(chat.display, chat);
    chat.draft.load();
  }

  /** Whether a request or a question waits that can be answered. */
  get isAsking(): boolean {
    return this.chat.session.status === "waiting" && this.chat.session.pending.length > 0;
  }

  /** Gives the keys to the request that waits. One never takes them from a draft by itself. */
  focusRequest(): void {
    if (this.isAsking) this.#draftSetAside = this.chat.draft.input.text;
  }

  /** Takes a key that scrolls or opens, and says whether this is one. */
  scroll({ name }: Key): boolean {
    const page = Math.max(1, this.#conversationRows - 2);
    const rows =
      { "pageUp": page, "pageDown": -page, "wheel-up": WHEEL_ROWS, "wheel-down": -WHEEL_ROWS }[name];
    if (rows) this.viewport.scrollBy(rows);
    else if (name === "ctrl+o") this.viewport.toggle();
    else if (name === "end" && !this.viewport.isFollowing) this.viewport.toEnd();
    else return false;
    return true;
  }

  /** A click on one of its rows opens or folds what is there. */
  click(row: number): void {
    if (row >= 1 && row <= this.#conversationRows) this.viewport.toggle(row - 1);
  }

  layout(options: PaneOptions): Layout {
    const { chat, viewport, chat: { session, display: { style, dialog } } } = this;
    const { width, height, hasFocus } = options;
    const request = this.#requestRows(width);
    // The keys answer only while the request has the focus, and nothing is in front of it.
    if (!this.isAsking) this.#draftSetAside = undefined;
    const isWriting = this.isAsking && !chat.draft.input.isEmpty &&
      chat.draft.input.text !== this.#draftSetAside;
    if (!request || !hasFocus || dialog || isWriting) chat.closeQuestion();
    else if (!chat.question) {
      viewport.toEnd();
      chat.ask(this.#request!.whole!);
    }
    const placeholder = this.isAsking
      ? ""
      : failedWith(viewport.problem, "session.not_found")
      ? "It has been removed"
      : session.status === "closed"
      ? "It has been killed; Ctrl-T, ensure opens it again"
      : `Write to ${inertLine(session.ref)}`;
    const showsRequest = viewport.isFollowing && (request?.rows.length ?? 0) <= height / 2 - 5;
    const talk = hasFocus
      ? chat.layout(width, Math.max(4, Math.floor(height * 0.6)), {
        placeholder,
        isNamed: true,
        showsRequest,
      })
      : stack(chat.head(width, true), [this.#idleRow(width)]);
    const foot = cropped(
      stack(this.#troubleRows(options), options.messages, this.#stepRows(width), talk),
      Math.max(1, height - 4),
    );
    const room = this.#conversationRows = Math.max(0, height - foot.rows.length - 2);
    const rows = viewport.layout(width, room, request);
    if (rows.length === 0 && viewport.isLoaded) {
      rows.push(style.dim(cut(inertLine(`Nothing has been said yet. It works in ${session.cwd}`), width)));
    }
    if (viewport.isFollowing) chat.seen();
    const title = `${style.bold(inertLine(session.ref))} ${inertLine(session.title ?? "")}`;
    return stack(
      [spread(title, style.dim(cut(inertLine(session.branch ?? ""), width >> 2)), width)],
      [...rows, ...Array(Math.max(0, room - rows.length)).fill("")].slice(0, room),
      [this.#rule(options, (request?.rows.length ?? 0) - room)],
      hasFocus ? foot : still(foot.rows),
    );
  }

  [Symbol.dispose](): void {
    this.#closed.abort();
    this.viewport[Symbol.dispose]();
    this.chat.closeQuestion();
    this.chat.draft.save();
  }

  /** The line under the conversation, which says when there is more than can be seen. */
  #rule({ width, hasFocus }: PaneOptions, hiddenOfRequest: number): string {
    const { style } = this.chat.display;
    const note = !this.viewport.isFollowing
      ? "↓ End goes to the latest"
      : hiddenOfRequest > 0
      ? `PgUp: ${hiddenOfRequest} more rows of this request`
      : "";
    const label = cut(note && ` ${note} `, width - 2);
    const line = hasFocus ? style.cyan : style.dim;
    return line("──") + style.yellow(label) + line("─".repeat(Math.max(0, width - 2 - label.length)));
  }

  /** The plan's present step, because the plan itself scrolls out of sight in a long turn. */
  #stepRows(width: number): string[] {
    const { session, display: { style } } = this.chat;
    const step = session.status === "running" && this.chat.hasPlan &&
      session.plan?.find(({ status }) => status === "in_progress");
    return step
      ? [cut(`[>] ${inertLine(step.content)} ${style.dim(`(${describePlan(session)})`)}`, width)]
      : [];
  }

  #idleRow(width: number): string {
    const { display: { style }, draft: { input } } = this.chat;
    if (this.isAsking) return style.yellow(cut("Enter to answer", width));
    return style.dim(
      cut(input.isEmpty ? "Enter to write" : `draft: ${inertLine(input.text.slice(0, 2 * width))}`, width),
    );
  }

  /** Why the conversation cannot be read, with the command that helps. */
  #troubleRows({ width, host }: PaneOptions): string[] {
    const { viewport: { problem }, chat: { display: { style } } } = this;
    const failure = problem === undefined ? undefined : Failure.from(problem);
    const [message, facts] = host?.error && !host.connected
      ? [`${host.name} is down: ${host.error.message}`, {
        try: acpmux("host", "doctor", host.name),
        ...host.error,
      }]
      : [failure?.message, failure?.facts ?? {}];
    if (message === undefined) return [];
    return [
      ...wrap(inertLine(message), width).map(style.red),
      ...remedyLines(facts).flatMap((line) => [...folded(inertLine(line), width)]),
    ];
  }

  /** The oldest request that waits, whole. It is fetched when it is first needed. */
  #requestRows(width: number): Block | undefined {
    const { session, display } = this.chat;
    const waiting = this.isAsking
      ? session.pending.find(({ id }) => id === this.#request?.id) ?? session.pending[0]
      : undefined;
    if (!waiting) return this.#request = undefined;
    if (waiting.id !== this.#request?.id) {
      const { signal } = this.#closed;
      const request: { id: string; whole?: PermissionRequest | Question } = this.#request = {
        id: waiting.id,
      };
      fetchRequest(display.context.daemon.call, session, waiting, display.retry(signal)).then((whole) => {
        request.whole = whole;
        display.redraw();
      }, (error) => signal.aborted || display.report(error));
    }
    const request = this.#request;
    if (request.whole && request.rows?.width !== width) {
      const why = waiting.because
        ? wrap(inertLine(`Why it asks: ${waiting.because}`), width).map(display.style.dim)
        : [];
      request.rows = {
        width,
        seq: waiting.seq,
        rows: itemRows(request.whole, "whole", width, display.style).concat(why),
      };
    }
    return request.rows;
  }
}
