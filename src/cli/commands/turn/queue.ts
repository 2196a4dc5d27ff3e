import { messageOf } from "../../../protocol/failure.ts";
import { clip } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import { command } from "../../framework/command.ts";
import { table } from "../../output/table.ts";
import { SESSION } from "../../framework/values.ts";

export const queue = command({
  brief: "List the prompts that wait in a session, or drop one",
  description: "Those of send --when-online that wait on this machine are among them.",
  args: [SESSION],
  flags: {
    remove: { value: "ID", brief: "Drop this prompt; its sender hears of it", complete: "queued-prompt" },
    retry: {
      brief: "Offer the host again the prompts of --when-online that it has refused",
      conflicts: ["remove"],
    },
    release: {
      brief: "Run the prompts that came with a move or an import; only for a person",
      conflicts: ["remove"],
    },
  },
  examples: [["acpmux queue review", "What runs next"], [
    "acpmux queue review --remove job-7",
    "Take one back",
  ]],
  async run(context, { remove, release, retry }, [typed]) {
    const ref = context.session(typed);
    const asks = release && context.interactive;
    if (asks) await (await import("./release_queue.ts")).offerRelease(context, ref);
    const outbox = await (await import("./offline.ts")).outboxOf(context, ref, { remove, retry });
    const here = (outbox?.prompts ?? []).map(({ ref: _ref, ...prompt }) => ({ ...prompt, offline: true }));
    const params = {
      session: ref,
      remove: outbox?.removed ? undefined : remove,
      release: release && !asks || undefined,
    };
    const there = await context.daemon.call("queue", params).catch((error) => {
      const standsAlone = outbox?.removed || here.length > 0 && remove === undefined && !release;
      if (!standsAlone) throw error;
      context.say(`acpmux: only what waits on this machine is listed: ${messageOf(error)}`);
    });
    const [name, held] = [there?.session.ref ?? outbox!.ref, there?.session.held];
    const rows = [
      ...(there?.queue ?? []).map((
        { promptId, text, held },
      ) => [promptId, `${held ? "(held) " : ""}${clip(text, 100)}`]),
      ...here.map((
        { promptId, text, error },
      ) => [promptId, `(${error ? `refused: ${error.message}` : "waits for its host"}) ${clip(text, 100)}`]),
    ];
    context.print({ ref: name, queue: [...there?.queue ?? [], ...here] }, () => table(rows));
    if (here.some(({ error }) => error)) {
      context.say(`${acpmux("queue", name, "--retry")} offers the refused ones again.`);
    }
    if (rows.length === 0) context.say(`No prompt waits in ${name}.`);
    if (held) context.say(`${acpmux("queue", name, "--release")} shows the held ones whole, and runs them.`);
  },
});
