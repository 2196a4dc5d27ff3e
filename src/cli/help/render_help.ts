import type { Command, Group } from "../command.ts";
import type { Io } from "../io.ts";

/** The help for one place in the command tree. */
export function renderHelp(
  path: string[],
  target: Command | Group,
  _length: "short" | "long",
  _io: Io,
): string {
  const entries = "commands" in target
    ? Object.entries(target.commands).map(([name, { brief }]) => `  ${name}  ${brief}`)
    : Object.entries(target.flags).map(([name, { brief }]) => `  --${name}  ${brief}`);
  return `${["acpmux", ...path].join(" ")}: ${target.brief}\n${entries.join("\n")}\n`;
}
