/** Which of a command's arguments name files, and what it does with them. */
import { components } from "../system/paths.ts";
import type { Command } from "./command_line.ts";
import type { Folders } from "./folders.ts";
import { COPIERS, NAME_ONLY, programName, READERS, TAKES_SCRIPT, WRITERS } from "./programs.ts";
import { isOption, type Word } from "./words.ts";

/** A word that is, or may be, the name of a file. */
export interface FileUse {
  tool: "Read" | "Edit";
  word: Word;
  folders: Folders;
  /** The program is not known to take it for a file. */
  guess?: true;
  /** If it is a folder, what is in it is touched too: all of it, or what is not hidden. */
  recurses?: "all" | "visible";
}

/** The files that a command's arguments name. */
export function filesOf({ words: [first, ...args], folders }: Command): FileUse[] {
  const program = programName(first?.text ?? "");
  if (NAME_ONLY.has(program)) return [];
  const has = (option: RegExp) => args.some(({ text }) => option.test(text));
  const operands = args.filter((word) => !isOption(word) && word.text !== "-");
  if (TAKES_SCRIPT.has(program) && !has(/^(-[a-zA-Z]*[ef]|--(regexp|file|expression))/)) operands.shift();
  const recurses = /^(rg|ag)$/.test(program)
    ? has(/^(-[a-z]*[u.g]|--hidden|--unrestricted|--i?glob)/) ? "all" : "visible"
    : has(/^(-[a-zA-Z]*[rRa]|--(dereference-)?recursive|--archive|--directories|recurse$)/) ||
        /^(tar|mv)$/.test(program)
    ? "all"
    : undefined;
  const searchesHere = recurses && /grep$|^(rg|ag)$/.test(program) && operands.length === 0;
  const use = (tool: FileUse["tool"]) => (word: Word): FileUse => ({ tool, word, folders, recurses });
  const edited = WRITERS.has(program) || program === "sed" && has(/^(-[a-zA-Z]*i|--in-place)/)
    ? operands
    : COPIERS.has(program)
    ? copiesOf(operands)
    : program === "dd"
    ? args.filter(({ text }) => text.startsWith("of=")).map((word) => ({ ...word, text: word.text.slice(3) }))
    : [];
  const read = !READERS.has(program) ? [] : searchesHere ? [{ text: "." }] : operands;
  // A file may also follow `--option=`, `@` or `HEAD:`.
  const mentioned = WRITERS.has(program)
    ? []
    : (READERS.has(program) ? args.filter((word) => word.text.includes("=")) : args)
      .filter(({ open }) => !open || open.glob)
      .flatMap((word) =>
        word.open ? [word] : word.text.split(/[=@:,]/).filter(Boolean).map((text) => ({ text }))
      );
  return [
    ...(COPIERS.has(program) ? read.slice(0, -1) : read).map(use("Read")),
    ...edited.map(use("Edit")).map((file) => COPIERS.has(program) ? { ...file, recurses: undefined } : file),
    ...mentioned.map((word): FileUse => ({ tool: "Read", word, folders, guess: true })),
  ];
}

/** A copy goes to the last operand, or into it. */
function copiesOf(operands: Word[]): Word[] {
  const target = operands.at(-1);
  if (!target || target.open) return target ? [target] : [];
  const sources = operands.slice(0, -1).filter(({ open }) => !open);
  return [
    target,
    ...sources.map(({ text }) => ({ text: `${target.text}/${components(text).at(-1) ?? ""}` })),
  ];
}
