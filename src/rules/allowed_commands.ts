/** Whether an allow rule's pattern covers a command. It is strict: the command must be spelled as the rule is. */
import type { CommandPattern, WordPattern } from "../protocol/rule_syntax.ts";
import type { Command } from "./command_line.ts";
import { hasWildcard, isLoneWildcard, joinPatterns, matchesText, memoized } from "./wildcards.ts";
import { isPlain } from "./words.ts";

/** It is in no word, so a space in quotes never passes for the space between two words. */
const BETWEEN_WORDS = "\0";

/** A command pattern's leading `NAME=VALUE` words, and the others. */
export function splitAssignments(words: WordPattern[]): [WordPattern[], WordPattern[]] {
  const count = [...words, [""]].findIndex(([start]) => !/^\w+=/.test(start!));
  return [words.slice(0, count), words.slice(count)];
}

const compiled = memoized(({ commands: [all = []], colon }: CommandPattern) => {
  const [assignments, words] = splitAssignments(all);
  const forms = [joinPatterns(words, BETWEEN_WORDS)];
  const endsWild = forms[0]!.length > 1 && forms[0]!.at(-1) === "";
  if (words.length > 1 && isLoneWildcard(words.at(-1))) {
    forms.push(joinPatterns(words.slice(0, -1), BETWEEN_WORDS));
  }
  if (colon && words.length > 2) forms.push(joinPatterns([forms[1]!, [":", ""]], ""));
  return { assignments, forms, endsWild, wildProgram: (words[0]?.length ?? 1) > 1 };
});

/** A test of whether a pattern covers this command. */
export function coverageOf({ assignments, words }: Command): (pattern: CommandPattern) => boolean {
  const unknownAt = words.findIndex((word) => !isPlain(word));
  const text = words.slice(0, unknownAt < 0 ? undefined : unknownAt).map(({ text }) => text).join(
    BETWEEN_WORDS,
  );
  const climbs = /(^|\/)\.\.\//.test(words[0]?.text ?? "");
  return (pattern) => {
    if (!pattern.simple || unknownAt === 0) return false;
    const wanted = compiled(pattern);
    // What the shell fills in can only be covered by a closing wildcard, which takes whatever it turns out to be.
    return wanted.forms.some((form) => matchesText(form, text)) && (unknownAt < 0 || wanted.endsWild) &&
      !(climbs && wanted.wildProgram) && wanted.assignments.length === assignments.length &&
      assignments.every((word, at) => isPlain(word) && matchesText(wanted.assignments[at]!, word.text));
  };
}

/** Whether a pattern is the whole of this line, letter for letter. With `stars`, its wildcards may be the line's own. */
export function isExactly({ line }: CommandPattern, text: string, stars: boolean): boolean {
  return hasWildcard(line) ? stars && text.startsWith(line[0]!) && line.join("*") === text : line[0] === text;
}
