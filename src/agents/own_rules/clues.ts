/**
 * What a command line or a path must have in it for a rule to apply. An agent is made to ask about whatever has a
 * clue, and acpmux then judges it. So a clue may match too much, and costs a question when it does.
 */
import type { CommandPattern, PathPattern, Rule, WordPattern } from "../../protocol/rule_syntax.ts";
import { plainGlobs } from "./plain_globs.ts";

/** Texts that come in this order. A space that ends the last one is the end of a word. An empty clue is in anything. */
export type Clue = string[];

/** With more clues than this an agent asks about everything, since its settings have a limit on their size. */
const MAX_CLUES = 300;
const MAX_TEXTS = 4;
const MAX_TEXT_LENGTH = 24;

/** Signs of a line that does not spell out what it runs. */
const HIDES_COMMANDS: Clue[] = [["$"], ["`"], ["eval "], ["sh -"], ["|", "sh "]];
/** Signs of a line that reads files which it does not name. */
const HIDES_FILES: Clue[] = [["*"], ["?"], ["["], ["{"], ["grep", " -"], ["rg "], ["diff -"], ["xargs "]];
/** The user's own settings may let an agent run these unasked. */
const CHANGES_FILES = [">", "rm ", "mv ", "cp ", "tee ", "sed -i"];

/** The clues of the command lines that these rules could apply to. */
export function lineClues(rules: Rule[], cwd: string): Clue[] {
  return distinct(rules.flatMap((rule) => {
    switch (rule.tool) {
      case "Bash":
        return [commandClue(rule.pattern), ...HIDES_COMMANDS];
      case "Read":
        return [...nameClues(rule.pattern, cwd), ...HIDES_FILES, ...HIDES_COMMANDS];
      case "Edit":
        return nameClues(rule.pattern, cwd).flatMap((clue) => CHANGES_FILES.map((how) => [how, ...clue]));
      default:
        return [];
    }
  }));
}

/** The clues of the paths, absolute or relative, that these rules keep an agent from reading. */
export function readClues(rules: Rule[], cwd: string): Clue[] {
  return distinct(rules.flatMap((rule) => rule.tool === "Read" ? nameClues(rule.pattern, cwd) : []));
}

/** A glob for a clue, as written and in either letter case, for an agent that cannot ignore case. */
export function globsOf(clue: Clue): string[] {
  const glob = ["", ...clue, ""].join("*").replace("**", "*");
  return [...new Set([glob, glob.toLowerCase(), glob.toUpperCase()])];
}

/** The texts once each and in order, so that the order of the rules does not restart an agent. */
export function sorted(texts: string[]): string[] {
  return [...new Set(texts)].sort();
}

function distinct(clues: Clue[]): Clue[] {
  const texts = sorted(clues.map((clue) => clue.join("\0")));
  return texts.includes("") || texts.length > MAX_CLUES ? [[]] : texts.map((text) => text.split("\0"));
}

/** The program and its subcommands. Options are left out, as they have many spellings. */
function commandClue(pattern: CommandPattern | undefined): Clue {
  const all = pattern?.commands[0] ?? [];
  const [program = [], ...args] = all.slice(all.findIndex(([start]) => !/^\w+=/.test(start!)));
  const name = program.join("*").split("/").at(-1)!;
  const count = [...args, [""]].findIndex((word) => word.length > 1 || !/^\w[\w-]*$/.test(word[0]!));
  const clue = plainTexts([name, ...args.slice(0, count).flat()]);
  // Otherwise `rm` would be found in `cat format.ts`.
  return clue.length === 1 && clue[0] === name ? [`${name} `] : clue;
}

/** The last name that has any text is in every spelling of a matching path, unless the session's folder supplies it. */
function nameClues(pattern: PathPattern | undefined, cwd: string): Clue[] {
  if (!pattern) return [[]];
  const fromAbove = pattern.names[0] === ".." || !["folder", "anywhere"].includes(pattern.base);
  return plainGlobs(pattern).map(({ names }) => {
    const clues = names.map((name) => name === "**" || name.join("*") === ".." ? [] : plainTexts(name));
    const clue = clues.findLast((clue) => clue.length > 0) ?? [];
    return fromAbove && clue.every((text) => cwd.toLowerCase().includes(text.toLowerCase())) ? [] : clue;
  });
}

/** The runs of characters that have one Unicode form, and mean only themselves to a shell and in any agent's patterns. */
function plainTexts(parts: WordPattern): Clue {
  const text = parts.join(" ").normalize().replace(
    /\P{ASCII}/gu,
    (char) => char.normalize("NFD") === char ? char : " ",
  );
  return (text.match(/[\p{L}\p{N}_.-]+/gu) ?? []).slice(0, MAX_TEXTS)
    .map((run) => [...run].slice(0, MAX_TEXT_LENGTH).join(""));
}
