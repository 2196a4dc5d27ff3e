/** Takes a command line apart into all that it would run and redirect. It runs nothing. */
import {
  type AndOr,
  type Command as Parsed,
  forEachChild,
  parse,
  type Redirection,
  type SyntaxNode,
} from "unbash";
import type { Act } from "../agents/acts.ts";
import { MAX_JUDGED_LINE } from "../protocol/limits.ts";
import { absolute, expandHome } from "../system/paths.ts";
import type { Command, CommandLine, ReadAct } from "./command_line.ts";
import { type Folders, foldersAfterCd, isWithinSession, type Place, unionOf } from "./folders.ts";
import { innerCommands } from "./inner_commands.ts";
import { evaluatesText, isIrregularCommand, isIrregularSyntax } from "./irregular.ts";
import { programName } from "./programs.ts";
import { documentOf, hasKnownName, isPlain, type Word, wordsOf } from "./words.ts";

/** What a part of a line inherits from the parts around it. */
interface Context {
  needsRule: boolean;
  fed: boolean;
  depth: number;
}

const LIMITS = { commands: 1000, words: 5000, depth: 16, moves: 32 };
const SYSTEM_SHELL = /^((\/usr(\/local)?|\/opt\/homebrew)?\/bin\/)?(ba|da|z)?sh$/;
const EVALUATED_VARIABLE = /^(PS[0-4]|BASH_ENV|ENV|PROMPT_COMMAND)\+?=[^]*[$`]/;
const HARMLESS_FILE = /^\/dev\/(null|stdout|stderr|stdin|fd\/[012])$/;
const COUNT_ONLY = /^(-[nc] ?[+-]?\d+|-\d+|--(lines|bytes)[= ][+-]?\d+)?$/;

/** Takes an act's command line apart, if it has one. */
export function readAct(act: Act, place: Place): ReadAct {
  return act.tool === "Bash" ? { ...act, line: readCommandLine(act.line, place, act.dir) } : act;
}

function readCommandLine(written: string, place: Place, dir = "."): CommandLine {
  // The parser is slow on substitutions that nest very deep.
  const tooLarge = written.length > MAX_JUDGED_LINE ||
    written.split(/[$<>][({]/, LIMITS.commands + 1).length > LIMITS.commands;
  const text = tooLarge ? written : withoutLoginShell(written);
  const reader = new LineReader(text.trim(), place, [absolute(expandHome(dir, place.userHome), place.cwd)]);
  if (tooLarge) reader.line.unknown = "it is too large to look into";
  else if (written.trim() === "") reader.line.unknown = "the request names no command";
  else reader.read(text);
  return reader.line;
}

/** The line that `SHELL -c LINE` runs, if these words are just that. */
function lineOfShell([shell, flag, line, ...rest]: Word[]): string | undefined {
  const fits = line && rest.length === 0 && [shell!, flag!, line].every(isPlain) &&
    SYSTEM_SHELL.test(shell!.text) && /^-(c|lc|cl)$/.test(flag!.text);
  return fits ? line.text : undefined;
}

function withoutLoginShell(text: string): string {
  if (!/^\s*\S*sh -lc /.test(text)) return text;
  const { commands: [first, ...others], errors } = parse(text);
  const node = first?.command;
  if (errors?.length || others.length > 0 || first?.background || node?.type !== "Command") return text;
  const words = [node.name, ...node.suffix].flatMap((word) => word?.type === "Word" ? wordsOf(word) : []);
  return node.prefix.length === 0 && node.suffix.length === 2 && lineOfShell(words) || text;
}

class LineReader {
  readonly line: CommandLine;
  /** Where the shell is if the latest command was a `cd` that has worked. */
  #afterCd?: Folders;
  /** Quoted text looks like a substitution, and an irregular part could evaluate it. */
  #quotesCode = false;
  #words = 0;
  #moves = 0;

  constructor(text: string, private readonly place: Place, private folders: Folders) {
    this.line = { text, commands: [], redirects: [], irregular: false };
  }

  read(text: string): void {
    try {
      this.#script(text, { needsRule: true, fed: false, depth: 0 });
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      this.line.unknown ??= "it is too large to look into";
    }
    if (/\b(HOME|PWD)=/.test(text) && /\$\{?(HOME|PWD)\b/.test(text.replace(/\b\w+=\S*/g, ""))) {
      this.line.unknown ??= "it gives HOME or PWD another value";
    }
    if (this.line.irregular && this.#quotesCode) this.line.unknown ??= "it may evaluate quoted text";
  }

  #script(text: string, context: Context): void {
    // A shell drops a NUL or ends the line there, and the parser does neither.
    if (text.includes("\0")) this.line.unknown ??= "it has a NUL character";
    this.#visit(parse(text), context);
  }

  #visit(node: SyntaxNode, context: Context): void {
    const children = (inner = context) => forEachChild(node, (child) => this.#visit(child, inner));
    this.line.irregular ||= isIrregularSyntax(node);
    if (evaluatesText(node)) this.line.unknown ??= "it may evaluate text as a command";
    switch (node.type) {
      case "Script":
        if (node.errors?.length) this.line.unknown ??= `it has a syntax error (${node.errors[0]!.message})`;
        return children();
      case "Command":
        children();
        return this.#simpleCommand(node, context);
      case "AndOr":
        return this.#chain(node, context);
      case "Pipeline": {
        const lastWorker = node.commands.findLastIndex((part, at) => at === 0 || !isTrimmer(part));
        for (const [at, part] of node.commands.entries()) {
          this.#visit(part, { ...context, fed: context.fed || at > 0 });
          // A command is listed after the substitutions in it.
          if (at > lastWorker) this.line.commands.at(-1)!.needsRule = false;
        }
        return;
      }
      case "Redirected":
        // A redirection is made before the commands that it is for.
        for (const redirect of node.redirects) this.#visit(redirect, context);
        return this.#visit(node.command, { ...context, fed: context.fed || node.redirects.some(isInput) });
      case "Redirect":
        children();
        return this.#redirect(node, context);
      case "Subshell":
      case "CommandExpansion":
      case "ProcessSubstitution": {
        const { folders } = this;
        if (node.type !== "Subshell" && !node.script) this.line.unknown ??= "it nests too deep";
        const needsRule = context.needsRule &&
          (node.type !== "CommandExpansion" || documentOf(node) === undefined);
        children({ ...context, needsRule, fed: context.fed || node.type === "ProcessSubstitution" });
        // `${ command; }` runs in this very shell.
        if (node.type === "Subshell" || !node.text.startsWith("${")) this.folders = folders;
        return;
      }
      case "For":
      case "While":
      case "Select":
      case "ArithmeticFor":
      case "Function":
        return this.#repeated(children);
      case "Word":
        this.#quotesCode ||= wordsOf(node).some(({ text, open }) => !open && /\$\(|`/.test(text));
        return children();
      default:
        return children();
    }
  }

  /** After `cd x &&` the shell is surely in `x`. After anything else it may be wherever it has been. */
  #chain({ commands, operators }: AndOr, context: Context): void {
    let everywhere = this.folders;
    let unbroken = true;
    for (const [at, part] of commands.entries()) {
      this.#visit(part, context);
      everywhere = unionOf(everywhere, this.folders);
      unbroken &&= operators[at] === "&&";
      if (!unbroken) this.folders = everywhere;
      else if (part.type === "Command" && this.#afterCd) this.folders = this.#afterCd;
    }
  }

  /** Reads a body that may run many times. If it moves the shell, nobody knows where its parts run. */
  #repeated(readBody: () => void): void {
    const { folders, line: { commands, redirects } } = this;
    const before = [commands.length, redirects.length];
    readBody();
    if (String(this.folders) === String(folders)) return;
    this.folders = null;
    for (const part of [...commands.slice(before[0]), ...redirects.slice(before[1])]) part.folders = null;
    this.line.irregular = true;
  }

  #redirect({ operator, target }: Extract<Redirection, { type: "Redirect" }>, { needsRule }: Context): void {
    for (const word of target ? wordsOf(target) : []) {
      const copiesDescriptor = operator.endsWith("&") && /^(\d+-?|-)$/.test(word.text);
      if (isPlain(word) && (copiesDescriptor || HARMLESS_FILE.test(word.text))) continue;
      if (target?.parts?.length === 1 && target.parts[0]!.type === "ProcessSubstitution") continue;
      const tools = operator === "<>"
        ? ["Read", "Edit"] as const
        : [operator[0] === "<" ? "Read" : "Edit"] as const;
      for (const tool of tools) this.line.redirects.push({ tool, word, folders: this.folders, needsRule });
    }
  }

  #simpleCommand(node: Parsed, context: Context): void {
    const assignments = node.prefix.flatMap((part) => part.type === "Assignment" ? wordsIn(part) : []);
    const words = [...node.name ? wordsOf(node.name) : [], ...node.args.flatMap(wordsIn)];
    const input = node.redirects.flatMap((redirect) =>
      redirect.type === "HereDoc"
        ? redirect.body.text
        : redirect.type === "HereString"
        ? redirect.target?.value ?? ""
        : []
    );
    this.#afterCd = undefined;
    this.#run(assignments, words, input, { ...context, fed: context.fed || node.redirects.some(isInput) });
  }

  #run(assignments: Word[], words: Word[], input: string[], context: Context): void {
    const { line } = this;
    if (
      context.depth > LIMITS.depth || line.commands.length >= LIMITS.commands ||
      (this.#words += words.length) > LIMITS.words
    ) {
      throw new RangeError("The line is past a limit");
    }
    const command = {
      assignments,
      words,
      folders: this.folders,
      needsRule: context.needsRule,
      fed: context.fed,
    };
    line.commands.push(command);
    if (
      [...assignments, ...words[0]?.text === "export" ? words : []].some(({ text }) =>
        EVALUATED_VARIABLE.test(text)
      )
    ) {
      line.unknown ??= "it sets a variable that the shell evaluates";
    }
    const [program] = words;
    if (!program || !hasKnownName(program)) {
      if (program) line.unknown ??= `the shell has yet to say what ${program.text} is`;
      else if (assignments.length === 0) line.commands.pop();
      return;
    }
    line.irregular ||= isIrregularCommand(words);
    const deeper = { ...context, depth: context.depth + 1 };
    const wrapped = assignments.length === 0 ? lineOfShell(words) : undefined;
    if (wrapped !== undefined) {
      command.needsRule = false;
      return this.#inChild(() => this.#script(wrapped, deeper));
    }
    if (/^(cd|pushd|popd)$/.test(program.text)) return this.#changeFolder(command);
    for (const inner of innerCommands(words)) {
      const covered = { ...deeper, needsRule: false };
      if ("words" in inner) {
        const { folders } = this;
        if (inner.elsewhere) this.folders = null;
        this.#run(inner.assignments, inner.words, input, inner.needsRule ? deeper : covered);
        if (inner.elsewhere) this.folders = folders;
      } else if ("line" in inner) {
        if (inner.line.open) {
          line.unknown ??= `${programName(program.text)} runs text that is made on the way`;
        }
        this.#script(inner.line.text, covered);
      } else {
        line.unknown ??= inner.unknown;
        if (inner.readsInput) { for (const text of input) this.#script(text, covered); }
      }
    }
    this.#afterCd = undefined;
  }

  #inChild(read: () => void): void {
    const { folders } = this;
    read();
    [this.folders, this.#afterCd] = [folders, undefined];
  }

  #changeFolder(command: Command): void {
    const { assignments, words: [program, target, ...rest] } = command;
    const plain = program!.text === "cd" && assignments.length === 0 && target && isPlain(target) &&
      rest.length === 0;
    const after = plain && ++this.#moves <= LIMITS.moves
      ? foldersAfterCd(this.folders, target.text, this.place)
      : null;
    if (after?.every((folder) => isWithinSession(folder, this.place))) command.needsRule = false;
    [this.#afterCd, this.folders] = [after, unionOf(this.folders, after)];
  }
}

function wordsIn(node: Parsed["args"][number]): Word[] {
  if (node.type === "Word") return wordsOf(node);
  const value = node.value.type === "Word" && !node.index && !node.append ? wordsOf(node.value) : [];
  const prefix = `${node.name}=`;
  return value.length === 1 && isPlain(value[0]!)
    ? [{ text: prefix + value[0]!.text }]
    : [{ text: node.text, open: { kind: "one", prefix: node.name, suffix: "" } }];
}

function isInput(node: Redirection): boolean {
  return node.operator[0] === "<" && !(node.type === "Redirect" && node.target?.text === "/dev/null");
}

/** Whether a command is a `head` or `tail` that only shortens what it is fed. */
function isTrimmer(node: SyntaxNode): boolean {
  return node.type === "Command" && /^(head|tail)$/.test(node.name?.text ?? "") && node.prefix.length === 0 &&
    COUNT_ONLY.test(node.args.map(({ text }) => text).join(" "));
}
