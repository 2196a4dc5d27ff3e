/** Making a session's copy of the work in a parcel. Nothing in the parcel is believed until git has checked it. */
import { isProjectSetting, mustBeHeldBack } from "../agents/project_settings.ts";
import { Failure } from "../protocol/failure.ts";
import { isTooLong } from "../system/file_names.ts";
import { replaceFile } from "../system/files.ts";
import type { Home } from "../system/home.ts";
import { components, isInside } from "../system/paths.ts";
import { entriesIn, entryIfAny, smallFileText } from "../system/strict_paths.ts";
import type { Git } from "../workspace/git.ts";
import { branchStem } from "../workspace/worktree.ts";
import { ignoring, versionOf, writeCopy } from "./copied_files.ts";
import { distrustWarnings, holdBack } from "./held_back.ts";
import {
  keeping,
  type Ledger,
  type LedgerCheckout,
  ledgerFolder,
  makePlainGitDir,
  saveLedger,
  updateRefs,
} from "./ledger.ts";
import { lfsFilter } from "./lfs.ts";
import type { SentCheckout, SentWork } from "./manifest.ts";
import { shallowCommits } from "./outgoing.ts";
import { unpackObjects } from "./packs.ts";
import type { Parcel } from "./parcel.ts";
import { makeProject, projectRepo, rememberSent, withProject } from "./projects.ts";
import { fileUrl, Repo } from "./repo.ts";
import { TemporaryFolder } from "./temporary_folder.ts";

/** The list of what git ignores in a copy besides its `.gitignore` files, in that copy's git dir. */
export const EXCLUDES = "acpmux-excludes";

/** The session that a copy is for. */
export interface Recipient {
  id: string;
  name: string;
  git: Git;
  home: Home;
  /** Why the hooks and settings in the files are not to be obeyed, if they are not. */
  distrust?: string;
}

/** A copy that has been made. */
export interface Copy {
  top: string;
  cwd: string;
  branch: string | null;
  warnings: string[];
}

/** Checks the parcel's work out into a new folder. Its ledger is stored first, so that a failure can be cleared away. */
export async function makeCopy(parcel: Parcel, work: SentWork, recipient: Recipient): Promise<Copy> {
  const { id, name, git, home, distrust } = recipient;
  const [top, folder] = [`${home.work}/${name}-${id.slice(0, 8)}`, ledgerFolder(home, id)];
  using temp = new TemporaryFolder(home);
  const copies = work.copies.filter(({ path }) => !distrust || !mustBeHeldBack(path));
  const ledger: Ledger = {
    checkouts: [],
    copied: Object.fromEntries(copies.map((file) => [file.path, versionOf(file)])),
    epoch: crypto.randomUUID(),
    earlierTurns: work.session?.turns ?? 0,
  };
  const settings = work.copies.map(({ path }) => path).filter(isProjectSetting);
  Deno.mkdirSync(home.work, { recursive: true, mode: 0o700 });
  if (entryIfAny(top)) throw new Failure("name.taken", `${top} is there already`, { hidden: true });

  for (const [at, sent] of work.checkouts.entries()) {
    const { path, head, index } = sent;
    if (sent.plain && (at > 0 || head !== null)) {
      throw parcel.invalid("has a plain folder that cannot be one");
    }
    if (sent.shallow.length > 0 && !sent.project.endsWith("-shallow")) {
      throw parcel.invalid("hides a cut in its history");
    }
    const place = at === 0 ? top : `${top}/${path}`;
    const store = projectRepo(git, home, sent.project);
    const dirs = sent.plain
      ? makePlainGitDir(folder, top)
      : { top: place, gitDir: `${store.gitDir}/worktrees/${id}-${at}`, commonDir: store.gitDir };
    const marks = sent.marks ?? { base: sent.work, common: {}, returnedHead: head };
    const checkout: LedgerCheckout = {
      ...dirs,
      path,
      plain: sent.plain,
      known: sent.known,
      sentHead: head,
      sentIndex: index,
      marks,
    };
    const repo = new Repo(git, dirs);
    if (at > 0 && entriesIn(makeFolders(top, path, parcel)).length > 0) {
      throw parcel.invalid(`has two things at ${path}`);
    }
    ledger.checkouts.push(checkout);
    saveLedger(folder, ledger);
    if (at === 0) Deno.mkdirSync(top, { mode: 0o700 });

    await withProject(dirs.commonDir, async () => {
      if (!sent.plain) await makeProject(store, sent.work, temp.next());
      await receiveObjects(sent.plain ? repo : store, parcel, sent, temp);
      const trees = keeping(id, [
        index,
        sent.work,
        marks.base,
        marks.returned,
        ...Object.values(marks.common),
      ]);
      if (sent.plain) return await updateRefs(repo, trees);
      if (at === 0 || head === null) checkout.branch = await freeBranch(store, name);
      saveLedger(folder, ledger);
      const branch = checkout.branch && head ? [`create refs/heads/${checkout.branch} ${head}`] : [];
      await updateRefs(store, [...trees, ...branch, ...rememberSent(head, sent.work)]);
      addWorktree(repo, checkout, sent, ignoring(path, copies));
    });
    await repo.run(["read-tree", "--reset", "-u", sent.work]);
    if (sent.plain) Deno.removeSync(`${dirs.gitDir}/index`);
    else if (index !== sent.work) await repo.run(["read-tree", "--reset", index]);
    if (!distrust) continue;
    const { held, settings: found } = await holdBack({ path, repo }, sent.work);
    checkout.heldBack = held;
    settings.push(...found);
  }
  for (const file of copies) await writeCopy(parcel, top, file);
  saveLedger(folder, ledger);
  return {
    top,
    cwd: makeFolders(top, work.subfolder, parcel),
    branch: ledger.checkouts[0]?.branch ?? null,
    warnings: distrust ? distrustWarnings(settings, distrust) : [],
  };
}

