import { cancelPrompt } from "../../../client/cancel_prompt.ts";
import { failedWith, Failure } from "../../../protocol/failure.ts";
import { followEvents, type RetryOptions, stableRef, withRetry } from "../../../client/follow.ts";
import type { Result } from "../../../protocol/methods.ts";
import type { Session } from "../../../protocol/shapes.ts";
import { clip, inertLine } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import { within } from "../../../system/waiting.ts";
import type { PermissionRequest, Question } from "../../../transcript/items.ts";
import { Picker } from "../picker.ts";
import { Transcript } from "../../../transcript/transcript.ts";
import { fetchRequest } from "../../commands/turn/answer_request.ts";
import type { Context } from "../../framework/context.ts";
import { quotePrompt } from "../../commands/turn/prompt_input.ts";
import { type Style, styleOf } from "../../output/style.ts";
import { toolTitle } from "../../output/tool_call.ts";
import { TranscriptPrinter } from "../../output/transcript_printer.ts";
import { wrapFailure } from "../../output/wrap_failure.ts";
import { followPausing } from "../follow_pausing.ts";
import { Keyboard } from "../keyboard.ts";
import type { Key } from "../keys.ts";
import { LineEditor } from "../line_editor.ts";
import { AnswerKeys } from "../answer_keys.ts";
import { footerOf } from "./footer.ts";
import { Screen } from "./screen.ts";

/** How many past events are read on attaching, and how many of their last lines are shown. */
const HISTORY = { events: 1000, lines: 200 };
/** How long leaving waits for prompts that are still being stored. */
const LAST_PROMPTS_MS = 3000;

/** Shows a session and chats with it until the person leaves. */
export function attachTo(context: Context, session: Session): Promise<void> {
  return new Attachment(context, session).run();
}

class Attachment {
  readonly #editor = new LineEditor();
  readonly #leaving = new AbortController();
  readonly #style: Style;
  readonly #screen: Screen;
  readonly #transcript = new Transcript();
  readonly #printer: TranscriptPrinter;
  /** Prompts that have been entered and are not yet known to be stored, by id. */
  readonly #unsent = new Map<string, string>();
  #sending: Promise<unknown> = Promise.resolve();
  #question: AnswerKeys | Picker | null = null;
  /** The request that the transcript ends with. */
  #lastShown?: PermissionRequest | Question;
  #lastKeyAt = performance.now();
  #waking?: Promise<unknown>;
  #outages = 0;
  #live = false;

  constructor(private readonly context: Context, private session: Session) {
    this.#style = styleOf(context.io, "stdout");
    this.#screen = new Screen(context.io);
    this.#printer = new TranscriptPrinter(this.#screen, this.#style);
  }

