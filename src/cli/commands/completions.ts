import { command } from "../framework/command.ts";

export const completions = command({
  brief: "Print the script that makes Tab work in a shell",
  description:
    "Tab completes commands, flags, sessions, hosts, agents, models and tags, and after --host offers only " +
    "what that host accepts. The script asks the installed acpmux, so it stays right after an upgrade.",
  args: [{ name: "SHELL", brief: "Your shell", choices: ["bash", "zsh", "fish"] }],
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
