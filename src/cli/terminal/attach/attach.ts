import { fetchRequest } from "../../../client/fetch_request.ts";
import { followEvents, stableRef } from "../../../client/follow.ts";
import type { Result } from "../../../protocol/methods.ts";
import type { Session } from "../../../protocol/shapes.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { PermissionRequest, Question } from "../../../transcript/items.ts";
import type { Context } from "../../framework/context.ts";
import { Chat } from "../chat/chat.ts";
import { Display, type Surface } from "../display.ts";
import { followPausing } from "../follow_pausing.ts";
import type { Key } from "../keys.ts";
import { cropped, cut, hintRow, type Layout, stack } from "../layout.ts";
import { BLANK, Screen } from "../screen.ts";
import { Scrollback } from "./scrollback.ts";

/** How many past events are read on attaching, and how many of their last rows are shown. */
const HISTORY = { events: 1000, rows: 200 };
const MAX_DIALOG_ROWS = 12;

/** Shows a session and chats with it until the person leaves. */
export function attachTo(context: Context, session: Session): Promise<void> {
  return new Attachment(context, session).run();
}

class Attachment implements Surface {
  readonly #display: Display;
  readonly #screen: Screen;
  readonly #scrollback: Scrollback;
  readonly #chat: Chat;
  /** The request that waits, once it has been printed. The transcript pauses meanwhile, so that nothing covers it. */
  #request?: PermissionRequest | Question;
  #live = false;

  constructor(private readonly context: Context, session: Session) {
    this.#display = new Display(context, this);
    this.#screen = new Screen(context.io);
    this.#scrollback = new Scrollback(this.#display.style, () => this.#screen.width * context.io.size().rows);
    this.#chat = new Chat(this.#display, session);
  }

  async run(): Promise<void> {
    try {
      await this.#display.run(() => this.#follow());
    } finally {
      this.#scrollback.endText();
      if (this.#live) this.clear();
      await this.#chat.leave({ printsDraft: true });
    }
    const { ref, status } = this.#chat.session;
    this.context.say(
      status === "closed"
        ? `${ref} has been killed; ${acpmux("ensure", ref)} opens it again`
        : `Left ${ref}, which lives on; ${acpmux("attach", ref)} comes back to it`,
    );
  }

  press(pressed: Key): void {
    this.#chat.press(pressed, ({ name }) => {
      if (name === "ctrl+o") this.#toggleDetail();
      else if (name === "escape" && this.#chat.isBusy) this.#chat.sender.cancel(this.#chat.session);
      else return false;
      return true;
    });
  }

  say(lines: string[]): void {
    this.#scrollback.say(lines.map(this.#display.style.yellow));
  }

  covered(): void {
    this.#chat.closeQuestion();
  }

  clear(): void {
    this.#flush(BLANK);
  }

  draw(): void {
    if (!this.#live) return;
    const [{ width }, chat] = [this.#screen, this.#chat];
    const height = Math.max(4, this.context.io.size().rows - 1);
    if (this.#request && !chat.question && !this.#display.dialog) chat.ask(this.#request);
    const placeholder = `${chat.isBusy ? "Esc cancels · " : ""}Ctrl-T for the menu · Ctrl-D leaves`;
    const bottom = this.#dialog(width, height) ??
      chat.layout(width, Math.floor(height * 2 / 3), { placeholder });
    this.#flush(cropped(stack(this.#request ? [] : this.#scrollback.live(width), [""], bottom), height));
    chat.seen();
  }

  #dialog(width: number, height: number): Layout | undefined {
    const { dialog, style } = this.#display;
    const body = dialog?.layout(width, Math.min(MAX_DIALOG_ROWS, height - 3));
    return body &&
      stack([cut(style.bold(dialog!.title), width)], body, [hintRow(dialog!.hints(), width, style)]);
  }

  #flush(footer: Layout): void {
    this.#screen.lines(this.#scrollback.take(this.#screen.width).rows);
    this.#screen.draw(footer);
  }

  #toggleDetail(): void {
    this.#scrollback.toggle();
    // What has been opened may have pushed the request off the screen.
    this.#chat.closeQuestion();
    if (this.#request) this.#scrollback.print(this.#request);
  }

  async #follow(): Promise<void> {
    const [display, chat, scrollback] = [this.#display, this.#chat, this.#scrollback];
    const [{ call }, retry] = [this.context.daemon, display.retry(display.signal)];
    const session = stableRef(chat.session);
    const first = Math.max(0, chat.session.lastSeq - HISTORY.events);
    let since = first;
    for await (const page of followEvents(call, { session, since }, retry)) since = this.#add(page);
    const history = scrollback.take(this.#screen.width, HISTORY.rows);
    if (first > 0 || history.cut) {
      this.#screen.lines([display.style.dim(`(${acpmux("log", chat.session.ref)} has what came before)`)]);
      // History may have been cut in the middle of a request, so one that waits is shown afresh.
      scrollback.lastRequest = undefined;
    }
    this.#screen.lines(history.rows);
    this.#live = true;
    const from = { session, since, revision: chat.session.revision };
    const pages = followPausing(call, from, retry, (page) => this.#stillWaits(page));
    while (true) {
      if (since >= chat.session.lastSeq) {
        if (chat.session.status === "closed") return;
        await this.#showPending();
      }
      // Rows wait in memory until they are drawn, so a flood is drawn page by page.
      if (since < chat.session.lastSeq || this.#request) display.drawNow();
      else display.redraw();
      since = this.#add((await pages.next()).value);
    }
  }

  /** Whether the request on the screen still waits after this page. */
  #stillWaits({ session }: Result<"events">): boolean {
    if (!session.pending.some(({ id }) => id === this.#request?.id)) this.#request = undefined;
    return this.#request !== undefined;
  }

  /** Adds a page to the transcript, and returns where it ends. */
  #add({ events, session, next }: Result<"events">): number {
    this.#chat.update(session);
    this.#chat.heard(events);
    this.#scrollback.add(events);
    return next;
  }

  async #showPending(): Promise<void> {
    const [{ session }, scrollback, display] = [this.#chat, this.#scrollback, this.#display];
    if (session.pending.length === 0 || this.#request) return;
    scrollback.endText();
    const printed = scrollback.lastRequest;
    const waiting = session.pending.find(({ id }) => id === printed?.id) ?? session.pending[0]!;
    const request = waiting.id === printed?.id
      ? printed
      : await fetchRequest(this.context.daemon.call, session, waiting, display.retry(display.signal));
    if (request !== printed) scrollback.print(request);
    if (waiting.because) scrollback.say([display.style.dim(inertLine(`Why it asks: ${waiting.because}`))]);
    this.#request = request;
  }
}
