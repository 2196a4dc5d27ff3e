/** A path pattern in the one form that every agent's settings can say: literal texts around wildcards. */
import type { PathPattern, WordPattern } from "../../protocol/rule_syntax.ts";

/** One way to spell a pattern's names. Unless it is `exact`, it matches more than the pattern does. */
export interface PlainGlob {
  names: (WordPattern | "**")[];
  exact: boolean;
}

/** Braces that would make more spellings than this stand for anything instead. */
const MAX_SPELLINGS = 32;
const CHOICE = /(?<!\\)\{([^{}\\[\]]*,[^{}\\[\]]*)\}/;
const PIECE = /\\([^])|(\*+)|(\?|\[.*\]|\{.*\})|[^]/gs;

/** Spellings that together match all that the pattern's names do. */
export function plainGlobs({ names }: PathPattern): PlainGlob[] {
  let texts = [names.join("/")];
  while (texts.some((text) => CHOICE.test(text))) {
    const more = texts.flatMap((text) =>
      CHOICE.exec(text)?.[1]?.split(",").map((choice) => text.replace(CHOICE, () => choice)) ?? text
    );
    if (more.length > MAX_SPELLINGS) break;
    texts = more;
  }
  return texts.map((text) => {
    const names = text.split("/").filter(Boolean);
    const exact = names.every((name) => [...name.matchAll(PIECE)].every(([, , , other]) => !other));
    return { names: names.map((name) => name === "**" ? name : cutName(name)), exact };
  });
}

function cutName(name: string): WordPattern {
  const parts = [""];
  for (const [text, escaped, stars, other] of name.matchAll(PIECE)) {
    if (!stars && !other) parts[parts.length - 1] += escaped ?? text;
    else if (parts.length === 1 || parts.at(-1) !== "") parts.push("");
  }
  return parts;
}
