import { followEvents, stableRef } from "../../../client/follow.ts";
import { Failure } from "../../../protocol/failure.ts";
import { hasFailed } from "../../../protocol/vocabulary.ts";
import { clip, inertLine } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import { describePrompt } from "../../../transcript/media.ts";
import { command } from "../../framework/command.ts";
import { Deadline } from "../../framework/deadline.ts";
import { SESSION } from "../../framework/values.ts";
import { runTurn } from "./send_prompt.ts";
import { TURN_FLAGS } from "./turn_flags.ts";

export const retry = command({
  brief: "Send the prompt of the last failed, cancelled or interrupted turn again",
  description: "It is sent with its attachments, as a new turn, and followed as send does.",
  args: [SESSION],
  flags: TURN_FLAGS,
  examples: [["acpmux retry box/api", "Go on after a crash or a login"]],
  async run(context, flags, [typed]) {
    const { call } = context.daemon;
    const { session } = await call("info", { session: context.session(typed) });
    const { ref, lastTurn, failedTurn } = session;
    // A daemon of the first release, and a session from then, know only the last turn.
    const idle = session.promptId === null && session.queued === 0;
    const failed = failedTurn ?? (idle && lastTurn && hasFailed(lastTurn.stopReason) ? lastTurn : undefined);
    using deadline = new Deadline(context, flags.timeout);
    const pages = failed
      ? followEvents(
        call,
        { session: stableRef(session), since: failed.since, promptId: failed.promptId },
        deadline.retry,
      )
      : [];
    for await (const { events } of pages) {
      const event = events.find((event) => event.type === "prompt");
      if (!event || !failed) continue;
      const text = describePrompt(event.prompt);
      if (!flags.quiet && session.status !== "closed") {
        context.say(`acpmux: sending again: ${inertLine(clip(text, 100))}`);
      }
      const prompt = {
        text,
        retry: { content: event.prompt, of: failed.promptId },
        fromStdin: false,
        args: [],
        preserve() {},
        discard() {},
      };
      return (await runTurn(context, stableRef(session), prompt, flags, deadline))();
    }
    throw new Failure(
      "prompt.not_found",
      `${ref} has no failed, cancelled or interrupted turn to send again`,
      { try: acpmux("log", ref) },
    );
  },
});
