/** The picker for a question: one field at a time, chosen with the arrows or typed. */
import { parseValue } from "../../protocol/answers.ts";
import { messageOf } from "../../protocol/failure.ts";
import type { FieldValues, QuestionField } from "../../protocol/shapes.ts";
import { inertLine } from "../../system/inert_text.ts";
import type { Question } from "../../transcript/items.ts";
import { choiceLabel, fieldLabel } from "../output/question.ts";
import type { Style } from "../output/style.ts";
import { fit } from "../output/text_width.ts";
import { Arming } from "./arming.ts";
import type { Layout } from "./layout.ts";
import type { Key } from "./keys.ts";
import { TextInput } from "./text_input.ts";

const MAX_ROWS = 10;
const NO_ROW = -1;
const YES_AND_NO = [{ value: "yes" }, { value: "no" }];

/** The callbacks of a `Picker`. */
export interface PickerListener {
  /** Called when keys go to the picker from now on. */
  armed(): void;
  /** An Enter may be meant for a draft, so nothing is highlighted at first. */
  hasDraft?: boolean;
  /** `values` is null when the person declines. */
  answered(values: FieldValues | null): void;
}

/** Takes keys only once it has been on the screen for a moment with the keyboard idle, so that typing is no answer. */
export class Picker implements Disposable {
  readonly #arming: Arming;
  readonly #editor = new TextInput();
  #values = new Map<string, FieldValues[string]>();
  #index = 0;
  /** The highlighted row, and the rows that are ticked. */
  #row = 0;
  #ticked = new Set<number>();
  #problem = "";
  #digits = "";

  /** Create this at the moment when the question appears. `lastKeyAt` is from `performance.now()`. */
  constructor(readonly request: Question, lastKeyAt: number, private readonly listener: PickerListener) {
    this.#enter(0);
    if (listener.hasDraft) this.#row = NO_ROW;
    this.#arming = new Arming(lastKeyAt, () => listener.armed());
  }

  get armed(): boolean {
    return this.#arming.state === "armed";
  }

