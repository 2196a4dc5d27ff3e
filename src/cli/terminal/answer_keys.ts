import type { PermissionRequest } from "../../transcript/items.ts";
import type { Style } from "../output/style.ts";
import { widthOf, wrap } from "../output/text_width.ts";
import type { Layout } from "./layout.ts";
import { AnswerForm, type FormHost } from "./answer_forms.ts";
import { Arming } from "./arming.ts";
import type { Key } from "./keys.ts";

/** The option that `y` has to name, when the agent offers "always" and no way to allow once. */
function alwaysOption({ options }: PermissionRequest): string | undefined {
  const offered = (wanted: string) => options.find(({ kind }) => kind === wanted);
  return offered("allow_once") ? undefined : offered("allow_always")?.optionId;
}

const ANSWERS = new Map([["y", "allow"], ["n", "deny"], ["a", "always"], ["r", "reason"]] as const);

/** The callbacks of `AnswerKeys`. `redraw` is also called when a key can answer from now on. */
export interface AnswerKeysListener extends FormHost {
  /** Typing has nowhere else to go, so what follows an `r` at once is the reason. */
  hasNoDraft?: true;
  /** `choice` has the parameters that make the call answer exactly this request. */
  answered(decision: "allow" | "deny", choice: { id: string; optionId?: string }): void;
}

/** Decides when a key is the answer to the request on the screen: only one that stands alone, after it has appeared. */
export class AnswerKeys implements Disposable {
  /** Present while an answer is being typed. */
  form?: AnswerForm;
  /** The key that is the answer unless typing follows it. */
  #held?: Key;
  /** The reason that was in a form which has been closed. */
  #reason = "";
  readonly #arming: Arming;

  /** Create this at the moment when the request appears. `lastKeyAt` is from `performance.now()`. */
  constructor(
    readonly request: PermissionRequest,
    lastKeyAt: number,
    private readonly listener: AnswerKeysListener,
  ) {
    this.#arming = new Arming(lastKeyAt, () => listener.redraw());
  }

  /** Whether the next key can answer it. */
  get armed(): boolean {
    return this.#arming.state !== "early";
  }

  /** The words that say how to answer. */
  get keys(): string {
    return `[y] allow${
      alwaysOption(this.request) === undefined ? "" : " ALWAYS, not just this once"
    }  [n] deny${alwaysOption(this.request) === undefined ? "  [a] always" : ""}  [r] deny with a reason`;
  }

  /** A reason that has been typed and not sent. */
  get unsentReason(): string {
    return this.form?.kind === "reason" ? this.form.unsentReason : this.#reason;
  }

  /** Forgets a key that is about to answer. */
  dropHeld(): void {
    if (this.#held) this.#waitAgain();
  }

  /** The keys that answer, or the form that one of them has opened. */
  layout(width: number, style: Style): Layout {
    const rows = wrap(`${this.keys} `, width);
    const cursor = { row: rows.length - 1, column: widthOf(rows.at(-1)!) };
    return this.form?.layout(width, style) ?? { rows: rows.map(style.bold), ...cursor };
  }

  /** Takes the keys of one read, and returns those that are typing rather than an answer. */
  press(keys: Key[]): Key[] {
    return keys.flatMap((key) => {
      const held = this.#held;
      if (this.form) {
        if (key.name === "ctrl+c" || key.name === "ctrl+d") return [key];
        this.form.press(key);
        return [];
      }
      if (held && (key.name === "enter" || key.name === "ctrl+d" || key.name === "tab")) {
        this.#answer();
        return key.name === "enter" ? [] : [key];
      }
      if (!held && this.armed && key.name === "text" && this.#answerOf(key)) {
        this.#held = key;
        if (this.listener.hasNoDraft && this.#answerOf(key) === "reason") this.#answer();
        else this.#arming.hold(() => this.#answer());
        return [];
      }
      this.#waitAgain();
      return held ? [held, key] : [key];
    });
  }

  [Symbol.dispose](): void {
    this.#arming[Symbol.dispose]();
  }

  #answerOf({ text = "" }: Key) {
    const answer = ANSWERS.get(text.toLowerCase() as "y");
    return answer === "always" && alwaysOption(this.request) !== undefined ? undefined : answer;
  }

  #answer(): void {
    const decision = this.#answerOf(this.#held!)!;
    if (decision === "always" || decision === "reason") {
      this.#arming[Symbol.dispose]();
      this.#held = undefined;
      this.form = new AnswerForm(decision, this.request.id, this.listener, this.#reason, () => {
        this.#reason = this.unsentReason;
        this.form = undefined;
        this.#waitAgain();
      });
      return this.listener.redraw();
    }
    // The daemon may refuse the answer, and then the question stands.
    this.#waitAgain();
    const optionId = decision === "allow" ? alwaysOption(this.request) : undefined;
    this.listener.answered(decision, { id: this.request.id, optionId });
  }

  #waitAgain(): void {
    this.#held = undefined;
    this.#arming.restart();
  }
}
