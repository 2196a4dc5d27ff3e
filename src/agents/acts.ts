/** What a permission request would do, in the terms of the rules, however its agent words it. */
import { isObject } from "../protocol/vocabulary.ts";
import { blockText, objectsIn, textIn, toolCommand, toolPaths } from "../transcript/content.ts";
import { namedPaths } from "../transcript/named_paths.ts";
import { lacksDiffs } from "../transcript/requested_call.ts";
import type { Update } from "../transcript/updates.ts";

/** An act. What a request does not tell is empty, and no pattern allows that. */
export type Act =
  /** `dir` is where the line runs, if the request says. */
  | { tool: "Bash"; line: string; dir?: string }
  /** Unless it is `complete`, it may touch files that it does not name. */
  | { tool: "Read" | "Edit"; paths: string[]; complete: boolean }
  | { tool: "WebFetch"; urls: string[] }
  | { tool: "WebSearch" }
  /** `names` are the ways to spell the tool as `mcp__SERVER__TOOL`: more than one if the agent's wording is ambiguous. */
  | { tool: "mcp"; names: string[] }
  /** A tool that is not recognised, and might be an MCP server's or touch these files. */
  | { tool: "unknown"; paths: string[] }
  /** Something that no rule is about, such as leaving plan mode. */
  | { tool: "none" };

type Input = Record<string, unknown>;

const FOLDER_FIELDS = ["cwd", "workdir", "dir_path", "directory"];

/** Each agent's wording. Where one returns nothing, ACP's kinds say enough. */
const READERS = new Map<string, (toolCall: Update, input: Input, servers: string[]) => Act | undefined>([
  ["claude", claudeAct],
  ["codex", codexAct],
  ["gemini", geminiAct],
  ["opencode", opencodeAct],
]);

/** The act of a request's tool call. `servers` are the names of the session's MCP servers. */
export function actOf(toolCall: Update, harness: string, servers: string[] = []): Act {
  const input = isObject(toolCall.rawInput) ? toolCall.rawInput : {};
  return READERS.get(harness)?.(toolCall, input, servers) ?? actByKind(toolCall, input);
}

function actByKind(toolCall: Update, input: Input): Act {
  switch (toolCall.kind) {
    case "execute":
      return command(toolCommand(toolCall), FOLDER_FIELDS.map((name) => textIn(input[name])).find(Boolean));
    case "edit":
    case "delete":
    case "move":
      return onFiles("Edit", namedPaths(toolCall));
    case "read":
    case "search":
      return onFiles("Read", namedPaths(toolCall));
    case "fetch":
      return typeof input.query === "string" && input.url === undefined
        ? { tool: "WebSearch" }
        : { tool: "WebFetch", urls: [textIn(input.url)].filter(Boolean) };
    case "think":
    case "switch_mode":
      return { tool: "none" };
    default: {
      const title = textIn(toolCall.title);
      return /^mcp__[\w.-]+__[\w.-]+$/.test(title)
        ? { tool: "mcp", names: [mcpSpelling(title)] }
        : { tool: "unknown", paths: namedPaths(toolCall) };
    }
  }
}

function command(line: string, dir?: string): Act {
  return { tool: "Bash", line, ...dir && { dir } };
}

function onFiles(tool: "Read" | "Edit", paths: string[]): Act {
  return { tool, paths, complete: paths.length > 0 };
}

/** Claude Code and opencode put `_` for any other character in a name, so that is the one spelling that all four share. */
function mcpSpelling(name: string): string {
  return name.replace(/[^\w-]/g, "_");
}

function mcpTool(server: unknown, tool: unknown): Act | undefined {
  if (typeof server !== "string" || typeof tool !== "string") return undefined;
  return { tool: "mcp", names: [mcpSpelling(`mcp__${server}__${tool}`)] };
}

/** Claude Code names its tool, and the input is the model's own. */
function claudeAct(toolCall: Update, input: Input): Act | undefined {
  const name = textIn(toolCall.name);
  if (name.startsWith("mcp__")) return { tool: "mcp", names: [mcpSpelling(name)] };
  if (name === "Grep") return onFiles("Read", [textIn(input.path ?? input.file_path) || "."]);
  // Monitor runs a command in the background, under the kind `other`.
  const runs = toolCall.kind === "execute" || name === "Monitor" && input.command !== undefined;
  return runs ? command(textIn(input.command)) : undefined;
}

function codexAct(toolCall: Update, input: Input): Act | undefined {
  // An MCP call has the kind `execute`, or `other` when it is asked about in a form. Its arguments are a level down.
  const mcp = mcpTool(input.server, input.tool);
  if (mcp) return mcp;
  if (toolCall.kind === "edit") {
    // A move's destination is only in its diff, and a diff that is large or has no hunks is left out.
    const paths = namedPaths(toolCall);
    return { tool: "Edit", paths, complete: paths.length > 0 && !lacksDiffs(toolCall) };
  }
  // The title of any other approval is an MCP server's text.
  if (input.serverName !== undefined || toolCall.kind === "other") {
    return { tool: "unknown", paths: toolPaths(toolCall) };
  }
  if (toolCall.kind !== "execute") return undefined;
  // A command that already runs asks to reach a host.
  if (typeof input.url === "string") return { tool: "WebFetch", urls: [input.url] };
  // What is typed into a running program is not the command that started it.
  const line = toolCall.name === "write_stdin" ? "" : unquoteScript(toolCommand(toolCall));
  return command(line, textIn(input.cwd));
}

