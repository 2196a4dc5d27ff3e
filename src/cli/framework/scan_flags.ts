import {
  AliasNotFoundError,
  buildApplication,
  buildCommand,
  FlagNotFoundError,
  run,
  text_en,
  UnsatisfiedFlagError,
} from "@stricli/core";
import { messageOf } from "../../protocol/failure.ts";
import { didYouMean } from "../../system/closest.ts";
import { badArgument, type Command } from "./command.ts";

type Scanned = { given: Record<string, unknown>; args: string[] };

/** Separates a command's flags from its arguments, with stricli. */
export async function scanFlags(command: Command, inputs: string[]): Promise<Scanned> {
  const declared = Object.entries(command.flags);
  const flags = declared.map(([name, { brief, value, repeat }]) => [
    name,
    value
      ? { kind: "parsed", parse: String, brief, optional: true, variadic: !!repeat }
      : { kind: "boolean", brief, optional: true },
  ]);
  let scanned: Scanned | undefined;
  let fault: unknown;
  const target = buildCommand<Record<string, unknown>, string[]>({
    docs: { brief: command.brief },
    parameters: {
      flags: Object.fromEntries(flags),
      aliases: Object.fromEntries(declared.flatMap(([name, { short }]) => short ? [[short, name]] : [])),
      positional: { kind: "array", parameter: { brief: "", parse: String } },
    },
    func: (given, ...args) => void (scanned = { given, args }),
  });
  const exceptionWhileParsingArguments = (error: unknown) => String(fault ??= error);
  const application = buildApplication(target, {
    name: "acpmux",
    scanner: { allowArgumentEscapeSequence: true },
    localization: { text: { ...text_en, exceptionWhileParsingArguments } },
  }, {});
  const silent = { write() {} };
  await run(application, inputs, { process: { stdout: silent, stderr: silent } });
  if (scanned) return scanned;

  if (fault instanceof UnsatisfiedFlagError) throw badArgument(`--${fault.externalFlagName} needs a value`);
  if (fault instanceof AliasNotFoundError) {
    throw badArgument(`there is no flag -${fault.input}; words after -- are never flags`);
  }
  if (!(fault instanceof FlagNotFoundError)) {
    throw badArgument(messageOf(fault).replace(/^./, (first) => first.toLowerCase()));
  }
  if (fault.input === "host" && command.args[0]?.name === "SESSION") {
    throw badArgument("there is no flag --host here; a session on a host is HOST/NAME");
  }
  const names = [...declared.map(([name]) => `--${name}`), "--json", "--help"];
  throw badArgument(`there is no flag --${fault.input}${didYouMean(`--${fault.input}`, names)}`);
}
