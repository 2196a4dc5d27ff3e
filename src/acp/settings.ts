import type * as acp from "@agentclientprotocol/sdk";
import type { Result } from "../protocol/methods.ts";
import { SETTINGS } from "../protocol/vocabulary.ts";

const CATEGORY = { model: "model", effort: "thought_level", mode: "mode" } as const;

/** A session's settings as ACP describes them, under the same three ids whichever agent runs. */
export function describeSettings(
  { session, choices }: Result<"info">,
): acp.LoadSessionResponse & { configOptions: unknown[] } {
  const configOptions = SETTINGS.filter((setting) => choices[setting].length > 0).map((setting) => ({
    id: setting,
    name: setting[0]!.toUpperCase() + setting.slice(1),
    category: CATEGORY[setting],
    type: "select" as const,
    currentValue: session[setting] ?? choices[setting][0]!,
    options: choices[setting].map((value) => ({ value, name: value })),
  }));
  const availableModes = choices.mode.map((id) => ({ id, name: id }));
  const modes = session.mode !== null && availableModes.length > 0
    ? { currentModeId: session.mode, availableModes }
    : undefined;
  return { modes, configOptions };
}
