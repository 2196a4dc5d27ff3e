/** The files whose contents run as code unasked, or decide what an agent asks about. Nothing here runs a program. */
import type { Environment } from "../agents/environment.ts";
import { locateHome } from "../system/home.ts";
import { absolute, components, expandHome, isInside, parentOf } from "../system/paths.ts";
import { configAndHooks, gitDirsOf, hasGitHead } from "./git_files.ts";
import { ignoresCase } from "./letter_case.ts";
import {
  destinationOf,
  entriesIn,
  entryIfAny,
  selfAndAncestors,
  statIfPresent,
} from "../system/strict_paths.ts";

/** Files and folders that are protected wherever they are. */
const NAMES = [
  // git, and the tools that its hooks hand over to.
  ...[".git", ".gitconfig", ".gitmodules", ".husky", ".pre-commit-config.yaml"],
  ...[".lefthook", ".lefthook-local"],
  ...["lefthook", ".lefthook", "lefthook-local", ".lefthook-local"].flatMap((stem) =>
    ["yml", "yaml", "toml", "json", "jsonc"].map((format) => `${stem}.${format}`)
  ),
  // The agents.
  ...[".claude", ".claude.json", ".mcp.json", ".codex", ".agents", ".gemini"],
  ...[".opencode", "opencode.json", "opencode.jsonc"],
  // acpmux, and the login shell that it runs for an agent's environment.
  ...[".acpmux", ".profile", ".bash_profile", ".bash_login", ".bashrc"],
  ...[".zshenv", ".zprofile", ".zshrc", ".zlogin", ".cshrc", ".tcshrc", ".login"],
  ...[".bash_aliases", ".bash_logout", ".zlogout", ".logout", ".kshrc", ".mkshrc", ".shrc"],
];
/** Gemini CLI takes its own variables from a file of this name. A folder of this name is a virtualenv. */
const ENV_FILE = ".env";
/** The names in githooks(5). */
const HOOK_NAME = new RegExp(
  "^(pre-(applypatch|commit|merge-commit|rebase|push|receive|auto-gc)|(applypatch|commit|prepare-commit)-msg|" +
    "post-(applypatch|commit|checkout|merge|receive|update|rewrite|index-change)|update|proc-receive|" +
    "reference-transaction|push-to-checkout|sendemail-validate|fsmonitor-watchman|p4-[a-z-]+)$",
);
/** The variables that name a config file of git's. */
const GIT_CONFIG_VARIABLES = ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"];
/** The protected folders in `$XDG_CONFIG_HOME`. */
const CONFIG_FOLDERS = ["git", "opencode", "fish"];
/** The variables that move an agent's settings. */
const SETTINGS_VARIABLES = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"];
/** The folders in a protected one that are also searched for links. The others, such as `objects`, can be huge. */
const HOLDS_CODE = /^(hooks|rules|policies|extensions|(agent|command|mode|plugin|skill|tool)s?)$/;

/** A name in any Unicode form, less what the most forgiving file system ignores. */
function normalize(name: string): string {
  return name.normalize("NFKD").replace(/\p{Cf}/gu, "").replace(/(?<=[^./])[. ]+(?=\/|$)/g, "");
}

/** A name as the most forgiving file system compares it, which is also in any letter case. */
function fold(name: string): string {
  return normalize(name).toUpperCase().toLowerCase();
}

/** Whether a path is protected as a file, though a folder at that path would not be. */
export function isProtectedFileName(path: string): boolean {
  const [name = "", folder = ""] = components(fold(path)).reverse();
  // The repository whose `core.hooksPath` names this folder could be anywhere.
  return name === ENV_FILE || HOOK_NAME.test(name) && folder.includes("hooks");
}

/** Whether git would read this file as a `HEAD`. */
function isHead(path: string): boolean {
  const name = normalize(components(path).at(-1) ?? "");
  return name === "HEAD" || fold(name) === "head" && ignoresCase(parentOf(path));
}

/** Whether a file or folder of this name is protected. */
export function isProtectedName(name: string): boolean {
  return NAMES.includes(fold(name));
}

