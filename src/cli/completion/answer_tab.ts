import { clip, hasControls, inertLine } from "../../system/inert_text.ts";
import { type Command, GLOBAL_FLAGS, type Group, splitUsual } from "../framework/command.ts";
import type { Context } from "../framework/context.ts";
import type { Candidate } from "./candidate.ts";
import { liveValues } from "./live_values.ts";
import { readLine, splitWords, type TypedLine, type Words } from "./typed_line.ts";

/** One press of Tab. `part` is the end of the last word, which is all that bash replaces. */
export interface Tab {
  shell: string;
  line: string;
  part?: string;
}

/** Prints what can stand at the cursor, in the lines that `scripts.ts` describes. It prints no errors. */
export async function answerTab(context: Context, tree: Group, tab: Tab): Promise<void> {
  const words = splitWords(tab.line);
  try {
    const line = readLine(tree, words.words);
    const candidates = (await candidatesFor(context, tree, line, words)).filter(({ kind = "word", value }) =>
      kind !== "word" && kind !== "part" ||
      value.startsWith(line.typed) && !hasControls(value) && !/[\t\n]/.test(value)
    );
    const lines = candidates.map(({ kind = "word", value, about = "" }) => {
      const text = kind === "word" || kind === "part"
        ? quoteForShell(line.lead + value, words, tab)
        : inertLine(value);
      // Inside quotes bash closes them after the word, so a space would go into it.
      return `${kind === "word" && tab.shell === "bash" && words.quote ? "part" : kind}\t${text}\t${
        clip(inertLine(about), 120)
      }\n`;
    });
    context.io.out([...new Set(lines)].join(""));
  } catch {
    // An unknown command, or a daemon that went away: there is nothing to offer.
  }
}

async function candidatesFor(
  context: Context,
  tree: Group,
  line: TypedLine,
  { raw }: Words,
): Promise<Candidate[]> {
  const { target, slot, typed } = line;
  if ("commands" in target) {
    if (typed.startsWith("-")) return flagCandidates({ flags: {} }, line);
    return splitUsual(target.commands, target.usual).flat().map(([value, { brief }]) => ({
      value,
      about: brief,
    }));
  }
  if (!slot) return line.lead ? [] : flagCandidates(target, line);
  if (!slot.complete) return slot.choices?.map((value) => ({ value })) ?? [];
  return await liveValues(context, slot.complete, { ...line, tree, shellExpands: raw.startsWith("~") });
}

function flagCandidates(
  { flags, usual }: Pick<Command, "flags" | "usual">,
  { flags: given, args }: TypedLine,
): Candidate[] {
  const conflicts = (a: string, b: string) =>
    flags[a]?.conflicts?.includes(b) || flags[b]?.conflicts?.includes(a);
  const elsewhere = given.host !== undefined || "cwd" in flags && args[0]?.includes("/");
  return splitUsual({ ...flags, ...GLOBAL_FLAGS }, usual).flat()
    .filter(([name, { repeat, localOnly }]) =>
      (repeat || !(name in given)) && !(localOnly && elsewhere) &&
      !Object.keys(given).some((other) => conflicts(name, other))
    )
    .map(([name, { brief }]) => ({ value: `--${name}`, about: brief }));
}

/** Quotes a candidate for bash, which inserts it as it is after the last `=` or `:`. zsh and fish do their own. */
function quoteForShell(word: string, { words, quote }: Words, { shell, part }: Tab): string {
  if (shell !== "bash") return word;
  const typed = words.at(-1)!;
  const replaced = part === undefined ? typed : splitWords(quote + part).words.at(-1)!;
  const text = word.slice(typed.length - replaced.length);
  if (quote === "'") return text.replaceAll("'", "'\\''");
  return quote === '"'
    ? text.replace(/["$`\\]/g, "\\$&").replaceAll("!", '"\\!"')
    : text.replace(/[^\p{L}\p{N}\p{M}_@%+=:,./-]/gu, "\\$&");
}
