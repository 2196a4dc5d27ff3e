import type { Facts, Failure } from "../../protocol/failure.ts";
import { inert, inertJson } from "../../system/inert_text.ts";

/** Renders a failure for a pipe, as JSON or as text. Both forms carry the same facts. */
export function renderFailure(
  { code, reason, message, facts: { fix: _forFix, approve: _forTerminal, ...facts } }: Failure,
  json: boolean,
): string {
  if (json) return inertJson({ error: { code, message, data: { reason, ...facts } } });
  const remedy = message.endsWith(`instead: ${facts.try}`) ? [] : remedyLines(facts);
  return inert([`acpmux: ${code}: ${message}`, ...remedy].join("\n"));
}

/** The commands that help, a line each. */
export function remedyLines({ try: first, runOn, then, thenOn }: Facts): string[] {
  return first
    ? [
      `try${runOn ? ` on ${runOn}` : ""}: ${first}`,
      ...then ? [`then${thenOn ? ` on ${thenOn}` : ""}: ${then}`] : [],
    ]
    : [];
}
