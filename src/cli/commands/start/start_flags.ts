/** The flags of the commands that start a session. Those that say what to start derive from the start options. */
import { LOCAL_FLAGS } from "../../../protocol/client_tables.ts";
import type { Start } from "../../../protocol/methods.ts";
import { FLAG_GROUPS, type FlagContext, START_OPTIONS } from "../../../protocol/start_options.ts";
import { isGiven } from "../../../protocol/vocabulary.ts";
import { realPath } from "../../../system/paths.ts";
import type { Flag, FlagValues } from "../../framework/command.ts";
import type { Context } from "../../framework/context.ts";
import { parseCount, parsePair } from "../../framework/values.ts";

type OptionFlag = Extract<typeof START_OPTIONS[keyof typeof START_OPTIONS], { flag: unknown }>["flag"];
type StartFlags = { [F in Exclude<OptionFlag, { separate: true }> as F["name"]]: F };

const flags: (Flag & { name: string })[] = Object.values(START_OPTIONS)
  .flatMap((option) => "flag" in option && !("separate" in option.flag) ? [option.flag] : []);

/** The flags that say what session to start, by their long names and in the order of the help. */
const OPTION_FLAGS = Object.fromEntries(
  [...Object.values(FLAG_GROUPS), undefined]
    .flatMap((group) => flags.filter((flag) => flag.group === group))
    .map((flag) => [flag.name, LOCAL_FLAGS.includes(flag.name) ? { ...flag, localOnly: true } : flag]),
) as StartFlags;

export const START_FLAGS = {
  ...OPTION_FLAGS,
  /** A suggested command uses it, so that no secret is on an ssh command line. */
  "secrets-from-stdin": { brief: "Read env, mcpServers and systemPrompt as JSON from stdin", hidden: true },
} as const satisfies Record<string, Flag>;

export const NAME_FLAG = START_OPTIONS.name.flag;
export const FIX_FLAG = {
  brief: "If a host refuses, run the command that it suggests",
  group: FLAG_GROUPS.where,
} as const satisfies Flag;
export const DETACH_FLAG = {
  short: "d",
  brief: "Do not attach; a prompt runs in the background",
} as const satisfies Flag;

type GivenFlags = FlagValues<typeof START_FLAGS> & { name?: string };

/** The start that the flags ask for, on the machine that `--host auto` picks. It has only the options that are given. */
export async function startFrom(context: Context, flags: GivenFlags, ensure = false): Promise<Start> {
  if (flags.host !== "auto") return await readStart(context, flags);
  const { hosts } = await context.daemon.call("hosts", {});
  if (hosts.some(({ name }) => name === "auto")) return await readStart(context, flags);
  const here = await readStart(context, { ...flags, host: undefined });
  const { host, why } = await context.daemon.call("place", { start: { ...here, ...ensure && { ensure } } });
  context.notice(`it runs on ${host ?? "this machine"}, since ${why}`);
  return host === null ? here : await readStart(context, { ...flags, host });
}

async function readStart(context: Context, flags: GivenFlags): Promise<Start> {
  const needsFiles = flags.mcp.length > 0 || flags["add-dir"].length > 0 || flags["secrets-from-stdin"];
  const { mcpServers = [], ...fromFiles } = needsFiles
    ? await (await import("./start_files.ts")).readStartFiles(context, flags)
    : {};
  const flagContext: FlagContext = {
    path: (path) => context.path(path),
    folder: () => realPath(".") ?? undefined,
    environment: () => context.io.environment(),
    pair: parsePair,
    count: parseCount,
    mcpServers,
  };
  const byName: Record<string, unknown> = flags;
  const start: Record<string, unknown> = {};
  for (const [name, option] of Object.entries(START_OPTIONS)) {
    const value = "read" in option
      ? option.read(flags, flagContext)
      : "flag" in option && byName[option.flag.name];
    if (isGiven(value)) start[name] = value;
  }
  return { ...start, ...fromFiles };
}
