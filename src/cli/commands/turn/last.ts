import { Failure } from "../../../protocol/failure.ts";
import { followEvents, stableRef } from "../../../client/follow.ts";
import { acpmux } from "../../../system/shell_words.ts";
import { command } from "../../framework/command.ts";
import { TurnPrinter } from "../../output/turn_printer.ts";
import { SESSION } from "../../framework/values.ts";

export const last = command({
  brief: "Print the reply of a session's last finished turn",
  args: [SESSION],
  flags: {
    save: {
      value: "DIR",
      brief: "Write the reply's images and files there, replacing nothing",
      complete: "folder",
    },
  },
  examples: [
    ["acpmux last box/api --json", "Collect a result after wait"],
    ["acpmux last design --save out", "Keep the pictures that it made"],
  ],
  async run(context, { save }, [typed]) {
    const { call } = context.daemon;
    const { session } = await call("info", { session: context.session(typed) });
    const { ref, lastTurn } = session;
    if (!lastTurn) {
      const next = session.promptId === null && session.queued === 0 ? "info" : "wait";
      throw new Failure("prompt.not_found", `${ref} has not finished a turn yet`, { try: acpmux(next, ref) });
    }
    const { promptId, since, stopReason } = lastTurn;
    const saver = save === undefined
      ? undefined
      : new (await import("./save_media.ts")).MediaSaver(context, save);
    using printer = new TurnPrinter(context, true, saver?.add);
    for await (
      const { events } of followEvents(call, { session: stableRef(session), since, promptId }, {
        giveUpMs: 10_000,
      })
    ) {
      await printer.show(events);
      const end = events.find((event) => event.type === "turn_end");
      if (!end) continue;
      const error = end.error && { reason: end.error.data.reason, message: end.error.message };
      if (stopReason !== "end_turn") {
        const how = end.forced ? " (forced)" : "";
        context.say(`acpmux: the turn ended with ${stopReason}${how}${error ? `: ${error.message}` : ""}`);
      }
      printer.endLine();
      return context.print({
        ref,
        promptId,
        reply: printer.gathered,
        stopReason,
        error,
        denied: end.denied,
        forced: end.forced,
        contextLost: end.contextLost,
        ...saver?.finish(),
      }, () => "");
    }
  },
});
