/** The permissions in the user's own settings for opencode. */
import { isObject } from "../../protocol/vocabulary.ts";
import { absolute } from "../../system/paths.ts";
import { selfAndAncestors, statIfPresent } from "../../system/strict_paths.ts";
import type { AgentPlace } from "./shapes.ts";
import { objectAt, parseSettings, textOfFile } from "./user_settings.ts";

/** What opencode does when a tool is used on something. Both may have wildcards. */
export interface Entry {
  tool: string;
  pattern: string;
  action: string;
}

const MANAGED = Deno.build.os === "darwin" ? "/Library/Application Support/opencode" : "/etc/opencode";

/** The entries of all its files, merged as opencode merges them, with the one that wins last. */
export function opencodeEntries(place: AgentPlace): Entry[] {
  const layers = textsOf(place).map(parseSettings);
  const switches = Object.entries(layers.map((layer) => objectAt(layer, "tools")).reduce(merge, {}))
    .map(([tool, on]) => [tool, on ? "allow" : "deny"]);
  const permissions = layers.map(({ permission }) =>
    typeof permission === "string" ? { "*": permission } : objectAt(permission)
  );
  return Object.entries(permissions.reduce(merge, Object.fromEntries(switches))).flatMap(([tool, value]) =>
    Object.entries(isObject(value) ? value : { "*": value })
      .map(([pattern, action]) => ({ tool, pattern, action: String(action) }))
  );
}

function textsOf({ env, cwd, userHome }: AgentPlace): string[] {
  const home = env.HOME || userHome;
  const global = `${env.XDG_CONFIG_HOME || `${home}/.config`}/opencode`;
  const filesIn = (folder: string) => [`${folder}/opencode.json`, `${folder}/opencode.jsonc`];
  const project = /^(1|true)$/i.test(env.OPENCODE_DISABLE_PROJECT_CONFIG ?? "") ? [] : projectFolders(cwd);
  const files = [
    `${global}/config.json`,
    ...filesIn(global),
    ...env.OPENCODE_CONFIG ? [env.OPENCODE_CONFIG] : [],
    ...project.toReversed().flatMap(filesIn),
    ...[...project, home].flatMap((folder) => filesIn(`${folder}/.opencode`)),
    ...env.OPENCODE_CONFIG_DIR ? filesIn(env.OPENCODE_CONFIG_DIR) : [],
  ];
  const read = (path: string) => textOfFile(absolute(path, cwd));
  return [...files.map(read), env.OPENCODE_CONFIG_CONTENT ?? "", ...filesIn(MANAGED).map(read)];
}

/** The folders from `cwd` up to the top of its repository. */
function projectFolders(cwd: string): string[] {
  const folders = selfAndAncestors(cwd);
  return folders.slice(0, folders.findIndex((folder) => statIfPresent(`${folder}/.git`)) + 1 || undefined);
}

function merge(under: Record<string, unknown>, over: Record<string, unknown>): Record<string, unknown> {
  const merged = Object.entries(over).map(([key, value]) => {
    const earlier = under[key];
    return [key, isObject(earlier) && isObject(value) ? { ...earlier, ...value } : value];
  });
  return { ...under, ...Object.fromEntries(merged) };
}
