import { type Facts, Failure } from "../../protocol/failure.ts";
import type { PendingRequest, Session } from "../../protocol/shapes.ts";
import { inertLine } from "../../system/inert_text.ts";
import { acpmux } from "../../system/shell_words.ts";

/** The commands that answer exactly this request, and no later one. */
export function answerCommands({ ref }: Session, { id }: PendingRequest): { allow: string; deny: string } {
  return { allow: acpmux("allow", ref, "--id", id), deny: acpmux("deny", ref, "--id", id) };
}

/** What a request asks, and the commands that answer it. */
export function describeRequest(session: Session, request: PendingRequest): string {
  const { title, kind, detail } = request;
  const { allow, deny } = answerCommands(session, request);
  return [
    inertLine(`${session.ref} asks (${kind}): ${title}`),
    ...detail === "" || title.includes(detail) ? [] : [`  ${inertLine(detail)}`],
    `  ${allow}`,
    `  ${deny}`,
  ].join("\n");
}

/** The requests that wait in these sessions, as `--json` lists them. */
export function pendingIn(sessions: Session[]) {
  return sessions.flatMap((session) =>
    session.pending.map((request) => ({ ref: session.ref, ...request, ...answerCommands(session, request) }))
  );
}

/** The failure of a command that met a waiting request. At least one of the sessions has one. */
export function approvalNeeded(sessions: Session[], facts: Facts): Failure {
  const pending = pendingIn(sessions);
  const asks = pending.map(({ ref, title }) => inertLine(`${ref} asks: ${title}`)).join("; ");
  const message = `${asks}. A person has to allow it in a terminal, or ${pending[0]!.deny} rejects it`;
  return new Failure("permission.needed", message, { ...facts, pending, try: pending[0]!.allow });
}
