/** Showing a person the prompts that came from a host or an archive, before they run. */
import type { Session } from "../../../protocol/shapes.ts";
import { inertLine, inertQuote } from "../../../system/inert_text.ts";
import type { Context } from "../../framework/context.ts";
import { confirm } from "../../terminal/confirm.ts";

/** Shows the held prompts, and runs them if the person agrees. Returns the session as it then is. */
export async function offerRelease(context: Context, ref: string): Promise<Session> {
  const { call } = context.daemon;
  const { session, queue } = await call("queue", { session: ref });
  const held = queue.filter(({ held }) => held).map(({ promptId, text }) =>
    `${inertLine(promptId)}:${inertQuote(`\n${text}`)}\n`
  );
  const question = `These prompts came with ${session.ref}:\n${
    held.join("")
  }Run them under ${session.policy}?`;
  if (held.length === 0 || !await confirm(context, question)) return session;
  return (await call("queue", { session: ref, release: true })).session;
}
