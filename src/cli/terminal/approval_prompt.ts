/** Asking the person at the terminal about the requests of a turn that `send` or `run` follows. */
import { fetchRequest } from "../../client/fetch_request.ts";
import { failedWith, Failure } from "../../protocol/failure.ts";
import { stableRef } from "../../client/follow.ts";
import type { Result } from "../../protocol/methods.ts";
import type { PendingRequest, Session } from "../../protocol/shapes.ts";
import { inForeground } from "../../system/libc.ts";
import { inert, inertLine } from "../../system/inert_text.ts";
import { acpmux } from "../../system/shell_words.ts";
import { wrapFailure } from "../output/wrap_failure.ts";
import { BLANK, Screen } from "./screen.ts";
import { showPicker } from "./picker_prompt.ts";
import type { Context } from "../framework/context.ts";
import type { Deadline } from "../framework/deadline.ts";
import { describeRequest } from "../output/requests.ts";
import { styleOf } from "../output/style.ts";
import { widthOf } from "../output/text_width.ts";
import { requestLines, requestSummary } from "../output/tool_call.ts";
import { Keyboard } from "./keyboard.ts";
import { AnswerKeys } from "./answer_keys.ts";

/** Shows one request at a time, and reads one key for it. The terminal is in raw mode only while it asks. */
export class ApprovalPrompt implements Disposable {
  #keyboard: Keyboard;
  #asking: { id: string; held: DisposableStack } | null = null;
  #done = new Set<string>();

  private constructor(private readonly context: Context, private readonly deadline: Deadline) {
    this.#keyboard = new Keyboard(context.io);
  }

  /** Returns null when nobody here can be asked: a background job, or an agent with a terminal of its own. */
  static async forPerson(context: Context, deadline: Deadline): Promise<ApprovalPrompt | null> {
    return inForeground() && (await context.daemon.greeting()).human
      ? new ApprovalPrompt(context, deadline)
      : null;
  }

  /** Whether a question is still open after this page. It closes when it is answered elsewhere or the turn ends. */
  staysOpen({ events, session }: Result<"events">): boolean {
    const over = events.some(({ type }) => type === "turn_end");
    if (over || !session.pending.some(({ id }) => id === this.#asking?.id)) this[Symbol.dispose]();
    return this.#asking !== null;
  }

  /** Asks about the first request that waits, unless one is being asked. */
  async ask(session: Session): Promise<void> {
    const { io } = this.context;
    const request = session.pending.find(({ id }) => !this.#done.has(id));
    if (!request || this.#asking) return;
    const { id } = request;
    const style = styleOf(io, "stderr");
    const whole = await fetchRequest(this.context.daemon.call, session, request, this.deadline.retry);
    const held = new DisposableStack();
    this.#asking = { id, held };
    const target = { session: stableRef(session), id };
    const { call } = this.context.daemon;
    if (whole.type === "question") {
      return void held.use(showPicker(this.context, this.#keyboard, whole, {
        answered: (values) =>
          this.#answer(
            values ? call("answer", { ...target, values }) : call("deny", target),
            session,
            request,
          ),
        interrupted: () => this.deadline.interrupt(),
      }));
    }
    const screen = new Screen({ ...io, out: io.err });
    const draw = () =>
      held.disposed || screen.draw(question.armed ? question.layout(screen.width, style) : BLANK);
    const question: AnswerKeys = held.use(
      new AnswerKeys(whole, -Infinity, {
        call,
        session: target.session,
        hasNoDraft: true,
        redraw: draw,
        report: (error) => {
          if (held.disposed || failedWith(error, "permission.not_pending")) return;
          screen.lines(wrapFailure(Failure.from(error), screen.width).trimEnd().split("\n"));
          draw();
        },
        answered: (decision, { optionId }) =>
          this.#answer(call(decision, { ...target, optionId }), session, request),
      }),
    );
    held.use(this.#keyboard.hold({
      end: () => this.deadline.interrupt(),
      redraw: draw,
      keys: (keys) => {
        if (keys.some(({ name }) => name === "ctrl+c" || name === "ctrl+d")) return this.deadline.interrupt();
        question.press(keys);
        draw();
      },
    }));
    held.defer(() => {
      const reason = question.unsentReason;
      if (reason) screen.lines([inertLine(`Not sent: ${acpmux("send", session.ref, "--", reason)}`)]);
      screen.draw(BLANK);
    });
    held.defer(this.context.redirectMessages((text) => {
      screen.lines(inert(text).trimEnd().split("\n"));
      draw();
    }));
    const lines = requestLines(whole, style);
    // The start of a long request may have scrolled off the screen, so a summary follows it.
    const { columns } = io.size();
    if (lines.length > 3 || widthOf(lines.join("")) > 3 * columns) {
      lines.push(style.yellow(requestSummary(whole, columns)));
    }
    if (request.because) lines.push(style.dim(inertLine(`Why it asks: ${request.because}`)));
    io.err(`${lines.join("\n")}\n`);
  }

  [Symbol.dispose](): void {
    this.#asking?.held.dispose();
    this.#asking = null;
  }

  #answer(sent: Promise<unknown>, session: Session, request: PendingRequest): void {
    this.#done.add(request.id);
    this[Symbol.dispose]();
    sent.catch(
      (error) => {
        if (failedWith(error, "permission.not_pending")) return;
        this.context.say(`acpmux: ${Failure.from(error).message}\n${describeRequest(session, request)}`);
      },
    );
  }
}
