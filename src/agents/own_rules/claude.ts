/** Rules for Claude Code. It adds these to the user's own, and among them all deny beats ask, and ask beats allow. */
import type { PathPattern, Rule } from "../../protocol/rule_syntax.ts";
import { isObject } from "../../protocol/vocabulary.ts";
import { components } from "../../system/paths.ts";
import type { AgentPlace, OwnRules, Restraints } from "./shapes.ts";
import { type Clue, lineClues, sorted } from "./clues.ts";
import { type PlainGlob, plainGlobs } from "./plain_globs.ts";

/** The settings travel as one argument of a program, which Linux limits to 128 KiB. */
const MAX_LIST_LENGTH = 24_000;

/** Claude Code's `permissions`, in the session's `_meta`. */
export function claudeRules({ deny, ask }: Restraints, place: AgentPlace): OwnRules {
  const all = [...deny, ...ask];
  if (all.length === 0) return {};
  const lines = lineClues(all, place.cwd);
  const commands = sorted(lines.flatMap(bashRules));
  const asked = sorted(all.flatMap((rule) => askedFor(rule, place)));
  // Only its own denial keeps a file from its shell's readers when they go through a link.
  const denied = sorted(deny.flatMap((rule) => rule.tool === "Read" ? deniedReads(rule.pattern, place) : []));
  const fits = (list: string[]) => list.join().length <= MAX_LIST_LENGTH;
  const wholeTools = sorted(asked.map((text) => text.replace(/\(.*/s, "").replace(/^mcp__.*/, "mcp__*")));
  let room = MAX_LIST_LENGTH;
  const added = {
    ask: [...fits(asked) ? asked : wholeTools, ...fits(commands) ? commands : ["Bash"]],
    // It asks about those that do not fit.
    deny: denied.filter((text) => (room -= text.length + 1) > 0),
  };
  return {
    meta: withLists(place.meta, ["claudeCode", "options", "settings", "permissions"], added),
    // Its requests do not say where a command runs, so a `cd` must not outlast its line.
    ...lines.length > 0 && { env: { CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: "1" } },
  };
}

function askedFor(rule: Rule, place: AgentPlace): string[] {
  switch (rule.tool) {
    case "Bash":
      return [];
    case "Read":
    case "Edit": {
      const { tool, pattern } = rule;
      const own = pattern
        ? plainGlobs(pattern).flatMap((glob) =>
          startsOf(pattern, place).map((start) => pathRule(tool, start, glob))
        )
        : [tool];
      // A search of a folder does not name the files that it shows.
      return tool === "Read" ? [...own, "Grep"] : own;
    }
    case "mcp":
      return [rule.pattern.join("*")];
    default:
      return [rule.tool];
  }
}

/** A denial must match no more than its rule does. A name above the session's folder does not count for one at any depth. */
function deniedReads(pattern: PathPattern | undefined, place: AgentPlace): string[] {
  if (!pattern) return [];
  const starts = pattern.base === "anywhere"
    ? [[...literalNames(place.cwd), "**"]]
    : startsOf(pattern, place);
  return plainGlobs(pattern).filter(({ exact }) => exact)
    .flatMap((glob) => starts.map((start) => pathRule("Read", start, glob)));
}

/** The folders that a pattern's names start from, each as the globs of its names. */
function startsOf({ base, names }: PathPattern, { cwd, userHome }: AgentPlace): string[][] {
  if (base === "anywhere") return [["**"]];
  const folders = { root: ["/"], home: [userHome], folder: [cwd], slash: [cwd, "/"] }[base];
  const up = names.filter((name) => name === "..").length;
  return folders.map((folder) => literalNames(folder).slice(0, -up || undefined));
}

function literalNames(path: string): string[] {
  return components(path).map(escapeGlob);
}

function escapeGlob(text: string): string {
  return text.replace(/[\\*?[\]]| $/g, "\\$&");
}

/** As in a `.gitignore`, a match covers what is below it. */
function pathRule(tool: string, start: string[], { names }: PlainGlob): string {
  const globs = names.map((name) => name === "**" ? name : name.map(escapeGlob).join("*"));
  const path = [...start, ...globs.filter((glob) => glob !== "..")].join("/") || "**";
  return `${tool}(//${path.replace(/^\*\*\/\*\*(?=\/|$)/, "**").replace(/[\\()]/g, "\\$&")})`;
}

/** Its patterns match a line as it is written, so a word that quoting breaks up needs patterns of its own. */
function bashRules(clue: Clue): string[] {
  if (clue.length === 0) return ["Bash"];
  const texts = clue.map((text) => text.replace("*", "\\*"));
  // A text with a space is a program's name, and it asks about a quoted one by itself.
  const broken = clue.flatMap((text, at) =>
    text.includes(" ") ? [] : brokenUp(text).map((glob) => texts.with(at, glob))
  );
  return [texts, ...broken].map((texts) => `*${texts.join("*")}`)
    .flatMap((glob) => [`Bash(${glob}*)`, ...glob.endsWith(" ") ? [`Bash(${glob.trimEnd()})`] : []]);
}

/** Globs for a text with a quote or a backslash in it, one for each place where the first can be. */
function brokenUp(text: string): string[] {
  const letters = [...text];
  // A backslash is escaped once for the rule and once for its pattern.
  return letters.slice(1).flatMap((_, at) =>
    ["'", '"', "\\".repeat(4)].map((mark) =>
      [letters.slice(0, at + 1).join("") + mark, ...letters.slice(at + 1)].join("*")
    )
  );
}

/** A copy of `value` in which the lists under `keys` have more items. */
function withLists(
  value: unknown,
  [key, ...keys]: string[],
  added: Record<string, string[]>,
): Record<string, unknown> {
  const object = isObject(value) ? value : {};
  if (key !== undefined) return { ...object, [key]: withLists(object[key], keys, added) };
  const lists = Object.entries(added).map(([name, items]) => [name, [object[name] ?? [], items].flat()]);
  return { ...object, ...Object.fromEntries(lists) };
}
