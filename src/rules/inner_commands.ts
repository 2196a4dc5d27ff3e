/** What a command runs in its turn: the command after a wrapper, a shell's line, or `find`'s `-exec`. */
import { isSwitch, programName, SHELLS, type Wrapper, wrapperOf } from "./programs.ts";
import { ANY_WORDS, hasKnownName, isOption, type Word } from "./words.ts";

/** Something that a command runs. */
export type Inner =
  /** With `needsRule`, a rule for the outer command does not cover it. With `elsewhere`, it runs in another folder. */
  | { words: Word[]; assignments: Word[]; needsRule?: true; elsewhere?: boolean }
  | { line: Word }
  /** Why what it runs cannot be known. With `readsInput`, that is whatever comes on its input. */
  | { unknown: string; readsInput?: true };

/** A wrapper's options are looked through only this far. */
const MAX_OWN_WORDS = 100;
const ASSIGNMENT = /^[^=/-][^=/]*=/;
const STREAM = /^(-$|\/+(dev|proc)\/)/;

/** What a command with these words may run. Where its options can be read in two ways, both are given. */
export function innerCommands(words: Word[]): Inner[] {
  const [program, args] = [programName(words[0]!.text), words.slice(1)];
  if (SHELLS.has(program)) return ofShell(program, args);
  switch (program) {
    case "eval":
      return [{ unknown: "it has an eval" }, { line: joined(args) }];
    case "trap":
      return args.filter((word) => !isOption(word)).slice(0, 1).map((line) => ({ line }));
    case "alias":
    case "enable":
      return args.length > 0 ? [{ unknown: `${program} gives a name another meaning` }] : [];
    case "hash":
    case "mapfile":
    case "readarray":
    case "compgen":
      return args.some(({ text }) => /^-\w*[pCFW]/.test(text))
        ? [{ unknown: `${program} is given a command` }]
        : [];
    case "source":
    case ".":
      return ofScript(program, args.slice(args[0]?.text === "--" ? 1 : 0));
    case "fd":
    case "fdfind":
      return ofFd(args);
    case "git":
      if (!args.some(({ text }) => /^(--config-env=)?alias\..*=/i.test(text))) break;
      return [{ unknown: "it gives git an alias" }];
    case "find":
      return ofFind(args);
    case "command":
      if (/^-[vV]$/.test(args[0]?.text ?? "")) return [];
  }
  const found = wrapperOf(program, args.map(({ text }) => text));
  return found ? ofWrapper(program, found.wrapper, args.slice(found.start)) : [];
}

function joined(words: Word[]): Word {
  return { text: words.map(({ text }) => text).join(" "), open: words.find(({ open }) => open)?.open };
}

function ofShell(program: string, args: Word[]): Inner[] {
  let [at, letters] = [0, ""];
  for (; args[at] && !args[at]!.open && /^[-+]./.test(args[at]!.text); at++) {
    const { text } = args[at]!;
    if (/^--(version|help)$/.test(text)) return [];
    if (text === "--command") letters += "c";
    if (/^--(rcfile|init-file)$/.test(text)) at++;
    if (text.startsWith("--")) continue;
    letters += text;
    at += text.match(/o/gi)?.length ?? 0;
  }
  if (args[at]?.text === "-") at++;
  const operand = args[at];
  if (letters.includes("c")) return operand ? [{ line: operand }] : [];
  return ofScript(program, letters.includes("s") ? [] : args.slice(at));
}

/** A script's file counts as a command by itself. */
function ofScript(program: string, words: Word[]): Inner[] {
  const [file] = words;
  return file && hasKnownName(file) && !STREAM.test(file.text)
    ? [{ words, assignments: [] }]
    : [{ unknown: `${program} runs what it is fed`, readsInput: true }];
}

function ofFind(args: Word[]): Inner[] {
  const inner: Inner[] = [];
  for (let at = 0; at < args.length; at++) {
    const action = args[at]!.text;
    if (args[at]!.open?.kind === "many") inner.push({ unknown: "find's arguments are made on the way" });
    if (!/^-(exec|ok)(dir)?$/.test(action)) continue;
    const start = ++at;
    while (
      at < args.length && args[at]!.text !== ";" && !(args[at]!.text === "+" && args[at - 1]!.text === "{}")
    ) {
      at++;
    }
    const words = args.slice(start, at).map((word) => replacing("{}", word));
    inner.push({ words, assignments: [], needsRule: true, elsewhere: action.endsWith("dir") });
  }
  return inner;
}

