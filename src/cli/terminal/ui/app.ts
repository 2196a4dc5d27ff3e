import { stableRef } from "../../../client/follow.ts";
import type { Session } from "../../../protocol/shapes.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { Chat } from "../chat/chat.ts";
import { type Ending, runCommand } from "../chat/run_command.ts";
import { type MenuEntry, openMenu } from "../chat/session_menu.ts";
import { agree, fetched, show } from "../dialogs.ts";
import type { Display, Surface } from "../display.ts";
import { type Key, labelOf } from "../keys.ts";
import { ChangesView } from "./changes_view.ts";
import { drawScreen, type Geometry, type ScreenState } from "./draw_screen.ts";
import { Filter } from "./filter.ts";
import { type Fleet, readFleet, watchFleet } from "../../../client/fleet.ts";
import { FullScreen } from "./full_screen.ts";
import { needsPerson } from "../../../client/list_order.ts";
import { NewForm } from "./new_form.ts";
import { Pane } from "./pane.ts";
import { SessionList } from "./session_list.ts";
import { allKeys } from "./words.ts";

const CURSOR_STEPS = new Map(
  Object.entries({ up: -1, k: -1, down: 1, j: 1, g: -Infinity, home: -Infinity, G: Infinity }),
);

/** The full screen: which part has the keys, and what they do. */
export class App implements Surface, ScreenState {
  readonly filter: Filter;
  readonly list: SessionList;
  focus: ScreenState["focus"] = "list";
  pane?: Pane;
  changes?: ChangesView;
  hidesList = false;
  messages: string[] = [];
  readonly #screen: FullScreen;
  readonly #form: NewForm;
  /** The chat of each session that has been shown, which may still have prompts on their way. */
  readonly #chats = new Map<string, Chat>();
  /** The requests that the bell has told of. */
  #known: Set<string>;
  #geometry: Geometry = { listTop: 0, paneLeft: 0 };
  /** The place that a search has taken the pane to. */
  #hitSeq?: number;

