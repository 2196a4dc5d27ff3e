/** The dialogs that screens share. All text that they are given must be inert. */
import { fuzzyFilter } from "@earendil-works/pi-tui/dist/fuzzy.js";
import { onTimeout } from "../../system/waiting.ts";
import { Arming } from "./arming.ts";
import type { Dialog, Display } from "./display.ts";
import { type Key, labelOf } from "./keys.ts";
import { cut, folded, type Hint, indented, rowWidth, scrolledTo, stack, still } from "./layout.ts";
import { TextInput } from "./text_input.ts";

/** Work that is done sooner than this shows no dialog. */
const QUICK_MS = 200;
const PAGE_ROWS = 10;
const STEPS = new Map([
  ["up", -1],
  ["ctrl+p", -1],
  ["wheel-up", -1],
  ["pageUp", -PAGE_ROWS],
  ["down", 1],
  ["ctrl+n", 1],
  ["wheel-down", 1],
  ["pageDown", PAGE_ROWS],
]);

/** Whether the key closes a dialog. */
export function goesBack({ name }: Key): boolean {
  return name === "escape" || name === "ctrl+c" || name === "ctrl+d";
}

/** One row of a list to choose from. */
export interface Choice {
  label: string;
  about?: string;
}

/** How a list to choose from behaves. */
export interface Choosing {
  /** The label that is highlighted at first. */
  current?: string;
  /** Only the first word filters, and the others are handed back. */
  takesWords?: boolean;
}

/** Has the person pick from a list, which typing filters. Undefined when they go back. */
export function choose<C extends Choice>(
  display: Display,
  title: string,
  choices: C[],
  { current, takesWords }: Choosing = {},
): Promise<{ choice: C; words: string } | undefined> {
  const [{ cyan, dim }, input] = [display.style, new TextInput()];
  let [at, top] = [Math.max(0, choices.findIndex(({ label }) => label === current)), 0];
  const typed = () => takesWords ? input.text.trimStart().split(/\s+(.*)/s) : [input.text];
  const matching = () => {
    const [query = ""] = typed();
    const found = fuzzyFilter(choices, query, ({ label }) => label);
    const rank = ({ label }: C) => label === query ? 0 : label.startsWith(query) ? 1 : 2;
    return found.toSorted((a, b) => rank(a) - rank(b));
  };
  return display.open((close) => ({
    title,
    hints: () => [["↑↓", "move"], ["Enter", "choose"], ["Esc", "back"]],
    layout(width, height) {
      const labels = Math.min(width - 4, Math.max(...choices.map(({ label }) => rowWidth(label))));
      const rows = matching().map(({ label, about = "" }, index) => {
        const name = label + " ".repeat(Math.max(0, labels - rowWidth(label)));
        return cut(`${index === at ? cyan(`> ${name}`) : `  ${name}`}  ${dim(about)}`, width);
      });
      top = scrolledTo(top, at, at, height - 1);
      const shown = rows.length > 0 ? rows.slice(top, top + height - 1) : [dim("  Nothing matches")];
      return stack(indented(input.layout(width - 2, 1), dim(": ")), shown);
    },
    press(key) {
      const [step, found] = [STEPS.get(key.name), matching()];
      const choice = found[at];
      if (goesBack(key)) close(undefined);
      else if (step) at = Math.max(0, Math.min(found.length - 1, at + step));
      else if (key.name === "enter") choice && close({ choice, words: typed()[1]?.trim() ?? "" });
      else {
        const [before] = typed();
        if (key.name !== "tab") input.press(key);
        else if (choice) input.text = `${choice.label}${takesWords ? " " : ""}`;
        if (typed()[0] !== before) at = 0;
      }
    },
  }));
}