const QUOTED_PIECE = /'([^']*)'|"((?:[^"\\]|\\[^])*)"|([\w@%+=:,./-])/g;

/**
 * Codex's adapter takes `bash -lc` off a line, but takes the quotes off the script only if they are of one kind. Codex
 * mixes the two kinds when a script has characters that rule out each, so a single word that has such characters is
 * still in its quotes: had it been the script itself, it would have been quoted once more.
 */
function unquoteScript(text: string): string {
  if (!text.includes("'") || !/[$`!^]/.test(text) || text.replace(QUOTED_PIECE, "") !== "") return text;
  return text.replace(
    QUOTED_PIECE,
    (plain, single?: string, double?: string) => single ?? double?.replace(/\\([$`"\\])/g, "$1") ?? plain,
  );
}

/** Gemini CLI sends no input. An MCP tool's title may be the model's `command` argument, so only `_meta` tells. */
function geminiAct(toolCall: Update): Act | undefined {
  const own = isObject(toolCall._meta) ? toolCall._meta["gemini-cli"] : undefined;
  if (isObject(own) && isObject(own.mcp)) return mcpTool(own.mcp.server_name, own.mcp.tool_name);
  const title = textIn(toolCall.title);
  const isTool = (name: string) => textIn(toolCall.toolCallId).startsWith(`${name}__`);
  switch (toolCall.kind) {
    case "execute":
      return geminiCommand(title, blockText(objectsIn(toolCall.content)[0]?.content));
    case "search":
      if (isTool("grep_search")) return onFiles("Read", geminiSearched(title));
      return isTool("google_web_search") ? { tool: "WebSearch" } : undefined;
    case "fetch":
      return { tool: "WebFetch", urls: geminiUrls(title) };
    case "other":
      return isTool("enter_plan_mode") || isTool("exit_plan_mode")
        ? { tool: "none" }
        : { tool: "unknown", paths: toolPaths(toolCall) };
  }
}

/** The note is `[in FOLDER] (DESCRIPTION)`. The model writes both, so the folder is known only if it ends in one place. */
function geminiCommand(line: string, note: string): Act {
  if (note.startsWith("[current working directory ")) return command(line);
  const ends = [...note.replace(/(?<=[\])]) \[background\]$/, "").matchAll(/\](?= \(|$)/g)];
  const known = note.startsWith("[in ") && ends.length === 1;
  return known ? command(line, note.slice("[in ".length, ends[0]!.index)) : command("");
}

/** The title is `'PATTERN' in GLOB within FOLDER`. The folder is known only if no part could pass for the next. */
function geminiSearched(title: string): string[] {
  const parts = /^'[^']*'(?: in [^\s']+)?(?: within ([\w./-]+))?$/.exec(title);
  const folder = parts?.[1] ?? ".";
  // A long path is shortened.
  return parts && !folder.includes("...") ? [folder] : [];
}

/**
 * Gemini CLI fetches every URL in a prompt, and shows the prompt cut to 100 characters. A title that shows a `url`
 * argument instead says nothing, as the prompt may be used all the same.
 */
function geminiUrls(title: string): string[] {
  const prompt = /^Processing URLs and instructions from prompt: "([^]*)"$/.exec(title)?.[1] ?? "";
  const cut = prompt.length >= 100 && prompt.endsWith("...");
  return cut ? [] : prompt.split(/\s+/).filter((word) => word.includes("://"));
}

/** opencode's input is its own account of the call, and is empty for a read and for an MCP tool. */
function opencodeAct(toolCall: Update, input: Input, servers: string[]): Act | undefined {
  const { kind } = toolCall;
  const [title, paths] = [textIn(toolCall.title), toolPaths(toolCall)];
  if (kind === "execute") return command(textIn(input.command), paths[0]);
  if (kind === "edit") return onFiles("Edit", paths);
  if (kind === "read") return onFiles("Read", paths);
  if (Object.keys(input).length === 0 && title.includes("_")) return opencodeMcpTool(title, servers);
  if (kind === "search") return onFiles("Read", [textIn(input.path) || "."]);
  if (kind !== "other") return undefined;
  // It asks before it leaves its folder, and then once more if that is for a command or an edit.
  if (Array.isArray(input.directories)) return command(textIn(input.command));
  if (typeof input.parentDir === "string") return onFiles("Read", [textIn(input.filepath)].filter(Boolean));
  return typeof input.query === "string" ? { tool: "WebSearch" } : { tool: "unknown", paths };
}

/** The name is `SERVER_TOOL`, and either part may have `_` in it. */
function opencodeMcpTool(name: string, servers: string[]): Act {
  const cuts = [...name.matchAll(/(?<=.)_(?=.)/g)].map(({ index }) => index);
  const known = cuts.filter((at) => servers.map(mcpSpelling).includes(name.slice(0, at)));
  const names = (known.length > 0 ? known : cuts).map((at) =>
    `mcp__${name.slice(0, at)}__${name.slice(at + 1)}`
  );
  return names.length > 0 ? { tool: "mcp", names } : { tool: "unknown", paths: [] };
}
