/**
 * Rules for opencode, which already asks about every edit and command. There the last matching entry wins, and ours
 * come last, so whatever the user denies is said again after them.
 */
import type { Rule } from "../../protocol/rule_syntax.ts";
import type { AgentPlace, OwnRules, Restraints } from "./shapes.ts";
import { globsOf, readClues, sorted } from "./clues.ts";
import { type Entry, opencodeEntries } from "./opencode_settings.ts";
import { parseSettings } from "./user_settings.ts";

/** With longer lists than this it asks about every MCP tool, or every read, since a variable has a limit on its size. */
const MAX_LIST_BYTES = 10_000;
const fits = (list: string[]) => new Blob(list).size + 8 * list.length <= MAX_LIST_BYTES;

/** opencode's `OPENCODE_PERMISSION`. */
export function opencodeRules({ deny, ask }: Restraints, place: AgentPlace): OwnRules {
  const asked = askedFor([...deny, ...ask], place.cwd);
  if (asked.length === 0) return {};
  const user = opencodeEntries(place);
  const permission = parseSettings(place.env.OPENCODE_PERMISSION ?? "");
  const entries = [
    ...asked.flatMap(([tool, patterns]) => keepingDenials(tool, patterns, user)),
    // A subagent's request never reaches the client, and its turn would wait for ever.
    { tool: "task", pattern: "*", action: "deny" },
  ];
  const tables = new Map<string, Map<string, string>>();
  for (const { tool, pattern, action } of entries) {
    const table = tables.get(tool) ?? new Map();
    // What is said again must move to the end.
    tables.delete(tool);
    table.delete(pattern);
    tables.set(tool, table.set(pattern, action));
  }
  // A key of the user's would keep its place and lose its value. With ` *` it is a new key for the same tool.
  const added = [...tables].map(([tool, table]) => [`${tool} *`, Object.fromEntries(table)]);
  return { env: { OPENCODE_PERMISSION: JSON.stringify({ ...permission, ...Object.fromEntries(added) }) } };
}

/** The tools to ask about, each with the patterns of what it is used on. */
function askedFor(rules: Rule[], cwd: string): [tool: string, patterns: string[]][] {
  const reads = readClues(rules, cwd);
  const mcp = sorted(
    rules.flatMap(({ tool, pattern }) =>
      tool === "mcp" ? pattern.join("*").slice("mcp__".length).replace("__", "_") : []
    ),
  );
  const globs = reads.flatMap(globsOf);
  const whole = [
    ...fits(mcp) ? mcp : ["*_*"],
    ...reads.length > 0 ? ["grep"] : [],
    ...reads[0]?.length === 0 ? ["glob", "list"] : [],
    ...rules.some(({ tool }) => tool === "WebFetch") ? ["webfetch"] : [],
    ...rules.some(({ tool }) => tool === "WebSearch") ? ["websearch"] : [],
  ];
  return [
    ...whole.map((tool): [string, string[]] => [tool, ["*"]]),
    ...reads.length > 0 ? [["read", fits(globs) ? globs : ["*"]] satisfies [string, string[]]] : [],
  ];
}

/** Entries that ask about a tool, followed by the user's from their first denial on, with each allowance as a question. */
function keepingDenials(tool: string, patterns: string[], user: Entry[]): Entry[] {
  const own = user.flatMap((entry): Entry[] => {
    if (covers(entry.tool, tool)) return [{ ...entry, tool }];
    // Two names with wildcards may share tools though neither covers the other.
    const overlaps = entry.action === "deny" && tool.includes("*") && entry.tool.includes("*");
    return covers(tool, entry.tool) || overlaps ? [entry] : [];
  });
  const inForce = own.slice(
    Math.max(0, own.findLastIndex((entry) => entry.tool === tool && entry.pattern === "*")),
  );
  const firstDenial = inForce.findIndex(({ action }) => action === "deny");
  return [
    ...patterns.map((pattern) => ({ tool, pattern, action: "ask" })),
    ...inForce.slice(firstDenial < 0 ? Infinity : firstDenial)
      .map((entry) => ({ ...entry, action: entry.action === "deny" ? "deny" : "ask" })),
  ];
}

/** Whether a glob matches a text. It never backtracks, since a repository may have written the glob. */
function covers(glob: string, text: string): boolean {
  let ends = [0];
  for (const char of glob) {
    ends = char === "*"
      ? Array.from({ length: text.length + 1 - ends[0]! }, (_, step) => ends[0]! + step)
      : ends.filter((at) => at < text.length && (char === "?" || text[at] === char)).map((at) => at + 1);
    if (ends.length === 0) return false;
  }
  return ends.includes(text.length);
}
