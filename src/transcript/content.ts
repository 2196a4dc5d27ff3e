/** Reads text out of ACP's content blocks and tool calls. They come from an agent, so any field may be malformed. */
import { shellQuote } from "../system/shell_words.ts";
import { isObject } from "../protocol/vocabulary.ts";

/** The value if it is a string, and otherwise the empty string. */
export function textIn(value: unknown): string {
  return typeof value === "string" ? value : "";
}

/** The text of one content block; empty for other kinds. */
export function blockText(block: unknown): string {
  return isObject(block) ? textIn(block.text) : "";
}

/** A prompt as text, with a mark for each block that is not text. */
export function promptText(prompt: readonly { type: string }[]): string {
  return prompt.map((block) => block.type === "text" ? blockText(block) : `[${block.type}]`).join("\n");
}

/** The objects in a list. A value that is not a list has none. */
export function objectsIn(list: unknown): Record<string, unknown>[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}

/** The files that a tool call names, in its locations and its diffs. */
export function toolPaths(toolCall: Record<string, unknown>): string[] {
  const named = [...objectsIn(toolCall.locations), ...objectsIn(toolCall.content)].map(({ path }) => path);
  return [...new Set(named.filter((path) => typeof path === "string"))];
}

const PROGRAM_FIELDS = ["command", "cmd", "commandLine", "command_line", "executable", "program"];
const ARGUMENT_FIELDS = ["args", "arguments", "argv"];

/** The fields of a tool call's input that make up its command, in order: the program, then its arguments. */
export function commandFields({ rawInput }: Record<string, unknown>): [name: string, value: unknown][] {
  const input = isObject(rawInput) ? rawInput : {};
  const given = (name: string) => textIn(input[name]) !== "" || Array.isArray(input[name]);
  const program = PROGRAM_FIELDS.find(given);
  // Without a program, only `argv` is known to be a command.
  const names = program ? [program, ...ARGUMENT_FIELDS] : ["argv"];
  return names.filter(given).map((name) => [name, input[name]]);
}

/** The command that a tool call would run, with its arguments, as a shell line; empty when it names none. */
export function toolCommand(toolCall: Record<string, unknown>): string {
  const quote = (word: unknown) => shellQuote(typeof word === "string" ? word : JSON.stringify(word));
  return commandFields(toolCall).flatMap(([, value]) => Array.isArray(value) ? value.map(quote) : value).join(
    " ",
  );
}
