/** Starting a session by name: a new one, or the one that has the name. */
import { seesSharedOnly } from "../../guard/access.ts";
import { mayGive } from "../../guard/start_check.ts";
import { Failure } from "../../protocol/failure.ts";
import type { Result, Start } from "../../protocol/methods.ts";
import { generateName } from "../../protocol/vocabulary.ts";
import { holdFolders } from "../../workspace/folder_locks.ts";
import { Git } from "../../workspace/git.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import type { Request } from "../services.ts";
import { checkReopening } from "./reopening.ts";
import { ownRulesFor, presetRules } from "./start_rules.ts";
import type { Rules } from "../../protocol/shapes.ts";
import { checkRules } from "../../protocol/rule_syntax.ts";
import { mergeRules } from "../../rules/merge.ts";
import { callerEnvironment, complete, judge, loadStaged } from "./start_judgement.ts";
import { startNew } from "./start_new.ts";

/** Starts under way by name. Another start of that name waits, and then finds the name taken or free. */
const starting = new Map<string, Promise<unknown>>();

/** Starts a session, or with `ensure` returns the one of that name. */
export async function start(params: Start, request: Request): Promise<Result<"start">> {
  if (params.staged === undefined || !mayGive(request.principal, "staged")) {
    return await startOrReuse(params, request);
  }
  return await (await loadStaged()).startStaged(params, request, () => startOrReuse(params, request));
}

/** Refuses a start before its files are sent, as it would be afterwards. Says whether it finds a session to reuse. */
export async function judgeAhead(asked: Start, request: Request): Promise<boolean> {
  checkRules(asked);
  const existing = asked.name === undefined ? undefined : request.sessions.named(asked.name);
  if (existing && asked.ensure) return true;
  if (existing && !givesUpName(existing, asked)) {
    throw new Failure("name.taken", `the name "${asked.name}" is in use`);
  }
  const { plan, env } = await complete({
    ...asked,
    cwd: undefined,
    staged: undefined,
    fork: undefined,
    resume: undefined,
  }, request);
  await judge(plan, env, new Git(env), request);
  return false;
}

/** A session that has moved away keeps its name only until one arrives under it, as when it comes back. */
function givesUpName({ summary }: LiveSession, { arrival }: Start): boolean {
  return summary.movedTo !== undefined && arrival !== undefined;
}

async function startOrReuse(params: Start, request: Request): Promise<Result<"start">> {
  const { name } = params;
  checkRules(params);
  if (name === undefined) {
    if (params.ensure) throw new Failure("rpc.invalid_params", "ensure needs a name");
    return await startNew(params, request);
  }
  while (starting.has(name)) await starting.get(name);
  const holder = request.sessions.named(name);
  if (holder && givesUpName(holder, params) && mayGive(request.principal, "arrival")) {
    request.sessions.rename(holder, generateName(`${name.slice(0, 50)}-moved`));
  }
  const existing = request.sessions.named(name);
  // To a remote caller a session that is not shared does not exist, until the start needs its name.
  const visible = existing && (existing.spec.shared || !seesSharedOnly(request.principal));
  const started = visible ? reuse(existing, params, request) : startNew(params, request);
  starting.set(name, started.catch(() => {}).finally(() => starting.delete(name)));
  return await started;
}

async function reuse(session: LiveSession, params: Start, request: Request): Promise<Result<"start">> {
  const { name, harness } = session.spec;
  if (!params.ensure) throw new Failure("name.taken", `the name "${name}" is in use`);
  const asked = mergeRules([
    params,
    session.spec.preset?.name === params.preset ? {} : presetRules(params.preset, request),
  ]);
  if (session.closed) {
    session.checkSettled();
    await checkReopening(session, params.relay, request);
    using _folders = await holdFolders(session.spec);
    const ownShell = params.shellEnv && mayGive(request.principal, "shellEnv");
    const env = ownShell ? await callerEnvironment(params, request, harness) : null;
    if (!request.sessions.has(session)) return await startNew(params, request);
    request.sessions.checkUnheld(harness, session.conversationId, session);
    await narrow(session, [asked, ownRulesFor(session.spec, params, undefined, request)]);
    await session.start(env);
  } else await narrow(session, [asked]);
  return { session: session.summary, created: false };
}

/** Gives a session that exists the deny and ask rules of a start, since its caller will rely on them. */
async function narrow(session: LiveSession, sets: Rules[]): Promise<void> {
  const { deny, ask } = mergeRules(sets);
  if (!deny && !ask) return;
  session.setRules(mergeRules([session.spec, { deny, ask }]));
  await session.applyRules();
}