  constructor(readonly display: Display, public fleet: Fleet) {
    this.filter = new Filter(display, () => this.#updateList());
    this.list = new SessionList(this.filter, () => this.#updateList());
    this.#screen = new FullScreen(display.context.io);
    this.#form = new NewForm(display);
    this.#known = requestsIn(fleet);
  }

  /** Follows the fleet until the person leaves. `first` is the session to begin in. */
  async follow(first: Session | undefined): Promise<void> {
    const { display } = this;
    this.list.selected = first;
    if (first) this.focus = "session";
    this.#updateList();
    const changes = watchFleet(display.context.daemon.call, this.fleet, display.retry(display.signal));
    for await (const fleet of changes) this.#take(fleet);
  }

  /** Stores the drafts, and prints what has not been sent. The terminal has been restored by then. */
  async leave(): Promise<void> {
    this.changes?.close();
    this.pane?.[Symbol.dispose]();
    await Promise.all([...this.#chats.values()].map((chat) => chat.leave({ printsDraft: false })));
  }

  draw(): void {
    const { frame, geometry } = drawScreen(this);
    const [first, ...others] = this.fleet.sessions.filter(needsPerson);
    const who = first && (others.length > 0 ? `${others.length + 1} sessions need` : `${first.ref} needs`);
    this.#geometry = geometry;
    this.#screen.draw(frame, who ? inertLine(`(${others.length + 1}) ${who} you - acpmux`) : "acpmux");
  }

  invalidate(): void {
    this.#screen.invalidate();
  }

  say(lines: string[]): void {
    this.messages = lines;
  }

  covered(): void {
    this.pane?.chat.closeQuestion();
  }

  press(key: Key): void {
    const { pane, changes } = this;
    if (!key.name.startsWith("wheel")) this.messages = [];
    if (key.mouse || key.name.startsWith("page")) pane?.chat.dropHeldKey();
    if (labelOf(key) === "?" && (changes || this.focus === "list")) this.#showKeys();
    else if (changes) key.name === "ctrl+d" ? this.display.leave() : changes.press(key);
    else if (key.mouse) this.#point(key, key.mouse);
    else if (pane && !pane.chat.draft.input.isCompleting && pane.scroll(key)) return;
    else if (this.focus === "filter") this.#pressInFilter(key);
    else if (this.focus === "session" && pane) this.#pressInSession(pane, key);
    else this.#pressInList(key);
  }

  #pressInList(key: Key): void {
    const [label, { display, pane }] = [labelOf(key), this];
    const step = CURSOR_STEPS.get(label);
    if (step) return this.#choose(() => this.list.move(step));
    switch (label) {
      case "enter":
      case "right":
        pane?.focusRequest();
        return this.#focusOn(pane ? "session" : "list");
      case "tab":
        return this.#toNextInNeed();
      case "/":
        this.hidesList = false;
        return this.#focusOn("filter");
      case "escape":
        this.hidesList = false;
        return this.filter.clear();
      case "n":
        return this.#attempt(this.#startSession());
      case "d":
        return this.#showChanges();
      case ":":
      case "ctrl+t":
        return this.#openMenu();
      case "z":
        return void (this.hidesList = !this.hidesList);
      case "ctrl+c":
        return pane?.chat.isBusy
          ? this.#attempt(cancelIfAgreed(pane.chat))
          : display.say("No turn is running; q leaves");
      case "q":
      case "ctrl+d":
        return display.leave();
    }
  }

  #pressInSession(pane: Pane, pressed: Key): void {
    const { chat, viewport } = pane;
    chat.press(pressed, ({ name }) => {
      if (name === "enter") viewport.toEnd();
      if (name === "escape") this.#focusOn("list");
      else if (name === "tab" && (chat.question || chat.draft.input.isEmpty)) this.#toNextInNeed();
      else if (name === "tab" && pane.isAsking) pane.focusRequest();
      else if (name === "tab") this.display.say("Tab stays with a draft; Esc and then Tab goes on");
      else if (name === "ctrl+t") this.#openMenu();
      else return false;
      return true;
    });
  }

  #pressInFilter(key: Key): void {
    const step = { up: -1, down: 1 }[key.name];
    if (step) this.#choose(() => this.list.move(step));
    else if (key.name === "enter" || key.name === "tab") this.#focusOn("list");
    else if (key.name === "escape" || key.name === "ctrl+c") {
      this.#focusOn("list");
      this.filter.clear();
    } else this.filter.press(key);
  }

  #point(key: Key, { column, row }: NonNullable<Key["mouse"]>): void {
    const { listTop, paneLeft } = this.#geometry;
    if (column >= paneLeft) {
      if (key.name !== "click") return void this.pane?.scroll(key);
      this.pane?.click(row - 1);
      if (this.pane) this.#focusOn("session");
    } else if (key.name !== "click") {
      if (this.focus !== "session") this.#choose(() => this.list.move(key.name === "wheel-up" ? -1 : 1));
    } else if (row >= listTop) this.#choose(() => this.list.select(this.list.sessionAt(row - listTop)));
  }

