import { inertLine } from "../../system/inert_text.ts";
import { acpmux } from "../../system/shell_words.ts";
import { badArgument, command } from "../framework/command.ts";
import { describeKept, describeUnreturned } from "../output/kept.ts";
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
        "Its worktree or scratch folder goes as well, unless that holds uncommitted work or an open session. A synced " +
        "or moved session whose work has not come back is only closed.",
    },
    discard: { brief: "With --purge, drop the work in its own folder too; it takes a whole name" },
  },
  examples: [["acpmux kill review", "End it"], ["acpmux kill box/api --purge", "End it and free its name"]],
  async run(context, { purge, discard }, [typed]) {
    if (discard && !purge) throw badArgument("--discard goes with --purge");
    using _wait = context.waitingFor(purge ? "the session to be deleted" : "the agent to end", 5000);
    const { session: { ref, status }, dropped, purged, kept, keptBecause, unreturned } = await context.daemon
      .call(
        "kill",
        {
          session: context.session(typed),
          purge,
          discard,
        },
      );
    const parts = [
      unreturned === undefined
        ? `${purged ? "removed" : "killed"} ${ref}`
        : describeUnreturned(ref, unreturned),
      ...dropped > 0 ? [`dropped ${dropped} waiting prompt${dropped === 1 ? "" : "s"}`] : [],
      ...kept ? [describeKept(kept, keptBecause)] : [],
    ];
    const apply = unreturned === undefined ? undefined : acpmux("apply", ref);
    context.print(
      { ref, status, dropped, purged, kept, keptBecause, unreturned, try: apply },
      () => inertLine(parts.join("; ")),
    );
  },
});
