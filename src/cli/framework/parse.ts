import { Failure } from "../../protocol/failure.ts";
import { closest, didYouMean } from "../../system/closest.ts";
import { acpmux } from "../../system/shell_words.ts";
import { badArgument, type Command, type Flag, type Group, listed } from "./command.ts";

/** Where a command line leads in the tree. */
export interface Route {
  /** The words that name the target. */
  path: string[];
  target: Command | Group;
  /** What follows them. */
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
  while ("commands" in target && path.length < words.length) {
    const word = words[path.length]!;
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

/** Parses and checks what follows a command's name. */
export async function parseInputs(
  command: Command,
  inputs: string[],
): Promise<{ flags: Record<string, unknown>; args: string[] }> {
  const { given, args } = onlySwitches(command, inputs) ??
    await (await import("./scan_flags.ts")).scanFlags(command, inputs);

  const flags: Record<string, unknown> = {};
  for (const [name, flag] of Object.entries(command.flags)) {
    const value = given[name];
    flags[name] = value ?? (flag.repeat ? [] : flag.value ? undefined : false);
    if (typeof value === "string") checkChoice(`--${name}`, value, flag.choices);
    const rival = value && flag.conflicts?.find((other) => given[other]);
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

/** A line whose flags are all plain switches, such as `send -q`, needs no scanner, which is slow to load. */
function onlySwitches({ flags }: Command, inputs: string[]) {
  const given: Record<string, unknown> = {};
  for (const word of inputs.filter((word) => word.startsWith("-"))) {
    const named = flagNamed(flags, word);
    if (!named || named[1].value) return undefined;
    given[named[0]] = true;
  }
  return { given, args: inputs.filter((word) => !word.startsWith("-")) };
}

/** The flag that `--long` or `-s` names, with its long name. */
export function flagNamed(flags: Command["flags"], word: string): [string, Flag] | undefined {
  return Object.entries(flags).find(([name, { short }]) =>
    word === `--${name}` || short && word === `-${short}`
  );
}

/** @throws {Failure} When there are choices and the value is none of them. */
export function checkChoice(what: string, value: string, choices: readonly string[] | undefined): void {
  if (!choices || choices.includes(value)) return;
  throw badArgument(`${what} takes ${choices.join(", ")}, not "${value}"${didYouMean(value, choices)}`);
}