  #focusOn(focus: ScreenState["focus"]): void {
    if (focus !== "session") this.pane?.chat.closeQuestion();
    this.focus = focus;
    if (focus !== "session") this.#updateList();
  }

  /** Moves the cursor. The keys then belong to the list, so that nothing typed for one session goes to another. */
  #choose(move: () => void): void {
    move();
    if (this.focus === "session") this.focus = "list";
    this.pane?.chat.closeQuestion();
    this.#showSelected();
  }

  #toNextInNeed(): void {
    const next = this.list.nextInNeed(this.focus === "list" && !!this.pane?.isAsking);
    if (!next) return this.display.say("Nobody needs you, and nothing is unread");
    this.#goTo(next);
    this.pane?.focusRequest();
    this.focus = needsPerson(next) ? "session" : "list";
  }

  #goTo(session: Session): void {
    this.filter.clear();
    this.#choose(() => this.list.select(session));
    this.pane?.viewport.toEnd();
  }

  #take(fleet: Fleet): void {
    const [known, requests] = [this.#known, requestsIn(fleet)];
    if ([...requests].some((request) => !known.has(request)) && !this.display.keyboard.isLent) {
      this.#screen.bell();
    }
    [this.fleet, this.#known] = [fleet, requests];
    this.#updateList();
  }

  #updateList(): void {
    const isInUse = this.focus === "session" || this.changes !== undefined ||
      this.display.dialog !== undefined;
    this.list.update(this.fleet.sessions, isInUse && this.list.selected !== undefined);
    this.#showSelected();
    this.display.redraw();
  }

  /** Has the pane show the session under the cursor, at the place that a search has found. */
  #showSelected(): void {
    const session = this.list.selected;
    const key = session && stableRef(session);
    const isNew = key !== (this.pane && stableRef(this.pane.chat.session));
    if (isNew) {
      this.pane?.[Symbol.dispose]();
      if (key && !this.#chats.has(key)) this.#chats.set(key, new Chat(this.display, session));
      this.pane = key ? new Pane(this.#chats.get(key)!) : undefined;
    }
    if (!session || !this.pane) return;
    const { chat, viewport } = this.pane;
    const cameBack = chat.session.status === "unreachable" && session.status !== "unreachable";
    // The conversation's own pages are newer than the list, as long as they come.
    if (isNew || cameBack || session.status === "unreachable" || session.revision > chat.session.revision) {
      chat.update(session);
    }
    const hit = this.filter.hitIn(session)?.seq;
    if (hit !== undefined && (isNew || hit !== this.#hitSeq)) viewport.toEvent(hit, this.filter.words);
    else if (isNew || hit !== this.#hitSeq || cameBack && viewport.problem) viewport.toEnd();
    this.#hitSeq = hit;
  }

  #showChanges(): void {
    const chat = this.pane?.chat;
    chat?.closeQuestion();
    if (chat) this.changes = new ChangesView(chat, () => this.changes = undefined);
  }

  #showKeys(): void {
    show(this.display, "Keys", allKeys(this.display.style));
  }

  #openMenu(): void {
    const entry = (label: string, about: string, run: () => void): MenuEntry => ({
      label,
      about,
      run: () => Promise.resolve(run()),
    });
    const more = [entry("diff", "Review its changes", () => this.#showChanges())];
    if (this.pane) this.#attempt(this.#goingToNew(() => openMenu(this.pane!.chat, more)));
    else this.display.say("There is no session to act on; n starts one");
  }

  async #startSession(): Promise<void> {
    for (let argv; (argv = await this.#form.fill(this.fleet.hosts));) {
      const given = argv;
      if (!await this.#goingToNew(() => runCommand(this.display, "New session", given))) continue;
      this.#form.started();
      return;
    }
  }

  /** Runs a command, and if that makes a session, as `new`, `fork` and `move` do, goes there. */
  async #goingToNew(run: () => Promise<Ending | void>): Promise<Ending | void> {
    const before = new Set(this.fleet.sessions.map(stableRef));
    const ending = await run();
    const ref = ending === "fixed" ? undefined : (ending?.result as { ref?: unknown } | undefined)?.ref;
    if (ending !== "fixed" && ref === undefined) return ending;
    const fleet = await fetched(this.display, "Sessions", readFleet(this.display.context.daemon.call));
    if (fleet) this.#take(fleet);
    const made = fleet?.sessions.filter((session) =>
      !before.has(stableRef(session)) && session.ref === (ref ?? session.ref)
    );
    if (made?.length === 1) {
      this.#goTo(made[0]!);
      [this.focus, this.messages] = ["session", this.messages.filter((line) => line !== ref)];
    }
    return ending;
  }

  #attempt(work: Promise<unknown>): void {
    work.catch(this.display.report);
  }
}

/** In the list, Ctrl-C may have been meant to leave. */
async function cancelIfAgreed({ display, session, sender }: Chat): Promise<void> {
  const title = inertLine(`Cancel the turn of ${session.ref}?`);
  if (await agree(display, title, ["To leave it running and go, press Esc and q."], "cancel it")) {
    sender.cancel(session);
  }
}

function requestsIn({ sessions }: Fleet): Set<string> {
  return new Set(
    sessions.flatMap((session) => session.pending.map(({ id }) => `${stableRef(session)} ${id}`)),
  );
}
