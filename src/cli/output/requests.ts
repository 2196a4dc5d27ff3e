import { type Facts, Failure } from "../../protocol/failure.ts";
import type { PendingRequest, Session } from "../../protocol/shapes.ts";
import { mainField } from "../../protocol/answers.ts";
import { fieldLines } from "./question.ts";
import { inertLine } from "../../system/inert_text.ts";
import { acpmux } from "../../system/shell_words.ts";

/** What allowing a request means when the agent offers no way to allow it once. */
const ONLY_ALWAYS = 'The agent offers only "always": allowing this also allows later requests like it';

/** A command as one inert line. Line ends are marked, so that a line after a `#` cannot look like a comment. */
export function commandOnOneLine(command: string): string {
  return inertLine(command.trimEnd().split("\n").filter(Boolean).join(" ↵ "));
}

/** The commands that answer exactly this request or question, and no later one. */
function answerCommands(
  { ref }: Session,
  { id, type, allowOption: option }: PendingRequest,
): { deny: string } & ({ allow: string; answer?: undefined } | { allow: null; answer: string }) {
  const deny = acpmux("deny", ref, "--id", id);
  if (type === "question") return { allow: null, answer: acpmux("answer", ref, "--id", id), deny };
  const named = option === undefined
    ? []
    : /^-|^$/.test(option)
    ? [`--option=${option}`]
    : ["--option", option];
  return { allow: acpmux("allow", ref, "--id", id, ...named), deny };
}

/** What a request acts on, unless its title says just that. */
function detailBeyondTitle({ title, detail }: PendingRequest): string {
  return title.includes(detail) && !detail.includes("\n") ? "" : commandOnOneLine(detail);
}

/** Says where the rest is, for a request whose summary the daemon has cut short. */
function cutNotes(ref: string, { title, detail }: PendingRequest): string[] {
  return (detail || title).endsWith("…")
    ? [`That is cut short; ${acpmux("pending", ref)} shows all of it`]
    : [];
}

/** What a request asks, and the commands that answer it. `whole` has inert lines to show in place of its summary. */
export function describeRequest(session: Session, request: PendingRequest, whole?: string[]): string {
  const { title, kind, allowOption, because, fields = [] } = request;
  const { allow, answer, deny } = answerCommands(session, request);
  const lines = [
    ...whole ? [] : [detailBeyondTitle(request), ...cutNotes(session.ref, request)],
    because === undefined ? "" : `Why it asks: ${because}`,
    allowOption === undefined ? "" : ONLY_ALWAYS,
    ...fieldLines(fields),
    allow ?? `${answer} ${mainField(fields) ? "VALUE" : "FIELD=VALUE…"}`,
    deny,
  ];
  const rest = [...whole ?? [], ...lines.filter(Boolean).map(inertLine)];
  return [inertLine(`${session.ref} asks (${kind}): ${title}`), ...rest.map((line) => `  ${line}`)].join(
    "\n",
  );
}

/** The requests that wait in these sessions, as `--json` lists them. */
export function pendingIn(sessions: Session[]) {
  return sessions.flatMap((session) =>
    session.pending.map((request) => ({
      ref: session.ref,
      type: "permission",
      ...request,
      ...answerCommands(session, request),
    }))
  );
}

/** The failure of a command that met a waiting request. At least one of the sessions has one. */
export function approvalNeeded(sessions: Session[], facts: Facts): Failure {
  const pending = pendingIn(sessions);
  const first = pending[0]!;
  const asks = pending.map((request) => {
    const detail = detailBeyondTitle(request);
    return inertLine(`${request.ref} asks: ${request.title}${detail && ` (${detail})`}`);
  });
  const message = [
    asks.join("; ").replace(/[.?]$/, ""),
    ...cutNotes(first.ref, first),
    ...first.allowOption === undefined ? [] : [ONLY_ALWAYS],
    first.allow === null
      ? `It is a question: add FIELD=VALUE to the command, or pick in a terminal; ${first.deny} declines it`
      : `A person has to allow it in a terminal, or ${first.deny} rejects it`,
  ].join(". ");
  return new Failure("permission.needed", message, { ...facts, pending, try: first.allow ?? first.answer });
}
