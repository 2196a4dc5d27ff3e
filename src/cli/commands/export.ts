import { command } from "../framework/command.ts";
import { SESSION } from "../framework/values.ts";

export const exportCommand = command({
  brief: "Print a session's transcript as Markdown",
  description: "It is fit to paste into a pull request: tool calls are folded, and thoughts are left out.",
  args: [SESSION],
  examples: [["acpmux export review > review.md", "Keep the conversation with the change"]],
  async run(context, _flags, [ref]) {
    await (await import("../output/print_markdown.ts")).printMarkdown(context, context.session(ref));
  },
});
