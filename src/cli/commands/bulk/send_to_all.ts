/** What `send --tag` does. */
import { inert, inertLine } from "../../../system/inert_text.ts";
import { badArgument } from "../../framework/command.ts";
import type { Context } from "../../framework/context.ts";
import type { Deadline } from "../../framework/deadline.ts";
import { MemberContext } from "../../framework/member_context.ts";
import type { PromptInput } from "../turn/prompt_input.ts";
import { runTurn } from "../turn/send_prompt.ts";
import type { TurnFlags } from "../turn/turn_flags.ts";
import { forEachTagged } from "./bulk.ts";

/** Gives one prompt to each session with the tags, and prints each reply whole when its turn has ended. */
export async function sendToAll(
  context: Context,
  prompt: PromptInput,
  [first]: string[],
  flags: TurnFlags & { steer: boolean; tag: string[]; "dry-run": boolean },
  deadline: Deadline,
): Promise<void> {
  const named = first && /^\S{1,161}$/.test(first) && flags.tag.length > 0 &&
    await context.daemon.call("info", { session: first }).catch(() => undefined);
  if (named && named.session.ref === first) {
    throw badArgument(
      `give a session or --tag, not both; if "${first}" is the prompt's first word, quote the prompt`,
    );
  }
  // One that fails may still need the file that the prompt is in.
  const shared = { ...prompt, discard() {} };
  await forEachTagged(context, flags, async (member, address) => {
    const turn = new MemberContext(member);
    (await runTurn(turn, address, shared, flags, deadline))();
    const { ref, promptId, reply } = turn.value;
    member.print(
      turn.value,
      () =>
        reply === undefined
          ? inertLine(`${ref} ${promptId}`)
          : `${inertLine(`== ${ref}`)}\n${inert(String(reply).trimEnd())}`,
    );
  });
  if (!flags["dry-run"]) prompt.discard();
}
