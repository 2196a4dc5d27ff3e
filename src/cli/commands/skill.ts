import { command } from "../framework/command.ts";

export const skill = command({
  brief: "Print a SKILL.md that teaches an agent to drive acpmux",
  examples: [["acpmux skill > ~/.claude/skills/acpmux/SKILL.md", "For Claude Code, once that folder exists"]],
  async run(context) {
    const { SKILL } = await import("../help/skill.ts");
    context.print({ skill: SKILL }, () => SKILL);
  },
});
