/** Starting a session: judge everything, then act. */
import {
  type Environment,
  environmentFor,
  environmentForEditor,
  withUntrustedFiles,
} from "../../agents/environment.ts";
import { commandOf, defaultHarness, harnessNamed, programOf } from "../../agents/harnesses.ts";
import { seesSharedOnly } from "../../guard/access.ts";
import { humanBehind, may, restrictionsFor } from "../../guard/authority.ts";
import { examineFolder, type FolderFinding, suggestFolder } from "../../guard/folder_check.ts";
import { type MadeFolders, makeFolder } from "../../guard/folder_maker.ts";
import { rootProblem, Roots } from "../../guard/roots.ts";
import { judgeStart, mayGive } from "../../guard/start_check.ts";
import { failedWith, Failure, messageOf } from "../../protocol/failure.ts";
import type { Result, Start } from "../../protocol/methods.ts";
import { generateName, type Policy } from "../../protocol/vocabulary.ts";
import { holdFolders } from "../../workspace/folder_locks.ts";
import { Git } from "../../workspace/git.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import { removeOwnFolder } from "../../workspace/own_folder.ts";
import type { SessionSpec } from "../../sessions/record.ts";
import { sessionIdFor } from "../../sessions/session_id.ts";
import {
  addWorktree,
  findRepository,
  planWorktree,
  type Repository,
  seemsInRepository,
  type Worktree,
} from "../../workspace/worktree.ts";
import { HOLDER } from "../../workspace/worktree_holder.ts";
import { expandHome, isFolder, isInside } from "../../system/paths.ts";
import { withStorageVariables } from "../../agents/storage_variables.ts";
import { loadPart } from "../../sessions/daemon_context.ts";
import type { Origin } from "../../sessions/stored_session.ts";
import { callersOptions, planStart, type StartPlan } from "./start_plan.ts";
import type { Request } from "../services.ts";
import { checkReopening } from "./reopening.ts";
import { blanketIn, ownRulesFor, presetRules } from "./start_rules.ts";
import type { Rules } from "../../protocol/shapes.ts";
import { checkRules } from "../../protocol/rule_syntax.ts";
import { mergeRules } from "../../rules/merge.ts";
import { checkTagCount } from "./session.ts";

/** A start that has been accepted. */
interface Accepted {
  harness: string;
  policy: Policy;
  roots: Roots;
  folder?: FolderFinding;
  repository?: Repository;
}

/** Starts under way by name. Another start of that name waits, and then finds the name taken or free. */
const starting = new Map<string, Promise<unknown>>();

const loadStaged = () => loadPart(() => import("../code/staged_start.ts"));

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

/** The environment that a start brings: its caller's if that sent one and may, and otherwise a login's. */
function callerEnvironment(
  { shellEnv, command }: Start,
  { principal, config: { current: config } }: Request,
  harness: string | undefined,
): Promise<Environment> {
  if (!shellEnv || !mayGive(principal, "shellEnv")) return environmentFor(undefined);
  if (command?.verb !== "stdio") return environmentFor(shellEnv);
  return environmentForEditor(
    shellEnv,
    (path) => programOf(harnessNamed(harness ?? defaultHarness(config, path), config), path) !== null,
  );
}

/** Completes a start, and finds the environment for it. That holds nothing which will be refused, since programs run with it. */
async function complete(asked: Start, request: Request): Promise<{ plan: StartPlan; env: Environment }> {
  const { principal } = request;
  const [fork, resume] = (["fork", "resume"] as const).map((name) =>
    mayGive(principal, name) ? asked[name] : undefined
  );
  if (fork !== undefined && (resume ?? asked.preset) !== undefined) {
    throw new Failure("rpc.invalid_params", "fork takes neither resume nor preset");
  }
  let plan = planStart(asked, request);
  if (fork !== undefined) plan = (await loadPart(() => import("./fork.ts"))).planFork(plan, fork, request);
  const { options, preset, source } = plan;
  const caller = await callerEnvironment(options, request, options.harness);
  // The source's agent and its conversation are where its own environment says.
  const inherited = await source?.environment();
  const base = inherited
    ? { ...withStorageVariables(caller, inherited), PATH: inherited.PATH ?? "" }
    : caller;
  const env = { ...base, ...(mayGive(principal, "env") || preset?.gave.includes("env")) && options.env };
  if (resume !== undefined) {
    plan = await (await loadPart(() => import("./resume.ts"))).planResume(plan, resume, env, request);
  }
  if (options.staged !== undefined && mayGive(principal, "staged")) {
    plan = await (await loadStaged()).planStaged(plan, env, request);
  }
  return { plan, env };
}

