import { failedWith, Failure } from "../protocol/failure.ts";
import { EXIT_STATUS } from "../protocol/reasons.ts";
import { VERSION } from "../protocol/version.ts";
import { buildId } from "../system/self.ts";
import { acpmux } from "../system/shell_words.ts";
import { ls } from "./commands/ls.ts";
import { overview } from "./commands/overview.ts";
import type { Tree } from "./framework/command.ts";
import { Context } from "./framework/context.ts";
import { type Io, OutputClosed } from "./framework/io.ts";
import { type GlobalFlags, parseInputs, route, takeGlobalFlags } from "./framework/parse.ts";
import { renderFailure } from "./output/failure.ts";

/** Runs a command line and returns its exit status. */
export async function run(argv: readonly string[], io: Io): Promise<number> {
  const { globals, words } = takeGlobalFlags(argv);
  const context = new Context(io, globals.json);
  context.execute = (inner, words) => execute(inner, { json: false, help: undefined, version: false }, words);
  try {
    await execute(context, globals, words);
    return context.exitStatus;
  } catch (error) {
    if (error instanceof OutputClosed) return 0;
    const failure = Failure.from(error);
    io.err(`${await describeFailure(failure, io, globals.json)}\n`);
    return EXIT_STATUS[failure.code];
  }
}

async function describeFailure(failure: Failure, io: Io, json: boolean): Promise<string> {
  // Whoever reads the error of `ssh HOST acpmux …` is on another machine than its suggestion is for.
  if (
    !json && io.env("SSH_CONNECTION") && !io.env("SSH_TTY") && !io.env("ACPMUX_SESSION") &&
    !failure.facts.runOn
  ) {
    failure = failure.withFacts({ ...failure.facts, runOn: failure.facts.try && Deno.hostname() });
  }
  if (json || !io.isTerminal("stderr")) return renderFailure(failure, json);
  try {
    return (await import("./output/wrap_failure.ts")).wrapFailure(failure, io.size().columns);
  } catch {
    // The failure must still be printed if the program's unpacked files, or the terminal, have gone.
    return renderFailure(failure, json);
  }
}

/** The least that holds a command. Those that run most, and the daemon, do not pay for the others. */
async function treeFor([word, next]: string[], explained: boolean): Promise<Tree> {
  if (explained || word === "__complete") return (await import("./guide.ts")).GUIDE;
  const only = (commands: Tree["commands"]) => ({ brief: "", sections: {}, commands });
  if (word === "ls") return only({ ls });
  if (word === "send") return only({ send: (await import("./commands/turn/send.ts")).send });
  if (word === "daemon" && next === "run") {
    return only({ daemon: only({ run: (await import("./commands/daemon/run.ts")).run }) });
  }
  return (await import("./tree.ts")).TREE;
}

async function execute(context: Context, { help, version }: GlobalFlags, words: string[]): Promise<void> {
  if (version) {
    return context.print({ version: VERSION, build: buildId() }, () => `acpmux ${VERSION} (${buildId()})`);
  }
  if (words.length === 0 && !help) return await overview(context);
  const tree = await treeFor(words, help !== undefined);
  const { path, target: named, rest } = route(tree, words);
  const target = !help && "commands" in named && named.bare || named;
  if (help || "commands" in target) {
    const { renderHelp } = await import("./guide.ts");
    return context.io.out(renderHelp(path, target, help ?? "short", context.io));
  }
  try {
    const { flags, args } = parseInputs(target, rest);
    await target.run(context, flags, args, tree);
  } catch (error) {
    const needsUsageHint = failedWith(
      error,
      "cli.bad_argument",
      "rpc.invalid_params",
      "name.invalid",
      "prompt.empty",
      "host.url_invalid",
    ) &&
      !error.facts.try;
    throw needsUsageHint ? error.withFacts({ ...error.facts, try: acpmux(...path, "--help") }) : error;
  }
}
