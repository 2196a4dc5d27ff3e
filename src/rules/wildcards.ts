/** Matching text against wildcards, and how sure a match is. */
import type { WordPattern } from "../protocol/rule_syntax.ts";

/** Whether a rule applies. It is a number, so that the best and the worst of several are a maximum and a minimum. */
export type Fit = number;
export const [NO, MAYBE, YES] = [0, 1, 2];

/** Whether text matches. It never backtracks, so a pattern from another machine cannot make it slow. */
export function matchesText(parts: WordPattern, text: string): boolean {
  const [first, last] = [parts[0]!, parts.at(-1)!];
  if (parts.length === 1) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (let index = 1; index < parts.length - 1; index++) {
    const found = text.indexOf(parts[index]!, at);
    if (found < 0) return false;
    at = found + parts[index]!.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

/** One pattern for several words with `separator` between them. */
export function joinPatterns(words: WordPattern[], separator: string): WordPattern {
  const parts = [""];
  for (const [at, [first, ...rest]] of words.entries()) {
    parts[parts.length - 1] += (at > 0 ? separator : "") + first;
    parts.push(...rest);
  }
  return parts;
}

/** Whether a pattern has a wildcard. */
export function hasWildcard(pattern: WordPattern): boolean {
  return pattern.length > 1;
}

/** Whether a word is a wildcard and nothing else. */
export function isLoneWildcard(word: WordPattern | undefined): boolean {
  return word !== undefined && word.length > 1 && word.every((part) => part === "");
}

/** The best fit among some things, found without looking further than a sure one. */
export function bestFit<T>(things: Iterable<T>, fitOf: (thing: T) => Fit): Fit {
  let best = NO;
  for (const thing of things) if ((best = Math.max(best, fitOf(thing))) === YES) break;
  return best;
}

/** Remembers what `make` returns for each object, for as long as that object lives. */
export function memoized<K extends object, V>(make: (key: K) => V): (key: K) => V {
  const made = new WeakMap<K, V>();
  return (key) => {
    let value = made.get(key);
    if (value === undefined) made.set(key, value = make(key));
    return value;
  };
}
