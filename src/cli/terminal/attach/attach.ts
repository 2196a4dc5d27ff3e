import { promptText } from "../../../transcript/content.ts";
import { failedWith, Failure } from "../../../protocol/failure.ts";
import { followEvents, type RetryOptions, stableRef, withRetry } from "../../../client/follow.ts";
import type { Result } from "../../../protocol/methods.ts";
import type { EventOf, Session } from "../../../protocol/shapes.ts";
import { clip, inertLine } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import { within } from "../../../system/waiting.ts";
import { fetchRequest } from "../../commands/turn/answer_request.ts";
import type { Context } from "../../framework/context.ts";
import { quotePrompt } from "../../commands/turn/prompt_input.ts";
import { type Style, styleOf } from "../../output/style.ts";
import { requestLines } from "../../output/tool_call.ts";
import { Transcript } from "../../output/transcript.ts";
import { wrapFailure } from "../../output/wrap_failure.ts";
import { followPausing } from "../follow_pausing.ts";
import { Keyboard } from "../keyboard.ts";
import type { Key } from "../keys.ts";
import { LineEditor } from "../line_editor.ts";
import { AnswerKeys } from "../answer_keys.ts";
import { footerOf } from "./footer.ts";
import { Screen } from "./screen.ts";

/** Recent history is this many events, of which this many lines are shown. */
const HISTORY = { events: 1000, lines: 200 };
/** How long leaving waits for prompts that are still being stored. */
const LAST_PROMPTS_MS = 3000;

/** Shows a session and chats with it until the person leaves. */
export function attachTo(context: Context, session: Session): Promise<void> {
  return new Attachment(context, session).run();
}

class Attachment {
  readonly #editor = new LineEditor();
  readonly #left = new AbortController();
  readonly #style: Style;
  readonly #screen: Screen;
  readonly #transcript: Transcript;
  /** Prompts that have been entered and are not yet known to be stored, by id. */
  readonly #unsent = new Map<string, string>();
  #sending: Promise<unknown> = Promise.resolve();
  #question: AnswerKeys | null = null;
  /** The request that the transcript ends with. */
  #lastShown?: EventOf<"permission">;
  #lastKeyAt = performance.now();
  #outages = 0;
  #live = false;

  constructor(private readonly context: Context, private session: Session) {
    this.#style = styleOf(context.io, "stdout");
    this.#screen = new Screen(context.io);
    this.#transcript = new Transcript(this.#screen, this.#style);
  }

  async run(): Promise<void> {
    const held = new Keyboard(this.context.io).hold({
      keys: (keys) => this.#press(keys),
      end: () => this.#left.abort(),
      redraw: () => this.#draw(),
    });
    const restoreMessages = this.context.redirectMessages((text) => this.#say(text));
    try {
      await this.#follow();
    } catch (error) {
      if (!this.#left.signal.aborted) throw error;
    } finally {
      this.#live = false;
      this.#withdraw();
      held[Symbol.dispose]();
      restoreMessages();
      this.#screen.lines([]);
      this.#screen.draw({ rows: [""], row: 0, column: 0 });
      await this.#handBackDrafts();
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
    const retry = this.#retryOptions(this.#left.signal);
    const session = stableRef(this.session);
    let since = Math.max(0, this.session.lastSeq - HISTORY.events);
    let cut = since > 0;
    for await (const page of followEvents(call, { session, since }, retry)) {
      since = this.#take(page);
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
        await this.#askFirst(retry);
      }
      this.#draw();
      since = this.#take((await pages.next()).value);
    }
  }

  /** Whether a question is still open after this page. It closes once its request no longer waits. */
  #staysOpen({ session }: Result<"events">): boolean {
    if (!session.pending.some(({ id }) => id === this.#question?.request.id)) this.#withdraw();
    return this.#question !== null;
  }

  /** Adds a page to the transcript, and returns where it ends. */
  #take({ events, session, next }: Result<"events">): number {
    this.session = session;
    for (const event of events) {
      const { additions } = this.#screen;
      this.#transcript.add(event);
      if (this.#screen.additions > additions) {
        this.#lastShown = event.type === "permission" ? event : undefined;
      }
      if (event.type === "prompt" && !this.#live) this.#editor.remember(promptText(event.prompt));
    }
    return next;
  }

  async #askFirst(retry: RetryOptions): Promise<void> {
    const { pending } = this.session;
    const request = pending.find(({ id }) => id === this.#lastShown?.id) ?? pending[0];
    if (!request || this.#question) return;
    if (request.id !== this.#lastShown?.id) {
      this.#lastShown = await fetchRequest(this.context, this.session, request, retry);
      this.#screen.lines(requestLines(this.#lastShown, this.#style));
    }
    this.#draw();
    this.#question = new AnswerKeys(this.#lastShown, this.#lastKeyAt, {
      armed: () => this.#draw(),
      answered: (decision, choice) => {
        const answer = this.context.daemon.call(decision, { session: stableRef(this.session), ...choice });
        this.#sending = Promise.all([this.#sending, answer.catch((error) => this.#report(error))]);
        this.#draw();
      },
    });
  }

  #withdraw(): void {
    this.#question?.[Symbol.dispose]();
    this.#question = null;
  }

  #press(keys: Key[]): void {
    this.#lastKeyAt = performance.now();
    for (const key of this.#question?.press(keys) ?? keys) {
      if (key.name === "ctrl-d") return this.#left.abort();
      if (key.name === "ctrl-c") this.#interrupt();
      else if (key.name === "enter") this.#submit();
      else this.#editor.press(key);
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
    this.#sending.then(() =>
      this.context.daemon.call("cancel", { session: stableRef(this.session), promptId })
    ).then(
      ({ ended }) =>
        ended || this.#say(`The agent has not stopped; ${acpmux("cancel", ref, "--force")} ends it`),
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
    // One at a time, so that they keep their order through an outage.
    this.#sending = this.#sending
      .then(() => withRetry(() => this.context.daemon.call("send", params), this.#retryOptions()))
      .then(({ session, promptId }) => {
        if (session.promptId !== null && session.promptId !== promptId) {
          this.#say(`Queued: ${clip(inertLine(text), 60)}`);
        }
      }, (error) => this.#report(error, "The prompt was not sent; Up brings it back"))
      .finally(() => this.#unsent.delete(params.promptId));
  }

  /** Nothing that was typed is lost: what is not known to be stored comes back as a command. */
  async #handBackDrafts(): Promise<void> {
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
      running: this.#transcript.running,
      reconnecting: this.#outages > 0,
      unsent: this.#unsent.size,
      editor: this.#editor,
      question: this.#question,
    };
    this.#screen.draw(footerOf(state, this.#screen.width, this.context.io.size().rows, this.#style));
  }
}