  /** Takes the keys of one read, and returns those that are not for the picker. */
  press(keys: Key[]): Key[] {
    return keys.filter((key) => {
      if (this.#isTyping(key)) this.#row = NO_ROW;
      if (!this.armed || this.#isTyping(key)) this.#arming.restart();
      if (!this.armed || /^(ctrl\+[cdt]|escape|tab)$/.test(key.name)) return true;
      if (key.name === "enter" && this.#row === NO_ROW) return true;
      this.#press(key);
      return false;
    });
  }

  /** The rows that show the present field. */
  layout(width: number, style: Style, height = Infinity): Layout {
    const [field, { fields }] = [this.#field, this.request];
    const count = fields.length > 1 ? `${this.#index + 1}/${fields.length} ` : "";
    const heading = style.bold(
      fit(
        inertLine(count + (fieldLabel(field) || (fields.length > 1 ? field.name : this.request.message))),
        width,
      ),
    );
    const labels = this.#labels();
    const most = Math.max(2, Math.min(MAX_ROWS, height - 2));
    const first = Math.max(0, Math.min(this.#row - (most >> 1), labels.length - most));
    const rows = labels.slice(first, first + most).map((label, at) =>
      first + at === this.#row ? style.cyan(fit(`> ${label}`, width)) : fit(`  ${label}`, width)
    );
    const more = labels.length > rows.length ? ` (${labels.length - rows.length} more)` : "";
    const keys = field.type === "array"
      ? "Space ticks, Enter goes on"
      : this.#typed && !field.required && this.#editor.text === ""
      ? "Enter skips"
      : "Enter chooses";
    const help = this.#problem
      ? style.red(fit(inertLine(this.#problem), width))
      : style.dim(fit(`↑↓ move${more}, ${keys}`, width));
    if (!this.#typed || this.#row !== 0) {
      return { rows: [heading, ...rows, help], row: Math.max(0, 1 + this.#row - first), column: 0 };
    }
    const { rows: [line = ""], column } = this.#editor.layout(width - 2, 1);
    const shown = field.secret ? "*".repeat(column) : line;
    return { rows: [heading, style.cyan("> ") + shown, ...rows.slice(1), help], row: 1, column: column + 2 };
  }

  [Symbol.dispose](): void {
    this.#arming[Symbol.dispose]();
  }

  get #field(): QuestionField {
    return this.request.fields[this.#index] ?? { name: "", type: "string", required: false };
  }

  get #choices(): NonNullable<QuestionField["choices"]> {
    return this.#field.choices ?? (this.#field.type === "boolean" ? YES_AND_NO : []);
  }

  /** Whether the field's value is typed, in the first row. */
  get #typed(): boolean {
    return this.#choices.length === 0;
  }

  /** Whether a key is part of a sentence and not of a choice. After one, Enter chooses nothing until a row is picked. */
  #isTyping({ name, text = "" }: Key): boolean {
    return (!this.#typed || this.#row === NO_ROW) &&
      (name === "paste" || name === "text" && !/^[\d ]$/.test(text));
  }

  #labels(): string[] {
    const { type, required, secret } = this.#field;
    const tick = (at: number) => type !== "array" ? "" : this.#ticked.has(at) ? "[x] " : "[ ] ";
    const choices = this.#choices.map((choice, at) => `${at + 1}. ${tick(at)}${choiceLabel(choice)}`);
    const typed = this.#typed ? [secret ? "" : inertLine(this.#editor.text)] : [];
    return [...typed, ...choices, ...required || this.#typed ? [] : ["Skip this one"], "Decline to answer"];
  }

  #press(key: Key): void {
    const [rows, choices] = [this.#labels().length, this.#choices.length];
    this.#problem = "";
    if (key.name !== "text") this.#digits = "";
    if (key.name === "up" || key.name === "down") {
      this.#row = key.name === "up" ? (Math.max(0, this.#row) + rows - 1) % rows : (this.#row + 1) % rows;
    } else if (key.name === "enter") this.#row === rows - 1 ? this.#finish(null) : this.#accept();
    else if (this.#typed) {
      this.#row = 0;
      this.#editor.press(key);
    } else if (key.name === "text") {
      // A digit continues the number before it, if that gives a row.
      const number = [this.#digits + key.text, key.text].map(Number).find((n) =>
        key.text !== " " && n >= 1 && n <= choices
      );
      if (number) this.#row = number - 1;
      this.#digits = `${number ?? ""}`;
      const ticks = (number && choices < 10 || key.text === " ") && this.#row >= 0 && this.#row < choices;
      if (ticks && !this.#ticked.delete(this.#row)) this.#ticked.add(this.#row);
    }
  }

  #accept(): void {
    const [field, choices] = [this.#field, this.#choices];
    const ticked = field.type === "array"
      ? choices.filter((_, at) => this.#ticked.has(at)).map(({ value }) => value)
      : [];
    const highlighted = choices[this.#row]?.value;
    const given = this.#typed
      ? this.#editor.text || (field.required ? "" : undefined)
      : highlighted !== undefined && ticked.length > 0
      ? ticked
      : highlighted;
    try {
      if (given !== undefined) this.#values.set(field.name, parseValue(field, given));
    } catch (error) {
      return void (this.#problem = messageOf(error));
    }
    if (this.#index + 1 < this.request.fields.length) this.#enter(this.#index + 1);
    else this.#finish(Object.fromEntries(this.#values));
  }

  /** The daemon may refuse the answer, and then the question stands, from its first field. */
  #finish(values: FieldValues | null): void {
    this.#values.clear();
    this.#enter(0);
    this.#arming.restart();
    this.listener.answered(values);
  }

  #enter(index: number): void {
    this.#index = index;
    const given = this.#field.default;
    const defaults = [typeof given === "boolean" ? given ? "yes" : "no" : given ?? []].flat().map(String);
    const rows = this.#choices.flatMap(({ value }, at) => defaults.includes(value) ? [at] : []);
    [this.#row, this.#ticked] = [rows[0] ?? 0, new Set(rows)];
    this.#editor.text = this.#typed ? defaults.join(",") : "";
  }
}
