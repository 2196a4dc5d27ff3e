import { failedWith, Failure } from "../../../protocol/failure.ts";
import { stableRef } from "../../../client/follow.ts";
import type { Session } from "../../../protocol/shapes.ts";
import { acpmux } from "../../../system/shell_words.ts";
import { command } from "../../framework/command.ts";
import type { Context } from "../../framework/context.ts";
import { Deadline } from "../../framework/deadline.ts";
import { PROMPT_FLAGS, readPrompt } from "../turn/prompt_input.ts";
import { runTurn } from "../turn/send_prompt.ts";
import { removeIfPromptTooLarge, removeSession } from "./remove_session.ts";
import { FIX_FLAG, NAME_FLAG, START_FLAGS, startFrom } from "./start_flags.ts";
import { startSession } from "./start_session.ts";
import { TURN_FLAGS, turnArgs } from "../turn/turn_flags.ts";

export const runCommand = command({
  brief: "Start a session, prompt it and print the reply",
  args: [{
    name: "PROMPT",
    brief: "The prompt. With no words it is read from a pipe; a last - adds stdin to them",
    optional: true,
    variadic: true,
  }],
  flags: {
    name: NAME_FLAG,
    ...START_FLAGS,
    fix: FIX_FLAG,
    ...PROMPT_FLAGS,
    rm: { brief: "Remove the session afterwards, however the turn went", conflicts: ["no-wait"] },
    ...TURN_FLAGS,
  },
  usual: ["harness", "name", "host", "sync", "cwd", "policy", "quiet", "rm", "timeout"],
  examples: [
    ["acpmux run -m demo hello", "Try acpmux with no agent installed"],
    [
      "acpmux run --rm -q --policy approve-reads 'summarise this repository'",
      "One answer, and nothing left behind",
    ],
    ["acpmux run --host box --no-wait --json --prompt-file task.md", "Hand a task to a host"],
  ],
  async run(context, flags, words) {
    const prompt = await readPrompt(context, words, flags, true);
    using deadline = new Deadline(context, flags.timeout);
    using _signals = flags.rm ? deferEndingSignals(context, deadline) : null;
    const starting = startSession(context, {
      start: await startFrom(context, flags),
      command: { verb: "run", remove: flags.rm, sendFlags: turnArgs(flags) },
      prompt,
      fix: flags.fix,
    });
    let leased = false;
    context.daemon.greeting().then(({ features }) => leased = !!features?.includes("start.lease"), () => {});
    const session = await deadline.race(starting).catch((error) => {
      if (!failedWith(error, "cli.timeout", "cli.interrupted")) throw error;
      const fate = leased
        ? "and the session is removed if it still starts"
        : "but the session may still start";
      throw error.withFacts({ try: acpmux("ls") }, `${error.message}: the prompt was not sent, ${fate}`);
    });
    if (!flags.rm && !flags.quiet) context.say(`acpmux: started ${session.ref}`);
    const unreturned = { purged: false, try: acpmux("apply", session.ref) };
    const print = await runTurn(context, stableRef(session), prompt, flags, deadline).catch(async (error) => {
      if (!flags.rm) throw await removeIfPromptTooLarge(context, session, error);
      const fate = await removeSession(context, session);
      if (fate === "failed" || !(error instanceof Failure)) throw error;
      throw fate === "removed"
        ? afterRemoval(error, session)
        : error.withFacts({ ...error.facts, ...unreturned, runOn: undefined });
    });
    print(flags.rm && await removeSession(context, session) === "unreturned" ? unreturned : {});
  },
});

/** Makes SIGTERM and SIGHUP stop the waiting instead of the process, until disposed. Then they take effect. */
function deferEndingSignals({ io }: Context, deadline: Deadline): Disposable {
  const held = new DisposableStack();
  let received: "SIGTERM" | "SIGHUP" | undefined;
  held.defer(() => received && io.raise(received));
  for (const signal of ["SIGTERM", "SIGHUP"] as const) {
    held.use(io.onSignal(signal, () => {
      received = signal;
      deadline.interrupt();
    }));
  }
  return held;
}

/** A failure that no longer points at the session. */
function afterRemoval(failure: Failure, { ref, harness, cwd, policy }: Session): Failure {
  const { promptArgs } = failure.facts;
  if (Array.isArray(promptArgs)) {
    const again = acpmux("run", "--rm", "-m", harness, "--cwd", cwd, "--policy", policy, ...promptArgs);
    return failure.withFacts({ ...failure.facts, try: again });
  }
  if (failure.reason === "agent.auth_required") return failure;
  const facts = { ...failure.facts, try: undefined, runOn: undefined };
  const cause = {
    timeout: "the time ran out",
    interrupted: "interrupted",
    needs_approval: "the agent asked for approval",
  };
  const message = failure.code in cause ? cause[failure.code as keyof typeof cause] : undefined;
  return message
    ? failure.withFacts({ ...facts, running: false }, `${message}, so ${ref} was ended and removed`)
    : failure.withFacts(facts);
}
