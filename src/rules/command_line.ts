/** A command line as the rules see it. */
import type { Act } from "../agents/acts.ts";
import type { Folders } from "./folders.ts";
import type { Word } from "./words.ts";

/** Where a part of a line runs, and whether an allow rule has to cover it. Deny and ask rules see every part. */
interface Part {
  folders: Folders;
  needsRule: boolean;
}

/** One simple command. */
export interface Command extends Part {
  assignments: Word[];
  words: Word[];
  /** Its input comes from a pipe or a redirection. */
  fed: boolean;
}

/** A file that a line redirects from or to. */
export interface Redirect extends Part {
  tool: "Read" | "Edit";
  word: Word;
}

/** A command line, taken apart. */
export interface CommandLine {
  /** The line, without the `bash -lc` that an agent has put around it. */
  text: string;
  commands: Command[];
  redirects: Redirect[];
  /** Why it may run more than `commands`. */
  unknown?: string;
  /** It has something that no pattern can vouch for. */
  irregular: boolean;
}

/** An act whose command line has been taken apart. */
export type ReadAct = Exclude<Act, { tool: "Bash" }> | { tool: "Bash"; line: CommandLine; dir?: string };
