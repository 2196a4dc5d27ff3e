/** Opening a killed session is a start: another machine may do it only if it could have started that session. */
import { harnessNamed } from "../../agents/harnesses.ts";
import { may } from "../../guard/authority.ts";
import { examineFolder } from "../../guard/folder_check.ts";
import { Roots } from "../../guard/roots.ts";
import { refusedFields } from "../../guard/start_check.ts";
import { Failure } from "../../protocol/failure.ts";
import type { Start } from "../../protocol/methods.ts";
import { START_OPTIONS } from "../../protocol/start_options.ts";
import { gitDirsOf } from "../../workspace/git_files.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import type { Worktree } from "../../workspace/worktree.ts";
import type { SessionSpec } from "../../sessions/record.ts";
import type { Human } from "../../protocol/vocabulary.ts";
import { rulesInForce } from "../../sessions/session_rules.ts";
import { blanketIn } from "./start_rules.ts";
import { callersOptions } from "./start_plan.ts";
import type { Request } from "../services.ts";
import { hasSessionIn } from "./session_folder.ts";

/** ACP reserves these keys of `_meta` for tracing, so they tell an agent nothing about what it may do. */
const TRACE_KEYS = ["traceparent", "tracestate", "baggage"];

/** @throws {Failure} When this caller may not open the session again as it is. */
export async function checkReopening(
  session: LiveSession,
  relay: Human | undefined,
  request: Request,
): Promise<void> {
  if (may(request.principal, "reopenAny")) return;
  const fields = await refusedInSession(session, relay, request);
  if (fields.length === 0) return;
  const { servedAs, name } = request.principal;
  const message = `${session.spec.name} was killed, and a ${name} caller may not start a session with its ${
    fields.map((field) => field === "allow" ? "allow rules" : field).join(", ")
  }`;
  throw new Failure("session.reopen_refused", message, { fields, servedAs });
}

async function refusedInSession(
  { spec, askingModes }: LiveSession,
  relay: Human | undefined,
  request: Request,
): Promise<string[]> {
  const { principal, config: { current: config }, home } = request;
  const { cwd, scratch, worktree, mode } = spec;
  // Whatever a session stores under the name of a start option is judged as that option.
  const stored = new Map(Object.entries(spec));
  const start: Start = {
    ...Object.fromEntries(Object.keys(START_OPTIONS).map((name) => [name, stored.get(name)])),
    mode: mode === null || !askingModes || askingModes.includes(mode) ? undefined : mode,
    worktree: worktree !== null,
    copy: undefined,
    sync: spec.copy !== undefined,
    relay,
    preset: spec.preset?.name,
    env: spec.envNames && Object.fromEntries(spec.envNames.map((name) => [name, ""])),
  };
  const roots = new Roots(config.webRoots, home);
  const folder = scratch || spec.copy ? undefined : examineFolder(cwd, roots);
  if (folder?.state === "existing") folder.inside ||= hasSessionIn(folder.path, request);
  if (folder && worktree && !isInRoots(worktree, roots)) folder.inside = false;
  const harness = harnessNamed(spec.harness, config);
  // A start from another machine has its `meta` dropped, which cannot be done to a stored session.
  const meta = passesMeta(spec) ? ["meta"] : [];
  const options = callersOptions({ options: start, preset: spec.preset });
  const blanket = await blanketIn(options, cwd, request);
  // The config's allow rules go on applying in a session that somebody else started.
  const inherits = !may(principal, "allowRulesApply") &&
    rulesInForce(spec, request).some(({ rules }) => rules.allow?.length);
  const fields = refusedFields(principal, options, { config, harness, folder, blanket });
  return [...new Set([...fields, ...meta, ...inherits ? ["allow"] : []])];
}

/** Whether a session gives its agent a `_meta` that could say what it may do. */
export function passesMeta({ meta }: Pick<SessionSpec, "meta">): boolean {
  return Object.keys(meta).some((key) => !TRACE_KEYS.includes(key));
}

function isInRoots({ repository }: Worktree, roots: Roots): boolean {
  return roots.contain(repository) && roots.contain(gitDirsOf(repository)?.commonDir ?? repository);
}
