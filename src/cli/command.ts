/** How a command is declared. Parsing, help, completions and the reference all derive from this. */
import { Failure } from "../protocol/failure.ts";
import type { Context } from "./context.ts";

/** The kinds of live value that Tab can offer. */
export type ValueKind =
  | "session"
  | "waiting-session"
  | "request"
  | "queued-prompt"
  | "host"
  | "harness"
  | "effort"
  | "mode"
  | "policy"
  | "setting"
  | "tag"
  | "cwd"
  | "root"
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
  hidden?: true;
}

/** A positional argument. */
export interface Argument {
  name: string;
  brief: string;
  optional?: true;
  variadic?: true;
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
  hidden?: true;
}

/** A command that can be run. */
export interface Command extends Described {
  /** Each is a command line and what it does. */
  examples: readonly (readonly [line: string, purpose: string])[];
  args: readonly Argument[];
  flags: Record<string, Flag>;
  run(context: Context, flags: Record<string, unknown>, args: string[]): Promise<void> | void;
}

/** Commands under one word. */
export interface Group extends Described {
  commands: Record<string, Command | Group>;
}

/** Declares a command, giving `run` the types that its flags and arguments imply. */
export function command<
  const Flags extends Record<string, Flag>,
  const Args extends readonly Argument[] = [],
>(
  declaration: Described & Pick<Command, "examples"> & {
    args?: Args;
    flags?: Flags;
    run(context: Context, flags: FlagValues<Flags>, args: ArgValues<Args>): Promise<void> | void;
  },
): Command {
  return { args: [], flags: {}, ...declaration } as unknown as Command;
}

/** The failure for a command line that makes no sense. */
export function badArgument(message: string): Failure {
  return new Failure("cli.bad_argument", message);
}
