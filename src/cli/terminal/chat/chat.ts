import { stableRef } from "../../../client/follow.ts";
import { markRead } from "../../../client/mark_read.ts";
import { failedWith } from "../../../protocol/failure.ts";
import type { Result } from "../../../protocol/methods.ts";
import type { Session, SessionEvent } from "../../../protocol/shapes.ts";
import { clip, inertLine } from "../../../system/inert_text.ts";
import type { PermissionRequest, Question } from "../../../transcript/items.ts";
import { describePrompt } from "../../../transcript/media.ts";
import { updateKind } from "../../../transcript/updates.ts";
import { requestSummary } from "../../output/tool_call.ts";
import { AnswerKeys } from "../answer_keys.ts";
import type { Display } from "../display.ts";
import type { Key } from "../keys.ts";
import { cut, indented, type Layout, stack } from "../layout.ts";
import { Picker } from "../picker.ts";
import { Completions } from "./completions.ts";
import { Draft } from "./draft.ts";
import { openQueue } from "./queue_menu.ts";
import { Sender } from "./sender.ts";
import { openMenu } from "./session_menu.ts";
import { nextAskingMode } from "./settings_menu.ts";
import { statusRows } from "./status_line.ts";
import { TaskQueue } from "../../../system/task_queue.ts";

const MAX_QUEUE_ROWS = 3;

/** What depends on the screen around a chat. */
export interface Surround {
  /** What an empty draft shows. */
  placeholder: string;
  /** The session's name stands elsewhere. */
  isNamed?: boolean;
  /** All of the request is in sight, so the keys need no summary of it. */
  showsRequest?: boolean;
}

/** The talking half of a session's screen: the draft, the status line, the queue and the keys that answer. */
export class Chat {
  readonly draft: Draft;
  readonly sender: Sender;
  /** What takes the keys that answer, while a request has the focus. */
  question: AnswerKeys | Picker | null = null;
  /** Whether the agent has sent a plan in the latest turn. */
  hasPlan = false;
  readonly #completions: Completions;
  #queue: Result<"queue">["queue"] = [];
  /** The state of the session that the queue was last asked for in. */
  #queueKey = "";
  #heardSeq = 0;
  #markedSeq = 0;
  #turn?: { promptId: string | null; beganAt: number };
  #waking?: Promise<unknown>;
  #clock?: ReturnType<typeof setTimeout>;
  readonly #modeChanges = new TaskQueue();

