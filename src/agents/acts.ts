/** What a permission request would do, in the terms of the rules, however its agent words it. */
import { isObject } from "../protocol/vocabulary.ts";
import { textIn, toolCommand } from "../transcript/content.ts";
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

const FOLDER_FIELDS = ["cwd", "workdir", "dir_path", "directory"];

/** The act of a request's tool call. */
export function actOf(toolCall: Update, harness: string): Act {
  const input = isObject(toolCall.rawInput) ? toolCall.rawInput : {};
  const mcp = /^mcp__[\w.-]+__[\w.-]+$/.exec(textIn(toolCall.title));
  const line = toolCommand(toolCall);
  const paths = namedPaths(toolCall);
  switch (toolCall.kind) {
    case "execute":
      return { tool: "Bash", line, dir: FOLDER_FIELDS.map((name) => textIn(input[name])).find(Boolean) };
    case "edit":
    case "delete":
    case "move":
      // Codex names a move's destination only in its diff, and leaves out a diff that is large or has no hunks.
      return {
        tool: "Edit",
        paths,
        complete: paths.length > 0 && !(harness === "codex" && lacksDiffs(toolCall)),
      };
    case "read":
    case "search":
      return { tool: "Read", paths, complete: paths.length > 0 };
    case "fetch":
      return typeof input.query === "string" && input.url === undefined
        ? { tool: "WebSearch" }
        : { tool: "WebFetch", urls: [textIn(input.url)].filter(Boolean) };
    case "think":
    case "switch_mode":
      return { tool: "none" };
    default:
      return mcp ? { tool: "mcp", names: [mcp[0]] } : { tool: "unknown", paths };
  }
}
