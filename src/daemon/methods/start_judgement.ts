/** Completing and judging a start, before anything is done for it. */
import { type Environment, environmentFor, environmentForEditor } from "../../agents/environment.ts";
import { commandOf, defaultHarness, harnessNamed, programOf } from "../../agents/harnesses.ts";
import { may } from "../../guard/authority.ts";
import { examineFolder, type FolderFinding, suggestFolder } from "../../guard/folder_check.ts";
import { rootProblem, Roots } from "../../guard/roots.ts";
import { judgeStart, mayGive } from "../../guard/start_check.ts";
import { Failure } from "../../protocol/failure.ts";
import type { Start } from "../../protocol/methods.ts";
import { type Policy } from "../../protocol/vocabulary.ts";
import { Git } from "../../workspace/git.ts";
import { findRepository, type Repository, seemsInRepository } from "../../workspace/worktree.ts";
import { expandHome } from "../../system/paths.ts";
import { withStorageVariables } from "../../agents/storage_variables.ts";
import { loadPart } from "../../sessions/daemon_context.ts";
import { callersOptions, planStart, type StartPlan } from "./start_plan.ts";
import type { Request } from "../services.ts";
import { hasSessionIn } from "./session_folder.ts";
import { blanketIn } from "./start_rules.ts";

/** A start that has been accepted. */
export interface Accepted {
  harness: string;
  policy: Policy;
  roots: Roots;
  folder?: FolderFinding;
  repository?: Repository;
}

/** Loads what takes in the files of a start that brings some. */
export const loadStaged = () => loadPart(() => import("../code/staged_start.ts"));

/** The environment that a start brings: its caller's if that sent one and may, and otherwise a login's. */
export function callerEnvironment(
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
export async function complete(
  asked: Start,
  request: Request,
): Promise<{ plan: StartPlan; env: Environment }> {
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

/** Refuses the start, or says how it goes ahead. Nothing on the disk changes. */
export async function judge(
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
  if (folder?.state === "existing" && !may(principal, "anyFolder")) {
    folder.inside ||= hasSessionIn(folder.path, request);
  }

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
