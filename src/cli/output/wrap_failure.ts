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
  const told = `acpmux: ${code}: ${suggests ? message.slice(0, -instead.length) : message}`;
  // A script's way on from a refused allow is to deny. Whoever reads a terminal wanted to approve.
  const approve = reason === "permission.person_required" ? facts.approve as Facts | undefined : undefined;
  const { try: command, runOn, then } = approve ?? facts;
  const label = `${approve ? "to approve" : suggests ? "instead" : "try"}${runOn ? ` on ${runOn}` : ""}:`;
  // A refused start's own words say what comes after its command.
  const commands = command ? [label, command, ...then && !suggests ? ["then:", then] : []] : [];
  return [
    ...wrapSentences(inert(more ? `${told.replace(/(?<![.?!])$/, ".")}\n${more}` : told), width),
    ...commands.map((line) => inert(`${line}`)),
  ]
    .join("\n");
}
