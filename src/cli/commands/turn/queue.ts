import { clip } from "../../../system/inert_text.ts";
import { command } from "../../framework/command.ts";
import { table } from "../../output/table.ts";
import { SESSION } from "../../framework/values.ts";

export const queue = command({
  brief: "List the prompts that wait in a session, or drop one",
  args: [SESSION],
  flags: {
    remove: { value: "ID", brief: "Drop this prompt; its sender hears of it", complete: "queued-prompt" },
  },
  examples: [["acpmux queue review", "What runs next"], [
    "acpmux queue review --remove job-7",
    "Take one back",
  ]],
  async run(context, { remove }, [ref]) {
    const { session, queue } = await context.daemon.call("queue", { session: context.session(ref), remove });
    context.print(
      { ref: session.ref, queue },
      () => table(queue.map(({ promptId, text }) => [promptId, clip(text, 100)])),
    );
    if (queue.length === 0) context.say(`No prompt waits in ${session.ref}.`);
  },
});
