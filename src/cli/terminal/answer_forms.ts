/** The two answers that take typing: the rules of "always", and the reason for a denial. */
import type { Api, Params } from "../../protocol/methods.ts";
import { inertLine } from "../../system/inert_text.ts";
import type { Style } from "../output/style.ts";
import { fit } from "../output/text_width.ts";
import type { Layout } from "./layout.ts";
import type { Key } from "./keys.ts";
import { TextInput } from "./text_input.ts";

/** How long the rules must have been on the screen before Enter accepts them. */
const SHOWN_MS = 300;
const MAX_ROWS_EACH = 4;

/** What a form needs of the screen that shows it. */
export interface FormHost {
  call: Api;
  /** The session, as a call names it. */
  session: string;
  redraw(): void;
  /** Shows why the daemon has refused. The request still waits. */
  report(error: unknown): void;
}

/** A form about one request. It takes every key until it is closed. */
export class AnswerForm {
  #editors: TextInput[] = [];
  #at = 0;
  #folder: string | null = null;
  #forFolder = false;
  /** When Enter may be taken; never while the daemon has yet to answer. */
  #readyAt = Infinity;

  constructor(
    readonly kind: "always" | "reason",
    private readonly id: string,
    private readonly host: FormHost,
    reason: string,
    private readonly close: () => void,
  ) {
    if (kind === "reason") this.#show([reason], 0);
    else {
      host.call("rule_suggest", { session: host.session, id }).then(({ rules, folder }) => {
        this.#folder = folder;
        this.#show(rules, SHOWN_MS);
        host.redraw();
      }, (error) => {
        close();
        host.report(error);
      });
    }
  }

  /** A reason that has been typed and not sent. */
  get unsentReason(): string {
    return this.kind === "reason" && this.#readyAt !== Infinity ? this.#editors[0]!.text : "";
  }

  press(key: Key): void {
    const count = this.#editors.length;
    if (key.name === "escape") return this.close();
    if (this.#readyAt === Infinity) return;
    if (key.name === "enter") {
      if (performance.now() >= this.#readyAt) this.#send();
    } else if (this.kind === "always" && key.name === "tab") {
      this.#forFolder = this.#folder !== null && !this.#forFolder;
    } else if (count > 1 && (key.name === "up" || key.name === "down")) {
      this.#at = (this.#at + (key.name === "up" ? count - 1 : 1)) % count;
    } else this.#editors[this.#at]!.press(key);
  }

  layout(width: number, style: Style): Layout {
    const where = this.#forFolder ? `in ${this.#folder}` : "in this session";
    const heading = this.kind === "reason"
      ? "Deny, and tell the agent why:"
      : `Allow this, and always ${where}:`;
    const keys = this.kind === "reason" ? ["Enter denies"] : [
      "Enter allows",
      ...this.#folder === null ? [] : [`Tab: this ${this.#forFolder ? "session" : "folder"}`],
      ...this.#editors.length > 1 ? ["↑↓ move"] : [],
    ];
    const footer = { rows: [style.bold(fit(inertLine(heading), width))], row: 0, column: 0 };
    for (const [at, editor] of this.#editors.entries()) {
      const { rows, row, column } = editor.layout(width - 2, MAX_ROWS_EACH);
      if (at === this.#at) [footer.row, footer.column] = [footer.rows.length + row, column + 2];
      footer.rows.push(
        ...rows.map((text, index) => style.cyan(index === 0 && at === this.#at ? "> " : "  ") + text),
      );
    }
    footer.rows.push(style.dim(fit([...keys, "Esc goes back"].join(", "), width)));
    return footer;
  }

  #show(texts: string[], delay: number): void {
    this.#editors = texts.map((text) => new TextInput(text));
    this.#readyAt = performance.now() + delay;
  }

  #send(): void {
    const { host, id } = this;
    const texts = this.#editors.map(({ text }) => text.trim()).filter(Boolean);
    const always: Partial<Params<"allow">> = { always: this.#forFolder ? "folder" : "session", rules: texts };
    this.#readyAt = Infinity;
    const sent = this.kind === "reason"
      ? host.call("deny", { session: host.session, id, message: texts[0] })
      : host.call("allow", { session: host.session, id, ...texts.length > 0 && always });
    sent.catch((error) => {
      this.#readyAt = performance.now() + SHOWN_MS;
      host.report(error);
    });
  }
}
