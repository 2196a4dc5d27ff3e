/** Starting a session from the command line, and what follows a refusal. */
import type { Fix } from "../../../hint/refused_start.ts";
import { Failure } from "../../../protocol/failure.ts";
import { stableRef } from "../../../client/follow.ts";
import type { Start, TypedCommand } from "../../../protocol/methods.ts";
import type { Session } from "../../../protocol/shapes.ts";
import { isGiven } from "../../../protocol/vocabulary.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";
import { Deadline } from "../../framework/deadline.ts";
import { describeRequest } from "../../output/requests.ts";
import type { PromptInput } from "../turn/prompt_input.ts";
import { submitPrompt } from "../turn/send_prompt.ts";

const SLOW_START_MS = 5000;

/** A start as it was typed. */
export interface TypedStart {
  start: Start;
  command: Omit<TypedCommand, "prompt" | "promptFromStdin" | "json">;
  prompt?: PromptInput;
  fix: boolean;
}

/** Starts the session, and says where it differs from what might be expected. */
export async function startSession(context: Context, typed: TypedStart): Promise<Session> {
  const session = await startOrFix(context, typed);
  const { host, preset, warnings = [] } = session;
  if (host !== null && preset !== undefined && preset === typed.start.preset) {
    context.notice(`${host} has a preset "${preset}" of its own, so that is the one that applies`);
  }
  for (const warning of warnings) context.notice(inertLine(warning));
  return session;
}

/** A host's refusal is mended with `--fix`, or when the person at the terminal says so. */
async function startOrFix(
  context: Context,
  { start, command, prompt, fix }: TypedStart,
): Promise<Session> {
  const typed = {
    ...start.command,
    ...command,
    json: context.json,
    prompt: prompt?.args,
    promptFromStdin: prompt?.fromStdin,
  };
  try {
    using _wait = start.sync ? null : context.waitingFor(
      start.host ? `${start.host} to start the agent` : "the agent to start",
      SLOW_START_MS,
    );
    const lease = command.remove ? "always" : start.ensure ? undefined : "unanswered";
    const showsQuestions = command.verb !== "run" && start.fork === undefined &&
        (await context.daemon.greeting()).human === "person" || undefined;
    const call = (shell?: object) =>
      context.daemon.call("start", { ...start, ...shell, showsQuestions, lease, command: typed });
    const { session, created } =
      await (start.sync ? (await import("../code/with_progress.ts")).withProgress(context, call) : call());
    if (
      !created &&
      [
        start.resume,
        start.preset,
        start.storeEnv,
        start.systemPrompt,
        start.questions,
        start.allow,
        start.sync,
        start.setup,
        start.orchestrate,
      ].some(
        isGiven,
      )
    ) {
      context.notice(
        `${session.ref} exists, so it keeps its own conversation and settings, whatever the flags say`,
      );
    }
    return session;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (error.facts.try) prompt?.preserve();
    const remedy = error.facts.fix as Fix | undefined;
    if (!remedy || !fix && !context.interactive) throw error;
    const { fixStart } = await import("./fix_start.ts");
    const session = await fixStart(context, error, remedy, fix).catch((failure) => {
      if (!(failure instanceof Failure) || failure.reason === error.reason || !failure.facts.try) {
        throw failure;
      }
      // Once that has been mended, the suggestion still stands, and it has the prompt.
      throw failure.withFacts({
        ...failure.facts,
        then: [error.facts.try, error.facts.then].filter(Boolean).join(" && "),
      });
    });
    if (command.remove && "ssh" in remedy.action && session.host) {
      // A daemon of the first release has no leases, and the command still removes the session when it can.
      await context.daemon.call("lease", { host: session.host, sessionId: session.sessionId }).catch(
        () => {},
      );
    }
    return session;
  }
}

/** The rest of `new` and `ensure`: hands the session its prompt, and attaches or prints it. */
export async function enterSession(
  context: Context,
  started: Session,
  prompt: PromptInput | undefined,
  detach: boolean,
): Promise<void> {
  let session = started;
  if (prompt) {
    const deadline = new Deadline(context);
    const sent = submitPrompt(context, stableRef(session), prompt, {}, deadline);
    ({ session } = await sent.finally(() => deadline[Symbol.dispose]()));
    prompt.discard();
  }
  if (context.interactive && !detach && context.io.isTerminal("stdout")) {
    return await (await import("../../terminal/attach/attach.ts")).attachTo(context, session);
  }
  context.print(session, () => session.ref);
  const [request] = session.pending;
  if (request && request.promptId === null) {
    context.say(`acpmux: waiting for approval: ${describeRequest(session, request)}`);
  }
  if (!context.io.isTerminal("stderr")) return;
  const next = prompt ? acpmux("wait", session.ref) : `${acpmux("send", session.ref)} TEXT`;
  context.say(inertLine(`${session.harness} runs in ${session.cwd} under ${session.policy}. Next: ${next}`));
}