/**
 * Tells which files in one session's folder are protected. It remembers what it reads, so make one for each
 * request. Its methods throw when the disk cannot be read.
 */
export class ProtectedFiles {
  readonly #userHome: string;
  readonly #configHome: string;
  readonly #userPlaces: string[];
  readonly #namedConfigs: string[];
  readonly #byFolder = new Map<string, string[]>();

  /** `env` says where the user's and the agent's settings are. */
  constructor(private readonly cwd: string, env: Environment) {
    const home = locateHome((name) => env[name]);
    const placeOf = (value: string) => absolute(expandHome(value, home.user), cwd);
    this.#userHome = home.user;
    this.#configHome = placeOf(env.XDG_CONFIG_HOME || "~/.config");
    this.#namedConfigs = GIT_CONFIG_VARIABLES.flatMap((name) => env[name] ? [env[name]] : []);
    this.#userPlaces = [
      home.path,
      ...CONFIG_FOLDERS.map((name) => `${this.#configHome}/${name}`),
      ...SETTINGS_VARIABLES.flatMap((name) => env[name] ? [placeOf(env[name])] : []),
    ].flatMap((place) => withLinkTargets(place));
  }

  /** Whether a canonical path in the session's folder is protected. */
  has(path: string): boolean {
    const above = selfAndAncestors(path);
    const inSession = above.filter((place) => isInside(place, this.cwd));
    if (inSession.some((place) => isProtectedName(components(place).at(-1) ?? ""))) return true;
    if (isProtectedFileName(path)) return true;
    // Any folder becomes a git dir, whose config git obeys, once it has a `HEAD`.
    if (isHead(path) || inSession.some(hasGitHead)) return true;

    const places = [
      ...this.#userPlaces,
      ...[this.#userHome, ...above.slice(1)].flatMap((f) => this.#from(f)),
    ];
    // A session that was put below a protected folder, as a worktree or scratch folder is, has its own files.
    const holdsSession = (place: string) => place !== this.cwd && isInside(this.cwd, place);
    return places.some((place) => !holdsSession(place) && isInside(fold(path), fold(place)));
  }

  /** The places that a folder's protected entries, and its repository's config, lead to. */
  #from(folder: string): string[] {
    let places = this.#byFolder.get(folder);
    if (!places) {
      const named = NAMES.map((name) => `${folder}/${name}`).filter((place) => entryIfAny(place));
      const envFile = absolute(ENV_FILE, folder);
      if (entryIfAny(envFile) && !statIfPresent(envFile)?.isDirectory) named.push(envFile);
      places = [...new Set([...named, ...this.#gitPlaces(folder)])].flatMap((place) =>
        withLinkTargets(place)
      );
      this.#byFolder.set(folder, places);
    }
    return places;
  }

  #gitPlaces(folder: string): string[] {
    const dirs = gitDirsOf(folder) ?? (hasGitHead(folder) ? { gitDir: folder, commonDir: folder } : null);
    const configs = [
      ...dirs ? [`${dirs.commonDir}/config`, `${dirs.gitDir}/config.worktree`] : [],
      ...dirs || folder === this.#userHome
        ? ["/etc/gitconfig", `${this.#userHome}/.gitconfig`, `${this.#configHome}/git/config`]
        : [],
      // git takes a relative path from the top of the checkout, or from where it was started.
      ...dirs || folder === this.cwd ? this.#namedConfigs.map((config) => absolute(config, folder)) : [],
    ];
    return [
      ...dirs ? [dirs.gitDir, dirs.commonDir, `${dirs.commonDir}/hooks`] : [],
      ...configs.flatMap((config) => configAndHooks(config, folder, this.#userHome)),
    ];
  }
}

/** Where a protected place really is, and where the links in it lead. */
function withLinkTargets(place: string, depth = 1): string[] {
  const real = destinationOf(place);
  return [
    real,
    ...entriesIn(real).flatMap(({ name, isSymlink }) =>
      depth > 0 && HOLDS_CODE.test(name)
        ? withLinkTargets(`${real}/${name}`, depth - 1)
        : isSymlink
        ? [destinationOf(`${real}/${name}`)]
        : []
    ),
  ];
}
