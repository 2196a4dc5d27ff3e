/** The slash commands that an agent announces. */
import type { SessionEvent } from "../protocol/shapes.ts";
import { clip } from "../system/inert_text.ts";
import { objectsIn, textIn } from "./content.ts";
import { updateKind } from "./updates.ts";

const MAX_COMMANDS = 1000;

export interface SlashCommand {
  name: string;
  description: string;
}

/** The commands of the last announcement among these events, if there is one. */
export function commandsIn(events: SessionEvent[]): SlashCommand[] | undefined {
  const event = events.findLast((event) =>
    event.type === "update" && updateKind(event.update) === "commands"
  );
  if (event?.type !== "update") return undefined;
  return objectsIn(event.update.availableCommands).slice(0, MAX_COMMANDS)
    .map(({ name, description }) => ({ name: textIn(name), description: clip(textIn(description), 200) }))
    .filter(({ name }) => /^\S{1,100}$/.test(name));
}
