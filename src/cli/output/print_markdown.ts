/** `export`: a transcript as Markdown. */
import { followEvents, stableRef } from "../../client/follow.ts";
import type { Session } from "../../protocol/shapes.ts";
import { clip } from "../../system/inert_text.ts";
import type { Plan, ToolCall, TranscriptChange } from "../../transcript/items.ts";
import { codeBlock, contained, html, plain } from "../../transcript/markdown.ts";
import { describeMedia } from "../../transcript/media.ts";
import { hasEnded } from "../../transcript/open_calls.ts";
import { Transcript } from "../../transcript/transcript.ts";
import type { Context } from "../framework/context.ts";
import { describeValues, questionLines } from "./question.ts";
import { NO_STYLE } from "./style.ts";
import { toolDiffs, toolTitle } from "./tool_call.ts";
import { callFailed, outcomeOf, outputOf } from "../../transcript/call_outcome.ts";

const OUTAGE_MS = 10_000;

/** Prints the session's transcript up to the present. */
export async function printMarkdown(context: Context, ref: string): Promise<void> {
  const { call } = context.daemon;
  const { session } = await call("info", { session: ref });
  const [transcript, document] = [new Transcript(), new Document(session)];
  let markdown = "";
  const write = (text: string) => context.json ? markdown += text : context.io.out(text);
  const retry = { onOutage: context.onOutage, giveUpMs: OUTAGE_MS };
  for await (const { events } of followEvents(call, { session: stableRef(session) }, retry)) {
    for (const change of events.flatMap((event) => transcript.add(event))) document.add(change);
    write(document.take());
  }
  document.end(transcript.openCalls);
  write(document.take());
  context.print({ ref: session.ref, markdown }, () => "");
}

class Document {
  #text: string;
  /** The message that is being gathered. It is written whole, since its Markdown spans its chunks. */
  #message = "";
  /** The latest form of the turn's plan, which is written once. */
  #plan?: Plan;
  #speaker?: string;

  constructor(private readonly session: Session) {
    const { title, name, harness, model, branch, createdAt } = session;
    const facts = [
      model ? `${harness}/${model}` : harness,
      ...branch ? [branch] : [],
      createdAt.slice(0, 10),
    ];
    this.#text = `# ${plain(title ?? name)}\n\n${plain([name, ...facts].join(" · "))}\n`;
  }

  add(change: TranscriptChange): void {
    switch (change.type) {
      case "text":
        return void (change.of === "message" && (this.#message += change.text));
      case "message_end":
        return this.#endMessage();
      case "prompt":
        return this.#block(
          contained(this.#relative(change.text)).replace(/^/gm, "> ").replace(/^> $/gm, ">"),
          "Prompt",
        );
      case "media":
        return this.#block(`*${plain(describeMedia(change))}*`);
      case "tool_call":
        return hasEnded(change) ? this.#block(this.#relative(foldedCall(change))) : undefined;
      case "plan":
        return void (this.#plan = change);
      case "question":
        return this.#block(codeBlock(questionLines(change, NO_STYLE).join("\n")));
      case "answer":
        if (change.answer === "allowed") return;
        return this.#block(`*${plain(`${change.answer}: ${change.title}${describeValues(change.values)}`)}*`);
      case "notice":
        return this.#block(`*acpmux: ${plain(change.text.trim())}*`, this.#speaker ?? "");
      case "turn_end":
        this.end([]);
        if (change.stopReason === "end_turn") return;
        return this.#block(`*The turn ended: ${plain((change.error ?? change.stopReason).trim())}*`);
    }
  }

  /** Writes what has been held back, and the calls that are still under way. */
  end(openCalls: ToolCall[]): void {
    this.#endMessage();
    for (const call of openCalls) this.#block(this.#relative(foldedCall(call)));
    const steps = this.#plan?.entries.map(({ status, text }) =>
      `- [${status === "completed" ? "x" : " "}] ${plain(text)}`
    );
    if (steps?.length) this.#block(`Plan:\n\n${steps.join("\n")}`);
    this.#plan = undefined;
  }

  /** Returns the text that has been added since the last call. */
  take(): string {
    const text = this.#text;
    this.#text = "";
    return text;
  }

  /** Paths as the repository has them, without where it is on this machine. */
  #relative(text: string): string {
    const { cwd } = this.session;
    return cwd === "/" ? text : text.replaceAll(`file://${cwd}/`, "").replaceAll(`${cwd}/`, "");
  }

  #endMessage(): void {
    const message = this.#message;
    this.#message = "";
    if (message.trim() !== "") this.#block(contained(message));
  }

  #block(markdown: string, speaker = this.session.harness): void {
    this.#endMessage();
    if (speaker !== (this.#speaker ?? "")) this.#text += `\n## ${plain(speaker)}\n`;
    this.#speaker = speaker;
    this.#text += `\n${markdown}\n`;
  }
}

function foldedCall(call: ToolCall): string {
  const [title, outcome] = [clip(toolTitle(call), 200), outcomeOf(call)];
  const mark = callFailed(call) ? "✗" : call.status === "completed" ? "✓" : "–";
  const summary = `${mark} <code>${html(title)}</code>${outcome && ` (${html(outcome)})`}`;
  const { lines, omitted } = outputOf(call, false);
  const command = call.command !== "" && (lines.length > 0 || call.command !== title)
    ? [`$ ${call.command}`]
    : [];
  const printed = [...command, ...omitted > 0 ? [`… ${omitted} more above`] : [], ...lines];
  const diffs = call.status === "completed" ? toolDiffs(call, NO_STYLE) : [];
  const body = [
    ...printed.length > 0 ? [codeBlock(printed.join("\n"), "console")] : [],
    ...diffs.length > 0 ? [codeBlock(diffs.join("\n"), "diff")] : [],
    ...call.media.map((media) => `*${plain(describeMedia(media))}*`),
  ];
  if (body.length === 0) return `<p>${summary}</p>`;
  return [`<details><summary>${summary}</summary>`, ...body, "</details>"].join("\n\n");
}
