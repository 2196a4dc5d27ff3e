import type { Result } from "../../../protocol/methods.ts";
import type { Context } from "../../framework/context.ts";
import { table } from "../../output/table.ts";

/** Prints the roots in force, and why any other entry is not one. */
export function printRoots(context: Context, { roots: entries }: Result<"roots">): void {
  const roots = entries.flatMap(({ path }) => path ?? []);
  const ignored = entries.flatMap(({ root, problem }) => problem === null ? [] : { root, problem });
  context.print({ roots, ignored }, () => table(roots.map((root) => [root])));
  for (const { root, problem } of ignored) context.say(`${root} is not in force: ${problem}`);
  if (roots.length === 0) {
    context.say("No roots. acpmux root add DIR lets other machines start sessions in DIR.");
  }
}
