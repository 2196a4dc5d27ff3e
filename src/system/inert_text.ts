// deno-lint-ignore-file no-control-regex
/** Controls other than tab and newline, and the marks that reorder text on screen. */
const ACTIVE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
const ACTIVE_IN_JSON = /[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

const hex = (char: string, digits: number) => char.charCodeAt(0).toString(16).padStart(digits, "0");

/** Whether a terminal would act on some part of the text instead of showing it. */
export function hasControls(text: string): boolean {
  return text.search(ACTIVE) >= 0;
}

/** Spells out every character that a terminal would act on. */
export function inert(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(
    ACTIVE,
    (c) => c < "\u0100" ? `\\x${hex(c, 2)}` : `\\u${hex(c, 4)}`,
  );
}

/** Inert text on a single line. */
export function inertLine(text: string): string {
  return /^[ -~]*$/.test(text) ? text : inert(text).replace(/[\n\t]+/g, " ");
}

/** Inert text whose later lines have a margin, so that none can pass for a line of the message that quotes it. */
export function inertQuote(text: string): string {
  return inert(text).replace(/\n(?! {2}\| )/g, "\n  | ");
}

/** JSON for the same value that is also safe to print on a terminal. */
export function inertJson(value: unknown): string {
  return JSON.stringify(value).replace(ACTIVE_IN_JSON, (c) => `\\u${hex(c, 4)}`);
}

/** At most `length` characters of the text, ending in an ellipsis when some were cut. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).toWellFormed()}…`;
}

/** A program's output without the sequences that colour it or erase its line. */
export function withoutColours(text: string): string {
  return text.replace(/\x1b\[[\d;]*[mK]/g, "");
}
