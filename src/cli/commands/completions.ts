import { answerTab } from "../completion/answer_tab.ts";
import { command } from "../framework/command.ts";

const SHELL = { name: "SHELL", brief: "Your shell", choices: ["bash", "zsh", "fish"] } as const;

export const completions = command({
  brief: "Print the script that makes Tab work in a shell",
  description:
    "Tab completes commands, flags, sessions, hosts, agents, models and tags, and after --host offers only " +
    "what that host accepts. The script asks the installed acpmux, so it stays right after an upgrade.",
  args: [SHELL],
  examples: [
    ["source <(acpmux completions bash)", "In ~/.bashrc"],
    ["source <(acpmux completions zsh)", "In ~/.zshrc, after compinit"],
    ["acpmux completions fish | source", "In ~/.config/fish/config.fish"],
  ],
  async run({ io }, _flags, [shell]) {
    const { SCRIPTS } = await import("../completion/scripts.ts");
    io.out(SCRIPTS[shell as keyof typeof SCRIPTS].text);
  },
});

export const complete = command({
  brief: "Answer a Tab for the completion scripts",
  hidden: true,
  args: [
    SHELL,
    { name: "LINE", brief: "The command up to the cursor" },
    { name: "PART", brief: "= and the part of the last word that bash replaces", optional: true },
  ],
  examples: [],
  async run(context, _flags, [shell, line, part], tree) {
    await answerTab(context, tree, {
      shell,
      line,
      part: part?.slice(1),
    });
  },
});