/** Makes the folder at `path` below `top`, through no link, and returns it. */
function makeFolders(top: string, path: string, parcel: Parcel): string {
  if (isTooLong(`${top}/${path}/.git`)) {
    throw parcel.invalid("has a folder whose path is too long for this machine");
  }
  return components(path).reduce((above, name) => {
    const entry = entryIfAny(`${above}/${name}`);
    if (!entry) Deno.mkdirSync(`${above}/${name}`);
    else if (!entry.isDirectory) {
      throw parcel.invalid(`has a link or a file on the way to the folder ${path}`);
    }
    return `${above}/${name}`;
  }, top);
}

async function receiveObjects(
  store: Repo,
  parcel: Parcel,
  sent: SentCheckout,
  temp: TemporaryFolder,
): Promise<void> {
  const { head, index, work, marks } = sent;
  // A commit that is here already has all the history that it needs.
  const known = await store.typesOf(sent.shallow);
  const cuts = sent.shallow.filter((id) => !known.has(id));
  const shallow = [...new Set([...shallowCommits(store), ...cuts])];
  const trees = [index, work, marks?.base, marks?.returned, ...Object.values(marks?.common ?? {})];
  // The cuts are noted first, since a commit that arrived without its note would look damaged.
  if (cuts.length > 0) replaceFile(`${store.commonDir}/shallow`, `${shallow.join("\n")}\n`);
  await unpackObjects(store, parcel, sent, { commits: [head], trees }, temp.next());
}

async function freeBranch(store: Repo, name: string): Promise<string> {
  const taken = await store.lines(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/acpmux"]);
  // A worktree with no commit yet has a branch that is no ref.
  const unborn = entriesIn(`${store.gitDir}/worktrees`).map(({ name }) =>
    smallFileText(`${store.gitDir}/worktrees/${name}/HEAD`)?.trim().replace("ref: refs/heads/", "")
  );
  for (let n = 1;; n++) {
    const branch = `acpmux/${branchStem(name)}${n === 1 ? "" : `-${n}`}`;
    if (
      ![...taken, ...unborn].some((other) => other && isInside(other.toLowerCase(), branch.toLowerCase()))
    ) return branch;
  }
}

/** Registers a worktree, as gitrepository-layout(5) has it. `git worktree add` cannot make one that has no commit yet. */
function addWorktree(
  repo: Repo,
  { branch }: LedgerCheckout,
  sent: SentCheckout,
  ignoredCopies: string,
): void {
  const { top, gitDir, commonDir } = repo;
  const lfs = Object.entries(lfsFilter(repo)).map(([key, value]) => [`filter.lfs.${key}`, value]);
  const config = {
    ...sent.settings,
    "core.excludesFile": `${gitDir}/${EXCLUDES}`,
    "submodule.active": ".",
    "lfs.url": fileUrl(commonDir),
    "lfs.skipDownloadErrors": "true",
    ...Object.fromEntries(lfs),
  };
  const files = {
    HEAD: `${branch ? `ref: refs/heads/${branch}` : sent.head}\n`,
    commondir: "../..\n",
    gitdir: `${top}/.git\n`,
    [EXCLUDES]: sent.excludes + ignoredCopies,
    "config.worktree": Object.entries(config).map(([key, value]) => configLine(key, value)).join(""),
  };
  Deno.mkdirSync(gitDir, { recursive: true });
  for (const [name, text] of Object.entries(files)) Deno.writeTextFileSync(`${gitDir}/${name}`, text);
  Deno.writeTextFileSync(`${top}/.git`, `gitdir: ${gitDir}\n`, { createNew: true });
}

function configLine(key: string, value: unknown): string {
  if (typeof value !== "string") return "";
  const [, section, subsection, name] = /^(\w+)\.(?:(\w+)\.)?(\w+)$/.exec(key)!;
  const quoted = value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");
  return `[${section}${subsection ? ` "${subsection}"` : ""}]\n\t${name} = "${quoted}"\n`;
}
