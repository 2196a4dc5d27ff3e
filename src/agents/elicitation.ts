/** ACP's `elicitation/create`, by which an agent asks a question, and sometimes for an approval. */
import * as z from "zod";
import { type FieldValues, fieldValues, type QuestionField } from "../protocol/shapes.ts";
import { isObject } from "../protocol/vocabulary.ts";

/** A part that is missing or malformed is left out. */
const optional = <T>(schema: z.ZodType<T>) => schema.optional().catch(undefined);
const [text, number] = [optional(z.string()), optional(z.number())];
const titled = optional(z.array(z.object({ const: z.string(), title: text, description: text })));
const listed = {
  enum: optional(z.array(z.string())),
  enumNames: optional(z.array(z.string())),
  oneOf: titled,
  anyOf: titled,
};

const property = z.object({
  type: z.string().catch("string"),
  title: text,
  description: text,
  default: optional(fieldValues.valueType),
  ...listed,
  items: optional(z.object(listed)),
  minimum: number,
  maximum: number,
  minLength: number,
  maxLength: number,
  minItems: number,
  maxItems: number,
  pattern: text,
  format: text,
  _meta: optional(z.object({ codex: z.object({ isSecret: z.boolean() }) })),
});

/** The request's parameters. Only forms are offered. */
export const elicitation = z.object({
  mode: z.literal("form").default("form"),
  message: z.string(),
  toolCallId: text,
  requestedSchema: z.looseObject({
    properties: z.record(z.string(), z.looseObject({})).default({}),
    required: optional(z.array(z.string())),
  }),
  _meta: z.unknown().optional(),
});
export type Elicitation = z.infer<typeof elicitation>;

/** The fields of a form. */
export function fieldsOf({ requestedSchema: { properties, required } }: Elicitation): QuestionField[] {
  return Object.entries(properties).map(([name, unparsed]) => {
    const field = property.parse(unparsed);
    const { oneOf, anyOf, enum: values, enumNames } = field.items ?? field;
    const choices = (oneOf ?? anyOf)?.map(({ const: value, ...about }) => ({ value, ...about })) ??
      values?.map((value, index) => ({ value, title: enumNames?.[index] }));
    return {
      name,
      type: field.type,
      title: field.title,
      description: field.description,
      required: required?.includes(name) ?? false,
      choices: choices?.length ? choices : undefined,
      default: field.default,
      min: field.minimum ?? field.minLength ?? field.minItems,
      max: field.maximum ?? field.maxLength ?? field.maxItems,
      pattern: field.pattern,
      format: field.format,
      secret: field._meta?.codex.isSecret || undefined,
    };
  });
}

/** The fields by which Codex asks to run an MCP tool, or to install a server, when it words that as a question. */
const APPROVAL_FIELD = /^(mcp_tool_call_approval|skill_mcp_dependency_install)/;
const LASTING = /session|always|again|remember/i;

/**
 * If the form is an approval, the values that grant it once. Codex marks or names its approvals, and a form that asks
 * for nothing, or only for how long a grant is to last, can mean nothing else.
 */
export function approvalValues({ _meta }: Elicitation, fields: QuestionField[]): FieldValues | undefined {
  const named = fields.find(({ name }) => APPROVAL_FIELD.test(name));
  if (named) return { [named.name]: named.choices?.find(({ value }) => !LASTING.test(value))?.value ?? "" };
  const marked = isObject(_meta) && _meta.codex_approval_kind !== undefined;
  if (!marked && fields.some(({ name }) => name !== "persist")) return undefined;
  return fields.some(({ name }) => name === "persist") ? { persist: "once" } : {};
}

/** The response to a form. */
export function elicitationResult(answer: string, content: FieldValues = {}): unknown {
  if (answer === "answered" || answer === "allowed") return { action: "accept", content };
  return { action: answer === "denied" ? "decline" : "cancel" };
}
