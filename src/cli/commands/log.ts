import { command } from "../framework/command.ts";
import { parseCount, SESSION } from "../framework/values.ts";

export const log = command({
  brief: "Print a session's transcript",
  description:
    "With --json it prints an event a line, each with its seq. With -f it carries on across restarts of " +
    "the daemon and drops of a link, printing everything once, until the session is killed.",
  args: [SESSION],
  flags: {
    follow: { short: "f", brief: "Keep printing what happens" },
    verbose: { short: "v", brief: "Show everything: thoughts, and all of each tool's input and output" },
    since: { value: "SEQ", brief: "Only the events after this one", default: "0" },
  },
  examples: [["acpmux log review", "Read it all"], [
    "acpmux log box/api -f --json --since 120",
    "Resume a stream of events",
  ]],
  async run(context, { since, follow, verbose }, [ref]) {
    const from = { session: context.session(ref), since: parseCount("--since", since), wait: follow };
    await (await import("../output/print_log.ts")).printLog(context, from, verbose);
  },
});
