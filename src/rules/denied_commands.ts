/** Whether a deny or ask rule's pattern applies to a line. It is loose, so that another spelling does not get past. */
import type { CommandPattern, WordPattern } from "../protocol/rule_syntax.ts";
import { splitAssignments } from "./allowed_commands.ts";
import type { Command, CommandLine } from "./command_line.ts";
import { isSwitch, programName } from "./programs.ts";
import {
  bestFit,
  type Fit,
  hasWildcard,
  isLoneWildcard,
  joinPatterns,
  matchesText,
  MAYBE,
  memoized,
  NO,
  YES,
} from "./wildcards.ts";
import { isOption, type Word } from "./words.ts";

/** Options that mean the same in most programs. */
const SYNONYMS = [["-f", "--force"], ["-r", "-R", "--recursive"]];

/** One command of a pattern, sorted into what may stand where. */
interface Wanted {
  assignments: WordPattern[];
  program: WordPattern;
  /** The words before its first option. They come in order, with only options between them. */
  subcommands: WordPattern[];
  /** Its options, each with its other spellings, and the operands after them. They may be anywhere. */
  options: WordPattern[][];
  operands: WordPattern[];
  /** More operands may follow the subcommands. */
  takesMore: boolean;
  /** All of it as text in lower case, if a word has a wildcard in it, since that may span words. */
  text?: WordPattern;
}

const compiled = memoized(({ commands, colon }: CommandPattern): Wanted[] =>
  commands.flatMap((all) => {
    const afterColon = colon && all.length > 2 && isLoneWildcard(all.at(-1));
    return [
      classify(all),
      ...afterColon && commands.length === 1
        ? [classify([...all.slice(0, -2), joinPatterns([all.at(-2)!, [":", ""]], "")])]
        : [],
    ];
  })
);

function classify(all: WordPattern[]): Wanted {
  const [assignments, [program = ["", ""], ...args]] = splitAssignments(all);
  const isFlag = ([start]: WordPattern) => /^-./.test(start!);
  const firstOption = [...args, ["--"]].findIndex(isFlag);
  const later = args.slice(firstOption).filter((word) => !isLoneWildcard(word));
  const last = args.at(-1) ?? program;
  return {
    assignments,
    program: program.length === 1 ? [programName(program[0]!)] : program.map((part) => part.toLowerCase()),
    subcommands: args.slice(0, firstOption),
    options: later.filter(isFlag).flatMap(optionsIn),
    operands: later.filter((word) => !isFlag(word)),
    takesMore: later.length > 0 || last.length > 1 && last.at(-1) === "",
    text: all.some((word) => hasWildcard(word) && !isLoneWildcard(word))
      ? joinPatterns(all, " ").map((part) => part.toLowerCase())
      : undefined,
  };
}

/** The options that a word stands for, as `-rf` does for two. A longer word, such as `-delete`, is one option. */
function optionsIn(word: WordPattern): WordPattern[][] {
  const letters = /^-([a-z]{1,3})$/i.exec(word.length <= 2 ? word.join("") : "")?.[1];
  if (!letters && word.length > 1) return [[word]];
  return (letters ? [...letters].map((letter) => `-${letter}`) : word).map((option) =>
    (SYNONYMS.find((same) => same.includes(option)) ?? [option]).map((spelling) => [spelling])
  );
}

const spelled = memoized(({ assignments, words }: Command) => {
  const program = programName(words[0]?.text ?? "");
  const args = words.slice(1).map(({ text }) => text);
  const texts = [[program, ...args], [...assignments, ...words].map(({ text }) => text)];
  return { program, args: words.slice(1), texts: texts.map((words) => words.join(" ").toLowerCase()) };
});
const squeeze = (text: string) => text.replace(/\s*([<>|&;]+)\s*/g, "$1").replace(/\s+/g, " ");
/** A line and each of its stretches between separators, without the spaces that mean nothing. */
const stretchesOf = memoized(({ text }: CommandLine) =>
  [text, ...text.split(/&&|[;|\n]/)].map((stretch) => squeeze(stretch.trim()))
);

/** How surely a pattern applies to the commands that are known in a line. */
export function fitOfLine(pattern: CommandPattern, line: CommandLine): Fit {
  const fitOf = (wanted: Wanted) => bestFit(line.commands, (command) => fitOfCommand(wanted, command));
  if (pattern.simple) return bestFit(compiled(pattern), fitOf);
  const squeezed = pattern.line.map(squeeze);
  if (stretchesOf(line).some((stretch) => matchesText(squeezed, stretch))) return YES;
  // A pattern such as `curl * | sh` applies when the line has each of its commands.
  return compiled(pattern).length > 1 ? Math.min(...compiled(pattern).map(fitOf)) : NO;
}

