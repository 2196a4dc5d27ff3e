/**
 * What no pattern can vouch for: syntax that sets a variable, evaluates one as code, or means something else in
 * another shell than bash. Only a rule for the exact line allows it.
 */
import type { SyntaxNode } from "unbash";
import { SHELL_STATE } from "./programs.ts";
import type { Word } from "./words.ts";

/** `${name}`, perhaps with a default or a replacement that is plain text. */
const PLAIN_PARAMETER = /^\$\{#?(\w+|[@*?#])((:?[-+?]|[#%/^,])[^'"\\`$]*)?\}$/;
/** bash evaluates a variable's value in arithmetic, and that runs the substitutions in it. */
const PLAIN_ARITHMETIC = /^\$\(\([\d\s+*/%()-]*\)\)$/;
/** The shell and programs heed variables in capitals or with an underscore, and zsh also those such as `path`. */
const LOOP_VARIABLE = /^(?!.*path$)[a-z][a-z\d]*$/;

/** Whether this node by itself is irregular. */
export function isIrregularSyntax(node: SyntaxNode): boolean {
  switch (node.type) {
    case "ParameterExpansion":
      return !PLAIN_PARAMETER.test(node.text);
    case "ArithmeticExpansion":
      return !PLAIN_ARITHMETIC.test(node.text);
    case "CommandExpansion":
      // bash 3 ends a substitution at a stray `)` in a here-document.
      if (node.text.includes("<<") && closesEarly(node.text)) return true;
      return node.text.startsWith("${") || node.text.startsWith("`") && /[\\"'#]/.test(node.text);
    case "For":
      return !LOOP_VARIABLE.test(node.name.text);
    case "AnsiCQuoted":
      // dash ends the quote there.
      return node.text.includes("\\'");
    case "Command": {
      // dash reads `a &>file b` as two commands.
      const both = node.redirects.find(({ operator }) => operator.startsWith("&"));
      return both !== undefined && [node.name, ...node.args].some((word) => word && word.pos > both.pos);
    }
    case "HereDoc":
      // Shells differ in where such a document ends.
      return !node.closing || !/^(['"]?)[\w-]+\1$/.test(node.delimiter?.text ?? "") ||
        !node.delimiter?.quoted && node.body.text.includes("\\\n");
    case "ArithmeticCommand":
    case "ArithmeticFor":
    case "TestCommand":
    case "ExtendedGlob":
    case "FileDescriptorVariable":
    case "Function":
    case "Coproc":
    case "Select":
      return true;
    default:
      return false;
  }
}

function closesEarly(substitution: string): boolean {
  let depth = 0;
  return [...substitution.slice(0, -1).matchAll(/[()]/g)].some(([mark]) =>
    (depth += mark === "(" ? 1 : -1) === 0
  );
}

/** Whether an irregular node may by itself run a command that the parser does not see. */
export function evaluatesText(node: SyntaxNode): boolean {
  switch (node.type) {
    case "Transform":
      return node.operand.text === "P";
    case "ExtendedGlob":
      // zsh runs the code in `*(e:CODE:)`.
      return /^[^|]*[e+]/.test(node.pattern);
    case "ArithmeticExpansion":
    case "ArithmeticCommand":
      // Quotes do not hold in arithmetic, and what looks like it may be a subshell.
      return /['\\;\n#]/.test(node.type === "ArithmeticCommand" ? node.body : node.text);
    default:
      return false;
  }
}

/** Whether a command is one of the shell's own that takes a variable's name, whose subscript it would evaluate. */
export function isIrregularCommand([program, ...args]: Word[]): boolean {
  switch (program!.text) {
    case "printf":
      return args[0] !== undefined && (args[0].open?.prefix === "" || args[0].text.startsWith("-v"));
    case "test":
    case "[":
      return args.some(({ text, open }, at) =>
        text === "-v" ||
        open && (open.kind !== "one" || args[at + 1]?.open || args[at + 1]?.text.includes("["))
      );
    default:
      return SHELL_STATE.has(program!.text) && args.some(({ text, open }) => open || text.includes("["));
  }
}
