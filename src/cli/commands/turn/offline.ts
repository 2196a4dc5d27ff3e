/** What `send`, `queue`, `info` and `last` do about a host that is down. */
import { ago } from "../../../client/progress.ts";
import { failedWith, Failure } from "../../../protocol/failure.ts";
import type { Result } from "../../../protocol/methods.ts";
import { splitRef } from "../../../protocol/vocabulary.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";
import type { PromptInput } from "./prompt_input.ts";
import type { TurnFlags } from "./turn_flags.ts";

/** Stores a prompt here after `error` has kept it from its host. Returns what to print. @throws Any other error. */
export async function sendLater(
  context: Context,
  session: string,
  prompt: PromptInput,
  flags: TurnFlags,
  error: unknown,
): Promise<() => void> {
  const isDown = error instanceof Failure &&
    (error.facts.sent === false || error.reason === "host.link_lost");
  if (!isDown || splitRef(session).host === null) throw error;
  // It may have arrived before the link was lost, so it keeps its id.
  const { ref, promptId, known } = await context.daemon.call("outbox_add", {
    session,
    promptId: String(error.facts.promptId),
    prompt: [{ type: "text", text: prompt.text }],
    onPermission: flags["on-permission"] === "deny" ? "deny" : undefined,
  });
  prompt.discard();
  if (!known) context.notice(`no session was last heard of as ${ref}, so its host may refuse the prompt`);
  context.say(
    `acpmux: ${splitRef(ref).host} is down, so the prompt waits here until it is back; ${
      acpmux("queue", ref)
    } shows it`,
  );
  return () => context.print({ ref, promptId, offline: true }, () => promptId);
}

/** The prompts that wait here for a session, after removing one. An older daemon has none. */
export async function outboxOf(
  context: Context,
  session: string,
  change: { remove?: string; retry?: boolean },
): Promise<Result<"outbox"> | undefined> {
  if (splitRef(session).host === null) return undefined;
  return await context.daemon.call("outbox", { session, ...change }).catch((error) => {
    if (!failedWith(error, "daemon.version_skew", "rpc.method_not_found")) throw error;
    return undefined;
  });
}

/** What was last heard of a session, if its host is down. `age` is for the result, and the same is said on stderr. */
export async function lastHeard(context: Context, session: string) {
  const { cached } = await context.daemon.call("cached", { session });
  if (!cached) return undefined;
  const { heardAt } = cached;
  context.say(`acpmux: ${cached.session.host} is down, so this is as it was ${ago(heardAt)} ago`);
  return {
    ...cached,
    age: {
      cached: true,
      heardAt,
      ageSeconds: Math.max(0, Math.round((Date.now() - Date.parse(heardAt)) / 1000)),
    },
  };
}
