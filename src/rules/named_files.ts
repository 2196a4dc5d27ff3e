/** Which of a command's arguments name files, and what it does with them. */
import { components } from "../system/paths.ts";
import type { Command } from "./command_line.ts";
import type { Folders } from "./folders.ts";
import {
  COPIERS,
  NAME_ONLY,
  programName,
  READERS,
  TAKES_SCRIPT,
  VALUED_OPTIONS,
  WRITERS,
} from "./programs.ts";
import { isOption, type Word } from "./words.ts";

/** Which of the files below a folder are touched with it. */
export interface Recursion {
  /** Hidden files and `node_modules` are passed over, as ripgrep does. */
  visibleOnly?: boolean;
  /** Globs for names: a file must match one of `only`, if there are any, and nothing on its way one of `except`. */
  only?: string[];
  except?: string[];
}

/** A word that is, or may be, the name of a file. */
export interface FileUse {
  tool: "Read" | "Edit";
  word: Word;
  folders: Folders;
  /** It is not known whether it is a `file` at all, or whether the tool has that `effect` on it. */
  guess?: "file" | "effect";
  recursion?: Recursion;
}

/** A command's arguments. Each option is listed by itself, as `-x` or `--long`. */
class Arguments {
  readonly options: [name: string, value?: Word][] = [];
  readonly operands: Word[] = [];

  constructor(program: string, words: Word[]) {
    const valued = VALUED_OPTIONS.get(program);
    for (let at = 0; at < words.length; at++) {
      const word = words[at]!;
      if (word.text === "--") {
        this.operands.push(...words.slice(at + 1));
        break;
      }
      if (!isOption(word)) {
        if (word.text !== "-") this.operands.push(word);
        continue;
      }
      const long = /^--[^=]*/.exec(word.text)?.[0];
      const names = long ? [long] : [.../^-\w*/.exec(word.text)![0].slice(1)].map((letter) => `-${letter}`);
      const last = names.findIndex((name) => valued?.test(name));
      const rest = word.text.slice(long ? long.length + 1 : 1 + (last < 0 ? names.length : last + 1));
      const value = rest !== "" ? { ...word, text: rest } : last < 0 ? undefined : words[++at];
      const given = last < 0 ? names : names.slice(0, last + 1);
      this.options.push(
        ...given.map((
          name,
          index,
        ): [string, Word?] => [name, index === given.length - 1 ? value : undefined]),
      );
      // jq's `--arg NAME VALUE`.
      if (/^--arg(json)?$/.test(word.text)) at++;
    }
  }

  has(name: RegExp): boolean {
    return this.options.some(([option]) => name.test(option));
  }

  valuesOf(name: RegExp): Word[] {
    return this.options.flatMap(([option, value]) => value && name.test(option) ? [value] : []);
  }
}

/** The options that give a pattern or a script, in any abbreviation, and those that give a pattern for names. */
const SCRIPT_OPTION = /^(-[ef]|--reg\w*|--file|--from-file|--exp\w*)$/;
const PATTERN_OPTION = /^(-[eg]|--(reg\w*|exp\w*|i?glob|include|exclude[\w-]*|ignore[\w-]*))$/;

/** The files that a command's arguments name. */
export function filesOf({ words: [first, ...words], folders, fed }: Command): FileUse[] {
  const program = programName(first?.text ?? "");
  const use = (tool: FileUse["tool"], recursion?: Recursion) => (word: Word): FileUse => ({
    tool,
    word,
    folders,
    recursion,
  });
  if (program === "find" && words.some(({ text }) => text === "-delete")) {
    return foundAndDeleted(words, folders);
  }
  if (NAME_ONLY.has(program)) return [];
  const args = new Arguments(program, words);
  const operands = args.operands.slice(TAKES_SCRIPT.has(program) && !args.has(SCRIPT_OPTION) ? 1 : 0);
  const recursion = recursionOf(program, args);
  const [sources, targets] = COPIERS.has(program) || program === "mv"
    ? copied(operands, args)
    : [operands, []];
  const searchesHere = recursion && operands.length === 0 &&
    (program.endsWith("grep") || /^(rg|ag)$/.test(program) && !fed);
  const read = searchesHere ? [{ text: "." }] : READERS.has(program) ? sources : [];
  const changed = changedBy(program, args, sources);
  // A file may also follow an option, an `@` or `HEAD:`.
  const others = [
    ...args.options.flatMap(([name, value]) => value && !PATTERN_OPTION.test(name) ? [value] : []),
    ...operands.filter((word) => read.length + changed.length === 0 || word.text.includes("=")),
  ];
  return [
    ...read.map(use("Read", recursion)),
    ...changed.map(use("Edit", recursion)),
    ...targets.map(use("Edit")),
    ...others.flatMap(partsOf).map((word): FileUse => ({ tool: "Read", word, folders, guess: "file" })),
  ];
}

