/** A piece of an agent's Markdown as rows. */
import { Markdown, type MarkdownTheme } from "@earendil-works/pi-tui/dist/components/markdown.js";
import { setCapabilities } from "@earendil-works/pi-tui/dist/terminal-image.js";
import { inert } from "../../../system/inert_text.ts";
import { highlight, type TokenKind } from "../../../transcript/highlight.ts";
import { isWorthParsing, type Piece } from "../../../transcript/markdown_pieces.ts";
import type { Style } from "../../output/style.ts";
import { wrap } from "../../output/text_width.ts";
import { folded } from "../layout.ts";

/** A code span, or what pi-tui would hide: a comment, a link's definition, or an image's address. */
const HIDDEN = /(`+)[^`]*\1|<(?=!--)|(?<=^ {0,3})\[(?=[^\]\n]+\]:)|!(?=\[)/gm;
const CODE_MARGIN = "  ";
const TOKEN_PAINTS: Record<TokenKind, keyof Style> = {
  comment: "dim",
  string: "green",
  number: "cyan",
  keyword: "magenta",
  added: "green",
  removed: "red",
};

// A link always shows its address, and no program is run to find out what the terminal can do.
setCapabilities({ images: null, trueColor: false, hyperlinks: false });

/** The rows of a piece, each at most `width` cells. */
export function markdownRows({ text: raw, language }: Piece, width: number, style: Style): string[] {
  // pi-tui passes escape sequences through.
  const text = inert(raw).replaceAll("\t", "    ");
  if (language !== undefined) {
    return codeLines(text.replace(/\n$/, ""), language, style)
      .flatMap((line) => [...folded(CODE_MARGIN + line, width, CODE_MARGIN)]);
  }
  const prose = text.replace(/^\n+/, "").trimEnd();
  const asWritten = () => prose.split("\n").flatMap((line) => wrap(line, width));
  if (!isWorthParsing(prose)) return asWritten();
  const source = prose.replace(HIDDEN, (found) => found.length > 1 ? found : `\\${found}`);
  try {
    return new Markdown(source, 0, 0, themeOf(style), undefined, { renderLatex: false }).render(width)
      .map((row) => row.trimEnd());
  } catch (error) {
    if (error instanceof RangeError) return asWritten(); // It is nested too deeply for the parser.
    throw error;
  }
}

function codeLines(code: string, language: string, style: Style): string[] {
  return highlight(code, language)
    .map(({ text, kind }) => kind ? text.split("\n").map(style[TOKEN_PAINTS[kind]]).join("\n") : text)
    .join("").split("\n");
}

function themeOf(style: Style): MarkdownTheme {
  const { bold, italic, underline, struck, dim, cyan, blue } = style;
  // Without colour, only its backticks set code apart.
  const code = cyan("`") === "`" ? (text: string) => `\`${text}\`` : cyan;
  return {
    ...{ bold, italic, underline, strikethrough: struck, heading: bold, code, link: blue, linkUrl: dim },
    ...{ codeBlock: String, codeBlockBorder: dim, quote: String, quoteBorder: dim, hr: dim, listBullet: dim },
    highlightCode: (code, language = "") => codeLines(code, language, style),
  };
}
