import type * as z from "zod";
import { Failure } from "../protocol/failure.ts";
import { type Method, type Result, SCHEMAS } from "../protocol/methods.ts";
import { replaceParts } from "../protocol/parts.ts";
import * as s from "../protocol/shapes.ts";
import { refOf } from "../protocol/vocabulary.ts";
import { fromHost } from "./link.ts";

/** A host's parsed answer as a caller here gets it: its sessions are `HOST/NAME`, and its errors suggest nothing. */
export function readdress<M extends Method>(host: string, method: M, answer: Result<M>): Result<M> {
  const schema = SCHEMAS[method].result;
  let result = replaceParts(schema, answer, s.ref, (ref) => refOf(host, ref));
  result = replaceParts(schema, result, s.session, (session) => ({
    ...session,
    host,
    ref: refOf(host, session.name),
  }));
  result = replaceParts(schema, result, s.wireError, withoutSuggestion);
  return replaceParts(schema, result, s.event, withoutSuggestions);
}

/** An event from elsewhere, whose error suggests nothing. */
export function withoutSuggestions(event: s.SessionEvent): s.SessionEvent {
  return event.type === "turn_end" && event.error
    ? { ...event, error: withoutSuggestion(event.error) }
    : event;
}

function withoutSuggestion(error: z.infer<typeof s.wireError>): z.infer<typeof s.wireError> {
  return fromHost(Failure.fromWire(error, "host.error")).toWire();
}