function linesDialog(
  display: Display,
  title: string,
  lines: string[],
  actions: () => Hint[],
  close: (key: string | undefined) => void,
): Dialog {
  let [top, hidden] = [0, 0];
  return {
    title,
    hints: () => [...actions(), ...hidden > 0 ? [["↑↓", "scroll"] as const] : [], ["Esc", "back"]],
    layout(width, height) {
      const rows = lines.flatMap((line) => [...folded(line, width)]);
      const room = rows.length > height ? height - 1 : height;
      hidden = Math.max(0, rows.length - room);
      top = Math.max(0, Math.min(top, hidden));
      const more = hidden > 0 ? [display.style.dim(top < hidden ? `↓ ${hidden - top} more` : "")] : [];
      return still([...rows.slice(top, top + room), ...more]);
    },
    press(key) {
      const label = labelOf(key);
      if (actions().some(([key]) => key === label)) close(label);
      else if (goesBack(key) || /^(enter|q|n|\?)$/.test(label)) close(undefined);
      else top += STEPS.get({ j: "down", k: "up" }[label] ?? label) ?? 0;
    },
  };
}

/** Shows lines, which scroll, until one of the `actions`' keys is pressed. Undefined when the person goes back. */
export function show(
  display: Display,
  title: string,
  lines: string[],
  actions: Hint[] = [],
): Promise<string | undefined> {
  return display.open((close) => linesDialog(display, title, lines, () => actions, close));
}

/**
 * Asks before something that is hard to take back. Its key counts as one that answers a request does: after the
 * keyboard has been still, and if no typing follows. `atOnce` skips that last wait, for what takes the terminal.
 */
export function agree(
  display: Display,
  title: string,
  lines: string[],
  does: string,
  { key = "y", atOnce = false } = {},
): Promise<boolean> {
  const arming = new Arming(display.lastKeyAt, () => display.redraw());
  return display.open<boolean>((close) => {
    const dialog = linesDialog(
      display,
      title,
      lines,
      () => arming.state === "early" ? [] : [[key, does]],
      () => close(false),
    );
    return {
      ...dialog,
      press(pressed) {
        const [{ state }, isKey] = [arming, labelOf(pressed) === key];
        if (state === "held" ? pressed.name === "enter" : state === "armed" && isKey && atOnce) {
          return close(true);
        }
        if (state === "armed" && isKey) return arming.hold(() => close(true));
        if (state !== "armed" || pressed.text !== undefined) arming.restart(display.lastKeyAt);
        if (!isKey) dialog.press(pressed);
      },
    };
  }).finally(() => arming[Symbol.dispose]());
}

/** Has the person type or change a text. Undefined when they go back. */
export function askText(
  display: Display,
  title: string,
  text = "",
  above: string[] = [],
): Promise<string | undefined> {
  const input = new TextInput(text);
  return display.open((close) => ({
    title,
    hints: () => [["Enter", "done"], ["Alt-Enter", "new line"], ["Esc", "back"]],
    layout: (width, height) =>
      stack(
        above.map((line) => cut(line, width)),
        indented(input.layout(width - 2, Math.max(1, height - above.length)), display.style.cyan("> ")),
      ),
    press: (key) =>
      goesBack(key) ? close(undefined) : key.name === "enter" ? close(input.text) : input.press(key),
  }));
}

/**
 * Holds the keys back until the work has ended, so that what follows from it interrupts no typing. Returns false if
 * the person has stopped waiting, and the work then goes on by itself.
 */
export function waitFor(
  display: Display,
  title: string,
  work: Promise<unknown>,
  progress: () => string[] = () => [],
): Promise<boolean> {
  let isSlow = false;
  const timer = onTimeout(QUICK_MS, () => {
    isSlow = true;
    display.redraw();
  });
  return display.open<boolean>((close) => {
    work.then(() => close(true), () => close(true));
    return {
      title,
      hints: () => [["Esc", "stop waiting"]],
      layout: (width, height) =>
        isSlow
          ? still(["Working…", ...progress().flatMap((line) => [...folded(line, width)])].slice(-height))
          : undefined,
      press: () => close(false),
      defers: (key) => !goesBack(key),
    };
  }).finally(() => timer[Symbol.dispose]());
}

/** The result of a call, which the person waits for. Undefined if they stop waiting. */
export async function fetched<T>(display: Display, title: string, call: Promise<T>): Promise<T | undefined> {
  return await waitFor(display, title, call) ? await call : undefined;
}
