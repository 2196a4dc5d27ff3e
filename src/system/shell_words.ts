/** A word that means itself in sh, bash, zsh, fish and tcsh. A leading `=` or `%` expands in some. */
const PLAIN = /^[\w./-][\w@%+=:,./-]*$/;

/**
 * Quotes one word so that sh, bash, zsh and fish all read the same text back. So does csh, unless the word has a
 * newline, for which no quoting suits them all; `inSh` gets round that.
 */
export function shellQuote(word: string): string {
  if (PLAIN.test(word)) return word;
  if (word === "") return "''";
  // fish reads `\` inside single quotes, and history expansion reads `!`: keep both outside them.
  return word.replace(/(['\\!])|[^'\\!]+/g, (run, special) => special ? `\\${run}` : `'${run}'`);
}

/** Joins argv into a command line for one shell. */
export function shellJoin(argv: readonly string[]): string {
  return argv.map(shellQuote).join(" ");
}

/** A command line that runs a POSIX script from any shell. It is a single line, and leaves stdin to the script. */
export function inSh(script: string): string {
  if (!script.includes("\n")) return shellJoin(["sh", "-c", script]);
  // csh ends a quote at a newline, so each line travels as a word and `sh` joins them again.
  return shellJoin(["sh", "-c", 'eval "$(printf "%s\\n" "$@")"', "sh", ...script.split("\n")]);
}

/** Quotes a path, leaving a leading `~` for the shell that runs it. */
export function shellPath(path: string): string {
  if (path === "~" || path === "~/") return "~";
  return path.startsWith("~/") ? `~/${shellQuote(path.slice(2))}` : shellQuote(path);
}

/** The command line for `acpmux ARGS`. */
export function acpmux(...args: string[]): string {
  return shellJoin(["acpmux", ...args]);
}
