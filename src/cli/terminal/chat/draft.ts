import { Failure, messageOf } from "../../../protocol/failure.ts";
import { isObject } from "../../../protocol/vocabulary.ts";
import { readIfPresent, removeIfPresent, replaceFile } from "../../../system/files.ts";
import { imageType } from "../../../system/image_type.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { expandHome } from "../../../system/paths.ts";
import type { Display } from "../display.ts";
import type { Key } from "../keys.ts";
import { type Completing, TextInput } from "../text_input.ts";
import { runOnTerminal } from "./run_command.ts";
import { splitWords } from "./typed_words.ts";

/** How long after the last key a draft is stored. */
const SAVE_DELAY_MS = 400;
const MAX_DROPPED_LENGTH = 20_000;

/** What has been typed for a session and not sent. It is kept in a file, so that any later screen has it. */
export class Draft {
  readonly input: TextInput;
  readonly #file: string;
  /** The path of each dropped image, by the mark that stands for it in the text. */
  #images = new Map<string, string>();
  #stored = "";
  #timer?: ReturnType<typeof setTimeout>;

  constructor(private readonly display: Display, sessionId: string, provider: Completing["provider"]) {
    this.#file = `${display.context.home.drafts}/${sessionId}`;
    this.input = new TextInput("", { provider, style: display.style, redraw: display.redraw });
    this.load();
  }

  /** The images whose marks are in this text. */
  imagesIn(text: string): string[] {
    return [...this.#images].flatMap(([mark, path]) => text.includes(mark) ? [path] : []);
  }

  /** Takes the stored draft, unless this screen has one of its own. */
  load(): void {
    const stored = readIfPresent(this.#file) ?? "";
    if (stored === this.#stored || !this.input.isEmpty) return;
    const { text, images } = parseDraft(this.#stored = stored);
    this.input.text = text;
    this.#images = new Map([...this.#images, ...images]);
  }

  /** Applies an editing key. A paste of nothing but the paths of images attaches those. */
  press(key: Key): void {
    const dropped = key.name === "paste" ? droppedImages(key.text ?? "", this.display.context.home.user) : [];
    for (const path of dropped) {
      const mark = `[image ${this.#images.size + 1}: ${inertLine(path.slice(path.lastIndexOf("/") + 1))}]`;
      this.#images.set(mark, path);
      this.input.insert(`${mark} `);
    }
    if (dropped.length === 0) this.input.press(key);
    this.saveSoon();
  }

  /** Adds a text after what is there. */
  append(text: string): void {
    this.input.text = [this.input.ownText, text].filter(Boolean).join("\n");
    this.save();
  }

  /** Empties the draft into the history, and returns its text. */
  take(): string {
    const { text, ownText } = this.input;
    this.input.text = ownText === text ? "" : ownText;
    this.input.remember(text);
    this.save();
    return text;
  }

  /** Opens the draft in the user's own editor. */
  async editOutside(): Promise<void> {
    const { io, home } = this.display.context;
    const file = `${this.#file}.${Deno.pid}.md`;
    Deno.mkdirSync(home.drafts, { recursive: true, mode: 0o700 });
    const before = this.input.text;
    Deno.writeTextFileSync(file, before, { mode: 0o600 });
    // As for git, the variable holds a command line.
    const editor = io.env("VISUAL") || io.env("EDITOR") || "vi";
    const saved = await runOnTerminal(this.display, ["/bin/sh", "-c", `${editor} "$@"`, editor, file]);
    try {
      if (saved) this.input.text = decodeEdited(Deno.readFileSync(file));
    } catch (cause) {
      throw new Failure(
        "cli.bad_argument",
        `cannot read what the editor left in ${file}: ${messageOf(cause)}`,
      );
    }
    this.save();
    removeIfPresent(file);
    this.display.redraw();
  }

  /** Stores the draft for a later screen, after prompts that may not have been sent, and beside another screen's draft. */
  keepForLater(unsent: string[]): void {
    const mine = [...unsent, this.input.ownText].filter(Boolean).join("\n");
    if (mine === "") return;
    const stored = readIfPresent(this.#file) ?? "";
    const other = parseDraft(stored === this.#stored ? "" : stored);
    this.input.text = mine.includes(other.text)
      ? mine
      : other.text.includes(mine)
      ? other.text
      : `${other.text}\n${mine}`;
    [this.#images, this.#stored] = [new Map([...other.images, ...this.#images]), stored];
    this.save();
  }

  saveSoon(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.save(), SAVE_DELAY_MS);
  }

  save(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const text = this.input.ownText;
    const images = Object.fromEntries([...this.#images].filter(([mark]) => text.includes(mark)));
    const json = text.trim() === "" ? "" : JSON.stringify({ text, images });
    if (json === this.#stored) return;
    try {
      Deno.mkdirSync(this.display.context.home.drafts, { recursive: true, mode: 0o700 });
      if (json !== "") replaceFile(this.#file, json);
      else if (readIfPresent(this.#file) === this.#stored) removeIfPresent(this.#file);
      this.#stored = json;
    } catch (error) {
      this.display.say(inertLine(`The draft could not be stored: ${messageOf(error)}`));
    }
  }
}

/** A file that is not a stored draft is taken as the text itself, so that nothing in it is lost. */
function parseDraft(stored: string): { text: string; images: [string, string][] } {
  try {
    const { text, images }: Record<string, unknown> = JSON.parse(stored);
    const paths = Object.entries(isObject(images) ? images : {});
    if (typeof text === "string") return { text, images: paths.map(([mark, path]) => [mark, String(path)]) };
  } catch {
    // It is not JSON.
  }
  return { text: stored, images: [] };
}

function decodeEdited(bytes: Uint8Array): string {
  return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replaceAll("\r\n", "\n").replace(/\n$/, "");
}

/** The images that a paste names. Terminals give a dropped file as a bare path, as a shell word, or as a URL. */
function droppedImages(pasted: string, userHome: string): string[] {
  const text = pasted.trim();
  if (text.length > MAX_DROPPED_LENGTH || !/^['"]?(\/|~\/|file:)/.test(text)) return [];
  const imageAt = (word: string) => {
    try {
      const path = word.startsWith("file:")
        ? decodeURIComponent(new URL(word).pathname)
        : expandHome(word, userHome);
      if (!path.startsWith("/") || !Deno.statSync(path).isFile) return undefined;
      using file = Deno.openSync(path);
      const start = new Uint8Array(16);
      file.readSync(start);
      return imageType(start) && path;
    } catch {
      return undefined; // Then it is ordinary text.
    }
  };
  return [[text], splitWords(text)].map((words) => words.map(imageAt))
    .find((paths): paths is string[] => paths.every(Boolean)) ?? [];
}
