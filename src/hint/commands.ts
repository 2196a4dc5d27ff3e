/** Suggestions as argv, and the one place where they are quoted for each shell that they cross. */
import type { HostRoute } from "../hosts/route.ts";
import type { Start, TypedCommand } from "../protocol/methods.ts";
import { START_OPTIONS } from "../protocol/start_options.ts";
import { generateName, isGiven, refOf } from "../protocol/vocabulary.ts";
import { inSh, shellJoin, shellPath } from "../system/shell_words.ts";

/** One command of a suggestion. It runs `here`, or must be typed on the `host`. */
export interface Step {
  argv: string[];
  on: "here" | "host";
}

/** Commands to run one after another, as a line to paste and as data. */
export interface Script {
  line: string;
  steps: Step[];
  /** The host on which the line must be typed. */
  runOn?: string;
}

/** Commands that run on this machine. */
export function here(...commands: string[][]): Script {
  return {
    line: commands.map(shellJoin).join(" && "),
    steps: commands.map((argv) => ({ argv, on: "here" })),
  };
}

/** One script after another, in the same shell. */
export function andThen(first: Script, second: Script): Script {
  return { line: `${first.line} && ${second.line}`, steps: [...first.steps, ...second.steps] };
}

/**
 * Commands for a host's own shell: through ssh where the host is reached that way, and otherwise to be
 * typed there. `acpmux` is spelled as that shell finds it. The word `folder` keeps a leading `~` for it.
 * With `login`, ssh runs them with the `PATH` that agents get there. With no route, the machine is this one.
 */
export function onHost(
  route: HostRoute | undefined,
  commands: string[][],
  options: { folder?: string; terminal?: boolean; login?: boolean } = {},
): Script {
  if (!route) return here(...commands);
  const spelled = commands.map((argv) => argv[0] === "acpmux" ? [...route.program, ...argv.slice(1)] : argv);
  const expands = (word: string) => word === options.folder && /^~(\/|$)/.test(word);
  const quote = (argv: string[]) =>
    argv.map((word) => expands(word) ? shellPath(word) : shellJoin([word])).join(" ");
  const joined = spelled.map(quote).join(" && ");
  const line = joined.includes("\n") ? inSh(joined) : joined;
  if (route.ssh) {
    return here([
      "ssh",
      ...route.ssh.options,
      ...options.terminal ? ["-t"] : [],
      "--",
      route.ssh.destination,
      options.login ? afterLogin(line, route.ssh.csh) : line,
    ]);
  }
  const steps = spelled.map((argv): Step => ({
    argv: argv.some(expands) ? ["sh", "-c", quote(argv)] : argv,
    on: "host",
  }));
  return { line, steps, runOn: route.name };
}

/** A command line for ssh that runs `line` once the host's shell has read its login files. */
function afterLogin(line: string, csh = false): string {
  if (!csh) return `"$SHELL" -l -i -c ${shellJoin([line])}`;
  // csh takes `-l` only as its sole argument. The one that ssh starts has read every other start-up file.
  return [...["/etc/csh.login", "~/.login"].map((file) => `if (-r ${file}) source ${file}`), line].join("; ");
}

/** A command that reads a file of secrets as its input, and the removal of that file once it has worked. */
export function withSecretsFrom(file: string, command: Script): Script {
  const line = `${command.line} < ${shellJoin([file])}`;
  return andThen({ line, steps: [{ argv: ["sh", "-c", line], on: "here" }] }, here(["rm", "-f", file]));
}

/** A flag with its value; nothing without one. A value that looks like a flag is joined on. */
export function flag(name: string, value: string | undefined): string[] {
  if (value === undefined) return [];
  return value.startsWith("-") ? [`${name}=${value}`] : [name, value];
}

/** The arguments with which a command makes this start. */
function startArgs(verb: TypedCommand["verb"], start: Start): string[] {
  if (start.fork !== undefined) {
    return ["acpmux", "fork", refOf(start.host, start.fork), ...optionArgs({ ...start, host: undefined })];
  }
  if (verb !== "ensure") return ["acpmux", verb, ...optionArgs(start)];
  return ["acpmux", verb, ...start.name ? [start.name] : [], ...optionArgs({ ...start, name: undefined })];
}

/** The flags that give a start's options. An option that has no flag, or did not come from one, is left out. */
function optionArgs(given: Start): string[] {
  const start = given.storeEnv
    ? given
    : { ...given, env: undefined, mcpServers: undefined, additionalDirectories: undefined };
  return Object.entries(START_OPTIONS).flatMap(([name, option]) => {
    if (!("flag" in option)) return [];
    const spelling = "short" in option.flag ? `-${option.flag.short}` : `--${option.flag.name}`;
    const values: unknown[] = "write" in option ? option.write(start) : [start[name]].flat().filter(isGiven);
    return values.flatMap((value) => value === true ? [spelling] : flag(spelling, String(value)));
  });
}

/** The whole command that the user typed, for this start. */
export function typedArgs(start: Start): string[] {
  const { verb = start.ensure ? "ensure" : "new", detach, json, remove, sendFlags = [], prompt = [] } =
    start.command ?? {};
  return [
    ...startArgs(verb, start),
    ...detach ? ["-d"] : [],
    ...remove ? ["--rm"] : [],
    ...sendFlags,
    ...json ? ["--json"] : [],
    ...prompt,
  ];
}

/** The command that only starts this session, and leaves it running. */
export function startOnlyArgs(start: Start): string[] {
  return [
    ...startArgs(start.ensure ? "ensure" : "new", start),
    ...start.fork === undefined ? ["-d"] : [],
    ...start.command?.json ? ["--json"] : [],
  ];
}

/** The typed command for this start. With `holdPrompt` it only starts, and `then` has the prompt. */
export function startAgain(start: Start, holdPrompt: boolean): { script: Script; then?: Script } {
  if (!holdPrompt || !start.command?.prompt) return { script: here(typedArgs(start)) };
  const name = start.name ?? generateName(start.harness);
  return {
    script: here(startOnlyArgs({ ...start, name })),
    then: promptScript(start, refOf(start.host, name)),
  };
}

/** What gives a started session the prompt of the typed command; undefined when that had none. */
export function promptScript(start: Start, ref: string): Script | undefined {
  const { prompt, detach, json, remove, sendFlags = [] } = start.command ?? {};
  if (!prompt) return undefined;
  const send = [
    "acpmux",
    "send",
    ref,
    ...detach ? ["--no-wait"] : [],
    ...sendFlags,
    ...json ? ["--json"] : [],
    ...prompt,
  ];
  return remove ? here(send, ["acpmux", "kill", ref, "--purge"]) : here(send);
}