  constructor(readonly display: Display, public session: Session) {
    const report = (error: unknown) => display.report(error, "So @ completes no files");
    this.#completions = new Completions(display.context.daemon.call, stableRef(session), report);
    this.draft = new Draft(display, session.sessionId, this.#completions);
    this.sender = new Sender(display);
  }

  /** Whether there is a turn, or a prompt on its way, to cancel. */
  get isBusy(): boolean {
    return this.session.status === "running" || this.session.status === "waiting" || this.sender.unsent > 0;
  }

  /** Takes a newer state of the session. A question closes once its request no longer waits. */
  update(session: Session): void {
    this.session = session;
    if (!session.pending.some(({ id }) => id === this.question?.request.id)) this.closeQuestion();
    const key = session.queued > 0 ? `${session.queued} ${session.promptId}` : "";
    if (key !== this.#queueKey) this.refreshQueue();
    this.#queueKey = key;
    this.display.redraw();
  }

  /** Takes events of the session, for the history of prompts and the agent's commands. Those heard before do not count. */
  heard(events: SessionEvent[]): void {
    const fresh = events.filter(({ seq }) => seq > this.#heardSeq);
    this.#heardSeq = fresh.at(-1)?.seq ?? this.#heardSeq;
    this.#completions.heard(fresh);
    for (const event of fresh) {
      if (event.type === "update" && updateKind(event.update) === "plan") this.hasPlan = true;
      if (event.type === "turn_end" && event.stopReason !== "dropped") this.hasPlan = false;
      if (event.type !== "prompt" || event.denial) continue;
      this.draft.input.remember(describePrompt(event.prompt));
      if (!event.steered) this.#turn = { promptId: event.promptId, beganAt: Date.parse(event.at) };
    }
  }

  /** Says that the end of the conversation is on the screen. */
  seen(): void {
    const { session, display } = this;
    if (
      !session.unread || !display.isWatched || this.#heardSeq < session.lastSeq ||
      this.#markedSeq === session.lastSeq
    ) return;
    this.#markedSeq = session.lastSeq;
    this.sender.track(markRead(display.context.daemon.call, session));
  }

  refreshQueue(): void {
    if (this.session.queued === 0) return void (this.#queue = []);
    this.display.context.daemon.call("queue", { session: stableRef(this.session) }).then(({ queue }) => {
      this.#queue = queue;
      this.display.redraw();
    }, () => {}); // The status line still has their number.
  }

  /** Gives the keys to a request that has just come onto the screen. */
  ask(request: PermissionRequest | Question): void {
    const { display, display: { lastKeyAt, redraw, context: { daemon: { call } } } } = this;
    const target = { session: stableRef(this.session), id: request.id };
    // If someone else has answered first, the transcript shows that.
    const report = (error: unknown) => failedWith(error, "permission.not_pending") || display.report(error);
    const sent = (answer: Promise<unknown>) => {
      this.sender.track(answer.catch(report));
      redraw();
    };
    this.closeQuestion();
    this.question = request.type === "question"
      ? new Picker(request, lastKeyAt, {
        armed: redraw,
        hasDraft: !this.draft.input.isEmpty,
        answered: (values) => sent(values ? call("answer", { ...target, values }) : call("deny", target)),
      })
      : new AnswerKeys(request, lastKeyAt, {
        call,
        session: target.session,
        redraw,
        report,
        answered: (decision, choice) => sent(call(decision, { ...target, ...choice })),
      });
  }

  /** Takes back a key that is about to answer, as when the person scrolls to read the request first. */
  dropHeldKey(): void {
    if (this.question instanceof AnswerKeys) this.question.dropHeld();
  }

  closeQuestion(): void {
    // The request may have been answered elsewhere while its reason was being typed.
    const reason = this.question instanceof AnswerKeys && this.question.unsentReason;
    if (reason) this.draft.append(reason);
    this.question?.[Symbol.dispose]();
    this.question = null;
  }

  /** Takes a key. `own` sees it first unless it is for a request or a list of completions, and says whether it has used it. */
  press(pressed: Key, own: (key: Key) => boolean): void {
    for (const key of this.question?.press([pressed]) ?? [pressed]) {
      const isForList = this.draft.input.isCompleting && /^(tab|escape|pageUp|pageDown)$/.test(key.name);
      if (isForList || !own(key)) this.#edit(key);
    }
    if (this.session.asleep && !this.draft.input.isEmpty) {
      // If it fails, the prompt will too, and says why.
      this.#waking ??= this.display.context.daemon.call("wake", { session: stableRef(this.session) })
        .then(() => this.#waking = undefined, () => {});
    }
  }

  /** Sends a prompt. If that fails, the draft has it again. */
  send(text: string, steer?: boolean): void {
    this.draft.input.remember(text);
    this.sender.send(this.session, { text, files: this.draft.imagesIn(text), steer })
      .catch((error) => {
        this.draft.append(text);
        this.display.report(error, "The prompt was not sent, and is in the draft");
      });
  }

  /** The queue, the status line, and then the keys that answer or the draft. */
  layout(width: number, height: number, { placeholder, isNamed, showsRequest }: Surround): Layout {
    const { session, question, display: { style }, draft: { input } } = this;
    const head = this.head(width, isNamed);
    if (question?.armed) {
      const summary = question instanceof AnswerKeys && !showsRequest
        ? [style.yellow(requestSummary(question.request, width))]
        : [];
      return stack(head, summary, question.layout(width, style, height - head.length));
    }
    const queued = this.#queue.slice(0, Math.min(MAX_QUEUE_ROWS, session.queued))
      .map(({ text }) => style.dim(cut(`queued: ${clip(inertLine(text), 2 * width)}`, width)));
    const draft = input.layout(width - 2, Math.max(1, Math.floor(height / 2)));
    if (input.isEmpty) draft.rows[0] = style.dim(cut(placeholder, width - 2));
    return stack(queued, head, indented(draft, style.cyan("> ")));
  }

  /** The status line. It asks for the next frame while it counts a turn's seconds. */
  head(width: number, isNamed?: boolean): string[] {
    const { session, display, sender: { unsent } } = this;
    const turnBeganAt = this.#turn?.promptId === session.promptId ? this.#turn?.beganAt : undefined;
    clearTimeout(this.#clock);
    if (session.status === "running" && turnBeganAt) this.#clock = setTimeout(display.redraw, 1000);
    const trouble = display.isReconnecting
      ? `reconnecting${unsent > 0 ? `, ${unsent} to send` : ""}`
      : undefined;
    return statusRows(session, { trouble, turnBeganAt, isNamed }, width, display.style);
  }

  /** Stores the draft, and prints what has not been sent. */
  async leave({ printsDraft }: { printsDraft: boolean }): Promise<void> {
    clearTimeout(this.#clock);
    this.closeQuestion();
    this.draft.save();
    await this.sender.settle();
    const text = this.draft.input.ownText;
    // The terminal may have gone, so what is printed is stored too.
    this.draft.keepForLater(this.sender.unsentTexts);
    this.sender.printUnsent(
      this.session,
      printsDraft ? { text, files: this.draft.imagesIn(text) } : undefined,
    );
  }

  #edit(key: Key): void {
    const { display, draft } = this;
    switch (key.name) {
      case "enter":
      case "ctrl+s":
        if (draft.input.complete()) return draft.saveSoon();
        if (draft.input.text.trim() !== "") this.send(draft.take(), key.name === "ctrl+s" || undefined);
        return;
      case "ctrl+c":
        if (this.isBusy) this.sender.cancel(this.session);
        else if (draft.input.isEmpty) display.say("No turn is running; Ctrl-D leaves");
        else draft.take();
        return;
      case "ctrl+d":
        return display.leave();
      case "ctrl+g":
        this.closeQuestion();
        return void draft.editOutside().catch(display.report);
      case "ctrl+t":
        return void openMenu(this).catch(display.report);
      case "ctrl+q":
        return void openQueue(this).catch(display.report);
      case "shift+tab":
        return void this.#modeChanges.run(() => nextAskingMode(this)).catch(display.report);
      default:
        return draft.press(key);
    }
  }
}
