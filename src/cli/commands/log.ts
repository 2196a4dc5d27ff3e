import { promptText, replyText } from "../../protocol/content.ts";
import { followEvents } from "../../protocol/follow.ts";
import type { SessionEvent } from "../../protocol/shapes.ts";
import { inert, inertJson } from "../../system/inert_text.ts";
import { command } from "../command.ts";
import { parseCount, SESSION } from "../values.ts";

const OUTAGE_MS = 10_000;

export const log = command({
  brief: "Print a session's transcript",
  description:
    "With --json it prints an event a line, each with its seq. With -f it carries on across restarts of " +
    "the daemon and drops of a link, printing everything once, until the session is killed.",
  args: [SESSION],
  flags: {
    follow: { short: "f", brief: "Keep printing what happens" },
    since: { value: "SEQ", brief: "Only the events after this one", default: "0" },
  },
  examples: [["acpmux log review", "Read it all"], [
    "acpmux log box/api -f --json --since 120",
    "Resume a stream of events",
  ]],
  async run(context, flags, [ref]) {
    const { call } = context.daemon;
    const from = { session: context.session(ref), since: parseCount("--since", flags.since) };
    const onOutage = ({ message }: Error) =>
      context.waitingFor(`the connection to come back: ${message}`, 1000);
    const pages = followEvents(call, { ...from, wait: flags.follow }, {
      onOutage,
      giveUpMs: flags.follow ? undefined : OUTAGE_MS,
    });
    for await (const { events, session, next } of pages) {
      context.io.out(
        events.map((event) => context.json ? `${inertJson(event)}\n` : inert(asText(event))).join(""),
      );
      if (session.status === "closed" && next >= session.lastSeq) return;
    }
  },
});

function asText(event: SessionEvent): string {
  if (event.type === "update") return replyText(event.update);
  return event.type === "prompt" ? `> ${promptText(event.prompt)}\n` : event.type === "turn_end" ? "\n" : "";
}
