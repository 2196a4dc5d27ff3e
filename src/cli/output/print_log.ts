import { followEvents } from "../../client/follow.ts";
import type { Params } from "../../protocol/methods.ts";
import { inertJson } from "../../system/inert_text.ts";
import { Transcript } from "../../transcript/transcript.ts";
import type { Context } from "../framework/context.ts";
import { styleOf } from "./style.ts";
import { toolTitle } from "./tool_call.ts";
import { TextBuffer, TranscriptPrinter } from "./transcript_printer.ts";

/** How long `log` without `-f` waits for a broken connection to come back. */
const OUTAGE_MS = 10_000;

/** Prints a transcript up to the present, or with `wait` until the session is killed. */
export async function printLog(context: Context, from: Params<"events">, verbose: boolean): Promise<void> {
  const { io, json, daemon } = context;
  const style = styleOf(io, "stdout");
  const buffer = new TextBuffer();
  const transcript = new Transcript();
  const printer = new TranscriptPrinter(buffer, style, verbose ? "everything" : "brief");
  let announced: string[] = [];
  const retry = { onOutage: context.onOutage, giveUpMs: from.wait ? undefined : OUTAGE_MS };
  for await (const { events, session, next } of followEvents(daemon.call, from, retry)) {
    if (json) buffer.lines(events.map(inertJson));
    else for (const change of events.flatMap((event) => transcript.add(event))) printer.print(change);
    if (next >= session.lastSeq) {
      const started = transcript.openCalls.filter((call) => !call.awaitsInput).map(toolTitle);
      const begun = started.filter((title) => !announced.includes(title));
      if (!json && begun.length > 0 && session.status === "running") {
        buffer.lines(begun.map((title) => style.dim(`… ${title}`)));
      }
      announced = started;
    }
    io.out(buffer.take());
    if (session.status === "closed" && next >= session.lastSeq) break;
  }
  buffer.lines([]);
  io.out(buffer.take());
}
