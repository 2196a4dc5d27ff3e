/** Making a new session: its folder, its record and its agent. */
import { type Environment, withUntrustedFiles } from "../../agents/environment.ts";
import { harnessNamed } from "../../agents/harnesses.ts";
import { humanBehind, may, restrictionsFor } from "../../guard/authority.ts";
import { type MadeFolders, makeFolder } from "../../guard/folder_maker.ts";
import { failedWith, Failure, messageOf } from "../../protocol/failure.ts";
import type { Result, Start } from "../../protocol/methods.ts";
import { generateName } from "../../protocol/vocabulary.ts";
import { holdFolders } from "../../workspace/folder_locks.ts";
import { Git } from "../../workspace/git.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import { removeOwnFolder } from "../../workspace/own_folder.ts";
import type { SessionSpec } from "../../sessions/record.ts";
import { sessionIdFor } from "../../sessions/session_id.ts";
import { addWorktree, planWorktree, seemsInRepository, type Worktree } from "../../workspace/worktree.ts";
import { HOLDER } from "../../workspace/worktree_holder.ts";
import { expandHome, isFolder, isInside } from "../../system/paths.ts";
import type { Origin } from "../../sessions/stored_session.ts";
import { type StartPlan } from "./start_plan.ts";
import type { Request } from "../services.ts";
import { ownRulesFor } from "./start_rules.ts";
import { checkTagCount } from "./session.ts";
import { type Accepted, complete, judge } from "./start_judgement.ts";

/** Judges a start, and then carries it out. */
export async function startNew(asked: Start, request: Request): Promise<Result<"start">> {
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
      parent: params.parent,
      family: params.family && { root: params.family.root, depth: params.family.depth },
      ...params.family?.untrusted && { untrustedFiles: true },
      orchestrate: params.orchestrate || undefined,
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
  if (folder?.state !== "existing" || !may(principal, "changes") || !seemsInRepository(folder.path)) {
    return {};
  }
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
