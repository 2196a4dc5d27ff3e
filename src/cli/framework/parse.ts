import { Failure } from "../../protocol/failure.ts";
import { closest, didYouMean } from "../../system/closest.ts";
import { acpmux } from "../../system/shell_words.ts";
import { badArgument, type Command, type Group, listed } from "./command.ts";
import { scanFlags, type ScannedLine } from "./scan_flags.ts";

/** Where a command line leads in the tree. */
export interface Route {
  /** The words that name the target. */
  path: string[];
  target: Command | Group;
  /** The words after the path. */
  rest: string[];
}

/** The flags that every command takes. */
export interface GlobalFlags {
  json: boolean;
  help: "short" | "long" | undefined;
  version: boolean;
}

/** Takes the global flags out of a command line, wherever they stand before a `--`. */
export function takeGlobalFlags(argv: readonly string[]): { globals: GlobalFlags; words: string[] } {
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const head = argv.slice(0, end);
  const globals: GlobalFlags = {
    json: head.includes("--json"),
    help: head.includes("--help") ? "long" : head.includes("-h") ? "short" : undefined,
    version: head.includes("--version") || head.includes("-V"),
  };
  const words = head.filter((word) => !["--json", "--help", "-h", "--version", "-V"].includes(word));
  return { globals, words: [...words, ...argv.slice(end)] };
}

/** Follows the leading words down the tree. @throws {Failure} At a word that names no command. */
export function route(root: Group, words: readonly string[]): Route {
  const path: string[] = [];
  let target: Command | Group = root;
  for (const word of words) {
    if (!("commands" in target)) break;
    if (target.bare && word.startsWith("-")) {
      return { path, target: target.bare, rest: words.slice(path.length) };
    }
    const entries: [string, Command | Group][] = Object.entries(target.commands);
    const found = entries.find(([name, { aliases }]) => name === word || aliases?.includes(word));
    if (!found) {
      const names = listed(target.commands).map(([name]) => name);
      if (word.startsWith("-")) {
        throw new Failure("cli.bad_argument", `${word} has to come after the command`, {
          try: acpmux(...path, "--help"),
        });
      }
      const meant = entries.find(([, { mistakenAs }]) => mistakenAs?.includes(word))?.[0] ??
        closest(word, names);
      throw new Failure(
        "cli.unknown_command",
        `there is no command "${[...path, word].join(" ")}"${meant ? didYouMean(meant, names) : ""}`,
        {
          try: acpmux(...path, ...meant ? [meant] : [], "--help"),
        },
      );
    }
    path.push(found[0]);
    target = found[1];
  }
  return { path, target, rest: words.slice(path.length) };
}

/** Parses and checks what follows a command's name. @throws {Failure} At the first mistake. */
export function parseInputs(
  command: Command,
  inputs: string[],
): { flags: Record<string, unknown>; args: string[] } {
  const line = scanFlags(command, inputs);
  if (line.mistake) throw badArgument(line.mistake);
  const { args } = line;
  const flags = flagValues(command, line);
  const isSet = (name: string) => line.values.has(name) && !!flags[name];
  for (const [name, flag] of Object.entries(command.flags)) {
    const value = flags[name];
    if (typeof value === "string") checkChoice(`--${name}`, value, flag.choices);
    const rival = isSet(name) && flag.conflicts?.find(isSet);
    if (rival) throw badArgument(`--${name} and --${rival} cannot be used together`);
  }
  command.args.forEach(({ name, optional, choices }, index) => {
    if (args[index] !== undefined) checkChoice(name, args[index], choices);
    else if (!optional) throw badArgument(`${name} is missing`);
  });
  if (args.length > command.args.length && !command.args.at(-1)?.variadic) {
    throw badArgument(`unexpected argument "${args[command.args.length]}"`);
  }
  return { flags, args };
}

/** Every declared flag's value: a list if it repeats, a boolean if it is a switch, and otherwise text if given. */
function flagValues({ flags }: Command, { values, awaitingValue }: ScannedLine): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(flags).map(([name, flag]) => {
      if (name === awaitingValue?.[0]) throw badArgument(`--${name} needs a value`);
      const given = values.get(name) ?? [];
      return [name, flag.repeat ? given : flag.value ? given[0] : parseSwitch(name, given[0] ?? "false")];
    }),
  );
}

function parseSwitch(name: string, text: string): boolean {
  const word = text.toLowerCase();
  if (["true", "t", "yes", "y", "on", "1"].includes(word)) return true;
  if (["false", "f", "no", "n", "off", "0"].includes(word)) return false;
  throw badArgument(`failed to parse "${text}" for ${name}: Cannot convert ${text} to a boolean`);
}

/** @throws {Failure} When there are choices and the value is none of them. */
export function checkChoice(what: string, value: string, choices: readonly string[] | undefined): void {
  if (!choices || choices.includes(value)) return;
  throw badArgument(`${what} takes ${choices.join(", ")}, not "${value}"${didYouMean(value, choices)}`);
}