async function startNew(asked: Start, request: Request): Promise<Result<"start">> {
  const { principal, sessions, home } = request;
  if (asked.cwd !== undefined && asked.scratch) {
    throw new Failure("rpc.invalid_params", "give cwd or scratch, not both");
  }
  const { plan, env } = await complete(asked, request);
  const params = plan.options;
  checkTagCount(params.tags ?? {});
  const git = new Git(env);
  const accepted = await judge(plan, env, git, request);
  const { folder, repository } = accepted;
  if ((params.sync || params.arrival) && !plan.makeCopy) {
    throw new Failure(
      "rpc.invalid_params",
      "sync and arrival take the files that the caller's own daemon has staged",
    );
  }
  const additionalDirectories = (params.additionalDirectories ?? []).map((path) =>
    expandHome(path, home.user)
  );
  // A scratch folder does not exist yet, so nothing can be removing it.
  using _folders = await holdFolders({ cwd: folder?.path ?? home.scratch, additionalDirectories });
  if (folder?.state === "existing" && !isFolder(folder.path)) {
    throw new Failure("cwd.unusable", `cwd ${params.cwd} has just been removed`, { cwd: folder.path });
  }

  if (params.name !== undefined && sessions.named(params.name)) {
    throw new Failure("name.taken", `the name "${params.name}" is in use`, { hidden: true });
  }

  const id = params.startId === undefined ? crypto.randomUUID() : sessionIdFor(params.startId);
  let name = params.name;
  while (name === undefined || params.name === undefined && sessions.named(name)) {
    name = generateName(accepted.harness);
  }
  const worktree = repository ? await planWorktree(git, repository, name) : null;
  if (sessions.withId(id)) throw new Failure("rpc.invalid_params", "that startId has been used");
  const copy = await plan.makeCopy?.(id, name);
  const { cwd, made } = copy
    ? { cwd: copy.spec.cwd, made: undefined }
    : makeSessionFolder(accepted, worktree, `${name}-${id.slice(0, 8)}`, params, request);
  using _held = made;
  try {
    const [found] = await Promise.all([
      lookAtRepository(git, accepted, request),
      repository && worktree && addWorktree(git, repository, worktree),
    ]);
    const plain: SessionSpec = {
      id,
      name,
      harness: accepted.harness,
      model: params.model ?? null,
      effort: params.effort ?? null,
      mode: params.mode ?? plan.mode ?? null,
      policy: accepted.policy,
      // A folder that git does not track does not exist in the worktree.
      cwd: worktree && !isFolder(cwd) ? worktree.path : cwd,
      scratch: !folder && !copy,
      worktree,
      ...found,
      ...copy?.spec,
      shared: may(principal, "alwaysShared") || !!params.share,
      tags: params.tags ?? {},
      startedBy: principal.servedAs,
      byEditor: humanBehind(principal, params.relay) === "editor",
      mcpServers: params.mcpServers ?? [],
      additionalDirectories,
      meta: may(principal, "passMeta") ? params.meta ?? {} : {},
      systemPrompt: params.systemPrompt,
      questions: params.questions || params.showsQuestions || undefined,
      preset: plan.preset,
      resumed: params.resume !== undefined || undefined,
    };
    const spec = {
      ...plain,
      ...ownRulesFor({ cwd, worktree, copy: plain.copy, preset: plan.preset }, params, plan.source, request),
    };
    const session = await create(
      spec,
      plan,
      env,
      !!(asked.shellEnv || asked.env && !asked.storeEnv),
      request,
    );
    return { session: session.summary, created: true };
  } catch (error) {
    made?.undo();
    throw error;
  } finally {
    await copy?.settle(sessions.withId(id) !== undefined);
  }
}

/** What a session notes of the user's checkout: its commit if it works there, or what its worktree goes without. */
async function lookAtRepository(
  git: Git,
  { folder, repository }: Accepted,
  { principal }: Request,
): Promise<Pick<SessionSpec, "startCommit" | "warnings">> {
  if (repository) {
    const { stdout } = await git.run(
      repository.top,
      "--no-optional-locks",
      "status",
      "--porcelain",
      "--ignore-submodules=dirty",
    );
    const left = stdout.split("\n").filter((line) => line !== "" && !line.includes(HOLDER)).length;
    const what = `${left} uncommitted change${left === 1 ? "" : "s"} in ${repository.top}`;
    return left > 0 ? { warnings: [`the worktree goes without the ${what}; --sync takes those along`] } : {};
  }
  if (folder?.state !== "existing" || !may(principal, "code") || !seemsInRepository(folder.path)) return {};
  const { code, stdout } = await git.run(folder.path, "rev-parse", "-q", "--verify", "HEAD");
  return code === 0 ? { startCommit: stdout.trim() } : {};
}

