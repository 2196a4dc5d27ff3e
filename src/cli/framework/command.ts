/** How a command is declared. Parsing, help, completions and the reference all derive from this. */
import { Failure } from "../../protocol/failure.ts";
import type { Context } from "./context.ts";

/** The kinds of live value that Tab can offer. */
export type ValueKind =
  | "session"
  | "waiting-session"
  | "request"
  | "queued-prompt"
  | "host"
  | "place"
  | "machine"
  | "turn"
  | "harness"
  | "installable"
  | "effort"
  | "mode"
  | "policy"
  | "preset"
  | "answer"
  | "rule"
  | "new-rule"
  | "setting"
  | "tag"
  | "cwd"
  | "root"
  | "device"
  | "folder"
  | "file"
  | "topic";

/** A flag. It is a switch unless it has a `value`. */
export interface Flag {
  brief: string;
  short?: string;
  /** The placeholder for its value. */
  value?: string;
  choices?: readonly string[];
  repeat?: true;
  /** What happens without it, for the help. */
  default?: string;
  /** More about it, for the long help. */
  details?: string;
  /** The heading that it is listed under. */
  group?: string;
  conflicts?: readonly string[];
  complete?: ValueKind;
  /** A host refuses it, so Tab does not offer it after `--host`. */
  localOnly?: true;
  hidden?: true;
}

/** The flags that every command takes, before or after its name. */
export const GLOBAL_FLAGS: Record<string, Flag> = {
  json: { brief: "Print the result, or the error, as JSON" },
  help: { short: "h", brief: "Explain the command; -h in brief" },
  version: { short: "V", brief: "Print the version" },
};

/** The commands or flags that are not hidden, by name. */
export function listed<T extends object>(declared: Record<string, T>): [string, T][] {
  return Object.entries(declared).filter(([, entry]) => !("hidden" in entry));
}

/** The listed commands or flags: the usual ones in their order, and the others as they were declared. */
export function splitUsual<T extends object>(
  declared: Record<string, T>,
  usual: readonly string[] = [],
): [usual: [string, T][], others: [string, T][]] {
  return [
    usual.map((name) => [name, declared[name]!]),
    listed(declared).filter(([name]) => !usual.includes(name)),
  ];
}

/** A positional argument. */
export interface Argument {
  name: string;
  brief: string;
  optional?: true;
  variadic?: true;
  /** The flag that takes the place of a first argument, which is then empty. */
  unless?: string;
  choices?: readonly string[];
  complete?: ValueKind;
}

type ValueOf<F extends Flag> = F extends { repeat: true } ? string[]
  : F extends { choices: readonly (infer Choice)[] } ? Choice | undefined
  : F extends { value: string } ? string | undefined
  : boolean;

/** The parsed flags of a command, by their long names. */
export type FlagValues<Flags extends Record<string, Flag>> = { [Name in keyof Flags]: ValueOf<Flags[Name]> };

type ArgValues<Args extends readonly Argument[]> = Args extends
  readonly [infer First, ...infer Rest extends Argument[]] ? First extends { variadic: true } ? string[]
  : [First extends { optional: true } ? string | undefined : string, ...ArgValues<Rest>]
  : [];

interface Described {
  brief: string;
  description?: string;
  aliases?: readonly string[];
  /** Other tools' names for this command. They are not accepted, but the error suggests this command. */
  mistakenAs?: readonly string[];
  /** Where it has many flags or commands: the ones that the help and Tab put first, in order. */
  usual?: readonly string[];
  hidden?: true;
}

/** A command that can be run. */
export interface Command extends Described {
  /** Each is a command line and what it does. */
  examples: readonly (readonly [line: string, purpose: string])[];
  args: readonly Argument[];
  flags: Record<string, Flag>;
  run(context: Context, flags: Record<string, unknown>, args: string[], tree: Tree): Promise<void> | void;
}

/** Commands under one word. */
export interface Group extends Described {
  commands: Record<string, Command | Group>;
  /** What the word does by itself, or before a flag. */
  bare?: Command;
}

/** Every command, and the top-level ones under the headings of the help. */
export interface Tree extends Group {
  sections: Record<string, Group["commands"]>;
}

/** Declares a command, giving `run` the types that its flags and arguments imply. */
export function command<
  const Flags extends Record<string, Flag>,
  const Args extends readonly Argument[] = [],
>(
  declaration: Described & Pick<Command, "examples"> & {
    args?: Args;
    flags?: Flags;
    run(context: Context, flags: FlagValues<Flags>, args: ArgValues<Args>, tree: Tree): Promise<void> | void;
  },
): Command {
  return { args: [], flags: {}, ...declaration } as unknown as Command;
}

/** The failure for a command line that makes no sense. */
export function badArgument(message: string): Failure {
  return new Failure("cli.bad_argument", message);
}
