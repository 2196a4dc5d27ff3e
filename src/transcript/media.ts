/** The content blocks that are not text: images, audio, links and embedded files. */
import { isObject } from "../protocol/vocabulary.ts";
import { clip } from "../system/inert_text.ts";
import { textIn } from "./content.ts";
import type { Media } from "./items.ts";

/** The block as media; undefined for text, and for what is no block. */
export function mediaIn(block: unknown): Media | undefined {
  if (!isObject(block) || typeof block.type !== "string" || block.type === "text") return undefined;
  const source = isObject(block.resource) ? block.resource : block;
  const [uri, base64, text] = [textIn(source.uri), textIn(source.data ?? source.blob), source.text];
  const location = uri.startsWith("data:") ? "" : uri;
  return {
    kind: block.type === "resource_link" ? "link" : block.type,
    name: textIn(block.name) || lastNameIn(location),
    uri: location,
    mimeType: textIn(source.mimeType),
    content: typeof text === "string" ? { text } : base64 === "" ? undefined : { base64 },
  };
}

function lastNameIn(uri: string): string {
  const name = uri.slice(0, 4096).split(/[?#]/)[0]?.split("/").at(-1) ?? "";
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

/** Media in a few words, such as `[image: chart.png, image/png, 12 kB]`. */
export function describeMedia({ kind, name, uri, mimeType, content }: Media): string {
  const bytes = content && ("text" in content ? content.text.length : content.base64.length * 0.75);
  const facts = [name, content ? "" : uri, mimeType, bytes === undefined ? "" : describeSize(bytes)];
  const given = [...new Set(facts)].filter(Boolean).map((fact) => clip(fact, 500));
  return `[${clip(kind, 40)}${given.length > 0 ? ": " : ""}${given.join(", ")}]`;
}

function describeSize(bytes: number): string {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** A prompt as a person reads it, with each block that is not text named. */
export function describePrompt(prompt: readonly unknown[]): string {
  return prompt.map((block) => {
    const media = mediaIn(block);
    return media ? describeMedia(media) : isObject(block) ? textIn(block.text) : "";
  }).join("\n");
}
