/** Which of a command's arguments name files, and what it does with them. */
import { absolute, components } from "../system/paths.ts";
import { Arguments } from "./arguments.ts";
import type { Command } from "./command_line.ts";
import type { Folders } from "./folders.ts";
import { COPIERS, NAME_ONLY, programName, READERS, TAKES_SCRIPT, WRITERS } from "./programs.ts";
import type { Word } from "./words.ts";

/** Which of the files below a folder are touched with it. */
export interface Recursion {
  /** Hidden files and `node_modules` are passed over, as ripgrep does. */
  visibleOnly?: boolean;
  /** Globs for names. A file must match one of `only`, if there are any. */
  only?: string[];
  exceptFiles?: string[];
  exceptFolders?: string[];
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

/** The options that give a pattern or a script, in any abbreviation, and those that give a pattern for names. */
const SCRIPT_OPTION = /^(-[ef]|--reg\w*|--file|--from-file|--exp\w*)$/;
const PATTERN_OPTION = /^(-[eg]|--(reg\w*|exp\w*|i?glob|include|exclude[\w-]*|ignore[\w-]*))$/;

/** The long options of the searchers that are known to take no value. After any other, a word may be its value. */
const SEARCH_SWITCH =
  /^--(hidden|no-.*|recursive|line-number|ignore-case|smart-case|fixed-strings|extended-regexp|files.*|count|word-regexp|json)$/;
const SEARCHES_FOLDER = /^(rg|ag|ack|git grep)$/;

/** The files that a command's arguments name. */
export function filesOf({ words: [first, ...words], folders: from, fed }: Command): FileUse[] {
  const name = programName(first?.text ?? "");
  if (name === "find" && words.some(({ text }) => text === "-delete")) return foundAndDeleted(words, from);
  if (NAME_ONLY.has(name)) return [];
  const args = new Arguments(name, words);
  const folders = name === "git" ? args.valuesOf(/^-C$/).reduce(movedTo, from) : from;
  const program = name === "git" ? `git ${args.operands.shift()?.text}` : name;
  // yq takes a lone operand for a file, if there is one of that name.
  const hasScript = TAKES_SCRIPT.has(program) && !args.has(SCRIPT_OPTION) &&
    !(name === "yq" && args.operands.length === 1);
  const operands = args.operands.slice(hasScript ? 1 : 0);
  const recursion = recursionOf(program, args);
  const [sources, targets] = COPIERS.has(program) || program === "mv"
    ? copied(operands, args, recursion)
    : [operands, []];
  const maybeValues = args.options.filter(([name, value]) =>
    name[1] === "-" && !value && !SEARCH_SWITCH.test(name)
  );
  const searchesHere = recursion && operands.length <= maybeValues.length &&
    (program.endsWith("grep") || SEARCHES_FOLDER.test(program) && !fed);
  const read = [...READERS.has(program) ? sources : [], ...searchesHere ? [{ text: "." }] : []];
  const changed = changedBy(program, args, sources, words);
  // A file may also follow an option, an `@` or `HEAD:`.
  const others = [
    ...args.options.flatMap(([name, value]) => value && !PATTERN_OPTION.test(name) ? [value] : []),
    ...operands.filter((word) => read.length + changed.length === 0 || word.text.includes("=")),
  ];
  return [
    ...read.map((word): FileUse => ({ tool: "Read", word, folders, recursion })),
    ...changed.map((word): FileUse => ({ tool: "Edit", word, folders, recursion })),
    ...targets.map((target): FileUse => ({ tool: "Edit", folders, ...target })),
    ...others.flatMap(partsOf).map((word): FileUse => ({ tool: "Read", word, folders, guess: "file" })),
  ];
}

/** Where `git -C FOLDER` works. */
function movedTo(from: Folders, { text, open }: Word): Folders {
  return open || text[0] === "~" ? null : from?.map((folder) => absolute(text, folder)) ?? null;
}

function partsOf(word: Word): Word[] {
  if (word.open?.glob || /\s/.test(word.text)) return [word];
  return word.text.split(/[=@:,]/).filter(Boolean).map((text) => ({
    text,
    open: /[$`…]/.test(text) ? word.open : undefined,
  }));
}

function recursionOf(program: string, args: Arguments): Recursion | undefined {
  const globs = (name: RegExp) => args.valuesOf(name).map(({ text }) => text);
  // A glob that the shell fills in, or that ignores case, narrows nothing that can be told.
  const only = (all: string[]) =>
    all.some((glob) => /[$`]/.test(glob)) || args.has(/^--(iglob|glob-case)/) ? ["*"] : all;
  if (SEARCHES_FOLDER.test(program)) {
    const all = globs(/^(-g|--i?glob)$/);
    const wanted = all.filter((glob) => glob[0] !== "!");
    const except = wanted.length > 0 ? [] : all.map((glob) => glob.slice(1));
    const visibleOnly = wanted.length === 0 && program !== "ack" &&
      !args.has(/^(-[u.]|--(hidden|unrestricted|no-ignore|no-index|untracked))/);
    return { visibleOnly, only: only(wanted), exceptFiles: except, exceptFolders: except };
  }
  if (program.endsWith("grep")) {
    if (!args.has(/^(-[rRd]|--(rec|deref|dir))/)) return undefined;
    // With both kinds, the order decides what becomes of a file that matches neither, or both.
    const [included, excluded] = [globs(/^--include$/), globs(/^--exclude$/)];
    const both = included.length > 0 && excluded.length > 0;
    return {
      ...!both && { only: only(included), exceptFiles: excluded },
      exceptFolders: globs(/^--exclude-dir$/),
    };
  }
  const recursive = /^(tar|unzip|mv|diff|git .*)$/.test(program) ||
    args.has(/^(-[rR]|--recursive|--archive)$/) ||
    COPIERS.has(program) && args.has(/^-a$/);
  return recursive ? {} : undefined;
}

/** The sources of a copy, and where it goes: to the last operand or `-t`, or into that. */
function copied(
  operands: Word[],
  args: Arguments,
  recursion: Recursion | undefined,
): [Word[], Pick<FileUse, "word" | "recursion">[]] {
  const [named] = args.valuesOf(/^(-t|--target-directory)$/);
  const [sources, target] = named ? [operands, named] : [operands.slice(0, -1), operands.at(-1)];
  if (!target) return [sources, []];
  // What a glob or `folder/.` holds lands in the target itself.
  const spills = sources.some(({ text, open }) => open || /(^|\/)\.?$/.test(text));
  const inside = target.open?.glob ? [] : sources.filter(({ open }) => !open).map(({ text }) => ({
    word: { ...target, text: `${target.text}/${components(text).at(-1) ?? ""}` },
    recursion,
  }));
  return [sources, [{ word: target, recursion: spills ? recursion : undefined }, ...inside]];
}

/** The options with which a program writes a file, or into a folder, of its caller's choosing. */
const OUTPUT_OPTIONS = new Map([
  ["sort", /^(-o|--output)$/],
  ["curl", /^(-o|--output)$/],
  ["wget", /^(-O|--output-document)$/],
  ["unzip", /^-d$/],
]);

function changedBy(program: string, args: Arguments, operands: Word[], words: Word[]): Word[] {
  const inPlace = /^(sed|perl|ruby|yq|g?awk)$/.test(program) && args.has(/^(-i|--in-?place)$/);
  const restores = program === "git checkout" && words.some(({ text }) => text === "--");
  if (WRITERS.has(program) || inPlace || restores) return operands;
  if (/^(gzip|bzip2|xz)$/.test(program)) return args.has(/^(-[cklt]|--(stdout|keep))$/) ? [] : operands;
  if (program === "patch") return operands.slice(0, 1);
  if (program === "tar") {
    return args.has(/^(-x|--extract)$/) || /^\w*x/.test(words[0]?.text ?? "")
      ? args.valuesOf(/^(-C|--directory)$/)
      : [];
  }
  const output = program === "dd" ? operands.filter(({ text }) => text.startsWith("of=")) : [];
  const option = OUTPUT_OPTIONS.get(program);
  return option
    ? args.valuesOf(option).filter(({ text }) => !/^(-|\/dev\/null)$/.test(text))
    : output.map((word) => ({ ...word, text: word.text.slice("of=".length) }));
}

/** `find … -delete` may delete anything below where it starts. */
function foundAndDeleted(all: Word[], folders: Folders): FileUse[] {
  const words = all.slice(all.findIndex(({ text }) => !/^-[HLP]$/.test(text)));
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
