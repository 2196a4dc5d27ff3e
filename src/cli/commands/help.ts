import { command } from "../framework/command.ts";

export const help = command({
  brief: "Explain a command or a topic, or list them all",
  args: [{
    name: "TOPIC",
    brief: "A topic, or a command",
    optional: true,
    variadic: true,
    complete: "topic",
  }],
  examples: [
    ["acpmux help", "Every command and topic"],
    ["acpmux help remote", "What a host accepts, and why"],
    ["acpmux help host setup", "The same as --help"],
  ],
  run: async (context, _flags, words, tree) =>
    (await import("../help/explain.ts")).explain(context, words, tree),
});
