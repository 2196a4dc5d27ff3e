import { command } from "../framework/command.ts";
import { table } from "../output/table.ts";
import { parseCount } from "../framework/values.ts";

export const search = command({
  brief: "Find text in the transcripts on every host",
  description:
    "Finds the prompts, finished replies and tool titles that hold all the words, whatever their case and " +
    "accents. The last word may be the start of one.",
  args: [{ name: "TEXT", brief: "The words to find", variadic: true }],
  flags: {
    host: { value: "H", brief: "Only on this host; local means this machine", complete: "host" },
    limit: { value: "N", brief: "How many matches at most, up to 1000", default: "50" },
  },
  examples: [["acpmux search flaky test", "Which session dealt with it"]],
  async run(context, { host, limit }, words) {
    using _wait = context.waitingFor("the hosts to search", 3000);
    const found = await context.daemon.call("search", {
      host,
      text: words.join(" "),
      limit: parseCount("--limit", limit),
    });
    context.print(
      found,
      () => table(found.hits.map(({ ref, seq, role, snippet }) => [ref, `#${seq}`, role, snippet])),
    );
    if (found.hits.length === 0) context.say("Nothing found.");
    if (found.unreachable.length > 0) {
      context.say(`Not searched, for want of an answer: ${found.unreachable.join(", ")}`);
    }
  },
});