/** Stores and starts a session whose folder has been made. A failure leaves no clean worktree or branch behind. */
async function create(
  spec: SessionSpec,
  { storedEnv: own, begin, source, options: { setup: command, presetSetup, relay } }: StartPlan,
  env: Environment,
  fromCaller: boolean,
  { sessions, config, home, principal }: Request,
): Promise<LiveSession> {
  let origin: Origin | undefined;
  try {
    const harness = harnessNamed(spec.harness, config.current);
    const { untrustedFolder } = restrictionsFor(spec.startedBy);
    const launch = { harness, env, own, cwd: spec.cwd, home: home.path, untrustedFolder };
    origin = await begin?.(spec.untrustedFiles ? await withUntrustedFiles(launch) : launch) ?? {};
    const setup = command === undefined
      ? undefined
      : { command, typed: !presetSetup && may(principal, "approveSetup", { relay }) };
    return await sessions.create(spec, fromCaller || source ? env : null, { ...origin, env: own, setup });
  } catch (error) {
    await origin?.undo?.().catch(() => {});
    // A session that failed before it was stored, as on a full disk, has not cleaned up after itself.
    const unstored = failedWith(
      error,
      "name.taken",
      "conversation.in_use",
      "store.write_failed",
      "store.damaged",
    );
    if (spec.worktree && (!origin || unstored)) {
      await removeOwnFolder(spec, {
        openSessions: () =>
          sessions.list().filter(({ status }) => status !== "closed")
            .map(({ sessionId }) => sessions.resolve(sessionId, false).spec),
        environment: () => Promise.resolve(env),
      });
    }
    throw error;
  }
}

/** Refuses the start, or says how it goes ahead. Nothing on the disk changes. */
async function judge(
  plan: StartPlan,
  env: Environment,
  git: Git,
  request: Request,
): Promise<Accepted> {
  const { principal, config: file, home } = request;
  const [config, params] = [file.current, callersOptions(plan)];
  const harness = harnessNamed(params.harness ?? defaultHarness(config, env.PATH ?? ""), config);
  const roots = new Roots(config.webRoots, home);
  const asked = params.cwd === undefined ? undefined : expandHome(params.cwd, home.user);
  let folder = asked === undefined ? undefined : examineFolder(asked, roots);

  // git runs only where the caller may start a session.
  const mayLook = mayGive(principal, "worktree") && (may(principal, "anyFolder") || folder?.inside !== false);
  const repository = !params.worktree || !mayLook
    ? undefined
    : folder?.state === "existing"
    ? await findRepository(git, folder.path)
    : folder
    ? "there is no such folder"
    : "none was named";
  if (
    folder && typeof repository === "object" &&
    !(roots.contain(repository.top) && roots.contain(repository.gitDir))
  ) {
    folder = { ...folder, inside: false };
  }

  const policy = judgeStart(principal, params, {
    config,
    harness,
    folder,
    blanket: await blanketIn(
      { ...params, preset: plan.preset?.name },
      params.worktree ? undefined : folder?.path,
      request,
    ),
    noRepository: params.worktree &&
      (mayLook ? typeof repository === "string" : !seemsInRepository(folder?.path ?? "/")),
    alternatives: () => ({
      roots: roots.paths,
      tryCwd: asked === undefined ? undefined : suggestFolder(asked, roots),
      cwd: asked === params.cwd ? undefined : asked,
      ...folder && rootProblem(folder.path, home) !== null && { rootable: false },
    }),
  });
  if (typeof repository === "string") {
    throw new Failure("worktree.not_repository", `--worktree needs a cwd in a git repository: ${repository}`);
  }
  commandOf(harness, env.PATH ?? "");
  return { harness: harness.name, policy, roots, folder, repository };
}

/** Makes the folder that an accepted start needs, if it needs one. */
function makeSessionFolder(
  { folder, roots }: Accepted,
  worktree: Worktree | null,
  scratchName: string,
  params: Start,
  { home, principal }: Request,
): { cwd: string; made?: MadeFolders } {
  const scratch = `${home.scratch}/${scratchName}`;
  try {
    if (!folder) return { cwd: scratch, made: makeFolder(home.path, scratch) };
    if (worktree) {
      const cwd = worktree.path + folder.path.slice(worktree.repository.length);
      return { cwd, made: makeFolder(worktree.repository, worktree.path) };
    }
    if (folder.state === "existing") return { cwd: folder.path };
    return {
      cwd: folder.path,
      made: makeFolder(roots.paths.find((root) => isInside(folder.path, root))!, folder.path),
    };
  } catch (cause) {
    const message = `cannot make ${worktree?.path ?? params.cwd ?? scratch}: ${messageOf(cause)}`;
    if (worktree || !folder) {
      throw new Failure(worktree ? "worktree.failed" : "store.write_failed", message, {}, { cause });
    }
    throw new Failure("remote.cwd_missing", message, {
      fields: ["cwd"],
      servedAs: principal.servedAs,
      cause: "unusable",
    }, { cause });
  }
}
