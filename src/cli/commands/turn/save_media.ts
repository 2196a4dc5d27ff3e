/** `last --save`: writes a reply's images and files into a folder. */
import { Failure, messageOf } from "../../../protocol/failure.ts";
import { createUnderFreeName, safeFileName } from "../../../system/file_names.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { expandHome } from "../../../system/paths.ts";
import type { Media, TranscriptChange } from "../../../transcript/items.ts";
import { describeMedia } from "../../../transcript/media.ts";
import { hasEnded } from "../../../transcript/open_calls.ts";
import type { Context } from "../../framework/context.ts";

const EXTENSIONS = new Map([["plain", "txt"], ["markdown", "md"], ["jpeg", "jpg"], ["svg+xml", "svg"], [
  "mpeg",
  "mp3",
]]);

/** Saves the media of one turn as its changes come. */
export class MediaSaver {
  readonly #folder: string;
  readonly #saved: string[] = [];
  readonly #skipped: string[] = [];

  constructor(private readonly context: Context, folder: string) {
    this.#folder = expandHome(context.path(folder), context.home.user);
  }

  /** Saves what a change has. A picture that the agent only read is not its work. */
  readonly add = (change: TranscriptChange): void => {
    if (change.type === "media") this.#save(change);
    if (change.type !== "tool_call" || !hasEnded(change) || change.kind === "read") return;
    for (const media of change.media) this.#save(media);
  };

  /** Says what has been saved, and what could not be. */
  finish(): { saved: string[]; skipped?: string[] } {
    const [saved, skipped] = [this.#saved, this.#skipped];
    const lines = [...saved.map((path) => `Saved ${path}`), ...skipped.map((what) => `Not saved: ${what}`)];
    this.context.say(lines.map(inertLine).join("\n") || "The reply has no image or file to save.");
    return { saved, ...skipped.length > 0 && { skipped } };
  }

  #save(media: Media): void {
    const bytes = bytesOf(media);
    if (typeof bytes === "string") return void this.#skipped.push(`${describeMedia(media)}, ${bytes}`);
    try {
      Deno.mkdirSync(this.#folder, { recursive: true });
      const name = createUnderFreeName(
        fileNameOf(media),
        (name) => Deno.writeFileSync(`${this.#folder}/${name}`, bytes, { createNew: true }),
      );
      this.#saved.push(`${this.#folder}/${name}`);
    } catch (cause) {
      const message = `cannot write in ${this.#folder}: ${messageOf(cause)}`;
      throw new Failure("save.failed", message, { saved: this.#saved }, { cause });
    }
  }
}

/** The media's bytes, or why it has none. */
function bytesOf({ content }: Media): Uint8Array | string {
  if (!content) return "which has no content of its own";
  if ("text" in content) return new TextEncoder().encode(content.text);
  try {
    return Uint8Array.fromBase64(content.base64);
  } catch {
    return "whose data is not base64";
  }
}

/** A name that is not hidden, so that the agent cannot plant a file that a shell or git would act on unseen. */
function fileNameOf({ name, kind, mimeType }: Media): string {
  const subtype = /^\w+\/([\w+]{1,12})(;|$)/.exec(mimeType)?.[1] ?? "bin";
  const given = safeFileName(name).replace(/^[.-]+/, "");
  return given || `${safeFileName(kind).replace(/\W/g, "") || "file"}.${EXTENSIONS.get(subtype) ?? subtype}`;
}
