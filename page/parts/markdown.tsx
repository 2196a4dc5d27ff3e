/** An agent's Markdown as elements. Nothing in it becomes HTML, loads anything, or is hidden. */
import { Lexer, type MarkedToken, type Token } from "marked";
import { type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";
import { inert } from "../../src/system/inert_text.ts";
import { highlight } from "../../src/transcript/highlight.ts";
import { isWorthParsing, type Piece } from "../../src/transcript/markdown_pieces.ts";

export function Markdown({ text, language, joined }: Piece) {
  return useMemo(
    () => <div class={joined ? "markdown joined" : "markdown"}>{drawn(inert(text), language)}</div>,
    [text, language, joined],
  );
}

function drawn(text: string, language?: string): ComponentChildren {
  if (language !== undefined) return code(text.replace(/\n$/, ""), language);
  try {
    if (isWorthParsing(text)) return all(new Lexer({ gfm: true }).lex(text));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error; // It is nested too deeply for the parser.
  }
  return <p>{text.trim()}</p>;
}

function code(text: string, language = "") {
  const tokens = highlight(text, language).map(({ text, kind }) =>
    kind ? h("span", { class: kind }, text) : text
  );
  return <pre tabIndex={0}><code>{tokens}</code></pre>;
}

/** A link, if it is `http` or `https`. Its host is shown when its words do not. */
export function link(href: string, words: ComponentChildren, text: string): ComponentChildren {
  const url = URL.parse(href);
  if (!url || !/^https?:$/.test(url.protocol)) {
    return <>{words}{text !== href && <span class="hint">{` (${href})`}</span>}</>;
  }
  return (
    <>
      <a href={url.href} target="_blank" rel="noopener noreferrer">{words}</a>
      {URL.parse(text)?.host !== url.host && <span class="hint">{` (${url.host})`}</span>}
    </>
  );
}

const all = (tokens: Token[] = []): ComponentChildren => tokens.map((token) => one(token as MarkedToken));

function one(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "space":
      return null;
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return <h3 class={`depth-${token.depth}`}>{all(token.tokens)}</h3>;
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return h(token.type, null, all(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return code(token.text, token.lang);
    case "link":
      return link(token.href, all(token.tokens), token.text);
    case "image":
      return link(token.href, `Image: ${token.text}`, "");
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "list": {
      const items = token.items.map(({ tokens }) => h("li", null, all(tokens)));
      return token.ordered ? <ol start={token.start || 1}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table": {
      const row = (tag: string, cells: typeof token.header) =>
        h("tr", null, cells.map(({ tokens, align }) => h(tag, { class: align }, all(tokens))));
      return (
        <div class="wide" tabIndex={0}>
          <table>
            <thead>{row("th", token.header)}</thead>
            <tbody>{token.rows.map((cells) => row("td", cells))}</tbody>
          </table>
        </div>
      );
    }
    case "text":
      return token.tokens ? all(token.tokens) : token.text;
    case "escape":
      return token.text;
    default:
      return token.raw;
  }
}
