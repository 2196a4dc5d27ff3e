/** A word of a command, as far as it can be known before the line runs. */
import type { CommandExpansionPart, Word as ParsedWord, WordPart } from "unbash";
import { escapeGlob } from "../protocol/rule_syntax.ts";

/** One word, with its quotes removed. */
export interface Word {
  /** Its value, with any expansion left as it is written. */
  text: string;
  /** Present when the shell fills part of it in. */
  open?: {
    /** `one` word, the files that a `glob` matches, or `many`: any number of any words. */
    kind: "one" | "glob" | "many";
    /** What each result begins and ends with. */
    prefix: string;
    suffix: string;
    /** For a glob, the pattern, with its quoted parts escaped. */
    glob?: string;
  };
  /** Not every shell reads it as `text`. */
  dialect?: true;
}

/** A word of which nothing is known. */
export const ANY_WORDS: Word = { text: "…", open: { kind: "many", prefix: "", suffix: "" } };

const MAX_BRACE_WORDS = 64;
const MAX_PARTS = 1000;
const PLAIN_BRACES = /^\{[\w.,/+=@%:-]*,[\w.,/+=@%:-]*\}$/;

/** A stretch of a word. */
interface Piece {
  text: string;
  kind?: "one" | "glob" | "many";
  dialect?: true;
}

/** The words that one written word becomes. */
export function wordsOf({ parts, value, text }: ParsedWord): Word[] {
  // `~name`, `~+` and `~-` stand for folders that only the shell knows.
  if (/^~[^/]/.test(text)) return [{ text: value, open: { kind: "one", prefix: "", suffix: "" } }];
  if (!parts) return [{ text: value }];
  if (parts.length > MAX_PARTS) return [ANY_WORDS];
  let spellings: Piece[][] = [[]];
  for (const part of parts) {
    const choices = part.type === "BraceExpansion" && PLAIN_BRACES.test(part.text)
      ? part.text.slice(1, -1).split(",")
      : [];
    if (choices.length > 0 && spellings.length * choices.length <= MAX_BRACE_WORDS) {
      spellings = spellings.flatMap((pieces) =>
        choices.map((text): Piece[] => [...pieces, { text, dialect: true }])
      );
      continue;
    }
    for (const piece of piecesOf(part, false)) for (const pieces of spellings) pieces.push(piece);
  }
  const words = spellings.map(join);
  return spellings.length > 1 ? words.filter(({ text }) => text !== "") : words;
}

function piecesOf(part: WordPart, quoted: boolean): Piece[] {
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
      return [{ text: part.value }];
    case "AnsiCQuoted":
      return [{ text: part.value.replace(/\0[^]*/, ""), dialect: true }];
    case "DoubleQuoted":
      return part.parts.flatMap((inner) => piecesOf(inner, true));
    case "LocaleString":
      return [{ text: "", dialect: true }, ...part.parts.flatMap((inner) => piecesOf(inner, true))];
    case "Glob":
      return [{ text: part.text, kind: /['"\\$`]/.test(part.text) ? "many" : "glob" }];
    case "ProcessSubstitution":
      return [{ text: "/dev/fd/63", dialect: true }];
    default: {
      const literal = quoted && part.type === "CommandExpansion" ? documentOf(part) : undefined;
      if (literal !== undefined) return [{ text: literal, dialect: true }];
      // These are numbers, which no rule is about.
      if (/^\$[$?#!]$/.test(part.text)) return [{ text: "0", dialect: true }];
      if (/^\$\{?(HOME|PWD)\}?$/.test(part.text)) return [{ text: part.text, kind: "one" }];
      // Even in quotes, `$@` and `${list[@]}` are several words.
      return [{ text: part.text, kind: quoted && !/^\$(@|\{[^]*@)/.test(part.text) ? "one" : "many" }];
    }
  }
}

/** The text of `$(cat <<'END' … END)`, which is how agents pass a long message. */
export function documentOf({ script }: CommandExpansionPart): string | undefined {
  const [statement, ...others] = script?.errors?.length ? [] : script?.commands ?? [];
  const cat = others.length === 0 && !statement?.background ? statement?.command : undefined;
  if (
    cat?.type !== "Command" || cat.name?.text !== "cat" || cat.prefix.length > 0 || cat.suffix.length !== 1
  ) return;
  const [document] = cat.suffix;
  return document?.type === "HereDoc" && document.delimiter?.quoted
    ? document.body.text.replace(/\n+$/, "")
    : undefined;
}

/** Whether the name at the end of a word is known, as in `$HOME/bin/tool`, whatever folder that is in. */
export function hasKnownName({ open }: Word): boolean {
  return !open || open.kind === "one" && open.suffix.includes("/");
}

function join(pieces: Piece[]): Word {
  const textOf = (some: Piece[]) => some.map(({ text }) => text).join("");
  const word: Word = { text: textOf(pieces), ...pieces.some(({ dialect }) => dialect) && { dialect: true } };
  const first = pieces.findIndex(({ kind }) => kind);
  if (first < 0) return word;
  const has = (wanted: Piece["kind"]) => pieces.some(({ kind }) => kind === wanted);
  if (has("many") || has("one") && has("glob")) return { ...word, open: ANY_WORDS.open };
  const prefix = textOf(pieces.slice(0, first));
  const suffix = textOf(pieces.slice(pieces.findLastIndex(({ kind }) => kind) + 1));
  if (has("one")) return { ...word, open: { kind: "one", prefix, suffix } };
  const glob = pieces.map(({ text, kind }) => kind ? text : escapeGlob(text)).join("");
  return { ...word, open: { kind: "glob", prefix, suffix, glob } };
}

/** Whether every shell gives the program just this word. */
export function isPlain({ open, dialect }: Word): boolean {
  return !open && !dialect;
}

/** Whether a word is written as an option. */
export function isOption({ text }: Word): boolean {
  return text.length > 1 && text[0] === "-";
}
