import { failedWith } from "../../protocol/failure.ts";
import { closest } from "../../system/closest.ts";
import { acpmux } from "../../system/shell_words.ts";
import type { Tree } from "../framework/command.ts";
import type { Context } from "../framework/context.ts";
import { route } from "../framework/parse.ts";
import { layOut } from "./layout.ts";
import { renderHelp, renderIndex } from "./render_help.ts";
import { TOPICS } from "./topics.ts";

/** `acpmux help`: prints a topic, the long help of a command, or the list of both. */
export function explain({ io }: Context, words: string[], tree: Tree): void {
  const [word] = words;
  if (word === undefined) return io.out(renderIndex(tree, TOPICS, io));
  const topic = Object.hasOwn(TOPICS, word) ? TOPICS[word] : undefined;
  if (topic) return io.out(layOut([`acpmux help ${word}: ${topic.brief}`, ...topic.blocks], io));
  try {
    const { path, target } = route(tree, words);
    io.out(renderHelp(path, target, "long", io));
  } catch (error) {
    const meant = closest(word, Object.keys(TOPICS));
    if (!meant || !failedWith(error, "cli.unknown_command")) throw error;
    throw error.withFacts(
      { try: acpmux("help", meant) },
      `there is no topic "${word}"; did you mean "${meant}"?`,
    );
  }
}
