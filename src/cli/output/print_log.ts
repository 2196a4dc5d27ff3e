import { followEvents } from "../../client/follow.ts";
import type { Params } from "../../protocol/methods.ts";
import { inertJson } from "../../system/inert_text.ts";
import type { Context } from "../framework/context.ts";
import { styleOf } from "./style.ts";
import { TextPage, Transcript } from "./transcript.ts";

const OUTAGE_MS = 10_000;

/** Prints a transcript up to the present, or with `wait` until the session is killed. */
export async function printLog(context: Context, from: Params<"events">): Promise<void> {
  const { io, json, daemon } = context;
  const style = styleOf(io, "stdout");
  const page = new TextPage();
  const transcript = new Transcript(page, style);
  let announced: string[] = [];
  const retry = { onOutage: context.onOutage, giveUpMs: from.wait ? undefined : OUTAGE_MS };
  for await (const { events, session, next } of followEvents(daemon.call, from, retry)) {
    if (json) page.lines(events.map(inertJson));
    else for (const event of events) transcript.add(event);
    if (next >= session.lastSeq) {
      const begun = transcript.started.filter((title) => !announced.includes(title));
      if (begun.length > 0 && session.status === "running") {
        page.lines(begun.map((title) => style.dim(`… ${title}`)));
      }
      announced = transcript.started;
    }
    io.out(page.take());
    if (session.status === "closed" && next >= session.lastSeq) break;
  }
  page.lines([]);
  io.out(page.take());
}
