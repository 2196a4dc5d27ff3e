import type { Style } from "../../output/style.ts";
import type { Hint } from "../layout.ts";

/** The keys that `attach` and `ui` share. */
export const CHAT_KEYS: Record<string, Hint[]> = {
  "Writing": [
    ["Enter", "Send, or queue behind the running turn"],
    ["Ctrl-S", "Steer the draft into the running turn"],
    ["Alt-Enter", "Start a new line"],
    ["↑ ↓", "Earlier prompts"],
    ["/ @", "Complete a command, a file"],
    ["Ctrl-_", "Undo"],
    ["Ctrl-G", "Write in $EDITOR"],
    ["Ctrl-C", "Cancel the turn, or clear the draft"],
    ["Ctrl-O", "Open or fold tool calls and thoughts"],
    ["Shift-Tab", "The next mode that asks"],
    ["Ctrl-T", "Model, effort, mode and all commands"],
    ["Ctrl-Q", "Edit, remove or steer a queued prompt"],
    ["Ctrl-D", "Leave; the agent and the draft stay"],
  ],
  "A request": [
    ["y n", "Allow, deny"],
    ["a", "Always: allow, and add a rule"],
    ["r", "Deny with a reason"],
  ],
};

/** Groups of keys as lines. */
export function keyTable(groups: Record<string, Hint[]>, { bold, cyan }: Style): string[] {
  return Object.entries(groups).flatMap(([heading, hints]) => [
    "",
    bold(heading),
    ...hints.map(([key, does]) => `${cyan(key.padEnd(11))}${does}`),
  ]).slice(1);
}
