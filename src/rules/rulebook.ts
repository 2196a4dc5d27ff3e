/** Which rules are in force where. It reads no rule, so a daemon without any loads no parser. */
import type { Config } from "../config/schema.ts";
import type { Rules } from "../protocol/shapes.ts";
import { DECISIONS, type RuleScope } from "../protocol/vocabulary.ts";
import { absolute, expandHome, isInside, realPath } from "../system/paths.ts";
import { inMainCheckout } from "../workspace/git_files.ts";
import type { WorkCopy } from "../workspace/own_folder.ts";
import type { Worktree } from "../workspace/worktree.ts";

/** The rules of one scope. */
export interface RuleGroup {
  scope: RuleScope;
  rules: Rules;
  /** The folder or the preset, as the config spells it. */
  of?: string;
  /** For a folder's rules: that folder, and its counterpart if the session is in a worktree. */
  folders?: string[];
}

/** What decides which rules a session has. Its own are `allow`, `ask` and `deny`. */
export interface RuleHolder extends Rules {
  cwd: string;
  worktree?: Worktree | null;
  copy?: WorkCopy;
  preset?: { name: string; rules?: Rules };
}

/** The groups that have a rule for a session, the narrowest scope first. */
export function groupsFor(holder: RuleHolder, config: Config, userHome: string): RuleGroup[] {
  const { allow, ask, deny, preset } = holder;
  const groups: RuleGroup[] = [{ scope: "session", rules: { allow, ask, deny } }];
  if (preset) {
    // A preset that has left the config goes on holding back the sessions that it started.
    const rules = Object.hasOwn(config.presets, preset.name)
      ? config.presets[preset.name]!.rules
      : preset.rules;
    groups.push({ scope: "preset", of: preset.name, rules: rules ?? {} });
  }
  groups.push(...folderGroups(holder, config, userHome), { scope: "machine", rules: config.rules });
  return groups.filter(({ rules }) => DECISIONS.some((decision) => rules[decision]?.length));
}

/** Where a folder that the config names is. */
export function folderAt(spelling: string, userHome: string): string {
  const path = absolute(expandHome(spelling, userHome));
  return realPath(path) ?? path;
}

/** The rules of the folders that hold `cwd`, or that hold its counterpart in the main checkout. */
export function folderGroups(
  { cwd, worktree, copy }: RuleHolder,
  config: Config,
  userHome: string,
): RuleGroup[] {
  const entries = Object.entries(config.folderRules);
  const main = entries.length === 0 ? cwd : mainFolderOf({ cwd, worktree, copy });
  return entries.flatMap(([of, rules]): RuleGroup[] => {
    const folder = folderAt(of, userHome);
    if (!isInside(main, folder)) {
      return isInside(cwd, folder) ? [{ scope: "folder", of, rules, folders: [folder] }] : [];
    }
    const below = main.slice(folder.length);
    const counterpart = cwd.endsWith(below) ? cwd.slice(0, cwd.length - below.length) : folder;
    return [{ scope: "folder", of, rules, folders: [...new Set([folder, counterpart])] }];
  }).sort((a, b) => b.folders![0]!.length - a.folders![0]!.length);
}

/** The folder whose rules a session shares: for one in a worktree, the same folder in the main checkout. */
export function mainFolderOf({ cwd, worktree, copy }: Pick<RuleHolder, "cwd" | "worktree" | "copy">): string {
  if (copy) return copy.origin === undefined ? cwd : inMainCheckout(copy.origin + cwd.slice(copy.top.length));
  return inMainCheckout(worktree ? worktree.repository + cwd.slice(worktree.path.length) : cwd);
}
