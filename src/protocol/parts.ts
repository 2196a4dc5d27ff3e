/** Finds the sessions, events and other parts of a method's result by its schema, whatever their fields are called. */
import * as z from "zod";
import { isObject } from "./vocabulary.ts";

/**
 * A copy of `value` in which `replace` has been applied wherever `schema` has the schema `part`. It looks inside
 * objects, arrays and optional values. `value` need not be valid: what does not fit the schema is left as it is.
 */
export function replaceUnparsed(
  schema: z.core.$ZodType,
  value: unknown,
  part: z.ZodType,
  replace: (found: unknown) => unknown,
): unknown {
  if (value === undefined || value === null || !contains(schema, part)) return value;
  if (schema === part) return replace(value);
  const inside = (inner: z.core.$ZodType, item: unknown) => replaceUnparsed(inner, item, part, replace);
  if (schema instanceof z.ZodArray) {
    return Array.isArray(value) ? value.map((item) => inside(schema.element, item)) : value;
  }
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable) {
    return inside(schema.unwrap(), value);
  }
  if (!(schema instanceof z.ZodObject) || !isObject(value)) return value;
  const copy = { ...value };
  for (const [name, field] of Object.entries(schema.shape)) {
    if (name in value) copy[name] = inside(field, value[name]);
  }
  return copy;
}

/** The same for a value that `schema` has parsed, so that the parts have their type. */
export function replaceParts<Whole, Part>(
  schema: z.ZodType<Whole>,
  value: Whole,
  part: z.ZodType<Part>,
  replace: (found: Part) => Part,
): Whole {
  return replaceUnparsed(schema, value, part, (found) => replace(found as Part)) as Whole;
}

/** The schemas at any depth of each schema that has been asked about, itself included. */
const descendants = new WeakMap<z.core.$ZodType, Set<z.core.$ZodType>>();

function contains(schema: z.core.$ZodType, part: z.ZodType): boolean {
  return descendantsOf(schema).has(part);
}

function descendantsOf(schema: z.core.$ZodType): Set<z.core.$ZodType> {
  let found = descendants.get(schema);
  if (!found) {
    found = new Set([schema, ...childrenOf(schema).flatMap((child) => [...descendantsOf(child)])]);
    descendants.set(schema, found);
  }
  return found;
}

function childrenOf(schema: z.core.$ZodType): z.core.$ZodType[] {
  if (schema instanceof z.ZodObject) return Object.values(schema.shape);
  if (schema instanceof z.ZodArray) return [schema.element];
  return schema instanceof z.ZodOptional || schema instanceof z.ZodNullable ? [schema.unwrap()] : [];
}
