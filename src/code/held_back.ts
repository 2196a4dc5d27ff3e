/** The hooks and settings in files that no person has vouched for. */
import { isProjectSetting, mustBeHeldBack } from "../agents/project_settings.ts";
import { removeIfPresent } from "../system/files.ts";
import { entryAt, parentOf, realPath } from "../system/paths.ts";
import type { Checkout } from "./checkouts.ts";
import { naming, nulEnded, toText, under } from "./repo.ts";
import type { Entry } from "./snapshot.ts";

/**
 * Takes the files of `tree` that an agent cannot be told to ignore off the disk. git goes on counting them as there.
 * `settings` are the paths of all the hooks and settings in it.
 */
export async function holdBack(
  { repo, path }: Checkout,
  tree: string,
): Promise<{ held: Entry[]; settings: string[] }> {
  const [held, settings]: [Entry[], string[]] = [[], []];
  for (const entry of await repo.entries(["ls-tree", "-r", "-z", tree])) {
    const [, mode = "", id = "", raw = ""] = /^(\d+) \w+ (\w+)\t(.*)/s.exec(entry) ?? [];
    const file = under(path, toText(raw));
    if (mode === "160000" || !isProjectSetting(file)) continue;
    settings.push(file);
    if (mustBeHeldBack(file)) held.push({ mode, id, path: raw });
  }
  if (held.length === 0) return { held, settings };
  const tracked = new Set(await repo.entries(["ls-files", "-z"]));
  const input = nulEnded(held.map(({ path }) => path).filter((path) => tracked.has(path)));
  await repo.run(["update-index", "--skip-worktree", "-z", "--stdin"], { input });
  for (const place of held.map(({ path }) => `${repo.top}/${toText(path)}`)) {
    if (realPath(parentOf(place)) === parentOf(place) && !entryAt(place)?.isDirectory) removeIfPresent(place);
  }
  return { held, settings };
}

/** What a session says of the hooks and settings that its agent goes without. */
export function distrustWarnings(settings: string[], why: string): string[] {
  const [held, unread] = [settings.filter(mustBeHeldBack), settings.filter((path) => !mustBeHeldBack(path))];
  return [
    ...unread.length > 0
      ? [`the agent starts without the hooks and settings in ${naming(unread)}, because ${why}`]
      : [],
    ...held.length > 0
      ? [`held back, because ${why} and an agent would obey them unasked: ${naming(held)}`]
      : [],
  ];
}
