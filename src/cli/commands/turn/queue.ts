import { clip } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import { command } from "../../framework/command.ts";
import { table } from "../../output/table.ts";
import { SESSION } from "../../framework/values.ts";

export const queue = command({
  brief: "List the prompts that wait in a session, or drop one",
  args: [SESSION],
  flags: {
    remove: { value: "ID", brief: "Drop this prompt; its sender hears of it", complete: "queued-prompt" },
    release: {
      brief: "Run the prompts that came with a move or an import; only for a person",
      conflicts: ["remove"],
    },
  },
  examples: [["acpmux queue review", "What runs next"], [
    "acpmux queue review --remove job-7",
    "Take one back",
  ]],
  async run(context, { remove, release }, [typed]) {
    const ref = context.session(typed);
    const asks = release && context.interactive;
    if (asks) await (await import("./release_queue.ts")).offerRelease(context, ref);
    const { session, queue } = await context.daemon.call("queue", {
      session: ref,
      remove,
      release: release && !asks || undefined,
    });
    context.print(
      { ref: session.ref, queue },
      () =>
        table(
          queue.map(({ promptId, text, held }) => [promptId, `${held ? "(held) " : ""}${clip(text, 100)}`]),
        ),
    );
    if (queue.length === 0) context.say(`No prompt waits in ${session.ref}.`);
    if (session.held) {
      context.say(`${acpmux("queue", session.ref, "--release")} shows the held ones whole, and runs them.`);
    }
  },
});
