/** Checks an answer against its question's fields. Both the daemon and the picker use it. */
import { clip } from "../system/inert_text.ts";
import { Failure } from "./failure.ts";
import type { FieldValues, QuestionField } from "./shapes.ts";

type Value = FieldValues[string];

const BOOLEANS = new Map([["true", true], ["yes", true], ["y", true], ["false", false], ["no", false], [
  "n",
  false,
]]);
const isDate = (text: string) => !Number.isNaN(Date.parse(text));
const FORMATS = new Map<string | undefined, (text: string) => boolean>([
  ["email", (text) => /^[^\s@]+@[^\s@]+$/.test(text)],
  ["uri", (text) => URL.canParse(text)],
  ["date", (text) => /^\d{4}-\d\d-\d\d$/.test(text) && isDate(text)],
  ["date-time", (text) => /^\d{4}-\d\d-\d\dT/.test(text) && isDate(text)],
]);

/** The refusal of a value. It lists the field's choices, if it has any. */
export function invalidAnswer({ name, choices }: QuestionField, why: string): Failure {
  const values = choices?.map(({ value }) => value);
  const among = values ? `; the choices are ${values.map((value) => JSON.stringify(value)).join(", ")}` : "";
  return new Failure("question.invalid_answer", `${name} ${why}${among}`, { field: name, choices: values });
}

/** The field that a bare value is for: the only one, apart from optional notes beside it. */
export function mainField(fields: QuestionField[]): QuestionField | undefined {
  const main = fields.length === 1 ? fields : fields.filter((field) => !isNote(field));
  return main.length === 1 ? main[0] : undefined;
}

function isNote({ type, required, choices }: QuestionField): boolean {
  return type === "string" && !required && !choices;
}

/** The values in their fields' types, with the defaults of those left out. @throws {Failure} When one does not fit. */
export function parseAnswer(fields: QuestionField[], given: FieldValues): FieldValues {
  const names = fields.map(({ name }) => name);
  const stray = Object.keys(given).find((name) => !names.includes(name));
  if (stray !== undefined) {
    const message = `the question has no field "${clip(stray, 100)}"; it has ${names.join(", ")}`;
    throw new Failure("question.invalid_answer", message, { field: stray, fields: names });
  }
  return Object.fromEntries(fields.flatMap((field) => {
    const value = Object.hasOwn(given, field.name) ? given[field.name] : undefined;
    if (value !== undefined) return [[field.name, parseValue(field, value)]];
    if (field.default !== undefined) return [[field.name, field.default]];
    if (field.required) throw invalidAnswer(field, "needs a value");
    return [];
  }));
}

/** One value in its field's type. Its `pattern` is not checked here. @throws {Failure} When it does not fit. */
export function parseValue(field: QuestionField, value: Value): Value {
  if (field.type === "array") {
    const given = [...new Set([value].flat().map(String))];
    const words = new Set(given.flatMap((text) => findChoice(field, text) ?? text.split(",")));
    const chosen = [...new Set([...words].filter((word) => word !== "").map((word) => choose(field, word)))];
    return bounded(field, chosen.length, " choices", chosen);
  }
  if (Array.isArray(value)) throw invalidAnswer(field, "takes one value");
  const text = String(value);
  if (field.type === "boolean") {
    const truth = BOOLEANS.get(text.toLowerCase());
    if (truth === undefined) throw invalidAnswer(field, "takes yes or no");
    return truth;
  }
  if (field.type === "number" || field.type === "integer") {
    const number = text.trim() === "" ? NaN : Number(text);
    const whole = field.type === "integer";
    if (!(whole ? Number.isSafeInteger : Number.isFinite)(number)) {
      throw invalidAnswer(field, `takes a ${whole ? "whole " : ""}number`);
    }
    return bounded(field, number, "", number);
  }
  if (field.choices) return choose(field, text);
  if (FORMATS.get(field.format)?.(text) === false) {
    throw invalidAnswer(field, `takes the format ${field.format}`);
  }
  return bounded(field, [...text].length, " characters", text);
}

/** A choice by its value, or else by its value or title in any letter case, if that fits only one. */
function findChoice({ choices = [] }: QuestionField, text: string): string | undefined {
  if (choices.some(({ value }) => value === text)) return text;
  const fold = (words = "") => words.normalize().trim().toLowerCase();
  const folded = fold(text);
  const near = choices.filter(({ value, title = value }) => fold(value) === folded || fold(title) === folded);
  return near.length === 1 ? near[0]?.value : undefined;
}

function choose(field: QuestionField, text: string): string {
  const chosen = field.choices ? findChoice(field, text) : text;
  if (chosen === undefined) throw invalidAnswer(field, `cannot be ${JSON.stringify(clip(text, 100))}`);
  return chosen;
}

function bounded<T>(field: QuestionField, measure: number, unit: string, value: T): T {
  const { min = -Infinity, max = Infinity } = field;
  if (measure < min) throw invalidAnswer(field, `takes at least ${min}${unit}`);
  if (measure > max) throw invalidAnswer(field, `takes at most ${max}${unit}`);
  return value;
}
