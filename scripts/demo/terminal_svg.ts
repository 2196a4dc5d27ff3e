// deno-lint-ignore-file no-control-regex
/** A terminal's screen, as `tmux capture-pane -e` prints it, as a picture. @module */

import { cellsOf, graphemes } from "../../src/cli/output/text_width.ts";
import { html } from "../../src/transcript/markdown.ts";

const CELL = { width: 8.4, height: 18 };
const MARGIN = 14;
/** The background, the foreground, and the colours 31 to 36. */
const THEMES = {
  dark: ["#16181d", "#d8dee9", "#f07178", "#9ece6a", "#e5c07b", "#7aa2f7", "#c792ea", "#56c8d8"],
  light: ["#ffffff", "#24292f", "#cf222e", "#116329", "#8a6100", "#0550ae", "#8250df", "#0e7490"],
};
/** The attributes that each code ends. */
const ENDS: Record<number, number[]> = {
  22: [1, 2],
  23: [3],
  24: [4],
  27: [7],
  29: [9],
  39: [31, 32, 33, 34, 35, 36],
};
/** Where each character that draws lines reaches: left, right, up and down. A font's own leave gaps. */
const LINES: Record<string, string> = {
  ...{
    "─": "lr",
    "│": "ud",
    "┌": "rd",
    "╭": "rd",
    "┐": "ld",
    "╮": "ld",
    "└": "ru",
    "╰": "ru",
    "┘": "lu",
    "╯": "lu",
  },
  ...{ "├": "rud", "┤": "lud", "┬": "lrd", "┴": "lru", "┼": "lrud" },
};

/** The SVG of a screen. Each word is placed by its cell, so that any monospaced font will do. */
export function terminalSvg(screen: string, columns: number, theme: keyof typeof THEMES = "dark"): string {
  const [background, ...colours] = THEMES[theme];
  const rows = screen.replace(/\n$/, "").split("\n");
  const on = new Set<number>();
  const shapes = rows.flatMap((row, at) => {
    let column = 0;
    return row.split(/\x1b\[([\d;]*)m/).flatMap((part, index) => {
      if (index % 2 === 1) return (applyCodes(on, part), []);
      const colour = colours[ENDS[39]!.findIndex((code) => on.has(code)) + 1]!;
      return (part.match(/ +|[!-~]+|─+|[^ -~─]+/gu) ?? []).flatMap((run) =>
        /^[ -~─]/.test(run) ? [run] : [...graphemes(run)]
      ).map((word) => {
        const cells = [...graphemes(word)].reduce((sum, char) => sum + cellsOf(char), 0);
        const [x, y] = [MARGIN + column * CELL.width, MARGIN + at * CELL.height];
        column += cells;
        return shapeOf(word, { x, y, width: cells * CELL.width }, on, colour, background!);
      });
    });
  });
  const [width, height] = [
    Math.round(2 * MARGIN + columns * CELL.width),
    2 * MARGIN + rows.length * CELL.height,
  ];
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" font-size="14" ` +
    `font-family="'DejaVu Sans Mono', Menlo, Consolas, monospace">\n` +
    `<rect width="${width}" height="${height}" rx="8" fill="${background}"/>\n${
      shapes.filter(Boolean).join("\n")
    }\n</svg>\n`;
}

function applyCodes(on: Set<number>, codes: string): void {
  for (const code of codes.split(";").map(Number)) {
    if (code === 0) on.clear();
    for (const ended of ENDS[ENDS[39]!.includes(code) ? 39 : code] ?? []) on.delete(ended);
    on.add(code);
  }
}

function shapeOf(
  word: string,
  { x, y, width }: { x: number; y: number; width: number },
  on: Set<number>,
  colour: string,
  background: string,
): string {
  const round = (value: number) => Number(value.toFixed(1));
  const faint = on.has(2) ? ' opacity=".6"' : "";
  const box = (width: number) =>
    `<rect x="${round(x)}" y="${y}" width="${round(width)}" height="${CELL.height}" fill="${colour}"/>`;
  const reaches = LINES[word[0]!];
  if (reaches) {
    const arms = {
      l: `h${round(-width / 2)}`,
      r: `h${round(width / 2)}`,
      u: `v${-CELL.height / 2}`,
      d: `v${CELL.height / 2}`,
    };
    const path = [...reaches].map((way) =>
      `M${round(x + width / 2)} ${y + CELL.height / 2}${arms[way as "l"]}`
    ).join("");
    return `<path d="${path}" stroke="${colour}"${faint}/>`;
  }
  if (word === "▌") return box(width / 2);
  const styles = [
    on.has(1) && ' font-weight="bold"',
    on.has(3) && ' font-style="italic"',
    on.has(4) && ' text-decoration="underline"',
  ];
  const text = word.trim() &&
    `<text x="${round(x)}" y="${y + 14}" fill="${on.has(7) ? background : colour}"${faint}${
      styles.filter(Boolean).join("")
    }>${html(word)}</text>`;
  return on.has(7) ? box(width) + text : text;
}
