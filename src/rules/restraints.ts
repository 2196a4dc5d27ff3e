/** Whether a deny or ask rule applies to an act. */
import { hostOf, type Rule } from "../protocol/rule_syntax.ts";
import { fitOfLine } from "./denied_commands.ts";
import type { ReadAct } from "./command_line.ts";
import { FileFinder, type Touched } from "./file_finder.ts";
import { filesOf, type FileUse } from "./named_files.ts";
import type { PathMatcher } from "./path_patterns.ts";
import type { Scoped } from "./rule_set.ts";
import { bestFit, type Fit, matchesText, MAYBE, memoized, NO, YES } from "./wildcards.ts";

/** How often one request's paths are compared with a rule's. A long path counts as several. Past that, any rule could apply. */
const MAX_COMPARISONS = 200_000;

/** A test of how surely a rule applies to this act. The disk is read only for a rule about files, and only once. */
export function restraintTest(act: ReadAct, matcher: PathMatcher): (scoped: Scoped) => Fit {
  const { place } = matcher;
  const finder = new FileFinder(place);
  const below = memoized(({ walked, recursion }: FileUse & Touched) => ({
    paths: finder.below(walked, recursion ?? {}),
  }));
  const uses: Partial<Record<FileUse["tool"], (FileUse & Touched)[]>> = {};
  let comparisons = 0;

  function fitOfFiles({ tool, pattern }: Extract<Rule, { tool: "Read" | "Edit" }>, anchors?: string[]): Fit {
    if (act.tool === tool && !pattern) return YES;
    uses[tool] ??= filesIn(act, place.cwd).filter((use) => use.tool === tool)
      .map((use) => Object.assign({}, use, finder.touchedBy(use)))
      .filter(({ paths, incomplete }) => paths.length > 0 || incomplete);
    const matches = (path: string) =>
      (comparisons += 1 + (path.length >> 5)) <= MAX_COMPARISONS &&
      (!pattern || matcher.restrains(pattern, path, anchors));
    const named = bestFit(uses[tool], (use) => {
      if (use.paths.some(matches)) return use.guess ? MAYBE : YES;
      if (use.incomplete) return MAYBE;
      const { visibleOnly } = use.recursion ?? {};
      if (
        !pattern || !use.walked.some((folder) => matcher.mayLieBelow(pattern, folder, anchors, visibleOnly))
      ) return NO;
      return below(use).paths?.some(matches) === false ? NO : MAYBE;
    });
    const untold = act.tool === tool ? !act.complete : act.tool === "Bash" && act.line.unknown;
    return Math.max(named, untold || comparisons > MAX_COMPARISONS ? MAYBE : NO);
  }

  return ({ rule, group }) => {
    switch (rule.tool) {
      case "Read":
      case "Edit":
        return fitOfFiles(rule, group.folders);
      case "Bash":
        if (act.tool !== "Bash") return NO;
        return rule.pattern
          ? Math.max(fitOfLine(rule.pattern, act.line), act.line.unknown ? MAYBE : NO)
          : YES;
      case "WebFetch":
        return act.tool === "WebFetch" ? fitOfDomain(rule.pattern ?? "*", act.urls) : NO;
      case "WebSearch":
        return act.tool === "WebSearch" ? YES : NO;
      case "mcp":
        if (act.tool === "unknown" || act.tool === "mcp" && act.names.length === 0) return MAYBE;
        return act.tool === "mcp" && act.names.some((name) => matchesText(rule.pattern, name)) ? YES : NO;
    }
  };
}

/** A domain's subdomains count as that domain. */
function fitOfDomain(domain: string, urls: string[]): Fit {
  if (domain === "*") return YES;
  const hosts = urls.map(hostOf);
  const ending = domain.startsWith("*.") ? domain.slice(1) : `.${domain}`;
  if (hosts.some((host) => host === domain || host?.endsWith(ending))) return YES;
  return hosts.length === 0 || hosts.includes(null) ? MAYBE : NO;
}

function filesIn(act: ReadAct, cwd: string): FileUse[] {
  const named = (paths: string[], use: Omit<FileUse, "word" | "folders">) =>
    paths.map((text) => ({ ...use, word: { text }, folders: [cwd] }));
  switch (act.tool) {
    case "Bash":
      return [...act.line.redirects, ...act.line.commands.flatMap(filesOf)];
    case "Read":
    case "Edit":
      return named(act.paths, { tool: act.tool, recursion: {} });
    case "unknown":
      return (["Read", "Edit"] as const).flatMap((tool) => named(act.paths, { tool, guess: "effect" }));
    default:
      return [];
  }
}
