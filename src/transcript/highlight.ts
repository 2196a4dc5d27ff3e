/** Finds the comments, strings, numbers and keywords in code. It knows families of languages, not their grammars. */

export type TokenKind = "comment" | "string" | "number" | "keyword" | "added" | "removed";

/** A run of code. */
export interface Token {
  text: string;
  kind?: TokenKind;
}

const KEYWORDS =
  "abstract and as assert async await break case catch class const continue def default defer del do done elif else " +
  "end enum esac except export extends false False fi final finally fn for from func function go if impl implements " +
  "import in interface is lambda let match mod mut new nil None not null or package pass private protected pub public " +
  "raise return self static struct super switch then this throw throws trait true True try type typeof undefined use " +
  "using var void when while with yield";
const SQL_KEYWORDS =
  "alter and as by create delete drop from group having in index insert into is join left limit not null on or order " +
  "select set table union update values where with";

const STRING = String.raw`"(?:\\.|[^"\\\n])*"|(?<![\w&<])'(?:\\.|[^'\\\n])*'`;
const HASH_COMMENT = String.raw`(?<!\S)#.*`;

function syntax(comment: string, keywords: string, string = STRING, flags = "g"): RegExp {
  const groups = {
    comment,
    string,
    number: String.raw`\b\d[\w.]*`,
    keyword: String.raw`(?<![\w.$-])(?:${keywords.replaceAll(" ", "|")})(?![\w-])`,
  };
  return new RegExp(Object.entries(groups).map(([kind, source]) => `(?<${kind}>${source})`).join("|"), flags);
}

const FAMILIES: [languages: RegExp, syntax: () => RegExp][] = [
  [
    /^([cm]?[jt]sx?|javascript|typescript|json[c5]?|c|h|cpp|c\+\+|cs|csharp|go|java|kotlin|kt|rs|rust|swift|scala|php|dart|zig|s?css|proto)$/,
    () => syntax(String.raw`//.*|/\*[^]*?(?:\*/|$)`, KEYWORDS, `${STRING}|\`[^\`]*\``),
  ],
  [
    /^(py|python|rb|ruby|perl|r|elixir|sh|bash|zsh|fish|shell|nix|make|makefile|dockerfile|hcl|tf)$/,
    () => syntax(HASH_COMMENT, KEYWORDS, `"""[^]*?"""|${STRING}`),
  ],
  [/^(ya?ml|toml|ini|conf|env)$/, () => syntax(HASH_COMMENT, "true false null")],
  [/^sql$/, () => syntax("--.*", SQL_KEYWORDS, STRING, "gi")],
  [/^(lua|haskell|hs)$/, () => syntax("--.*", KEYWORDS)],
  [
    /^(html|xml|svg|vue|svelte)$/,
    () => /(?<comment><!--[^]*?(?:-->|$))|(?<string>"[^"\n]*")|(?<keyword><\/?[\w:-]+)/g,
  ],
  [/^(diff|patch)$/, () => /(?<added>^\+.*)|(?<removed>^-.*)|(?<comment>^@@.*)/gm],
];

/** The code as tokens, which together are exactly the code. In a language that is not known it is one plain token. */
export function highlight(code: string, language: string): Token[] {
  const pattern = FAMILIES.find(([languages]) => languages.test(language.toLowerCase()))?.[1]();
  const tokens: Token[] = [];
  let at = 0;
  for (const { 0: text, index, groups = {} } of pattern ? code.matchAll(pattern) : []) {
    const kind = Object.keys(groups).find((kind) => groups[kind] !== undefined) as TokenKind;
    tokens.push({ text: code.slice(at, index) }, { text, kind });
    at = index + text.length;
  }
  return [...tokens, { text: code.slice(at) }];
}
