import { stableRef } from "../../../client/follow.ts";
import { failedWith } from "../../../protocol/failure.ts";
import { selfCommand } from "../../../system/self.ts";
import { inert, inertLine } from "../../../system/inert_text.ts";
import { agree, askText, choose, fetched, show } from "../dialogs.ts";
import type { MenuTarget } from "./menu_target.ts";
import { runOnTerminal } from "./run_command.ts";
import { cannotSteer } from "./sender.ts";

const TITLE = "Queued prompt";

/** Lets the person edit, remove or steer one of the prompts that wait. */
export async function openQueue(target: MenuTarget): Promise<void> {
  const { display, session } = target;
  const { call } = display.context.daemon;
  const { queue } = await fetched(display, "Queue", call("queue", { session: stableRef(session) })) ?? {};
  if (queue?.length === 0) display.say("No prompt waits in the queue");
  const choices =
    queue?.map((entry, at) => ({ ...entry, label: inertLine(`${at + 1}. ${entry.text.slice(0, 200)}`) })) ??
      [];
  const entry = choices.length > 1 ? (await choose(display, "Queue", choices))?.choice : choices[0];
  if (!entry) return;
  const [lines, prompt] = [inert(entry.text).split("\n"), {
    session: stableRef(session),
    promptId: entry.promptId,
  }];
  const actions = entry.held
    ? [["r", "review and release"] as const]
    : [["e", "edit"] as const, ["s", "steer into the turn"] as const];
  switch (await show(display, entry.held ? "Held prompt" : TITLE, lines, [...actions, ["x", "remove"]])) {
    case "e":
      await editPrompt(target, prompt);
      break;
    case "s":
      if (!(await call("queued_prompt", { ...prompt, steer: true })).steered) {
        display.say(cannotSteer(session));
      }
      break;
    case "r":
      await runOnTerminal(display, [...selfCommand(), "queue", prompt.session, "--release"]);
      break;
    case "x":
      if (!await agree(display, "Remove it from the queue?", lines, "remove")) return;
      await call("queue", { session: prompt.session, remove: prompt.promptId });
  }
  target.refreshQueue();
}

async function editPrompt(
  { display, draft }: MenuTarget,
  prompt: { session: string; promptId: string },
): Promise<void> {
  const { call } = display.context.daemon;
  const before = await fetched(display, TITLE, call("queued_prompt", prompt));
  const text = before && await askText(display, TITLE, before.text);
  if (!text?.trim() || text === before?.text) return;
  await call("queued_prompt", { ...prompt, text }).catch((error) => {
    draft.append(text);
    if (failedWith(error, "prompt.not_found")) {
      display.say("That prompt has left the queue meanwhile; your text is in the draft");
    } else display.report(error, "Your text is in the draft");
  });
}