function partsOf(word: Word): Word[] {
  if (word.open?.glob || /\s/.test(word.text)) return [word];
  return word.text.split(/[=@:,]/).filter(Boolean).map((text) => ({
    text,
    open: /[$`…]/.test(text) ? word.open : undefined,
  }));
}

function recursionOf(program: string, args: Arguments): Recursion | undefined {
  const globs = (name: RegExp) =>
    args.valuesOf(name).flatMap(({ text, open }) => open && !open.glob ? "*" : text);
  if (/^(rg|ag)$/.test(program)) {
    const all = globs(/^(-g|--i?glob)$/);
    const only = all.filter((glob) => glob[0] !== "!");
    const except = only.length > 0 ? [] : all.map((glob) => glob.slice(1));
    return {
      visibleOnly: only.length === 0 && !args.has(/^(-[u.]|--(hidden|unrestricted|no-ignore))/),
      only,
      except,
    };
  }
  if (program.endsWith("grep")) {
    const recursive = args.has(/^(-[rRd]|--(rec|deref|dir))/);
    const [only, except] = [
      globs(/^--include$/),
      args.valuesOf(/^--exclude(-dir)?$/).map(({ text }) => text),
    ];
    return recursive ? { only, except } : undefined;
  }
  const recursive = /^(tar|mv|git)$/.test(program) || args.has(/^(-[rR]|--recursive|--archive)$/) ||
    COPIERS.has(program) && args.has(/^-a$/);
  return recursive ? {} : undefined;
}

/** The sources of a copy, and where it goes: to the last operand or `-t`, or into that. */
function copied(operands: Word[], args: Arguments): [Word[], Word[]] {
  const [named] = args.valuesOf(/^(-t|--target-directory)$/);
  const [sources, target] = named ? [operands, named] : [operands.slice(0, -1), operands.at(-1)];
  if (!target || target.open) return [sources, target ? [target] : []];
  const names = sources.filter(({ open }) => !open).map(({ text }) => components(text).at(-1) ?? "");
  return [sources, [target, ...names.map((name) => ({ text: `${target.text}/${name}` }))]];
}

function changedBy(program: string, args: Arguments, operands: Word[]): Word[] {
  if (WRITERS.has(program) || /^(sed|perl|ruby|yq)$/.test(program) && args.has(/^(-i|--in-?place)$/)) {
    return operands;
  }
  if (program === "git") return /^(rm|mv|restore)$/.test(operands[0]?.text ?? "") ? operands.slice(1) : [];
  if (program === "sort") return args.valuesOf(/^(-o|--output)$/);
  const output = program === "dd" ? operands.filter(({ text }) => text.startsWith("of=")) : [];
  return output.map((word) => ({ ...word, text: word.text.slice("of=".length) }));
}

/** `find … -delete` may delete anything below where it starts. */
function foundAndDeleted(words: Word[], folders: Folders): FileUse[] {
  const starts = words.slice(0, words.findIndex(({ text }) => /^[-(!]/.test(text)));
  const tests = words.flatMap(({ text }, at) => text === "-name" ? words[at + 1]?.text ?? [] : []);
  const only = words.some(({ text }) => /^(!|-not|-o|-or)$/.test(text)) ? [] : tests;
  return (starts.length > 0 ? starts : [{ text: "." }]).map((word) => ({
    tool: "Edit",
    word,
    folders,
    recursion: { only },
  }));
}
