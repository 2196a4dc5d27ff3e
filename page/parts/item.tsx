/** A transcript's items. A message has `Markdown`. */
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { clip, inert, inertLine } from "../../src/system/inert_text.ts";
import { changedFiles, requestBody, sizeOf, toolTitle } from "../../src/transcript/call_lines.ts";
import { callFailed, outcomeOf, outputOf } from "../../src/transcript/call_outcome.ts";
import type { ShownLine } from "../../src/transcript/diff_lines.ts";
import type { Item, Media, ToolCall } from "../../src/transcript/items.ts";
import { describeMedia } from "../../src/transcript/media.ts";
import { hasEnded } from "../../src/transcript/open_calls.ts";
import { Lines } from "./basics.tsx";
import { Icon } from "./icon.tsx";
import { link } from "./markdown.tsx";

const FOLDED_PROMPT_LENGTH = 1500;
const MAX_OUTPUT_LINES = 5000;

export function ItemView({ item, media }: { item: Item; media?: Media[] }) {
  return useMemo(() => <>{drawn(item, media)}</>, [item]);
}

function drawn(item: Item, media: Media[] = []): ComponentChildren {
  switch (item.type) {
    case "prompt": {
      const images = media.filter(isImage);
      const text = inert(images.reduce((text, image) => text.replace(describeMedia(image), ""), item.text))
        .trim();
      return (
        <div class="prompt">
          <span class={item.steered ? "hint" : "unseen"}>{item.steered ? "Steered in" : "You:"}</span>
          {text.length > FOLDED_PROMPT_LENGTH
            ? <Fold summary={clip(text, 200)} body={() => <p>{text}</p>} />
            : <p>{text}</p>}
          {images.map(shownMedia)}
        </div>
      );
    }
    case "thought":
      return (
        <Fold
          summary={
            <span class="title hint">Thought: {inertLine(item.text.slice(0, 200)).replaceAll("**", "")}</span>
          }
          body={() => <p class="hint">{inert(item.text)}</p>}
        />
      );
    case "tool_call":
      return callView(item);
    case "plan":
      return (
        <ul class="plan" aria-label="Plan">
          {item.entries.map(({ text, status }, at) => (
            <li key={at} class={status}>
              <span class="box" role="img" aria-label={status}>
                {status === "completed" && <Icon name="done" />}
              </span>
              {inertLine(text)}
            </li>
          ))}
        </ul>
      );
    case "request":
      return item.asked && (
        <Fold
          summary={<span class="title hint">Asked: {toolTitle(item.call)}</span>}
          body={() => <Lines label="The request" lines={requestBody(item.call)} />}
        />
      );
    case "question":
      return <p class="note">Asked: {inert(item.message)}</p>;
    case "answer": {
      const values = Object.values(item.values ?? {}).flat().join(", ");
      return (
        <p class="note">
          {inertLine(`${item.answer} by ${item.rules?.join(", ") ?? item.by}: ${values || item.title}`)}
        </p>
      );
    }
    case "media":
      return shownMedia(item);
    case "notice":
      return <p class="note">{inert(item.text)}</p>;
    case "turn_end":
      return (item.stopReason !== "end_turn" || item.forced) && (
        <p class={item.error ? "note failed" : "note"}>
          {inert(`The turn ended: ${item.error ?? item.stopReason}`)}
        </p>
      );
  }
}

/** What is inside is made only once it is open. */
function Fold({ summary, body }: { summary: ComponentChildren; body(): ComponentChildren }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="fold" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        {summary}
        <Icon name="open" />
      </summary>
      {isOpen && body()}
    </details>
  );
}

function callView(call: ToolCall) {
  const state = !hasEnded(call) ? "running" : callFailed(call) ? "failed" : call.status;
  const facts = [state === "completed" || state === "running" ? "" : outcomeOf(call), sizeOf(call)].filter(
    Boolean,
  ).join(", ");
  const summary = (
    <>
      <span class={`mark ${state}`} role="img" aria-label={state}>
        <Icon name={state === "running" ? "running" : state === "completed" ? "done" : "close"} />
      </span>
      <span class="title">{clip(toolTitle(call), 300)}</span>
      <span class="hint">{facts}</span>
    </>
  );
  const body = () => {
    const { lines } = outputOf(call, true);
    const cut = lines.length - MAX_OUTPUT_LINES;
    const shown: ShownLine[] = [
      ...call.diffs.length > 0
        ? changedFiles(call)
        : requestBody({ ...call, texts: lines.length > 0 ? [] : call.texts }),
      ...cut > 0 ? [{ text: `… ${cut} earlier lines; acpmux log -v has all`, tone: "dim" as const }] : [],
      ...lines.slice(-MAX_OUTPUT_LINES).map((text) => ({ text })),
    ];
    return (
      <Lines
        label="Its input and output"
        lines={shown.length > 0 ? shown : [{ text: toolTitle(call), tone: "dim" }]}
      />
    );
  };
  return (
    <>
      <Fold summary={summary} body={body} />
      {call.media.map(shownMedia)}
    </>
  );
}

/** Only the formats that cannot hold a script are shown. */
function isImage({ mimeType, content }: Media): boolean {
  return /^image\/(png|jpeg|gif|webp)$/.test(mimeType) && content !== undefined && "base64" in content;
}

function shownMedia(media: Media) {
  const { mimeType, content, name, uri } = media;
  if (isImage(media) && content && "base64" in content) {
    return (
      <img
        class="image"
        src={`data:${mimeType};base64,${content.base64}`}
        alt={inertLine(name) || "An image"}
      />
    );
  }
  const words = inertLine(describeMedia(media));
  return <p class="note">{/^https?:/.test(uri) ? link(uri, words, uri) : words}</p>;
}