  async run(): Promise<void> {
    const held = new Keyboard(this.context.io).hold({
      keys: (keys) => this.#press(keys),
      end: () => this.#leaving.abort(),
      redraw: () => this.#draw(),
    });
    const restoreMessages = this.context.redirectMessages((text) => this.#say(text));
    try {
      await this.#follow();
    } catch (error) {
      if (!this.#leaving.signal.aborted) throw error;
    } finally {
      this.#live = false;
      this.#closeQuestion();
      held[Symbol.dispose]();
      restoreMessages();
      this.#screen.lines([]);
      this.#screen.draw({ rows: [""], row: 0, column: 0 });
      await this.#printUnsent();
    }
    const { ref, status } = this.session;
    this.context.say(
      status === "closed"
        ? `${ref} has been killed; ${acpmux("ensure", ref)} opens it again`
        : `Left ${ref}, which lives on; ${acpmux("attach", ref)} comes back to it`,
    );
  }

  async #follow(): Promise<void> {
    const { call } = this.context.daemon;
    const retry = this.#retryOptions(this.#leaving.signal);
    const session = stableRef(this.session);
    let since = Math.max(0, this.session.lastSeq - HISTORY.events);
    let cut = since > 0;
    for await (const page of followEvents(call, { session, since }, retry)) {
      since = this.#printPage(page);
      cut = this.#screen.keepLast(HISTORY.lines) || cut;
    }
    if (cut) {
      this.context.io.out(
        `${this.#style.dim(`(${acpmux("log", this.session.ref)} has what came before)`)}\n`,
      );
    }
    this.#live = true;
    // History may have been cut in the middle of a request, so one that waits is shown afresh.
    if (cut) this.#lastShown = undefined;
    const from = { session, since, revision: this.session.revision };
    const pages = followPausing(call, from, retry, (page) => this.#staysOpen(page));
    while (true) {
      if (since >= this.session.lastSeq) {
        if (this.session.status === "closed") return;
        await this.#askAboutPending(retry);
      }
      this.#draw();
      since = this.#printPage((await pages.next()).value);
    }
  }

  /** Whether a question is still open after this page. It closes once its request no longer waits. */
  #staysOpen({ session }: Result<"events">): boolean {
    if (!session.pending.some(({ id }) => id === this.#question?.request.id)) this.#closeQuestion();
    return this.#question !== null;
  }

  /** Adds a page to the transcript, and returns where it ends. */
  #printPage({ events, session, next }: Result<"events">): number {
    this.session = session;
    for (const change of events.flatMap((event) => this.#transcript.add(event))) {
      const { additions } = this.#screen;
      this.#printer.print(change);
      if (this.#screen.additions > additions) {
        this.#lastShown = change.type === "request" || change.type === "question" ? change : undefined;
      }
      if (change.type === "prompt" && !this.#live) this.#editor.remember(change.text);
    }
    return next;
  }

  async #askAboutPending(retry: RetryOptions): Promise<void> {
    const { pending } = this.session;
    const request = pending.find(({ id }) => id === this.#lastShown?.id) ?? pending[0];
    if (!request || this.#question) return;
    if (request.id !== this.#lastShown?.id) {
      this.#lastShown = await fetchRequest(this.context, this.session, request, retry);
      this.#printer.print(this.#lastShown);
    }
    if (request.because) this.#screen.lines([this.#style.dim(inertLine(`Why it asks: ${request.because}`))]);
    this.#draw();
    const [{ call }, shown] = [this.context.daemon, this.#lastShown];
    const target = { session: stableRef(this.session), id: shown.id };
    const armed = () => this.#draw();
    const sent = (answer: Promise<unknown>) => {
      this.#sending = Promise.all([this.#sending, answer.catch((error) => this.#report(error))]);
      this.#draw();
    };
    this.#question = shown.type === "question"
      ? new Picker(shown, this.#lastKeyAt, {
        armed,
        answered: (values) => sent(values ? call("answer", { ...target, values }) : call("deny", target)),
      })
      : new AnswerKeys(shown, this.#lastKeyAt, {
        call,
        session: target.session,
        redraw: armed,
        report: (error) => this.#report(error),
        answered: (decision, choice) => sent(call(decision, { ...target, ...choice })),
      });
  }

  #closeQuestion(): void {
    // The request may have been answered elsewhere while its reason was being typed.
    const reason = this.#question instanceof AnswerKeys && this.#question.form?.unsentReason;
    if (reason) this.#editor.text += reason;
    this.#question?.[Symbol.dispose]();
    this.#question = null;
  }

  #press(keys: Key[]): void {
    this.#lastKeyAt = performance.now();
    for (const key of this.#question?.press(keys) ?? keys) {
      if (key.name === "ctrl-d") return this.#leaving.abort();
      if (key.name === "ctrl-c") this.#interrupt();
      else if (key.name === "enter") this.#submit();
      else this.#editor.press(key);
    }
    if (this.session.asleep && this.#editor.text !== "") {
      // If it fails, the prompt will too, and says why.
      this.#waking ??= this.context.daemon.call("wake", { session: stableRef(this.session) }).then(
        () => this.#waking = undefined,
        () => {},
      );
    }
    this.#draw();
  }

  #interrupt(): void {
    const { status, ref } = this.session;
    if (status !== "running" && status !== "waiting" && this.#unsent.size === 0) {
      if (this.#editor.text === "") this.#say("No turn is running; Ctrl-D leaves");
      else this.#editor.remember(this.#editor.text);
      this.#editor.text = "";
      return;
    }
    // The turn is named as the key is pressed, so that a cancel which arrives late cannot hit the next one.
    const promptId = this.session.promptId ?? this.#unsent.keys().next().value;
    const [{ call }, session] = [this.context.daemon, stableRef(this.session)];
    this.#sending.then(async () =>
      promptId === undefined
        ? (await call("cancel", { session })).ended
        : cancelPrompt(call, session, promptId)
    ).then(
      (ended) => ended || this.#say(`The agent has not stopped; ${acpmux("cancel", ref, "--force")} ends it`),
      (error) => this.#report(error),
    );
  }

  #submit(): void {
    const { text } = this.#editor;
    if (text.trim() === "") return;
    this.#editor.remember(text);
    this.#editor.text = "";
    const params = {
      session: stableRef(this.session),
      promptId: crypto.randomUUID(),
      prompt: [{ type: "text", text }],
    };
    this.#unsent.set(params.promptId, text);
    // Prompts are sent one at a time, so that they keep their order through an outage.
    this.#sending = this.#sending
      .then(() => withRetry(() => this.context.daemon.call("send", params), this.#retryOptions()))
      .then(({ session, promptId }) => {
        if (session.promptId !== null && session.promptId !== promptId) {
          this.#say(`Queued: ${clip(inertLine(text), 60)}`);
        }
      }, (error) => this.#report(error, "The prompt was not sent; Up brings it back"))
      .finally(() => this.#unsent.delete(params.promptId));
  }

  /** Prints the draft, and each prompt that may not have been stored, as a command that sends it. */
  async #printUnsent(): Promise<void> {
    await within(LAST_PROMPTS_MS, this.#sending);
    for (const [id, text] of [...this.#unsent, [undefined, this.#editor.text] as const]) {
      if (text.trim() === "") continue;
      const prompt = quotePrompt(this.context, text, false);
      prompt.preserve();
      const again = acpmux("send", this.session.ref, ...id ? ["--prompt-id", id] : [], ...prompt.args);
      this.context.say(`${id ? "Perhaps not" : "Not"} sent: ${again}`);
    }
  }

  #retryOptions(signal?: AbortSignal): RetryOptions {
    const count = (change: number) => {
      this.#outages += change;
      this.#draw();
    };
    return {
      signal,
      onOutage: () => {
        count(1);
        return { [Symbol.dispose]: () => count(-1) };
      },
    };
  }

  #report(error: unknown, consequence?: string): void {
    // Someone else answered first, which the transcript shows.
    if (!failedWith(error, "permission.not_pending")) {
      this.#say(wrapFailure(Failure.from(error), this.#screen.width, consequence));
    }
  }

  #say(inertText: string): void {
    this.#screen.lines(inertText.trimEnd().split("\n").map(this.#style.yellow));
    this.#draw();
  }

  #draw(): void {
    if (!this.#live) return;
    const state = {
      session: this.session,
      running: this.#transcript.openCalls.map(toolTitle),
      reconnecting: this.#outages > 0,
      unsent: this.#unsent.size,
      editor: this.#editor,
      question: this.#question,
    };
    this.#screen.draw(footerOf(state, this.#screen.width, this.context.io.size().rows, this.#style));
  }
}
