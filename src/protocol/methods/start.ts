/** The method that starts a session. Its parameters are the start options. */
import * as z from "zod";
import { method } from "../declare_method.ts";
import * as s from "../shapes.ts";
import { type SchemaBuilders, START_OPTIONS } from "../start_options.ts";

type Options = typeof START_OPTIONS;
type StartShape = { -readonly [Name in keyof Options]: z.ZodOptional<ReturnType<Options[Name]["schema"]>> };

const builders: SchemaBuilders = {
  enum: z.enum,
  object: z.object,
  record: z.record,
  string: z.string,
  uuid: z.uuid,
};
const options = Object.entries(START_OPTIONS);

const start = method({
  description: "Starts a session, or with `ensure` returns the one of that name",
  access: "start",
  route: "host",
  retry: { safeWith: "ensure" },
  relaysHuman: true,
  leased: true,
  travelsAs: "session/new",
  params: Object.fromEntries(
    options.map(([name, { schema }]) => [name, schema(s, builders).optional()]),
  ) as StartShape,
  added: Object.fromEntries(
    options.flatMap(([name, { older }]) => older === "supported" ? [] : [[name, older]]),
  ),
  result: z.object({ session: s.session, created: z.boolean() }),
});

/** Unknown fields are kept by the parser, so that the guard can refuse those from another machine. */
export const START_METHODS = { start: { ...start, params: start.params.loose() } };
