import { inert } from "../../system/inert_text.ts";
import { command } from "../framework/command.ts";
import { describeKept } from "../output/kept.ts";
import { parseDuration } from "../framework/values.ts";

const DEFAULT_AGE = "30d";

export const prune = command({
  brief: "Delete old closed sessions and give their disk space back",
  description:
    "Only sessions that were killed are deleted. A worktree or scratch folder that holds work or an open session is kept.",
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
      ...result.kept.map((folder) => describeKept(folder, result.keptBecause?.[folder])),
    ];
    context.print(result, () => inert(lines.join("\n")));
    if (lines.length === 0) {
      context.say(`No session has been closed for ${age}; --older-than 0 takes them all.`);
    }
  },
});