function ofFd(args: Word[]): Inner[] {
  return args.slice(0, MAX_OWN_WORDS).flatMap(({ text }, at): Inner[] => {
    const [option, program] = /^(?:-[a-zA-Z]*[xX]$|--exec(?:-batch)?(?:$|=([^]+)))/.exec(text) ?? [];
    const rest = args.slice(
      at + 1,
      [...args, { text: ";" }].findIndex((word, end) => end > at && word.text === ";"),
    );
    const words = [...program ? [{ text: program }] : rest.map((word) => replacing("{", word)), ANY_WORDS];
    return option ? [{ words, assignments: [], needsRule: true }] : [];
  });
}

/** A word in which a program puts something in place of `mark`. */
function replacing(mark: string, word: Word): Word {
  return word.text.includes(mark)
    ? { ...word, open: word.open ?? { kind: "one", prefix: "", suffix: "" } }
    : word;
}

function ofWrapper(program: string, wrapper: Wrapper, args: Word[]): Inner[] {
  const inner: Inner[] = [];
  const assignments: Word[] = [];
  let operands = wrapper.operands ?? 0;
  let [certain, maybeValue, elsewhere] = [false, false, false];
  for (let at = 0; at < args.length && !certain; at++) {
    if (at > MAX_OWN_WORDS) return [{ unknown: `${program} has too many options` }];
    const word = args[at]!;
    const line = lineOption(wrapper, args, at);
    if (line) {
      return [...inner, {
        line: program === "env" ? joined([line.word, ...args.slice(line.next)]) : line.word,
      }];
    }
    if (wrapper.linesOnly) continue;
    // With no command of its own, parallel runs each argument.
    if (word.text === ":::") return [...inner, ...args.slice(at + 1).map((line) => ({ line }))];
    if (word.open?.kind === "many") return [...inner, { words: args.slice(at), assignments }];
    if (word.text.startsWith("-")) {
      elsewhere ||= /^(-[CD]|--chdir|--directory)/.test(word.text);
      const takesValue = valueFollows(wrapper, word.text);
      if (takesValue === "yes" && args[at + 1]?.open?.kind !== "many") at++;
      maybeValue = takesValue === "maybe";
      continue;
    }
    if (ASSIGNMENT.test(word.open?.prefix ?? word.text)) assignments.push(word);
    else if (operands > 0) {
      // If this word is an option's value, the operand is still to come.
      operands--;
      if (maybeValue) continue;
    } else {
      const words = program === "xargs" ? forXargs(args.slice(0, at), args.slice(at)) : args.slice(at);
      inner.push(wrapper.joins ? { line: joined(words) } : { words, assignments, elsewhere });
      // As in `mise exec node@20 -- COMMAND`.
      certain = !maybeValue && (wrapper.valued !== undefined || args[at + 1]?.text !== "--");
    }
    maybeValue = false;
  }
  const opensShell = /^(su|sg|script|ssh|parallel|chroot|unshare|nsenter)$/.test(program) ||
    /^(sudo|doas)$/.test(program) && args.some(({ text }) => /^(-\w*[si]|--shell|--login)$/.test(text));
  return opensShell && inner.length === 0
    ? [{ unknown: `${program} runs what it is fed`, readsInput: true }]
    : inner;
}

/** The command line that the option at this place gives, if it is such an option. */
function lineOption({ lineOptions = [] }: Wrapper, args: Word[], at: number) {
  const word = args[at]!;
  for (const option of lineOptions) {
    const start = new RegExp(option.length === 2 ? `^-[a-z]*?${option[1]}` : `^${option}(=|$)`).exec(
      word.text,
    );
    if (!start) continue;
    const rest = word.text.slice(start[0].length);
    if (rest !== "") return { word: { ...word, text: rest }, next: at + 1 };
    return { word: args[at + 1] ?? { text: "" }, next: at + 2 };
  }
}

function valueFollows({ valued }: Wrapper, option: string): "yes" | "no" | "maybe" {
  if (/^--?$|=/.test(option) || valued === undefined && isSwitch(option)) return "no";
  if (option.startsWith("--") || valued === undefined) return "maybe";
  return [...option].findIndex((letter) => valued.includes(letter)) === option.length - 1 ? "yes" : "no";
}

/** xargs adds words at the end, or puts them in place of a mark. */
function forXargs(options: Word[], words: Word[]): Word[] {
  const marks = options.flatMap(({ text }, at) => {
    const [whole, name, mark] = /^(-\w*?[IJ]|-\w*?i|--replace=?)([^]*)$/.exec(text) ?? [];
    return whole === undefined ? [] : mark || (/[IJ]$/.test(name!) ? options[at + 1]?.text ?? "{}" : "{}");
  });
  return [...words.map((word) => marks.reduce((word, mark) => replacing(mark, word), word)), ANY_WORDS];
}
