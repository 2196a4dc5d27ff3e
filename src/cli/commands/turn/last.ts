import { Failure } from "../../../protocol/failure.ts";
import { followEvents, stableRef } from "../../../client/follow.ts";
import { inert } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import { command } from "../../framework/command.ts";
import { TurnPrinter } from "../../output/turn_printer.ts";
import { CACHED, SESSION } from "../../framework/values.ts";

export const last = command({
  brief: "Print the reply of a session's last finished turn",
  args: [SESSION],
  flags: {
    cached: { ...CACHED, conflicts: ["save"] },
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
  async run(context, { save, cached }, [typed]) {
    const heard = cached && await (await import("./offline.ts")).lastHeard(context, context.session(typed));
    if (heard) {
      const { session: { ref, lastTurn }, turn, age } = heard;
      if (!turn) {
        throw new Failure("prompt.not_found", `no reply of ${ref} has been heard here`, {
          try: acpmux("info", ref, "--cached"),
        });
      }
      const outdated = turn.promptId !== lastTurn?.promptId || undefined;
      if (outdated) context.say("acpmux: a later turn has ended, whose reply was not heard");
      if (turn.truncated) context.say("acpmux: only the beginning of the reply is kept here");
      return context.print({ ref, ...turn, outdated, ...age }, () => inert(turn.reply.replace(/\n$/, "")));
    }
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
