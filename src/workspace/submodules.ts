/** Filling a new worktree's submodules from the copies on this machine. */
import { components, isInside, parentOf } from "../system/paths.ts";
import { AS_GIT_DIR, type Git } from "./git.ts";
import { gitDirsOf, hasGitHead } from "./git_files.ts";
import { destinationOf, entryIfAny } from "../system/strict_paths.ts";

/** The setting in which a submodule's clone names the repository that it was copied from. */
export const SOURCE_SETTING = "acpmux.source";

/** The checkout that a worktree, or a submodule in one, was made from. */
interface Original {
  top: string;
  /** Its common git dir. */
  gitDir: string;
}

/**
 * Checks out each submodule of `checkout` that the original has, and theirs in turn. One whose commit is not on
 * this machine stays empty, as git leaves it.
 */
export function addSubmodules(git: Git, checkout: string, original: Original): Promise<void> {
  // The start was judged by these two folders, so nothing is copied from outside them.
  return new SubmoduleCopier(git.offline(), [original.top, original.gitDir]).fill(checkout, original);
}

class SubmoduleCopier {
  constructor(private readonly git: Git, private readonly allowed: string[]) {}

  async fill(checkout: string, original: Original): Promise<void> {
    if (!entryIfAny(`${checkout}/.gitmodules`)?.isFile) return;
    const listed = await this.git.settings(checkout, "^submodule\\..+\\.path$", "--file", ".gitmodules");
    const names = new Map(
      listed.map(([key, path]) => [path, key.slice("submodule.".length, -".path".length)]),
    );
    const stores: string[] = [];
    for (const { path, commit } of await this.git.unusualEntries(checkout)) {
      const [name, folder] = [names.get(path), `${checkout}/${path}`];
      if (commit === null || name === undefined || components(name).join("/") !== name) continue;
      // The name is the repository's text. It must not lead out of `modules`, or into another submodule's git dir.
      const store = `${gitDirsOf(checkout)!.gitDir}/modules/${name}`;
      const clashes = stores.some((other) => isInside(store, other) || isInside(other, store));
      if (components(name).includes("..") || clashes) continue;
      // A sparse checkout may have no folder for it.
      if (!entryIfAny(folder)?.isDirectory || destinationOf(folder) !== folder) continue;
      const source = await this.#findSource(original, name, path, commit);
      if (source === null) continue;

      stores.push(store);
      const url = await this.#clone(source, store, folder, commit);
      // A worktree shares the original's config, but a clone must be told that its own submodules are in use.
      const { gitDir, commonDir } = gitDirsOf(checkout)!;
      if (gitDir === commonDir) await this.git.output(checkout, "config", "--", `submodule.${name}.url`, url);
      await this.fill(folder, { top: `${original.top}/${path}`, gitDir: source });
    }
  }

  /** The git dir of the original's copy of a submodule, if it is in use and has the commit. */
  async #findSource(original: Original, name: string, path: string, commit: string): Promise<string | null> {
    let source = gitDirsOf(`${original.top}/${path}`)?.commonDir;
    if (source === undefined) {
      const inUse = await this.git.run(original.gitDir, ...AS_GIT_DIR, "config", `submodule.${name}.url`);
      if (inUse.code !== 0) return null;
      source = destinationOf(`${original.gitDir}/modules/${name}`);
    }
    if (!this.allowed.some((folder) => isInside(source, folder)) || !hasGitHead(source)) return null;
    const found = await this.git.run(source, ...AS_GIT_DIR, "cat-file", "-e", `${commit}^{commit}`);
    return found.code === 0 ? source : null;
  }

  /** Clones a submodule into the layout that `git submodule update` makes. Returns the URL of its origin. */
  async #clone(source: string, store: string, folder: string, commit: string): Promise<string> {
    const { git } = this;
    Deno.mkdirSync(parentOf(store), { recursive: true });
    const options = ["--quiet", "--no-checkout", "--origin=origin", `--separate-git-dir=${store}`];
    await git.output(folder, "clone", ...options, "--", source, folder);
    await git.output(folder, "config", SOURCE_SETTING, source);
    // git-lfs has its own transport, and a tracked `.lfsconfig` could send it to a server.
    const localLfs = [
      "-c",
      `lfs.url=file://${source.split("/").map(encodeURIComponent).join("/")}`,
      "-c",
      "lfs.skipDownloadErrors=true",
    ];
    await git.output(
      folder,
      ...localLfs,
      "checkout",
      "--quiet",
      "--no-recurse-submodules",
      "--detach",
      commit,
    );

    // From here on, `origin` means what it means in the original.
    const origin = await git.run(source, ...AS_GIT_DIR, "config", "remote.origin.url");
    if (origin.code !== 0) return source;
    const url = origin.stdout.replace(/\n$/, "");
    const branches = "+refs/remotes/origin/*:refs/remotes/origin/*";
    await git.output(folder, "update-ref", "--no-deref", "-d", "refs/remotes/origin/HEAD");
    const quietly = ["--quiet", "--no-recurse-submodules", "--no-auto-gc"];
    await git.output(folder, "fetch", ...quietly, "--prune", "--update-shallow", "--", source, branches);
    await git.output(folder, "config", "--", "remote.origin.url", url);
    return url;
  }
}
