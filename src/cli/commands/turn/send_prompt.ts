/** Sending a prompt and seeing its turn through, for `send`, `run` and a start with a prompt. */
import { failedWith, Failure } from "../../../protocol/failure.ts";
import { callWithRetry } from "../../../client/retry.ts";
import { hasFailed } from "../../../protocol/vocabulary.ts";
import type { Params, Result } from "../../../protocol/methods.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";
import type { Deadline } from "../../framework/deadline.ts";
import { followTurn, type TurnResult } from "./follow_turn.ts";
import type { PromptInput } from "./prompt_input.ts";
import { turnArgs, type TurnFlags } from "./turn_flags.ts";

/** How long a prompt whose acknowledgement was lost is offered again before the user is told. */
const RESEND_MS = 30_000;

/** Has a prompt stored. Its id makes it safe to offer again when the answer is lost. */
export async function submitPrompt(
  context: Context,
  session: string,
  prompt: PromptInput,
  flags: Partial<TurnFlags> & { steer?: boolean },
  deadline: Deadline,
): Promise<Result<"send">> {
  const promptId = flags["prompt-id"] ?? crypto.randomUUID();
  const params = {
    session,
    promptId,
    prompt: prompt.retry?.content ?? [{ type: "text", text: prompt.text }],
    retryOf: prompt.retry?.of,
    steer: flags.steer || undefined,
    onPermission: flags["on-permission"] === "deny" ? "deny" as const : undefined,
  };
  let offered = false;
  try {
    const retry = { ...deadline.retry, failIfUnsent: true, giveUpMs: RESEND_MS };
    const send = (attachments?: Params<"send">["attachments"]) => {
      offered = true;
      return callWithRetry(context.daemon.call, "send", { ...params, attachments }, retry);
    };
    const { files } = prompt;
    if (!files) return await deadline.race(send());
    const { uploadFiles, explainRefusedFiles } = await import("./upload_files.ts");
    return await deadline.race(uploadFiles(context, session, files, retry).then(send)).catch(
      async (error) => {
        throw await explainRefusedFiles(context, error, session, files, [
          ...turnArgs(flags),
          "--",
          prompt.text,
        ]);
      },
    );
  } catch (error) {
    const unknown: boolean = failedWith(
      error,
      "daemon.disconnected",
      "host.link_lost",
      "cli.timeout",
      "cli.interrupted",
    );
    if (!(error instanceof Failure) || !unknown && error.facts.sent !== false) throw error;
    prompt.preserve();
    const again = acpmux(
      prompt.retry ? "retry" : "send",
      session,
      ...turnArgs({ ...flags, "prompt-id": promptId }),
      ...prompt.args,
    );
    if (!unknown) {
      const later = error.facts.host !== undefined && !prompt.files && !prompt.retry
        ? again.replace(/^acpmux send/, "$& --when-online")
        : undefined;
      const message = `${error.message}${
        later ? "; send --when-online keeps it until the host is back" : ""
      }`;
      throw error.withFacts({ ...error.facts, promptId, then: again, tryWhenOnline: later }, message);
    }
    const fate = offered ? "may have run; its id makes a retry safe" : "was not sent";
    const message = `${error.message}. The prompt ${fate}`;
    throw error.withFacts({ ...error.facts, promptId, try: again, runOn: undefined }, message);
  }
}

/** Sends a prompt and shows its turn as it goes. Returns what to print once the command has nothing left to do. */
export async function runTurn(
  context: Context,
  session: string,
  prompt: PromptInput,
  flags: TurnFlags & { steer?: boolean; "when-online"?: boolean },
  deadline: Deadline,
): Promise<(more?: object) => void> {
  const sent = await submitPrompt(context, session, prompt, flags, deadline).catch(async (error) => {
    if (!flags["when-online"]) throw error;
    return await (await import("./offline.ts")).sendLater(context, session, prompt, flags, error);
  });
  if (typeof sent === "function") return sent;
  const { promptId, turnId, session: { ref } } = sent;
  const steered = flags.steer ? turnId !== promptId : undefined;
  if (steered === false && !sent.repeated && sent.session.promptId !== promptId && sent.session.queued > 0) {
    context.say(`acpmux: ${ref} cannot take the prompt into a running turn, so it is queued`);
  }
  if (flags["no-wait"]) {
    if (flags["on-permission"] === "deny" && !sent.denies) {
      context.notice(
        `the daemon of ${ref} is too old to store --on-permission deny, so its requests will wait`,
      );
    }
    prompt.discard();
    return () => context.print({ ref, promptId, steered }, () => promptId);
  }
  const { reply, end }: TurnResult = await followTurn(context, sent, flags, deadline);
  const { stopReason, contextLost, forced } = end;
  const result = { ref, promptId, reply, stopReason, contextLost, forced, steered };
  const failure = await failureOf(context, ref, end, result);
  if (failure) throw failure;
  prompt.discard();
  return (more) => context.print({ ...result, ...more }, () => "");
}

/** The failure of a turn that did not end well, with `result` among its facts. */
export async function failureOf(
  context: Context,
  ref: string,
  end: TurnResult["end"],
  result: object,
): Promise<Failure | undefined> {
  const { stopReason, forced } = end;
  if (end.error) {
    // Stored without a command, because that depends on where it is read from.
    const { error } = await context.daemon.call("explain", { session: ref, error: end.error }).catch(() => ({
      error: end.error,
    }));
    const failure = Failure.fromWire(error, "agent.error");
    return failure.withFacts({
      try: acpmux(hasFailed(stopReason) ? "retry" : "log", ref),
      ...failure.facts,
      ...result,
    });
  }
  if (end.denied) {
    return new Failure("permission.denied", `everything that ${ref} asked for was denied`, { ...result });
  }
  if (end.stopReason === "cancelled") {
    return new Failure(
      "turn.cancelled",
      `the turn in ${ref} was cancelled${forced ? ", and its agent ended" : ""}`,
      { ...result, try: acpmux("retry", ref) },
    );
  }
  if (end.stopReason !== "end_turn") {
    return new Failure("turn.incomplete", `${ref} stopped early: ${end.stopReason}`, { ...result });
  }
}
