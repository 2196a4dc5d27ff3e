import type { Facts, Failure } from "../../protocol/failure.ts";
import { inert } from "../../system/inert_text.ts";
import { wrapSentences } from "./sentences.ts";

/**
 * A failure as a terminal shows it: what happened, why, and then each command alone on a line that is never
 * broken, so that it can be copied. `more` is one more sentence to put before the commands.
 */
export function wrapFailure({ code, reason, message, facts }: Failure, width: number, more?: string): string {
  const instead = `; instead: ${facts.try}`;
  const suggests = message.endsWith(instead);
  const heading = `acpmux: ${code}: ${suggests ? message.slice(0, -instead.length) : message}`;
  // When an allow is refused, `try` tells a script how to deny. A person at a terminal is shown how to approve.
  const approve = reason === "permission.person_required" ? facts.approve as Facts | undefined : undefined;
  const { try: command, runOn, then, thenOn } = approve ?? facts;
  const label = `${approve ? "to approve" : suggests ? "instead" : "try"}${runOn ? ` on ${runOn}` : ""}:`;
  // The message of a refused start already says what to do after its command, so `then` is left out.
  const commands = command
    ? [label, command, ...then && !suggests ? [`then${thenOn ? ` on ${thenOn}` : ""}:`, then] : []]
    : [];
  return [
    ...wrapSentences(inert(more ? `${heading.replace(/(?<![.?!])$/, ".")}\n${more}` : heading), width),
    ...commands.map((line) => inert(`${line}`)),
  ]
    .join("\n");
}
