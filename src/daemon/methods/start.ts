/** Starting a session: judge everything, then act. */
import { type Environment, environmentFor } from "../../agents/environment.ts";
import { commandOf, defaultHarness, harnessNamed } from "../../agents/harnesses.ts";
import { seesSharedOnly } from "../../guard/access.ts";
import { humanBehind } from "../../guard/caller.ts";
import { examineFolder, type FolderFinding, suggestFolder } from "../../guard/folder_check.ts";
import { type MadeFolders, makeFolder } from "../../guard/folder_maker.ts";
import { rootProblem, Roots } from "../../guard/roots.ts";
import { judgeStart } from "../../guard/start_check.ts";
import { Failure, messageOf } from "../../protocol/failure.ts";
import type { Result, Start } from "../../protocol/methods.ts";
import { generateName, type Policy } from "../../protocol/vocabulary.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import type { SessionRecord, SessionSpec, Worktree } from "../../sessions/record.ts";
import { sessionIdFor } from "../../sessions/session_id.ts";
import {
  addWorktree,
  findRepository,
  planWorktree,
  type Repository,
  seemsInRepository,
} from "../../sessions/worktree.ts";
import { expandHome, isFolder, isInside } from "../../system/paths.ts";
import type { Request } from "../services.ts";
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

/** Starts a session, or with `ensure` returns the one of that name. */
export async function start(params: Start, request: Request): Promise<Result<"start">> {
  const { name } = params;
  if (name === undefined) {
    if (params.ensure) throw new Failure("rpc.invalid_params", "ensure needs a name");
    return await startNew(params, request);
  }
  while (starting.has(name)) await starting.get(name);
  const existing = request.sessions.named(name);
  // To a remote caller a session that is not shared does not exist, until the start needs its name.
  const visible = existing && (existing.record.shared || !seesSharedOnly(request.caller));
  const started = visible ? reuse(existing, params, request) : startNew(params, request);
  starting.set(name, started.catch(() => {}).finally(() => starting.delete(name)));
  return await started;
}

async function reuse(session: LiveSession, params: Start, request: Request): Promise<Result<"start">> {
  const { name, life } = session.record;
  if (!params.ensure) throw new Failure("name.taken", `the name "${name}" is in use`);
  if (life === "closed") {
    if (request.caller.class !== "local") checkReopening(session.record, request);
    else session.runner.env = params.shellEnv ? await environmentFor(params.shellEnv) : null;
    await session.start();
  }
  return { session: session.ledger.summary, created: false };
}

/** Opening a killed session is a start: another machine may do it only if it could have started that session. */
function checkReopening(record: SessionRecord, { caller, config: { current: config }, home }: Request): void {
  const { name, cwd, scratch, policy, mode, askingModes } = record;
  const start = {
    cwd,
    policy,
    mode: mode === null || !askingModes || askingModes.includes(mode) ? undefined : mode,
  };
  const folder = scratch ? undefined : examineFolder(cwd, new Roots(config.webRoots, home));
  const harness = harnessNamed(record.harness, config);
  try {
    judgeStart(caller, start, { config, harness, folder, forPeer: () => ({ roots: [] }) });
  } catch (error) {
    const { fields } = Failure.from(error).facts;
    const message =
      `${name} was killed, and a ${caller.class} caller may not start a session with its ${fields}`;
    throw new Failure("session.reopen_refused", message, { fields, servedAs: caller.class });
  }
}

async function startNew(params: Start, request: Request): Promise<Result<"start">> {
  const { caller, sessions } = request;
  if (params.cwd !== undefined && params.scratch) {
    throw new Failure("rpc.invalid_params", "give cwd or scratch, not both");
  }
  checkTagCount(params.tags ?? {});
  const local = caller.class === "local";
  const own = local ? params.shellEnv : undefined;
  const env: Environment = { ...await environmentFor(own), ...local && params.env };
  const accepted = await judge(params, env, request);

  if (params.name !== undefined && sessions.named(params.name)) {
    throw new Failure("name.taken", `the name "${params.name}" is in use`, { hidden: true });
  }

  const id = params.startId === undefined ? crypto.randomUUID() : sessionIdFor(params.startId);
  let name = params.name;
  while (name === undefined || params.name === undefined && sessions.named(name)) {
    name = generateName(accepted.harness);
  }
  const worktree = accepted.repository ? await planWorktree(accepted.repository, name) : null;
  const { cwd, made } = makePlace(accepted, worktree, `${name}-${id.slice(0, 8)}`, params, request);
  using _held = made;
  try {
    if (worktree) await addWorktree(worktree);
    const spec: SessionSpec = {
      id,
      name,
      harness: accepted.harness,
      model: params.model ?? null,
      effort: params.effort ?? null,
      mode: params.mode ?? null,
      policy: accepted.policy,
      // A folder that git does not track has no twin in the worktree.
      cwd: worktree && !isFolder(cwd) ? worktree.path : cwd,
      scratch: !accepted.folder,
      worktree,
      shared: caller.class === "remote" || !!params.share,
      tags: params.tags ?? {},
      startedBy: caller.class,
      byEditor: humanBehind(caller, params.relay) === "editor",
      mcpServers: params.mcpServers ?? [],
      additionalDirectories: params.additionalDirectories ?? [],
      meta: local ? params.meta ?? {} : {},
    };
    const session = await sessions.create(spec, own || params.env ? env : null);
    return { session: session.ledger.summary, created: true };
  } catch (error) {
    made?.undo();
    throw error;
  }
}

/** Refuses the start, or says how it goes ahead. Nothing on the disk changes. */
async function judge(
  params: Start,
  env: Environment,
  { caller, config: file, home }: Request,
): Promise<Accepted> {
  const config = file.current;
  const harness = harnessNamed(params.harness ?? defaultHarness(config, env.PATH ?? ""), config);
  const roots = new Roots(config.webRoots, home);
  const asked = params.cwd === undefined ? undefined : expandHome(params.cwd, home.user);
  let folder = asked === undefined ? undefined : examineFolder(asked, roots);

  // git runs only where the caller may start a session.
  const mayLook = caller.class === "local" || caller.class === "peer" && folder?.inside !== false;
  const repository = !params.worktree || !mayLook
    ? undefined
    : folder?.state === "existing"
    ? await findRepository(folder.path)
    : folder
    ? "there is no such folder"
    : "none was named";
  if (
    typeof repository === "object" && !(roots.contain(repository.top) && roots.contain(repository.gitDir))
  ) {
    folder = { ...folder!, inside: false };
  }

  const policy = judgeStart(caller, params, {
    config,
    harness,
    folder,
    noRepository: params.worktree &&
      (mayLook ? typeof repository === "string" : !seemsInRepository(folder?.path ?? "/")),
    forPeer: () => ({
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
function makePlace(
  { folder, roots }: Accepted,
  worktree: Worktree | null,
  scratchName: string,
  params: Start,
  { home, caller }: Request,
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
      servedAs: caller.class,
      cause: "unusable",
    }, { cause });
  }
}
