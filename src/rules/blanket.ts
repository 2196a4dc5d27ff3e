/** Tells the allow rules that give about as much as `approve-all` does. */
import { type CommandPattern, parseRule, type PathPattern, type Rule } from "../protocol/rule_syntax.ts";
import { components } from "../system/paths.ts";
import { isProtectedName } from "../workspace/protected_files.ts";
import { splitAssignments } from "./allowed_commands.ts";
import { hasGlob, literalName } from "./path_patterns.ts";
import { programName, runsAnything } from "./programs.ts";
import { hasWildcard, matchesText } from "./wildcards.ts";

/** The subcommands that make a wrapper of a program. */
const RUNNING_SUBCOMMANDS = ["exec", "x", "dlx", "run"];

/** Those of these allow rules that are blanket, for a session whose folder is `cwd`, if that is known. */
export function blanketRules(texts: string[], where: { cwd?: string; userHome: string }): string[] {
  return texts.filter((text) => isBlanket(parseRule(text, "allow"), where));
}

function isBlanket(rule: Rule, where: { cwd?: string; userHome: string }): boolean {
  if (rule.pattern === undefined) return true;
  switch (rule.tool) {
    case "Bash":
      return isBlanketCommand(rule.pattern);
    case "WebFetch":
      return rule.pattern.startsWith("*");
    case "mcp":
      return rule.pattern.length > 1 && !/^mcp__.+__./.test(rule.pattern[0]!);
    default:
      return isBlanketPath(rule.pattern, where);
  }
}

function isBlanketCommand({ line, commands: [all = []] }: CommandPattern): boolean {
  if (!hasWildcard(line)) return false;
  const [assignments, [program, ...args]] = splitAssignments(all);
  // A variable such as `LD_PRELOAD` can make any program run any code.
  if (!program || hasWildcard(program) || assignments.some(hasWildcard)) return true;
  const wild = args.findIndex(hasWildcard);
  const literal = args.slice(0, wild).map(([text]) => text!);
  // `npm *` covers `npm exec`.
  const endings = RUNNING_SUBCOMMANDS.filter((word) => wild >= 0 && matchesText(args[wild]!, word));
  return [[], ...endings.map((word) => [word])].some((end) =>
    runsAnything(programName(program[0]!), [...literal, ...end])
  );
}

function isBlanketPath(
  { base, names }: PathPattern,
  { cwd, userHome }: { cwd?: string; userHome: string },
): boolean {
  // Whoever may change git's files or an agent's settings can have anything run.
  if (names.includes("..") || names.some(isProtectedName)) return true;
  if (base !== "root" && base !== "home") return names.length === 0 || hasGlob(names[0]![0]!);
  const whole = [...base === "home" ? components(userHome) : [], ...names];
  const folder = components(cwd ?? "");
  const inside = cwd !== undefined &&
    folder.every((name, at) => !hasGlob(whole[at] ?? "*") && literalName(whole[at]!) === name);
  return !inside || isBlanketPath({ base: "folder", names: whole.slice(folder.length) }, { userHome });
}
