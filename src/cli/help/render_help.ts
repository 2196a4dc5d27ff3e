import { type Command, GLOBAL_FLAGS, type Group, listed, type Tree } from "../framework/command.ts";
import type { Io } from "../framework/io.ts";
import { type Block, layOut } from "./layout.ts";
import { argumentEntry, type Entry, flagEntry, usageOf } from "./outline.ts";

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
  ["acpmux new --host box -m claude -n api", "Start an agent there; it is box/api from here"],
];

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
  return layOut([
    title,
    ..."commands" in target ? groupBlocks(path, target, long) : commandBlocks(path, target, long),
  ], io);
}

function groupBlocks(path: string[], group: Group | Tree, long: boolean): Block[] {
  const words = ["acpmux", ...path].join(" ");
  const isRoot = "sections" in group;
  const { bare } = group;
  return [
    ...bare ? commandBlocks(path, bare, long).filter((block) => block !== SAYS_MORE) : [],
    `${bare ? "Or" : "Usage"}: ${words} COMMAND [FLAGS]`,
    ...Object.entries(isRoot ? group.sections : { Commands: group.commands }).map(([heading, commands]) => ({
      heading,
      entries: listed(commands).map(([name, { brief }]): Entry => [name, brief]),
    })),
    ...isRoot ? [globalFlags()] : [],
    ...isRoot && long
      ? [{ heading: "Environment", entries: ENVIRONMENT }, { heading: "Examples", examples: FIRST_STEPS }]
      : [],
    `${words} COMMAND --help explains one, with examples.`,
  ];
}

function commandBlocks(path: string[], command: Command, long: boolean): Block[] {
  const { description, aliases, args, flags, examples } = command;
  const groups = Map.groupBy(listed(flags), ([, { group }]) => group ?? "Flags");
  return [
    `Usage: ${usageOf(path, command)}`,
    ...long && description ? [description] : [],
    ...long && aliases ? [`Also called ${aliases.join(", ")}.`] : [],
    { heading: "Arguments", entries: args.map(argumentEntry) },
    ...[...groups].map(([heading, flags]) => ({
      heading,
      entries: flags.map((flag) => flagEntry(flag, long)),
    })),
    ...long ? [globalFlags(), { heading: "Examples", examples }] : [SAYS_MORE],
  ];
}

function globalFlags(): Block {
  return {
    heading: "Every command takes",
    entries: listed(GLOBAL_FLAGS).map((flag) => flagEntry(flag, false)),
  };
}
