/** Tells a command's options from its operands. */
import { isOption, type Word } from "./words.ts";

/** The options that take a value, of the programs whose operands have to be told apart. */
const VALUED_OPTIONS = new Map(
  ([
    [
      "grep egrep fgrep",
      /^(-[ABCDdefm]|--(regexp|file|include|exclude(-dir|-from)?|(after-|before-)?context|max-count))$/,
    ],
    [
      "rg ag",
      /^(-[ABCdEefGgjMmrtT]|--(regexp|file|i?glob|type(-not)?|(after-|before-)?context|max-(count|depth)|replace))$/,
    ],
    ["sed", /^(-[ef]|--(expression|file))$/],
    ["awk gawk", /^-[Ffiv]$/],
    ["jq yq", /^(-f|--(arg|argjson|from-file|indent))$/],
    ["cp mv ln", /^(-[tS]|--(target-directory|suffix))$/],
    ["install", /^(-[gmotS]|--(target-directory|mode|owner|group))$/],
    ["rsync", /^(-[ef]|--(exclude|include|filter|rsh))$/],
    ["tar", /^(-C|--directory)$/],
    ["unzip", /^-d$/],
    ["wget", /^-O$/],
    ["sort", /^(-[kot]|--output)$/],
    ["perl ruby", /^-[eE]$/],
    ["git", /^-[Cc]$/],
    ["curl", /^(-[dFKoT]|--output)$/],
  ] as const).flatMap(([names, options]) => names.split(" ").map((name) => [name, options])),
);

/** A command's arguments. Each option is listed by itself, as `-x` or `--long`. */
export class Arguments {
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
