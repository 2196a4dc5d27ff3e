/** The narrowest sensible rules that would allow an act from now on. */
import { escapeGlob, exactLineRule, hostOf, parseRule } from "../protocol/rule_syntax.ts";
import { isInside, parentOf } from "../system/paths.ts";
import { shellJoin } from "../system/shell_words.ts";
import { Allowance, type Gap } from "./allowance.ts";
import type { Command, ReadAct } from "./command_line.ts";
import { type Place, protectedNamesIn } from "./folders.ts";
import { judge } from "./judge.ts";
import { PathMatcher } from "./path_patterns.ts";
import { SHELL_STATE } from "./programs.ts";
import type { RuleSet } from "./rule_set.ts";
import { isPlain } from "./words.ts";

/**
 * The beginnings of commands that look, or build and test the project, and so are proposed with any arguments. Every
 * other command is proposed only as it stands.
 */
const OPEN_ENDED = new RegExp(
  `^(${
    [
      "ls|cat|head|tail|wc|grep|cut|tr|pwd|echo|which|stat|du|df|diff|cmp|basename|dirname|jq|sleep|true|mkdir",
      "git (status|diff|log|show|blame|add|commit|ls-files|rev-parse|describe|shortlog|stash (list|show))",
      "(npm|pnpm|yarn) (test|ls|outdated|run [\\w][\\w:.-]*)",
      "cargo (build|check|clippy|doc|fmt|test|tree)",
      "go (build|fmt|list|test|vet)",
      "(dotnet|swift|mix) (build|compile|test)",
      "gh (pr|issue|run) (view|list|diff|checks|status)",
      "docker (ps|images|logs)",
      "kubectl (get|describe|logs)",
      "pytest|mypy|ruff (check|format)|tsc|eslint|prettier|jest|vitest|rspec",
    ].join("|")
  })(?= |$)`,
);

/** The rules to add, or why there are none. */
export function suggestRules(
  act: ReadAct,
  rules: RuleSet,
  place: Place,
): { rules: string[]; because?: string } {
  const now = judge(act, rules, place);
  if (now.decision === "deny" || now.decision === "ask") {
    return { rules: [], because: `${now.by[0]!.rule.text} comes before any allow rule` };
  }
  if (act.tool === "Bash" && act.line.unknown) return { rules: [], because: act.line.unknown };
  const { gaps } = new Allowance(rules.allow, new PathMatcher(place)).of(act);
  const works = (texts: (string | undefined)[]): texts is string[] => {
    try {
      const group = { scope: "session", rules: {} } as const;
      const added = texts.map((text) => ({ rule: parseRule(text ?? "", "allow"), group }));
      return judge(act, { ...rules, allow: [...rules.allow, ...added] }, place).decision === "allow";
    } catch {
      return false;
    }
  };
  const found = candidates(act, gaps, place).map((texts) => [...new Set(texts)]).find(works);
  return found?.length
    ? { rules: found }
    : { rules: [], because: gaps[0]?.why ?? "no rule is about such a request" };
}

/** Sets of rules, the best first. An undefined rule makes its set fail. */
function candidates(act: ReadAct, gaps: Gap[], place: Place): (string | undefined)[][] {
  switch (act.tool) {
    case "Bash":
      return [
        gaps.map(({ command }) => command && forCommand(command, true, place)),
        gaps.map(({ command }) => command && forCommand(command, false, place)),
        [exactLineRule(act.line.text)],
      ];
    case "Read":
    case "Edit":
      return [true, false].map((wide) => gaps.map(({ file }) => file && forFile(file, wide, place)));
    case "WebFetch":
      return [act.urls.map((url) => `WebFetch(domain:${hostOf(url) ?? ""})`)];
    case "WebSearch":
      return [["WebSearch"]];
    case "mcp":
      return [act.names.map((name) => name.includes("*") ? undefined : name)];
    default:
      return [];
  }
}

function forCommand(
  { assignments, words, fed, folders }: Command,
  wide: boolean,
  { cwd }: Place,
): string | undefined {
  const line = (texts: string[]) =>
    [
      ...assignments.map(({ text }) => text.replace(/(?<==)[^]*/, (value) => shellJoin([value]))),
      shellJoin(texts),
    ]
      .join(" ");
  const texts = words.map(({ text }) => text);
  const beginning = OPEN_ENDED.exec(texts.join(" "))?.[0];
  if (beginning !== undefined && wide) return exactLineRule(line(beginning.split(" "))).replace(/\)$/, " *)");
  // One that changes the shell would change what other allowed commands do.
  if (words.length === 0 || SHELL_STATE.has(texts[0]!) || /^(cd|pushd|popd)$/.test(texts[0]!)) {
    return undefined;
  }
  // What such a command does may depend on its input and its folder, so only the whole line is safe to allow.
  if (
    (fed || String(folders) !== cwd) && beginning === undefined || ![...assignments, ...words].every(isPlain)
  ) return undefined;
  return exactLineRule(line(texts));
}

/** An ordinary file in a subfolder of the session's stands for that subfolder. */
function forFile({ tool, path }: NonNullable<Gap["file"]>, wide: boolean, place: Place): string | undefined {
  const { cwd } = place;
  const spelled = (path: string) =>
    escapeGlob(isInside(path, cwd) ? `.${path.slice(cwd.length)}` : `/${path}`);
  // A rule for a folder covers all that is below it.
  if (path !== cwd && (isInside(cwd, path) || isInside(place.userHome, path))) return undefined;
  const folder = parentOf(path);
  const widens = wide && folder !== cwd && isInside(folder, cwd) &&
    protectedNamesIn(path, place).length === 0;
  return widens ? `${tool}(${spelled(folder)}/**)` : `${tool}(${spelled(path)})`;
}
