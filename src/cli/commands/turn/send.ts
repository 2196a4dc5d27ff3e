import { command } from "../../framework/command.ts";
import { Deadline } from "../../framework/deadline.ts";
import { PROMPT_FLAGS, readPrompt } from "./prompt_input.ts";
import { runTurn } from "./send_prompt.ts";
import { TURN_FLAGS } from "./turn_flags.ts";
import { BULK_FLAGS, isBulk, SESSION_OR_TAG } from "../bulk/flags.ts";

export const send = command({
  brief: "Prompt a session and stream the reply",
  description:
    "The prompt is stored before anything else happens, waits behind earlier ones, and runs exactly once. " +
    "A stopped or crashed agent is started again for it. Ctrl-C leaves the turn running.",
  args: [SESSION_OR_TAG, {
    name: "TEXT",
    brief: "The prompt. With no words it is read from a pipe; a last - adds stdin to them",
    optional: true,
    variadic: true,
  }],
  flags: {
    ...PROMPT_FLAGS,
    steer: { brief: "Put it into the running turn if the agent can take it; otherwise queue it" },
    "when-online": {
      brief: "If its host is down, store the prompt here and deliver it when the host is back",
      conflicts: ["attach", "steer"],
    },
    ...TURN_FLAGS,
    ...BULK_FLAGS,
  },
  examples: [
    ["acpmux send review 'what is left to do?'", "Ask, and watch the answer"],
    [
      "acpmux send box/api -q --timeout 10m --prompt-file task.md",
      "Only the reply, from a session on a host",
    ],
    ["acpmux send review --attach shot.png 'why is the button cut off?'", "Show it a screenshot"],
    ["acpmux send review --steer 'skip the docs'", "Change course in the middle of a turn"],
    ["acpmux send --tag job=42 --no-wait 'rebase on main'", "Tell a whole job, on every host"],
  ],
  async run(context, flags, [ref, ...words]) {
    const session = isBulk(flags) ? null : context.session(ref);
    using deadline = new Deadline(context, flags.timeout);
    const prompt = await deadline.race(readPrompt(context, words, flags, true));
    if (session === null) {
      return await (await import("../bulk/send_to_all.ts")).sendToAll(
        context,
        prompt,
        words,
        flags,
        deadline,
      );
    }
    (await runTurn(context, session, prompt, flags, deadline))();
  },
});
