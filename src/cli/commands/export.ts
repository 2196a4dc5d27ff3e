import { badArgument, command } from "../framework/command.ts";
import { DEPTH } from "./code/flags.ts";
import { SESSION } from "../framework/values.ts";

export const exportCommand = command({
  brief: "Print a session's transcript as Markdown, or write the whole session to a file",
  description:
    "The Markdown is fit to paste into a pull request: tool calls are folded, and thoughts are left out.",
  args: [SESSION],
  flags: {
    archive: {
      value: "FILE",
      brief: "Write what move would carry into a new file, for import",
      complete: "file",
    },
    depth: { ...DEPTH, brief: "With --archive, take only the last N commits" },
  },
  examples: [["acpmux export review > review.md", "Keep the conversation with the change"], [
    "acpmux export box/fix --archive fix.acpmux",
    "Hand it to somebody else",
  ]],
  async run(context, { archive, depth }, [ref]) {
    if (archive !== undefined) {
      return await (await import("./code/carry_session.ts")).exportSession(
        context,
        context.session(ref),
        archive,
        depth,
      );
    }
    if (depth !== undefined) throw badArgument("--depth goes with --archive");
    await (await import("../output/print_markdown.ts")).printMarkdown(context, context.session(ref));
  },
});
