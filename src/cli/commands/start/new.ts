import { NAME_PATTERN, splitRef } from "../../../protocol/vocabulary.ts";
import { acpmux } from "../../../system/shell_words.ts";
import { command } from "../../framework/command.ts";
import type { Context } from "../../framework/context.ts";
import { listSessions } from "../../../client/list_sessions.ts";
import { PROMPT_FLAGS, readPrompt } from "../turn/prompt_input.ts";
import { removeIfPromptTooLarge } from "./remove_session.ts";
import { DETACH_FLAG, FIX_FLAG, NAME_FLAG, START_FLAGS, startFrom } from "./start_flags.ts";
import { enterSession, startSession } from "./start_session.ts";

export const newCommand = command({
  brief: "Start a session",
  description:
    "Starts an agent as a named session that lives until it is killed. At a terminal it then attaches; " +
    "otherwise it prints the session's name, and a prompt runs in the background.",
  mistakenAs: ["start", "create", "spawn"],
  args: [{ name: "PROMPT", brief: "A first prompt; - reads it from stdin", optional: true, variadic: true }],
  flags: { name: NAME_FLAG, ...START_FLAGS, fix: FIX_FLAG, detach: DETACH_FLAG, ...PROMPT_FLAGS },
  usual: ["harness", "name", "host", "sync", "cwd", "policy", "detach"],
  examples: [
    ["acpmux new -m claude -n review", "Chat with Claude Code in this folder"],
    [
      "acpmux new -m codex --worktree -d 'fix the flaky test'",
      "Work on a branch of its own, in the background",
    ],
    [
      "acpmux new --host box --sync -n fix -d 'make the tests pass'",
      "Work on a host, on a copy of the work in hand",
    ],
    [
      "acpmux new --host box --cwd '~/work/api' --policy approve-all --fix",
      "Start on a host, whatever it takes",
    ],
  ],
  async run(context, flags, words) {
    const { detach, fix } = flags;
    const prompt = await readPrompt(context, words, flags, false);
    const start = await startFrom(context, flags);
    if (words.length === 1) await mentionAttach(context, words[0]!);
    const session = await startSession(context, { start, command: { verb: "new", detach }, prompt, fix });
    await enterSession(context, session, prompt, detach).catch(async (error) => {
      throw await removeIfPromptTooLarge(context, session, error);
    });
  },
});

/** A prompt that is just a session's name was probably meant to go back to that session. */
async function mentionAttach(context: Context, word: string): Promise<void> {
  if (context.json || !NAME_PATTERN.test(splitRef(word).name)) return;
  // The list is answered without asking any host, so one that is down delays nothing.
  const open = (await listSessions(context.daemon.call, {})).sessions.filter(({ status }) =>
    status !== "closed"
  );
  const meant = open.find(({ ref }) => ref === word) ?? open.find(({ name }) => name === word);
  if (!meant) return;
  context.say(
    `acpmux: "${word}" is the prompt of a new session. For the session of that name:\n${
      acpmux("attach", meant.ref)
    }`,
  );
}
