/** Whether a deny or ask rule applies to an act. */
import { hostOf, type Rule } from "../protocol/rule_syntax.ts";
import { entryAt } from "../system/paths.ts";
import { fitOfLine } from "./denied_commands.ts";
import type { ReadAct } from "./command_line.ts";
import { FileFinder } from "./file_finder.ts";
import { filesOf, type FileUse } from "./named_files.ts";
import type { PathMatcher } from "./path_patterns.ts";
import type { Scoped } from "./rule_set.ts";
import { bestFit, type Fit, matchesText, MAYBE, memoized, NO, YES } from "./wildcards.ts";

/** A request that names this many files may name any. */
const MAX_USES = 1000;

/** A test of how surely a rule applies to this act. The disk is read only for a rule about files, and only once. */
export function restraintTest(act: ReadAct, matcher: PathMatcher): (scoped: Scoped) => Fit {
  const { place } = matcher;
  const finder = new FileFinder(place);
  const touched = memoized((use: FileUse) => finder.touchedBy(use));
  let uses: FileUse[] | undefined;

  function fitOfFiles(rule: Extract<Rule, { tool: "Read" | "Edit" }>, folders?: string[]): Fit {
    const matches = (path: string) => !rule.pattern || matcher.restrains(rule.pattern, path, folders);
    const known = bestFit(uses ??= filesIn(act, place.cwd).slice(0, MAX_USES), (use) => {
      if (use.tool !== rule.tool) return NO;
      const { paths, below, incomplete } = touched(use);
      // Any word might be a file's name, so a guess counts only if there is such a file.
      if (use.guess && !incomplete) {
        return paths.some((path) => matches(path) && (act.tool !== "Bash" || entryAt(path))) ? MAYBE : NO;
      }
      return !use.guess && paths.some(matches) ? YES : incomplete || below.some(matches) ? MAYBE : NO;
    });
    const named = Math.max(known, uses.length === MAX_USES ? MAYBE : NO);
    if (act.tool === rule.tool) return rule.pattern ? Math.max(named, act.complete ? NO : MAYBE) : YES;
    return Math.max(named, act.tool === "Bash" && act.line.unknown ? MAYBE : NO);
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
      return named(act.paths, { tool: act.tool, recurses: "all" });
    case "unknown":
      return (["Read", "Edit"] as const).flatMap((tool) => named(act.paths, { tool, guess: true }));
    default:
      return [];
  }
}
