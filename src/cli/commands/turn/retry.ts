import { failedPrompt } from "../../../client/failed_prompt.ts";
import { stableRef } from "../../../client/follow.ts";
import { Failure } from "../../../protocol/failure.ts";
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
    const { ref } = session;
    using deadline = new Deadline(context, flags.timeout);
    const failed = await failedPrompt(call, session, deadline.retry);
    if (failed) {
      const text = describePrompt(failed.content);
      if (!flags.quiet && session.status !== "closed") {
        context.say(`acpmux: sending again: ${inertLine(clip(text, 100))}`);
      }
      const prompt = {
        text,
        retry: failed,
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
