/**
 * Separates a command's flags from its arguments, both for running it and for Tab.
 *
 * A flag is `--name`, `-n`, or either with `=VALUE`; switches can be joined, as in `-aw`. A word of any other form
 * is an argument or a flag's value, even if it begins with a dash, like `-5` or `- a list item`.
 */
import { didYouMean } from "../../system/closest.ts";
import type { Command, Flag } from "./command.ts";

/** A flag with its long name. */
export type NamedFlag = [name: string, flag: Flag];

/** What a command line holds. The scan goes on past a mistake, so that Tab can use the rest. */
export interface ScannedLine {
  /** The values of each flag that was given, by its long name. A bare switch has the value `true`. */
  values: Map<string, string[]>;
  args: string[];
  /** The flag at the end of the line, if its value is still to come. */
  awaitingValue?: NamedFlag;
  /** Whether the line has a `--`, after which no word is a flag. */
  flagsEnded: boolean;
  /** The first mistake, as a message for the user. */
  mistake?: string;
}

const LONG_FLAG = /^(--[a-zA-Z][\w.-]+)(?:=(.+))?$/;
const SHORT_FLAGS = /^-([a-zA-Z]+)$|^-([a-zA-Z])=(.+)$/;

/** Scans the words that follow a command's name. */
export function scanFlags(command: Command, words: readonly string[]): ScannedLine {
  const line: ScannedLine = { values: new Map(), args: [], flagsEnded: false };
  for (const word of words) {
    const { spellings, value } = splitFlags(word);
    if (!line.flagsEnded && word === "--") {
      abandonValue(line);
      line.flagsEnded = true;
    } else if (!line.flagsEnded && spellings.length > 0) {
      addFlags(line, command, spellings, value);
    } else if (line.awaitingValue) {
      addValue(line, line.awaitingValue, word);
      line.awaitingValue = undefined;
    } else line.args.push(word);
  }
  if (line.values.has(command.args[0]?.unless ?? "")) line.args.unshift("");
  return line;
}

/** The flag that `--long` or `-s` names. */
export function flagNamed({ flags }: Command, spelling: string): NamedFlag | undefined {
  return Object.entries(flags).find(([name, { short }]) =>
    spelling === `--${name}` || short && spelling === `-${short}`
  );
}

/** The flags in one word, each spelled with its dashes, and the value after `=`. */
function splitFlags(word: string): { spellings: string[]; value?: string } {
  const [, long, longValue] = LONG_FLAG.exec(word) ?? [];
  if (long) return { spellings: [long], value: longValue };
  const [, joined, single = "", value] = SHORT_FLAGS.exec(word) ?? [];
  return { spellings: [...joined ?? single].map((letter) => `-${letter}`), value };
}

function addFlags(line: ScannedLine, command: Command, spellings: string[], value?: string): void {
  const named: NamedFlag[] = [];
  let bareValue = "true";
  for (const spelling of spellings) {
    const negated = switchNegatedBy(command, spelling);
    const found = negated ?? flagNamed(command, spelling);
    if (found) named.push(found);
    else line.mistake ??= unknownFlag(command, spelling);
    if (!negated) continue;
    bareValue = "false";
    if (value) line.mistake ??= `cannot negate flag ${spelling} and pass "${value}" as value`;
  }
  abandonValue(line);
  const takingValue = named.find(([, flag]) => flag.value);
  if (takingValue && value === undefined) {
    line.awaitingValue = takingValue;
    // Only switches can be joined.
    if (spellings.length > 1) abandonValue(line);
  } else for (const flag of named) addValue(line, flag, value ?? bareValue);
}

/** The switch that a spelling such as `--noQuiet` turns off. The help does not show this form, but it is released. */
function switchNegatedBy(command: Command, spelling: string): NamedFlag | undefined {
  const [, initial, rest] = /^--no([A-Z])(.*)/.exec(spelling) ?? [];
  const named = initial ? flagNamed(command, `--${initial.toLowerCase()}${rest}`) : undefined;
  return named?.[1].value ? undefined : named;
}

function addValue(line: ScannedLine, [name, flag]: NamedFlag, value: string): void {
  const earlier = line.values.get(name) ?? [];
  const sameSwitchAgain = !flag.value && value === earlier[0];
  if (earlier.length > 0 && !flag.repeat && !sameSwitchAgain) {
    line.mistake ??= `too many arguments for --${name}, encountered "${value}" after "${earlier[0]}"`;
  }
  line.values.set(name, [...earlier, value]);
}

/** Records that the flag which awaits its value, if there is one, will get none. */
function abandonValue(line: ScannedLine): void {
  if (line.awaitingValue) line.mistake ??= `--${line.awaitingValue[0]} needs a value`;
  line.awaitingValue = undefined;
}

function unknownFlag({ flags, args }: Command, spelling: string): string {
  if (!spelling.startsWith("--")) return `there is no flag ${spelling}; words after -- are never flags`;
  if (spelling === "--host" && args[0]?.name === "SESSION") {
    return "there is no flag --host here; a session on a host is HOST/NAME";
  }
  const names = [...Object.keys(flags), "json", "help"].map((name) => `--${name}`);
  return `there is no flag ${spelling}${didYouMean(spelling, names)}`;
}
