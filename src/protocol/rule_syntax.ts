/** How a permission rule is written. It is pure and small, since the config's parser loads it. */
import { didYouMean } from "../system/closest.ts";
import { clip } from "../system/inert_text.ts";
import { Failure } from "./failure.ts";
import { MAX_RULE_LENGTH } from "./limits.ts";
import { type Decision, DECISIONS } from "./vocabulary.ts";

/** One word of a command pattern: the literal texts around its wildcards. A word with none has one text. */
export type WordPattern = string[];

/** What a `Bash` rule has in its parentheses. */
export interface CommandPattern {
  /** The whole line, cut at its wildcards. */
  line: WordPattern;
  /** Its commands, each as its words. */
  commands: WordPattern[][];
  /** It is one command, with no operator, redirection or substitution. */
  simple: boolean;
  /** It ends in `:*`, which also lets its last word go on after a colon. */
  colon: boolean;
}

/** What a `Read` or `Edit` rule has in its parentheses. */
export interface PathPattern {
  /**
   * Where `names` start. `folder` is the session's, `anywhere` is any depth, and `slash` is a single leading `/`,
   * which means the session's folder but is often meant as the root.
   */
  base: "root" | "home" | "folder" | "slash" | "anywhere";
  /** Globs for one name each, or `**`. Only the first ones can be `..`. */
  names: string[];
}

/** A parsed rule. One without a `pattern` is bare, and covers all of its tool. */
export type Rule =
  & { text: string }
  & (
    | { tool: "Bash"; pattern?: CommandPattern }
    | { tool: "Read" | "Edit"; pattern?: PathPattern }
    /** The pattern is a host name in lower case, `*.NAME` or `*`. */
    | { tool: "WebFetch"; pattern?: string }
    | { tool: "WebSearch"; pattern?: undefined }
    /** The pattern is the whole `mcp__SERVER__TOOL`. */
    | { tool: "mcp"; pattern: WordPattern }
  );

/** Claude Code's tools, and the rule that covers each. */
const TOOLS = new Map<string, Exclude<Rule["tool"], "mcp">>([
  ["Bash", "Bash"],
  ...["Read", "Glob", "Grep", "LS", "NotebookRead"].map((name) => [name, "Read"] as const),
  ...["Edit", "Write", "MultiEdit", "NotebookEdit"].map((name) => [name, "Edit"] as const),
  ["WebFetch", "WebFetch"],
  ["WebSearch", "WebSearch"],
]);

