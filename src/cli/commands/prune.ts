import { inert } from "../../system/inert_text.ts";
import { acpmux } from "../../system/shell_words.ts";
import { command } from "../framework/command.ts";
import { describeKept, describeUnreturned } from "../output/kept.ts";
import { parseDuration } from "../framework/values.ts";

const DEFAULT_AGE = "30d";

export const prune = command({
  brief: "Delete old closed sessions and give their disk space back",
  description:
    "Only sessions that were killed are deleted. A worktree or scratch folder that holds work or an open session is kept, " +
    "and so is a synced session whose work has not come back. A project's repository goes once no session needs it.",
  flags: {
    "older-than": { value: "AGE", brief: "How long they have been closed: 0, 12h, 7d", default: DEFAULT_AGE },
    host: { value: "H", brief: "Prune on this host instead of here", complete: "host" },
    "dry-run": { brief: "Only list them" },
  },
  examples: [["acpmux prune --older-than 7d --dry-run", "See what would go"], [
    "acpmux prune --older-than 0",
    "All of them",
  ]],
  async run(context, { host, "older-than": age = DEFAULT_AGE, "dry-run": dryRun }) {
    using _wait = context.waitingFor("the sessions to be deleted", 5000);
    const result = await context.daemon.call("prune", {
      host,
      dryRun,
      olderThanMs: parseDuration("--older-than", age),
    });
    const lines = [
      ...result.pruned.map((ref) => `${dryRun ? "would remove" : "removed"} ${ref}`),
      ...(result.projects ?? []).map((path) =>
        `${dryRun ? "would remove" : "removed"} the repository ${path}`
      ),
      ...(result.unreturned ?? []).map((ref) => describeUnreturned(ref)),
      ...result.kept.map((folder) => describeKept(folder, result.keptBecause?.[folder])),
    ];
    const apply = result.unreturned?.map((ref) => acpmux("apply", ref));
    context.print({ ...result, apply }, () => inert(lines.join("\n")));
    if (lines.length === 0) {
      context.say(
        age === "0"
          ? "No session is closed."
          : `No session has been closed for ${age}; --older-than 0 takes them all.`,
      );
    }
  },
});
