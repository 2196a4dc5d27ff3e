/** The one repository that this machine keeps for each project. Every session's copy is a worktree of it. */
import type { Haves, Offers } from "../protocol/code_shapes.ts";
import { removeIfPresent } from "../system/files.ts";
import type { Home } from "../system/home.ts";
import { entriesIn, entryIfAny } from "../system/strict_paths.ts";
import { TaskQueue } from "../system/task_queue.ts";
import type { Git } from "../workspace/git.ts";
import { pathIn } from "../workspace/git_files.ts";
import type { KeptFolder } from "../workspace/own_folder.ts";
import { gitFailure, naming, Repo, toText } from "./repo.ts";

/** The refs that keep what was last sent, so that the next start need not send it again. */
const SENT = "refs/acpmux/sent";

const locks = new Map<string, TaskQueue>();

/** Runs a task that changes a project's repository, after any other that does. */
export function withProject<T>(gitDir: string, task: () => Promise<T>): Promise<T> {
  const queue = locks.get(gitDir) ?? new TaskQueue();
  locks.set(gitDir, queue);
  return queue.run(task).finally(() => queue.size === 0 && locks.delete(gitDir));
}

/** A project's repository, which need not exist. */
export function projectRepo(git: Git, home: Home, key: string, signal?: AbortSignal): Repo {
  return bareRepo(git, `${home.projects}/${key}.git`, signal);
}

/** A repository, without any of its checkouts. */
export function bareRepo(git: Git, gitDir: string, signal?: AbortSignal): Repo {
  return new Repo(git, { top: gitDir, gitDir, commonDir: gitDir }, signal);
}

/** Makes a project's repository if there is none, in `staging` first. `sample` is the id of one of its objects. */
export async function makeProject({ git, gitDir }: Repo, sample: string, staging: string): Promise<void> {
  if (entryIfAny(gitDir)) return;
  const format = `--object-format=${sample.length === 64 ? "sha256" : "sha1"}`;
  const made = await git.run(
    "/",
    "-c",
    "init.defaultRefFormat=files",
    "init",
    "-q",
    "--bare",
    "--template=",
    format,
    staging,
  );
  if (made.code !== 0) throw gitFailure("init", made.stderr);
  // Each worktree has settings of its own, and then only the repository itself may be called bare.
  const config = Deno.readTextFileSync(`${staging}/config`).replace(/^\s*bare = true\n/m, "");
  Deno.writeTextFileSync(`${staging}/config`, `${config}[extensions]\n\tworktreeConfig = true\n`);
  Deno.writeTextFileSync(`${staging}/config.worktree`, "[core]\n\tbare = true\n");
  Deno.mkdirSync(gitDir.slice(0, gitDir.lastIndexOf("/")), { recursive: true, mode: 0o700 });
  Deno.renameSync(staging, gitDir);
}

/** The commands for `update-ref --stdin` that remember what was sent. Sixteen slots each bound their number. */
export function rememberSent(head: string | null, work: string): string[] {
  return [
    ...head ? [`update ${SENT}/head-${head[0]} ${head}`] : [],
    `update ${SENT}/work-${work[0]} ${work}`,
  ];
}

/** What this machine has of the projects that are offered, the offered commits first. */
export async function havesFor(git: Git, home: Home, offers: Offers): Promise<Haves> {
  const haves: Haves = [];
  for (const { path, project, recent } of offers) {
    const repo = projectRepo(git, home, project);
    if (!entryIfAny(repo.gitDir)) continue;
    const [known, sent] = await Promise.all([
      repo.typesOf(recent),
      repo.lines(["for-each-ref", "--format=%(objectname)", SENT]),
    ]);
    haves.push({ path, ids: [...new Set([...[...known.keys()].slice(0, 50), ...sent])] });
  }
  return haves;
}

/** Removes the repositories that no session's folder belongs to. One that has a branch or a stash is kept, and named. */
export async function pruneProjects(
  git: Git,
  home: Home,
  dryRun: boolean,
): Promise<{ removed: string[]; kept: KeptFolder[] }> {
  const [removed, kept]: [string[], KeptFolder[]] = [[], []];
  for (
    const { name } of entriesIn(home.projects).filter(({ name }) =>
      /^[\da-f]{20}(-shallow)?\.git$/.test(name)
    )
  ) {
    const repo = bareRepo(git, `${home.projects}/${name}`);
    const { gitDir } = repo;
    await withProject(gitDir, async () => {
      const inUse = entriesIn(`${gitDir}/worktrees`).some(({ name }) =>
        entryIfAny(`${home.checkpoints}/${name.slice(0, 36)}`) ||
        entryIfAny(pathIn(`${gitDir}/worktrees/${name}/gitdir`) ?? gitDir)
      );
      if (inUse) return;
      const refs = await repo.lines(["for-each-ref", "--format=%(refname)"]);
      const own = refs.filter((ref) => !/^refs\/(acpmux|remotes)\//.test(ref)).map(toText);
      if (own.length > 0) return void kept.push({ path: gitDir, because: `it has ${naming(own)}` });
      removed.push(gitDir);
      if (dryRun) return;
      // Half a repository must not be taken for a whole one.
      const doomed = `${home.transfers}/${name}`;
      Deno.mkdirSync(home.transfers, { recursive: true, mode: 0o700 });
      removeIfPresent(doomed);
      Deno.renameSync(gitDir, doomed);
      await Deno.remove(doomed, { recursive: true });
    });
  }
  return { removed, kept };
}