/** A backslash before a star makes it literal, whatever stands before the backslash. */
const WILDCARD = /(?<!\\)\*+/;
/** More of either in one name could make a match slow. */
const MAX_GLOBS_IN_NAME = 3;
const TOKEN =
  /(?<space>[ \t]+)|(?<operator>&&|\|\||[;&|\n()`]|[<>]+&?)|(?<word>(?:'[^']*'|"(?:[^"\\]|\\[^])*"|\\[^]|[^ \t;&|\n()`<>'"\\])+)/y;

type Invalid = (at: number, why: string) => Failure;

/**
 * Parses a rule that is to have this effect.
 * @throws {Failure} `rule.invalid`, with the `position` of the fault, counted from 1.
 */
export function parseRule(text: string, decision: Decision): Rule {
  const rule = clip(text, 200);
  const invalid: Invalid = (at, why) =>
    new Failure("rule.invalid", `the rule ${JSON.stringify(rule)} is wrong at position ${at + 1}: ${why}`, {
      rule,
      position: at + 1,
    });
  if (text.length > MAX_RULE_LENGTH) throw invalid(MAX_RULE_LENGTH, "a rule ends before that");
  const control = text.search(/[^\P{Cc}\n\t]|\p{Cf}/u);
  if (control >= 0) throw invalid(control, "that is a control character, or an invisible one");
  if (text.startsWith("mcp__")) return { text, tool: "mcp", pattern: parseMcp(text, invalid) };

  const name = /^\w*/.exec(text)![0];
  const tool = TOOLS.get(name);
  if (!tool) {
    // Claude Code's Task is no misspelling of Bash.
    const meant = name === "Task" ? "" : didYouMean(name, [...TOOLS.keys()]);
    const why = `a rule begins with Bash, Edit, Read, WebFetch, WebSearch or mcp__${meant}`;
    const failure = invalid(0, why);
    throw meant || !/^\w+(\([^]*\))?$/.test(text)
      ? failure
      : failure.withFacts({ ...failure.facts, unknownTool: name });
  }
  if (text === name) return { text, tool };
  if (text[name.length] !== "(") throw invalid(name.length, `( or nothing follows ${name}`);
  if (!text.endsWith(")")) throw invalid(text.length, "the closing ) is missing");
  const inner = text.slice(name.length + 1, -1);
  const within: Invalid = (at, why) => invalid(name.length + 1 + at, why);
  if (inner.trim() === "") throw within(0, `the parentheses are empty; a bare ${name} covers everything`);
  switch (tool) {
    case "Bash":
      return { text, tool, pattern: parseCommand(inner, decision, within) };
    case "WebFetch":
      return { text, tool, pattern: parseDomain(inner, within) };
    case "WebSearch":
      throw invalid(name.length, "WebSearch takes no pattern");
    default:
      return { text, tool, pattern: parsePath(inner, within) };
  }
}

/** @throws {Failure} When one of these rules does not parse. */
export function checkRules(rules: Partial<Record<Decision, string[]>>): void {
  for (const decision of DECISIONS) for (const text of rules[decision] ?? []) parseRule(text, decision);
}

/** The rule for exactly this command line. */
export function exactLineRule(line: string): string {
  return `Bash(${line.trim().replaceAll("*", "\\*")})`;
}

/** A glob that matches just this text. */
export function escapeGlob(text: string): string {
  return text.replace(/[\\*?[\]{}]/g, "\\$&");
}

function cutAtWildcards(text: string): WordPattern {
  return text.split(WILDCARD).map((part) => part.replaceAll("\\*", "*"));
}

function parseCommand(inner: string, decision: Decision, invalid: Invalid): CommandPattern {
  const oddSpace = decision === "allow" ? -1 : inner.search(/[^\S \t\n]/);
  if (oddSpace >= 0) throw invalid(oddSpace, "that is no plain space, so the rule would never match");
  // After a word, `:*` is ` *`. After a slash or the like, the word goes on.
  const colon = /[\w'"]:\*$/.test(inner);
  const source = inner.replace(/(?<=[^\\]):\*$/, colon ? " *" : "*");
  const line = cutAtWildcards(source.trim());
  // A here-document may hold anything, and such a line is only ever compared whole.
  if (decision === "allow" && line.length === 1 && source.includes("\n")) {
    return { line, commands: [], simple: false, colon };
  }
  const commands: WordPattern[][] = [[]];
  const open: number[] = [];
  let firstOperator = -1;
  for (let at = 0; at < source.length; at = TOKEN.lastIndex) {
    TOKEN.lastIndex = at;
    const token = TOKEN.exec(source)?.groups;
    if (!token) throw invalid(at, `the ${source[at]} has no end`);
    if (token.word !== undefined) commands.at(-1)!.push(parseWord(token.word));
    if (token.operator === undefined) continue;
    if (token.operator === "(") open.push(at);
    if (token.operator === ")" && open.pop() === undefined) {
      throw invalid(at, "that ) closes nothing; give each rule by itself");
    }
    if (firstOperator < 0) firstOperator = at;
    if (/^[<>]/.test(token.operator)) commands.at(-1)!.push([token.operator]);
    else commands.push([]);
  }
  if (open.length > 0) throw invalid(open[0]!, "the ( has no end");
  if (decision === "allow" && firstOperator >= 0 && line.length > 1) {
    throw invalid(firstOperator, "an allow rule with a wildcard is for one command; give each its own rule");
  }
  return { line, commands: commands.filter((words) => words.length > 0), simple: firstOperator < 0, colon };
}

/** Removes a word's quotes. A star is a wildcard in quotes too. */
function parseWord(word: string): WordPattern {
  const unescape = (text: string, escapable: RegExp) => text.replace(escapable, "$1");
  return cutAtWildcards(
    word.replace(
      /'([^']*)'|"((?:[^"\\]|\\[^])*)"|(?:\\[^]|[^'"\\])+/g,
      (plain, single?: string, double?: string) =>
        single === undefined && double === undefined
          ? unescape(plain, /\\([^*])/g)
          // Claude Code saves a rule with its parentheses escaped.
          : unescape(single ?? double!, single === undefined ? /\\([$`"\\()])/g : /\\([()])/g),
    ),
  );
}

function parsePath(inner: string, invalid: Invalid): PathPattern {
  const stray = inner.search(/^[!\s]|\s$|^~[^/]|^\$|\), ?[A-Z]\w+\(|\) [A-Z]\w+\(/);
  if (stray >= 0) {
    throw invalid(
      stray,
      "write one path, which begins with //, ~/, ./ or a name, and has no space around it",
    );
  }
  const names: string[] = [];
  for (const { 0: name, index } of inner.replace(/^~/, ".").matchAll(/[^/]+/g)) {
    const count = (pattern: RegExp) => name.match(pattern)?.length ?? 0;
    if (count(/(?<!\\)\{/g) !== count(/(?<!\\)\}/g)) throw invalid(index, "braces close within one name");
    if (Math.max(count(/(?<!\\)\*+/g), count(/(?<!\\)\{/g)) > MAX_GLOBS_IN_NAME) {
      throw invalid(index, `one name takes ${MAX_GLOBS_IN_NAME} stars, and as many braces, at most`);
    }
    if (name === ".." && names.some((earlier) => earlier !== "..")) {
      throw invalid(index, ".. can only stand at the beginning");
    }
    if (name !== ".") names.push(name);
  }
  if (inner.startsWith("//")) return { base: "root", names };
  if (inner.startsWith("~")) return { base: "home", names };
  if (inner.startsWith("/")) return { base: "slash", names };
  // As in a .gitignore, a name by itself matches at any depth.
  const floats = inner.startsWith("**/") || !/\/.|^\.\.?\/?$/.test(inner);
  return { base: floats ? "anywhere" : "folder", names };
}

function parseDomain(inner: string, invalid: Invalid): string {
  if (!inner.startsWith("domain:")) throw invalid(0, "write WebFetch(domain:example.com)");
  const domain = inner.slice("domain:".length);
  if (domain === "*") return domain;
  const bare = domain.replace(/^\*\./, "");
  const host = /^(\[[\da-f:]+\]|[^\s/:*@?#\\]+)$/i.test(bare) ? hostOf(`http://${bare}`) : null;
  if (host === null) throw invalid("domain:".length, "a host name stands here, perhaps after *.");
  return bare === domain ? host : `*.${host}`;
}

/** The host of a URL, as a rule spells it; null when the text is no URL. */
export function hostOf(url: string): string | null {
  return URL.parse(url)?.hostname.replace(/\.+$/, "") || null;
}

function parseMcp(text: string, invalid: Invalid): WordPattern {
  const stray = text.search(/[^\w.*-]/);
  if (stray >= 0 || /^mcp__(__|$)|__$/.test(text)) {
    throw invalid(stray >= 0 ? stray : text.length, "write mcp__SERVER or mcp__SERVER__TOOL");
  }
  // Two of the agents put `_` for a dot in a name, so every request is spelled that way.
  const whole = text.slice("mcp__".length).includes("__") ? text : `${text}__*`;
  return cutAtWildcards(whole.replaceAll(".", "_"));
}
