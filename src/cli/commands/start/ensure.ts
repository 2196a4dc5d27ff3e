import { command } from "../../framework/command.ts";
import { PROMPT_FLAGS, readPrompt } from "../turn/prompt_input.ts";
import { DETACH_FLAG, FIX_FLAG, START_FLAGS, startFrom } from "./start_flags.ts";
import { enterSession, startSession } from "./start_session.ts";
import { splitRef } from "../../../protocol/vocabulary.ts";

export const ensure = command({
  brief: "Get the session of this name, starting it if it is missing",
  description:
    "Safe to run many times at once. A session that exists keeps its settings, whatever the flags say, but " +
    "does get the deny and ask rules; one that was killed opens again with its conversation.",
  args: [
    { name: "NAME", brief: "The session's name, or HOST/NAME", complete: "session" },
    { name: "PROMPT", brief: "A prompt to queue; - reads it from stdin", optional: true, variadic: true },
  ],
  flags: { ...START_FLAGS, fix: FIX_FLAG, detach: DETACH_FLAG, ...PROMPT_FLAGS },
  usual: ["harness", "host", "sync", "cwd", "policy", "detach"],
  examples: [["acpmux ensure docs -m gemini -d", "Make sure that docs is there before a script uses it"]],
  async run(context, flags, [ref, ...words]) {
    const { detach, fix } = flags;
    const { host, name } = splitRef(ref);
    const prompt = await readPrompt(context, words, flags, false);
    const start = {
      ...await startFrom(context, { ...flags, host: host ?? flags.host, name }, true),
      ensure: true,
    };
    const session = await startSession(context, { start, command: { verb: "ensure", detach }, prompt, fix });
    await enterSession(context, session, prompt, detach);
  },
});
