import type { Io } from "../framework/io.ts";

/** Dresses inert text. */
export type Paint = (text: string) => string;

/** Only the terminal's own palette is used, and no background, so that text suits light and dark themes alike. */
const CODES = {
  bold: 1,
  dim: 2,
  italic: 3,
  underline: 4,
  inverse: 7,
  struck: 9,
  red: 31,
  green: 32,
  yellow: 33,
  blue: 34,
  magenta: 35,
  cyan: 36,
};

/** The colours and emphases of one stream, each as a function that applies it. */
export type Style = Record<keyof typeof CODES, Paint>;

/** The style for a stream. It has colour only on a terminal, and never with `NO_COLOR`. */
export function styleOf(io: Pick<Io, "env" | "isTerminal">, stream: "stdout" | "stderr"): Style {
  const on = io.isTerminal(stream) && !io.env("NO_COLOR") && io.env("TERM") !== "dumb";
  const paint = (code: number): Paint => (text) => on && text !== "" ? `\x1b[${code}m${text}\x1b[0m` : text;
  return Object.fromEntries(Object.entries(CODES).map(([name, code]) => [name, paint(code)])) as Style;
}

/** The style for text that no terminal shows. */
export const NO_STYLE = styleOf({ env: () => undefined, isTerminal: () => false }, "stdout");
