import { inertLine } from "../../system/inert_text.ts";
import { command } from "../framework/command.ts";
import { describeKept } from "../output/kept.ts";
import { SESSION } from "../framework/values.ts";

export const kill = command({
  brief: "End a session's agent, keeping the transcript",
  description:
    "Everything that the agent started ends too, and waiting prompts are dropped. ensure opens the session again.",
  mistakenAs: ["stop", "close", "rm", "remove", "delete"],
  args: [SESSION],
  flags: {
    purge: {
      brief: "Delete the session and its transcript too",
      details:
        "Its worktree or scratch folder goes as well, unless that holds uncommitted work or an open session.",
    },
  },
  examples: [["acpmux kill review", "End it"], ["acpmux kill box/api --purge", "End it and free its name"]],
  async run(context, { purge }, [typed]) {
    using _wait = context.waitingFor(purge ? "the session to be deleted" : "the agent to end", 5000);
    const { session: { ref, status }, dropped, purged, kept, keptBecause } = await context.daemon.call(
      "kill",
      {
        session: context.session(typed),
        purge,
      },
    );
    const parts = [
      `${purged ? "removed" : "killed"} ${ref}`,
      ...dropped > 0 ? [`dropped ${dropped} waiting prompt${dropped === 1 ? "" : "s"}`] : [],
      ...kept ? [describeKept(kept, keptBecause)] : [],
    ];
    context.print({ ref, status, dropped, purged, kept, keptBecause }, () => inertLine(parts.join("; ")));
  },
});
