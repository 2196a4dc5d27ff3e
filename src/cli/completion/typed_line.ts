/** Reading a command line that is still being typed. */
import type { Argument, Command, Flag, Group } from "../framework/command.ts";
import { route, takeGlobalFlags } from "../framework/parse.ts";
import { flagNamed, scanFlags } from "../framework/scan_flags.ts";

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
  /** The flag or argument whose value is being typed. It is absent while a flag's name is being typed. */
  slot?: Flag | Argument;
  /** The `--flag=` before the value. */
  lead: string;
  /** The word under the cursor, without `lead`. */
  typed: string;
}

/** Splits a line as the shells would, without expanding anything. */
export function splitWords(line: string): Words {
  const words = [""];
  let [quote, start] = ["", 0];
  for (let at = 0; at < line.length; at++) {
    const char = line.charAt(at);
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
  const { target: named, rest } = route(tree, takeGlobalFlags(words).words);
  const target = typed.startsWith("-") && "commands" in named && named.bare || named;
  if ("commands" in target) return { target, flags: {}, args: [], lead: "", typed };

  const { values, args, awaitingValue, flagsEnded } = scanFlags(target, rest);
  const flags = Object.fromEntries([...values].map(([name, given]) => [name, given.at(-1) ?? ""]));
  const line: TypedLine = { target, flags, args, lead: "", typed };
  if (awaitingValue) return { ...line, slot: awaitingValue[1] };
  if (flagsEnded || !typed.startsWith("-")) {
    const last = target.args.at(-1);
    return { ...line, slot: target.args[args.length] ?? (last?.variadic && last) };
  }
  const lead = /^--[\w-]+=/.exec(typed)?.[0];
  if (!lead) return line;
  return { ...line, slot: flagNamed(target, lead.slice(0, -1))?.[1], lead, typed: typed.slice(lead.length) };
}
