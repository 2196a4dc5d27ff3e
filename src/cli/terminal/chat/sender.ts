import { cancelPrompt } from "../../../client/cancel_prompt.ts";
import { stableRef, withRetry } from "../../../client/follow.ts";
import type { Session } from "../../../protocol/shapes.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import { within } from "../../../system/waiting.ts";
import { quotePrompt } from "../../commands/turn/prompt_input.ts";
import { examineFiles, uploadFiles } from "../../commands/turn/upload_files.ts";
import type { Display } from "../display.ts";

/** How long leaving waits for prompts that are still being stored. */
const LAST_PROMPTS_MS = 3000;

/** A prompt as it was entered. */
export interface Entered {
  text: string;
  /** The paths of the files to attach. */
  files: string[];
  steer?: boolean;
}

/** Sends one session's prompts, answers and cancels one at a time, so that they keep their order through an outage. */
export class Sender {
  /** The prompts that have been entered and are not yet known to be stored, by id. */
  readonly #unsent = new Map<string, Entered>();
  #sending: Promise<unknown> = Promise.resolve();

  constructor(private readonly display: Display) {}

  get unsent(): number {
    return this.#unsent.size;
  }

  get unsentTexts(): string[] {
    return [...this.#unsent.values()].map(({ text }) => text);
  }

  /** Resolves once the prompt is stored. */
  send(session: Session, entered: Entered): Promise<void> {
    const [{ display }, promptId, ref] = [this, crypto.randomUUID(), stableRef(session)];
    const { context } = display;
    const { text, files, steer } = entered;
    this.#unsent.set(promptId, entered);
    const sent = this.#sending.then(async () => {
      const attachments = files.length > 0
        ? await uploadFiles(context, ref, examineFiles(context, files), display.retry())
        : undefined;
      const params = { session: ref, promptId, prompt: [{ type: "text", text }], attachments, steer };
      const { turnId, session: after } = await withRetry(
        () => context.daemon.call("send", params),
        display.retry(),
      );
      if (steer && turnId === promptId && after.queued > 0) display.say(cannotSteer(session));
    }).finally(() => {
      this.#unsent.delete(promptId);
      display.redraw();
    });
    this.#sending = sent.catch(() => {});
    return sent;
  }

  /** Has leaving wait for a call that is under way. */
  track(call: Promise<unknown>): void {
    this.#sending = Promise.all([this.#sending, call]);
  }

  /** Cancels the turn on the screen. That is named now, so that a cancel which arrives late cannot hit the next one. */
  cancel(session: Session): void {
    const promptId = session.promptId ?? this.#unsent.keys().next().value;
    const [{ display }, ref] = [this, stableRef(session)];
    const { call } = display.context.daemon;
    this.#sending.then(async () =>
      promptId === undefined
        ? (await call("cancel", { session: ref })).ended
        : cancelPrompt(call, ref, promptId)
    ).then(
      (ended) =>
        ended ||
        display.say(`The agent has not stopped; ${acpmux("cancel", session.ref, "--force")} ends it`),
      display.report,
    );
  }

  /** Gives what is on its way a last chance. */
  async settle(): Promise<void> {
    await within(LAST_PROMPTS_MS, this.#sending);
  }

  /** Prints each prompt that may not have been stored, and a `draft`, as a command that sends it. */
  printUnsent({ ref }: Session, draft?: Entered): void {
    const { context } = this.display;
    for (const [id, { text, files }] of [...this.#unsent, ...draft ? [[undefined, draft] as const] : []]) {
      if (text.trim() === "") continue;
      const prompt = quotePrompt(context, text, false);
      prompt.preserve();
      const flags = [...id ? ["--prompt-id", id] : [], ...files.map((file) => `--attach=${file}`)];
      context.say(`${id ? "Perhaps not" : "Not"} sent: ${acpmux("send", ref, ...flags, ...prompt.args)}`);
    }
  }
}

/** Says that a prompt which was to be steered waits instead. */
export function cannotSteer({ harness }: Session): string {
  return inertLine(`${harness} takes no prompt into this turn, so it waits in the queue`);
}