function fitOfCommand(wanted: Wanted, command: Command): Fit {
  const { program, args, texts } = spelled(command);
  if (wanted.program.length === 1 && wanted.program[0] !== program) return NO;
  if (wanted.text && texts.some((text) => matchesText(wanted.text!, text))) return YES;
  if (!matchesText(wanted.program, program)) return NO;
  const subcommands = isLoneWildcard(wanted.program)
    ? [wanted.program, ...wanted.subcommands]
    : wanted.subcommands;
  const inOrder = fitInOrder(subcommands, args, wanted.takesMore);
  return inOrder && Math.min(
    inOrder,
    ...wanted.assignments.map((pattern) => bestFit(command.assignments, (word) => fitOfWord(pattern, word))),
    ...wanted.options.map((spellings) =>
      bestFit(spellings, (option) => bestFit(args, (word) => fitOfOption(option, word)))
    ),
    ...wanted.operands.map((pattern) => bestFit(args, (word) => fitOfOperand(pattern, word))),
  );
}

function fitOfWord(pattern: WordPattern, { text, open }: Word): Fit {
  const tidy = (path: string) =>
    path.replace(/\/(\.?\/)+/g, "/").replace(/^\.\/(?=.)|(?<=.)\/\.?$|(?<=^\/)\.$/g, "");
  if (
    matchesText(pattern, text) || matchesText(pattern.length === 1 ? pattern.map(tidy) : pattern, tidy(text))
  ) {
    return YES;
  }
  if (!open) return NO;
  const [first, last] = [pattern[0]!, pattern.at(-1)!];
  const wild = pattern.length > 1;
  const begins = first.startsWith(open.prefix) || wild && open.prefix.startsWith(first);
  return begins && (last.endsWith(open.suffix) || wild && open.suffix.endsWith(last)) ? MAYBE : NO;
}

function fitOfOption(option: WordPattern, word: Word): Fit {
  const [name = "", text] = [option[0], word.text.replace(/=[^]*/, "")];
  const inCluster = option.length === 1 && name.length === 2 &&
    !/^..\s/.test(text) && /^-[a-z]*/i.exec(text)?.[0].includes(name[1]!);
  // Many programs take any unambiguous beginning of a long option.
  const shortened = /^--../.test(text) && name.startsWith(text);
  return inCluster || shortened || matchesText(option, text) ? YES : fitOfWord(option, word);
}

/** An operand after an option may be that option's value, and so be joined on to it. */
function fitOfOperand(pattern: WordPattern, word: Word): Fit {
  const joined = /^(?:--[\w-]+=|-\w)([^]+)/.exec(word.text)?.[1];
  return joined !== undefined && matchesText(pattern, joined) ? YES : fitOfWord(pattern, word);
}

function fitInOrder(wanted: WordPattern[], args: Word[], takesMore: boolean): Fit {
  const skippable = args.map((word, at) => {
    if (isOption(word) || word.text[0] === "+") return YES;
    const before = args[at - 1];
    const option = before && isOption(before) && !/=|^--$/.test(before.text) && !isSwitch(before.text)
      ? before.text
      : "";
    // These take no value in git and npm, and do in others.
    if (option !== "") return /^-[sgPp]$/.test(option) ? MAYBE : YES;
    return word.open?.prefix === "" ? MAYBE : NO;
  });
  const isValue = (at: number) => args[at]!.open?.kind === "one" && /^-[Cc]$/.test(args[at - 1]?.text ?? "");
  // `best[n]` is how well the words so far fit the first `n` arguments.
  let best: Fit[] = [YES, ...args.map(() => NO)];
  const skip = (fitAt: (at: number) => Fit) =>
    args.forEach((_, at) => best[at + 1] = Math.max(best[at + 1]!, Math.min(best[at]!, fitAt(at))));
  for (const pattern of wanted) {
    skip((at) => isLoneWildcard(pattern) ? YES : skippable[at]!);
    if (isLoneWildcard(pattern)) continue;
    const next = best.map(() => NO);
    for (const [at, word] of args.entries()) {
      next[at + 1] = !best[at] || isValue(at) ? NO : Math.min(best[at]!, fitOfWord(pattern, word));
      if (word.open?.kind === "many") next[at] = Math.max(next[at]!, Math.min(best[at]!, MAYBE));
    }
    best = next;
  }
  skip((at) => takesMore ? YES : skippable[at]!);
  return best.at(-1)!;
}
