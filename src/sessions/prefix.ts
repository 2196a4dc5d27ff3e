/** Reading a word as the beginning of a session's name or id. */
import { Failure } from "../protocol/failure.ts";
import { closest } from "../system/closest.ts";

/** What the rule needs to know of the sessions that the caller may see. */
export interface Candidates<S extends { spec: { name: string } }> {
  /** Whether a session has, or once had, exactly this name. */
  wasName: boolean;
  /** Those whose name, or id, begins with the word. */
  withPrefix(column: "name" | "id"): S[];
  /** The names to look for a misspelling among. */
  names(): string[];
}

/**
 * The one session that `word` begins. A word that has named a session may be typed again for it, and so never
 * reaches another; nor does one that stops inside a name's closing number, as `job1` does in `job17`.
 */
export function matchPrefix<S extends { spec: { name: string } }>(
  word: string,
  candidates: Candidates<S>,
): S {
  const notFound = (near?: string) =>
    new Failure(
      "session.not_found",
      `there is no session "${word}"${near ? `; did you mean "${near}"?` : ""}`,
    );
  const splitsNumber = (name: string) => /^\d{2,}$/.test(name.slice(word.length - 1));
  for (const column of word === "" ? [] : ["name", "id"] as const) {
    const matches = candidates.withPrefix(column);
    const [first] = matches;
    if (!first) continue;
    const names = matches.map(({ spec }) => spec.name);
    if (candidates.wasName || column === "name" && names.every(splitsNumber)) throw notFound(first.spec.name);
    if (matches.length === 1) return first;
    throw new Failure("session.ambiguous", `"${word}" could mean ${names.join(", ")}`, { names });
  }
  throw notFound(closest(word, candidates.names()));
}
