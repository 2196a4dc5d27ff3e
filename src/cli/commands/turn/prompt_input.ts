/** Where a prompt comes from: words, a file or stdin. */
import { Failure, messageOf } from "../../../protocol/failure.ts";
import { MAX_MESSAGE_BYTES } from "../../../protocol/limits.ts";
import type { Content } from "../../../protocol/shapes.ts";
import type { AttachedFile } from "./upload_files.ts";
import { tooLarge } from "../../../protocol/rpc.ts";
import { removeIfPresent } from "../../../system/files.ts";
import { hasControls } from "../../../system/inert_text.ts";
import { absolute, entryAt, expandHome, parentOf, realPath } from "../../../system/paths.ts";
import { badArgument, type Flag, type FlagValues } from "../../framework/command.ts";
import type { Context } from "../../framework/context.ts";
import type { Io } from "../../framework/io.ts";

/** A longer prompt is kept in a file rather than quoted in a suggested command. */
const MAX_QUOTED_LENGTH = 4000;

/** The flags that go with a prompt. */
export const PROMPT_FLAGS = {
  "prompt-file": { value: "F", brief: "Read the prompt from a UTF-8 file", complete: "file" },
  attach: {
    value: "FILE",
    repeat: true,
    brief: "Give an image or another file with the prompt",
    details:
      "An image goes in the prompt if the agent takes it. Anything else is copied into the session's folder, " +
      "where git ignores it. Up to 100 MiB in all.",
    complete: "file",
  },
} as const satisfies Record<string, Flag>;
type PromptFlags = FlagValues<typeof PROMPT_FLAGS>;

/** A prompt, and how to give it again. */
export interface PromptInput {
  text: string;
  files?: AttachedFile[];
  /** For a prompt that is sent again: its blocks, which stand for `text`, and the turn that failed. */
  retry?: { content: Content; of: string };
  /** It cannot be read a second time from where it came. */
  fromStdin: boolean;
  /** The arguments that give `send` this prompt. */
  args: string[];
  /** Makes `args` work, if they name a file that is yet to be written. Call it before they are shown. */
  preserve(): void;
  /** Deletes the file that an earlier command preserved it in, which no purge would find. Call it once the prompt is stored. */
  discard(): void;
}

/** Reads the prompt. Where one is `required` and none is named, a piped stdin is it. */
export async function readPrompt(
  context: Context,
  words: string[],
  flags: PromptFlags,
  required: true,
): Promise<PromptInput>;
export async function readPrompt(
  context: Context,
  words: string[],
  flags: PromptFlags,
  required: boolean,
): Promise<PromptInput | undefined>;
export async function readPrompt(context: Context, words: string[], flags: PromptFlags, required: boolean) {
  if (flags.attach.length === 0) return await readWords(context, words, flags["prompt-file"], required);
  const files = (await import("./upload_files.ts")).examineFiles(context, flags.attach);
  const prompt = await readWords(context, words, flags["prompt-file"], required);
  if (!prompt) throw new Failure("prompt.empty", "--attach goes with a prompt, and there is none");
  return { ...prompt, files, args: [...files.flatMap(({ path }) => ["--attach", path]), ...prompt.args] };
}

async function readWords(
  context: Context,
  words: string[],
  file: string | undefined,
  required: boolean,
): Promise<PromptInput | undefined> {
  const { io, home } = context;
  if (file !== undefined && words.length > 0) {
    throw badArgument("give the prompt as words or with --prompt-file, not both");
  }
  const unnamed = file === undefined && words.length === 0;
  if (unnamed && !required) return undefined;

  if (file === "-" || words.at(-1) === "-" || unnamed && !io.isTerminal("stdin")) {
    using _wait = context.waitingFor("the prompt on stdin to end", io.isTerminal("stdin") ? 0 : 3000);
    const lead = words.length > 1 ? `${words.slice(0, -1).join(" ")}\n\n` : "";
    return quotePrompt(context, lead + await readText(io.stdin, "stdin"), true);
  }
  if (file === undefined) return quotePrompt(context, words.join(" "), false);

  const path = absolute(expandHome(context.path(file), home.user));
  using opened = await Deno.open(path).catch((cause) => {
    throw new Failure("prompt.unreadable", `cannot read ${file}: ${messageOf(cause)}`, {}, { cause });
  });
  const text = await readText(opened, file);
  if (text.trim() === "") throw new Failure("prompt.empty", `${file} is empty`);
  // A pipe, such as the shell's <(…), is gone once it has been read.
  if (path.startsWith("/dev/") || !entryAt(realPath(path) ?? path)?.isFile) {
    return quotePrompt(context, text, true);
  }
  const discard = () => parentOf(path) === home.prompts && removeIfPresent(path);
  return { text, fromStdin: false, args: ["--prompt-file", path], preserve() {}, discard };
}

function checked(text: string): string {
  if (text.trim() !== "") return text;
  throw new Failure("prompt.empty", "there is no prompt: give it as words, with --prompt-file, or on stdin");
}

/** A prompt that is held in memory. */
export function quotePrompt({ home }: Context, text: string, fromStdin: boolean): PromptInput {
  if (checked(text).length <= MAX_QUOTED_LENGTH && !hasControls(text) && text !== "-") {
    return {
      text,
      fromStdin,
      args: text.startsWith("-") ? ["--", text] : [text],
      preserve() {},
      discard() {},
    };
  }
  const file = `${home.prompts}/${crypto.randomUUID()}.txt`;
  const preserve = () => {
    Deno.mkdirSync(home.prompts, { recursive: true, mode: 0o700 });
    Deno.writeTextFileSync(file, text);
  };
  return { text, fromStdin, args: ["--prompt-file", file], preserve, discard() {} };
}

/** Reads a file or stdin to its end, as UTF-8 text with plain line ends. */
export async function readText(source: Io["stdin"], name: string): Promise<string> {
  const unreadable = (why: string) => new Failure("prompt.unreadable", `cannot read ${name}: ${why}`);
  const decoder = new TextDecoder("utf-8", { fatal: true });
  const buffer = new Uint8Array(1 << 20);
  let [text, total] = ["", 0];
  try {
    for (let size = await source.read(buffer); size !== null; size = await source.read(buffer)) {
      if ((total += size) > MAX_MESSAGE_BYTES) throw tooLarge(`the prompt in ${name}`);
      text += decoder.decode(buffer.subarray(0, size), { stream: true });
    }
    text += decoder.decode();
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw unreadable(
      error instanceof TypeError ? "it is not UTF-8 text; save it as UTF-8" : messageOf(error),
    );
  }
  if (text.includes("\0")) throw unreadable("it has NUL bytes, so it is not UTF-8 text; save it as UTF-8");
  return text.replace(/\r\n?/g, "\n");
}
