/**
 * Rules for Gemini CLI, as a policy file. There the matching rule with the highest priority wins, whatever it says, so
 * ours are put as high as they can be while staying under all that the user denies.
 */
import { Failure } from "../../protocol/failure.ts";
import type { Rule } from "../../protocol/rule_syntax.ts";
import type { Harness } from "../harnesses.ts";
import type { AgentPlace, OwnRules, Restraints } from "./shapes.ts";
import { type Clue, lineClues, readClues, sorted } from "./clues.ts";
import { type GeminiSettings, geminiSettings } from "./gemini_settings.ts";

/** What a policy's rule applies to. */
interface Match {
  toolName: string;
  mcpName?: string;
  argsPattern?: string;
  commandPrefix?: string;
}

const FILE = "gemini-policy.toml";
const SHELL = "run_shell_command";
/** Plan mode refuses every tool but these, and must go on doing so. */
const IN_PLAN_MODE = /^(read_file|grep_search|glob|list_directory|web_fetch|google_web_search)$/;
/** A subagent's request never reaches the client, so there are no subagents while a tool that they rely on asks. */
const USED_BY_SUBAGENTS = /^(read_file|google_web_search)$/;
const NO_SUBAGENTS = '[[rule]]\ntoolName = "invoke_agent"\ndecision = "deny"\npriority = 999\n';

/** Gemini CLI's policy file, and the flags that load it beside the user's. */
export function geminiRules({ deny, ask }: Restraints, place: AgentPlace, { argv }: Harness): OwnRules {
  const matches = matchesFor([...deny, ...ask], place.cwd);
  if (matches.length === 0) return {};
  const user = geminiSettings(place, argv);
  const paths = [...user.policyPaths, `${place.dir}/${FILE}`];
  const split = paths.find((path) => path.includes(","));
  if (split) {
    const message = `gemini cannot be given the rules, because it would cut the path ${split} at its comma`;
    throw new Failure("agent.unsupported", message, { harness: "gemini" });
  }
  const rules = [
    ...matches.map((match) => askRule(match, user.lowestDenial - 1)),
    ...overAllowed(matches, user),
    ...matches.some(({ toolName }) => USED_BY_SUBAGENTS.test(toolName)) ? [NO_SUBAGENTS] : [],
  ];
  return { args: paths.map((path) => `--policy=${path}`), files: { [FILE]: sorted(rules).join("\n") } };
}

function matchesFor(rules: Rule[], cwd: string): Match[] {
  const reads = readClues(rules, cwd);
  const withClue = (toolName: string) => (clue: Clue) => ({ toolName, argsPattern: regexOf(clue) });
  return [
    // A rule for its shell needs a pattern, or else it still runs what it takes to be harmless.
    ...lineClues(rules, cwd).map(withClue(SHELL)),
    ...reads.map(withClue("read_file")),
    ...reads[0]?.length === 0 ? [{ toolName: "glob" }, { toolName: "list_directory" }] : [],
    ...rules.flatMap(wholeTools),
  ];
}

function wholeTools(rule: Rule): Match[] {
  if (rule.tool === "mcp") {
    // A `_` in a rule may stand for another character of the server's name.
    return [{ toolName: "*", mcpName: /^mcp__([a-z\d-]+)__/i.exec(rule.pattern[0]!)?.[1] ?? "*" }];
  }
  const names = {
    Bash: [],
    Read: ["grep_search", "read_many_files"],
    Edit: ["write_file", "replace"],
    WebFetch: ["web_fetch"],
    WebSearch: ["google_web_search"],
  };
  return names[rule.tool].map((toolName) => ({ toolName }));
}

/** Rules just above each allowance that outranks ours. What they match is allowed, so they lift no denial. */
function overAllowed(matches: Match[], { allowed, lowestDenial }: GeminiSettings): string[] {
  return allowed.filter(({ priority }) => priority >= lowestDenial - 1).flatMap(
    ({ tool, prefix, priority }) => {
      const ours = matches.filter(({ toolName }) => toolName === tool);
      if (prefix === undefined) return ours.map((match) => askRule(match, priority + 1));
      return tool === SHELL && ours.length > 0
        ? [askRule({ toolName: tool, commandPrefix: prefix }, priority + 1)]
        : [];
    },
  );
}

/**
 * An RE2 pattern for a tool's arguments as JSON. Quotes may stand anywhere in a shell's word. Gemini CLI drops a rule
 * without a word if its pattern repeats a group, or has over 2,048 characters.
 */
function regexOf(clue: Clue): string {
  const letter = (char: string) => /[a-z\d]/i.test(char) ? char : `\\x{${char.codePointAt(0)!.toString(16)}}`;
  const texts = clue.map((text) =>
    [...text].map((char, at) =>
      char !== " " ? letter(char) : at > 0 && at === text.length - 1 ? "\\b" : "[ \\\\t]+"
    )
      .join(`["'\\\\]*`)
  );
  // The brace and the names of the arguments are not the model's text.
  return `(?is)"(?:command|dir_path|file_path)":"[^\\x00]*${texts.join("[^\\x00]*")}`;
}

/** JSON's strings and lists are also TOML's, apart from the one character that TOML wants escaped. */
function askRule(match: Match, priority: number): string {
  const modes = IN_PLAN_MODE.test(match.toolName) ? {} : { modes: ["default", "autoEdit", "yolo"] };
  const fields = { ...match, ...modes, decision: "ask_user", priority: Math.max(priority, 0) };
  const lines = Object.entries(fields).map(([name, value]) => `${name} = ${JSON.stringify(value)}\n`);
  return `[[rule]]\n${lines.join("").replaceAll("\x7f", "\\u007f")}`;
}
