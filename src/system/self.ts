/**
 * What "this program" is in each of its forms: source, compiled by `deno compile`, or packed behind the
 * shell launcher in `scripts/build/launcher.sh`.
 *
 * @module
 */

/** The build replaces this name with the bundle's hash. From source it is undefined. */
declare const ACPMUX_BUILD_ID: string | undefined;

/** The variable in which the launcher passes the path of the file that the user ran. */
const LAUNCHER = "ACPMUX_LAUNCHER";
/** The launcher hides the user's `NAME` from the runtime as `ACPMUX_HIDDEN_NAME`. */
const HIDDEN = "ACPMUX_HIDDEN_";
/** What the launcher sets for the runtime. */
const RUNTIME_SETTINGS = [
  "DENO_DIR",
  "DENO_NO_UPDATE_CHECK",
  "DENO_NO_PACKAGE_JSON",
  "DENO_DISABLE_NODE_SHIM",
  "MALLOC_ARENA_MAX",
];

interface Launch {
  /** The installed file, or null from source. */
  file: string | null;
  /** The user's variables that the runtime must not see. */
  hidden: Record<string, string>;
}

let cachedLaunch: Launch | undefined;

/** The bundle's content hash, the same on every platform and in every form; "source" from source. */
export function buildId(): string {
  return typeof ACPMUX_BUILD_ID === "string" ? ACPMUX_BUILD_ID : "source";
}

/**
 * The argv prefix that runs this program again, from any folder and with any `PATH`. It names the installed
 * file, so once that has been replaced it runs the new one.
 */
export function selfCommand(): string[] {
  const { file } = launch();
  if (file !== null) return [file];
  const inProject = (name: string) => decodeURIComponent(new URL(`../../${name}`, import.meta.url).pathname);
  return [Deno.execPath(), "run", "-A", "--quiet", "--config", inProject("deno.json"), inProject("main.ts")];
}

/** The absolute path of the one file to copy to a host, or null from source. */
export function selfBinary(): string | null {
  return launch().file;
}

/** The environment as the user gave it. Pass it to a child together with `clearEnv`. */
export function userEnvironment(): Record<string, string> {
  const { hidden } = launch();
  return { ...Deno.env.toObject(), ...hidden };
}

function launch(): Launch {
  return cachedLaunch ??= readLaunch();
}

function readLaunch(): Launch {
  if (buildId() === "source") return { file: null, hidden: {} };
  const launcher = Deno.env.get(LAUNCHER);
  // Linux adds this suffix once the file has been replaced.
  if (launcher === undefined) return { file: Deno.execPath().replace(/ \(deleted\)$/, ""), hidden: {} };

  // Take the launcher's variables out of the process, so that no child can inherit them.
  const hidden: Record<string, string> = {};
  for (const [name, value] of Object.entries(Deno.env.toObject())) {
    if (!name.startsWith(HIDDEN)) continue;
    hidden[name.slice(HIDDEN.length)] = value;
    Deno.env.delete(name);
  }
  for (const name of [LAUNCHER, ...RUNTIME_SETTINGS]) Deno.env.delete(name);
  return { file: resolveDotSegments(launcher), hidden };
}

/**
 * Resolves a path up to its last `..`, because the folder before that may be deleted later. Symbolic links after
 * it are kept, because an upgrade may point them elsewhere.
 */
function resolveDotSegments(path: string): string {
  const end = path.lastIndexOf("/../") + "/../".length;
  const direct = path.includes("/../") ? `${Deno.realPathSync(path.slice(0, end))}/${path.slice(end)}` : path;
  return direct.replace(/\/(\.?\/)+/g, "/");
}
