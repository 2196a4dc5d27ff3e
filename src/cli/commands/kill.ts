import { removeIfPresent } from "../../system/files.ts";
import { inertLine } from "../../system/inert_text.ts";
import { acpmux } from "../../system/shell_words.ts";
import { badArgument, command } from "../framework/command.ts";
import { describeKept, describeUnreturned } from "../output/kept.ts";
import type { Context } from "../framework/context.ts";
import { BULK_FLAGS, isBulk, SESSION_OR_TAG } from "./bulk/flags.ts";

export const kill = command({
  brief: "End a session's agent, keeping the transcript",
  description:
    "Everything that the agent started ends too, and waiting prompts are dropped. ensure opens the session again.",
  mistakenAs: ["stop", "close", "rm", "remove", "delete"],
  args: [SESSION_OR_TAG],
  flags: {
    purge: {
      brief: "Delete the session and its transcript too",
      details:
        "Its worktree or scratch folder goes as well, unless that holds uncommitted work or an open session. A synced " +
        "or moved session whose work has not come back is only closed.",
    },
    discard: {
      brief: "With --purge, drop the work in its own folder too; it takes a whole name",
      conflicts: ["tree", "tag"],
    },
    ...BULK_FLAGS,
    tree: {
      brief: "The sessions that its agent started too, and theirs, on every host",
      conflicts: ["tag"],
      group: BULK_FLAGS.tag.group,
    },
  },
  examples: [["acpmux kill review", "End it"], ["acpmux kill box/api --purge", "End it and free its name"]],
  async run(context, flags, [typed]) {
    const { purge, discard, tree } = flags;
    if (discard && !purge) throw badArgument("--discard goes with --purge");
    const act = (context: Context, session: string) => killSession(context, session, purge, discard);
    if (tree) {
      return await (await import("./bulk/kill_family.ts")).killFamily(
        context,
        context.session(typed),
        flags,
        act,
      );
    }
    if (!isBulk(flags)) return await act(context, context.session(typed));
    await (await import("./bulk/bulk.ts")).forEachTagged(context, flags, act);
  },
});

async function killSession(
  context: Context,
  session: string,
  purge: boolean,
  discard: boolean,
): Promise<void> {
  using _wait = context.waitingFor(purge ? "the session to be deleted" : "the agent to end", 5000);
  const { session: { ref, status, sessionId }, dropped, purged, kept, keptBecause, unreturned } =
    await context.daemon
      .call("kill", { session, purge, discard });
  // A host cannot reach the draft that was typed here.
  if (purged) removeIfPresent(`${context.home.drafts}/${sessionId}`);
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
}
