import {
  type Command,
  GLOBAL_FLAGS,
  type Group,
  listed,
  splitUsual,
  type Tree,
} from "../framework/command.ts";
import type { Io } from "../framework/io.ts";
import { type Block, layOut } from "./layout.ts";
import { argumentEntry, type Entry, flagEntry, flagGroups, usageOf } from "./outline.ts";

/** The variables that acpmux reads. */
export const ENVIRONMENT: Entry[] = [
  [
    "ACPMUX_HOME",
    "The folder with the config, the database and the socket; each has its own daemon (default: ~/.acpmux)",
  ],
  ["ACPMUX_SESSION", "Set inside an agent, where it makes @ name that agent's own session"],
  ["NO_COLOR", "Turns colour off"],
];

/** The examples of the top-level help. */
export const FIRST_STEPS: Entry[] = [
  ["acpmux run -m demo hello", "Try it, with no agent or key"],
  ["acpmux host setup box --root '~/work'", "Add a machine that you reach by ssh"],
  [
    "acpmux new --host box --sync -m claude -n fix",
    "Start an agent there on the work in hand; it is box/fix from here",
  ],
  ["acpmux apply box/fix", "Merge what it has done into your checkout"],
];

const ROOT_USAGE = "Usage: acpmux COMMAND [FLAGS]";
const SAYS_MORE = "--help says more, with examples.";

/** The help for one place in the command tree. */
export function renderHelp(
  path: string[],
  target: Command | Group | Tree,
  length: "short" | "long",
  io: Io,
): string {
  const long = length === "long";
  const title = `${["acpmux", ...path].join(" ")}: ${target.brief}`;
  const blocks = "sections" in target
    ? rootBlocks(target, long)
    : "commands" in target
    ? groupBlocks(path, target, long)
    : commandBlocks(path, target, long);
  return layOut([title, ...blocks], io);
}

/** What a bare `acpmux help` shows: every command and topic, each with what it is for. */
export function renderIndex(tree: Tree, topics: Record<string, { brief: string }>, io: Io): string {
  return layOut([
    `acpmux: ${tree.brief}`,
    ROOT_USAGE,
    ...Object.entries(tree.sections).map(([heading, commands]) => briefs(heading, listed(commands))),
    globalFlags(),
    { heading: "Environment", entries: ENVIRONMENT },
    briefs("Topics, for acpmux help TOPIC", listed(topics)),
  ], io);
}

/** The usual commands with what they do, and all of them by name, so that it fits a screen. */
function rootBlocks(tree: Tree, long: boolean): Block[] {
  const [usual] = splitUsual(tree.commands, tree.usual);
  const names = Object.entries(tree.sections).map(([heading, commands]): Entry => [
    heading,
    listed(commands).map(([name]) => name).join(", "),
  ]);
  return [
    ROOT_USAGE,
    briefs("Usual commands", usual),
    { heading: "All commands", entries: names },
    ...long ? [globalFlags(), { heading: "Examples", examples: FIRST_STEPS }] : [],
    "acpmux COMMAND --help explains one. acpmux help describes them all, and lists the topics.",
  ];
}

function groupBlocks(path: string[], { bare, commands }: Group, long: boolean): Block[] {
  const words = ["acpmux", ...path].join(" ");
  return [
    ...bare ? commandBlocks(path, bare, long).filter((block) => block !== SAYS_MORE) : [],
    `${bare ? "Or" : "Usage"}: ${words} COMMAND [FLAGS]`,
    briefs("Commands", listed(commands)),
    `${words} COMMAND --help explains one, with examples.`,
  ];
}

function commandBlocks(path: string[], command: Command, long: boolean): Block[] {
  const { description, aliases, args, usual, examples } = command;
  const groups = flagGroups(command);
  // The short help only names the flags that are not usual.
  const named = usual && !long ? groups.splice(1) : [];
  return [
    `Usage: ${usageOf(path, command)}`,
    ...long && description ? [description] : [],
    ...long && aliases ? [`Also called ${aliases.join(", ")}.`] : [],
    { heading: "Arguments", entries: args.map(argumentEntry) },
    ...groups.map(([heading, flags]) => ({ heading, entries: flags.map((flag) => flagEntry(flag, long)) })),
    {
      heading: "More flags",
      entries: named.map((
        [heading, flags],
      ): Entry => [heading, flags.map(([name]) => `--${name}`).join(", ")]),
    },
    ...long ? [globalFlags(), { heading: "Examples", examples }] : [SAYS_MORE],
  ];
}

function briefs(heading: string, described: [string, { brief: string }][]): Block {
  return { heading, entries: described.map(([name, { brief }]) => [name, brief]) };
}

function globalFlags(): Block {
  return {
    heading: "Every command takes",
    entries: listed(GLOBAL_FLAGS).map((flag) => flagEntry(flag, false)),
  };
}
