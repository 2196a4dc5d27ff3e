/** Questions and their answers as people read them. */
import type { FieldValues, QuestionField } from "../../protocol/shapes.ts";
import { inert, inertLine } from "../../system/inert_text.ts";
import type { Question } from "../../transcript/items.ts";
import type { Style } from "./style.ts";

type Choice = NonNullable<QuestionField["choices"]>[number];

/** What a field asks, in the agent's words. */
export function fieldLabel({ title, description }: QuestionField): string {
  return [title, description].filter(Boolean).join(": ");
}

/** A choice with what the agent says of it. */
export function choiceLabel({ value, title, description }: Choice): string {
  const about = [title !== value && title, description].filter(Boolean).join(": ");
  return inertLine(about ? `${value} (${about})` : value);
}

/** Each field with its choices, under the name that `answer` takes. */
export function fieldLines(fields: QuestionField[]): string[] {
  return fields.flatMap((field) => {
    const { name, type, required, choices = [] } = field;
    const kind = type === "array"
      ? "any of"
      : choices.length > 0
      ? "one of"
      : type === "string"
      ? "text"
      : type;
    const limits = Object.entries({ "at least": field.min, "at most": field.max, default: field.default })
      .flatMap(([what, value]) => value === undefined ? [] : [`${what} ${value}`]);
    const heading = `${name} (${[...required ? [] : ["optional"], kind, ...limits].join(", ")}) ${
      fieldLabel(field)
    }`;
    return [inertLine(heading).trimEnd(), ...choices.map((choice) => `  - ${choiceLabel(choice)}`)];
  });
}

/** A whole question. Every line has a margin, so that nothing in it can pass for a request. */
export function questionLines(
  { id, message, fields }: Omit<Question, "type" | "seq">,
  style: Style,
): string[] {
  const [first, ...rest] = inert(message).split("\n");
  const lines = [...rest, ...fieldLines(fields)];
  return [style.yellow(`? Question ${id}: ${first}`), ...lines.map((line) => `${style.yellow("│")} ${line}`)];
}

/** An answer's values, to follow its question's title. */
export function describeValues(values: FieldValues = {}): string {
  const pairs = Object.entries(values).map(([name, value]) => `${name}=${[value].flat().join(", ")}`);
  return pairs.length > 0 ? ` (${pairs.join("; ")})` : "";
}
