/** What a start's flags read from files and from stdin. */
import { parse, type ParseError, printParseErrorCode } from "jsonc-parser";
import * as z from "zod";
import { mcpServers, toAcpServers, uncarriedKeys } from "../../../config/mcp_servers.ts";
import { readConfigText } from "../../../config/parse_config.ts";
import { Failure, messageOf } from "../../../protocol/failure.ts";
import type { Start } from "../../../protocol/methods.ts";
import { describeIssue, environment, jsonObject } from "../../../protocol/shapes.ts";
import { isObject } from "../../../protocol/vocabulary.ts";
import { entryAt, expandHome, isFolder } from "../../../system/paths.ts";
import { acpmux } from "../../../system/shell_words.ts";
import { statIfPresent } from "../../../system/strict_paths.ts";
import { badArgument } from "../../framework/command.ts";
import type { Context } from "../../framework/context.ts";
import { readText } from "../turn/prompt_input.ts";

type Servers = Record<string, unknown>[];

/** `${NAME}` or `${NAME:-default}`, as Claude Code reads them in the same file. */
const VARIABLE = /\$\{(\w+)(?::-([^{}]*))?\}/g;
const secrets = z.object({
  env: environment.optional(),
  mcpServers: jsonObject.array().optional(),
  systemPrompt: z.string().optional(),
});

/** The part of a start that comes from files. The folders of a local start are checked on the way. */
export async function readStartFiles(
  context: Context,
  flags: { host?: string; mcp: string[]; "add-dir": string[]; "secrets-from-stdin": boolean },
): Promise<Start> {
  const located = (path: string) => expandHome(context.path(path), context.home.user);
  const missing = flags["add-dir"].find((folder) => flags.host === undefined && !isFolder(located(folder)));
  if (missing !== undefined) throw badArgument(`--add-dir ${missing} is not a folder`);
  if (flags["secrets-from-stdin"]) {
    const given = secrets.safeParse(parse(await readText(context.io.stdin, "stdin"))).data;
    if (!given) throw badArgument("--secrets-from-stdin takes the file that a suggested command names");
    return { ...given, storeEnv: true, command: { verb: "new", secretsFromStdin: true } };
  }
  const mcp = flags.mcp.map((value) => value.startsWith("{") ? value : located(value));
  const byName = new Map<unknown, Servers[number]>();
  for (const source of mcp) {
    for (const server of await serversIn(context, source)) byName.set(server.name, server);
  }
  // A pipe cannot be read again by a suggested command.
  return {
    mcpServers: [...byName.values()],
    command: { verb: "new", mcp: mcp.some(isPipe) ? undefined : mcp },
  };
}

function isPipe(source: string): boolean {
  return !source.startsWith("{") && !!statIfPresent(source)?.isFifo;
}

async function readPipe(path: string): Promise<string> {
  using pipe = await Deno.open(path);
  return await readText(pipe, path);
}

/** The servers in a file, or in JSON that stands for one. */
async function serversIn(context: Context, source: string): Promise<Servers> {
  const inline = source.startsWith("{");
  const where = inline ? "the JSON of --mcp" : source;
  // No message quotes the text, which has secrets.
  const invalid = (why: string) => new Failure("mcp.invalid", why, { try: acpmux("new", "--help") });
  if (!inline && !entryAt(source)) throw invalid(`cannot read ${source}: there is no such file`);
  const errors: ParseError[] = [];
  let text: string, listed: unknown;
  try {
    text = inline ? source : isPipe(source) ? await readPipe(source) : readConfigText(source);
    listed = parse(text, errors, { allowTrailingComma: true })?.mcpServers;
    if (!inline) listed = expand(listed, (name) => context.io.env(name));
  } catch (error) {
    throw invalid(error instanceof Failure ? error.message : `${where}: ${messageOf(error)}`);
  }
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split(/\r\n?|\n/).length;
    throw invalid(
      `${where}, line ${line}: ${
        printParseErrorCode(errors[0].error).replace(/\B[A-Z]/g, " $&").toLowerCase()
      }`,
    );
  }
  // A suggested command spells the servers as ACP lists them.
  if (
    Array.isArray(listed) && listed.every((server) => isObject(server) && typeof server.name === "string")
  ) return listed;
  if (!isObject(listed)) throw invalid(`${where} has no "mcpServers" object`);
  const { data, error } = mcpServers.safeParse(listed);
  if (!data) throw invalid(`${where}: mcpServers.${describeIssue(error)}`);
  const uncarried = uncarriedKeys(data);
  if (uncarried.length > 0) {
    context.notice(`ACP has no place for ${uncarried.join(", ")} in ${where}, so the agent goes without`);
  }
  return toAcpServers(data);
}

function expand(value: unknown, variable: (name: string) => string | undefined): unknown {
  if (Array.isArray(value)) return value.map((item) => expand(item, variable));
  if (isObject(value)) {
    return value.disabled
      ? value
      : Object.fromEntries(Object.entries(value).map(([key, item]) => [key, expand(item, variable)]));
  }
  if (typeof value !== "string") return value;
  return value.replace(VARIABLE, (_, name: string, fallback?: string) => {
    const found = fallback === undefined ? variable(name) : variable(name) || fallback;
    if (found === undefined) throw new Error(`it uses \${${name}}, which is not set`);
    return found;
  });
}
