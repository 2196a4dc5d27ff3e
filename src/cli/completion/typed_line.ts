/** Reading a command line that is still being typed. */
import type { Argument, Command, Flag, Group } from "../framework/command.ts";
import { flagNamed, route, takeGlobalFlags } from "../framework/parse.ts";

/** A line's words without their quoting. The last is the one under the cursor, and may be empty. */
export interface Words {
  words: string[];
  /** The last word as it was typed. */
  raw: string;
  /** The quote that the last word leaves open. */
  quote: string;
}

/** What has been typed of one command, and what the cursor is on. */
export interface TypedLine {
  target: Command | Group;
  /** The flags so far by their long names, with their last values. */
  flags: Record<string, string>;
  args: string[];
  /** The flag whose value, or the argument that, is being typed. Absent on a flag's own name. */
  slot?: Flag | Argument;
  /** The `--flag=` before the value. */
  lead: string;
  typed: string;
}

/** Splits a line as the shells would, without expanding anything. */
export function splitWords(line: string): Words {
  const words = [""];
  let [quote, start] = ["", 0];
  for (let at = 0; at < line.length; at++) {
    const char = line[at]!;
    if (quote === "" && /\s/.test(char)) {
      if (start < at) words.push("");
      start = at + 1;
    } else if (char === quote) quote = "";
    else if (quote === "" && (char === "'" || char === '"')) quote = char;
    else words[words.length - 1] += char === "\\" && quote !== "'" ? line[++at] ?? "" : char;
  }
  return { words, raw: line.slice(start), quote };
}

/** @throws {Failure} When the words before the cursor name no command. */
export function readLine(tree: Group, [_program, ...words]: string[]): TypedLine {
  const typed = words.pop() ?? "";
  const { target, rest } = route(tree, takeGlobalFlags(words).words);
  const line: TypedLine = { target, flags: {}, args: [], lead: "", typed };
  if ("commands" in target) return line;

  const flagIn = (word: string) => flagNamed(target.flags, word.split("=")[0]!);
  let awaited: [string, Flag] | undefined;
  let flagsEnded = false;
  for (const word of rest) {
    const flag = flagIn(word);
    if (awaited) [line.flags[awaited[0]], awaited] = [word, undefined];
    else if (flagsEnded || !/^-./.test(word)) line.args.push(word);
    else if (word === "--") flagsEnded = true;
    else if (flag?.[1].value && !word.includes("=")) awaited = flag;
    else if (flag) line.flags[flag[0]] = word.slice(word.indexOf("=") + 1);
  }
  if (awaited) return { ...line, slot: awaited[1] };
  if (flagsEnded || !typed.startsWith("-")) {
    const last = target.args.at(-1);
    return { ...line, slot: target.args[line.args.length] ?? (last?.variadic && last) };
  }
  const lead = /^--[\w-]+=/.exec(typed)?.[0];
  return lead ? { ...line, slot: flagIn(lead)?.[1], lead, typed: typed.slice(lead.length) } : line;
}
