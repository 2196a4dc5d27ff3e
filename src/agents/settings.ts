/** An agent's model, effort and mode: what it offers, and how each is set. */
import * as z from "zod";
import { failedWith, Failure } from "../protocol/failure.ts";
import { objectsIn } from "../transcript/content.ts";
import type { Choices } from "../protocol/shapes.ts";
import { isObject, type Setting, SETTINGS } from "../protocol/vocabulary.ts";
import { didYouMean } from "../system/closest.ts";

/** One setting as the agent last reported it. */
export interface Offer {
  current: string;
  values: string[];
  /** The config option that sets it. Without one, the older `session/set_mode` or `session/set_model` does. */
  configId?: string;
}

/** The settings that an agent has. */
export type Offers = Partial<Record<Setting, Offer>>;

/** A conversation with an agent, as far as setting it up needs. */
export interface AgentCalls {
  harness: string;
  call(method: string, params: unknown): Promise<unknown>;
}

const CATEGORY = { model: "model", effort: "thought_level", mode: "mode" };
const value = z.string().max(256);
const configOption = z.object({ id: value, currentValue: value, options: z.unknown() });
const modes = z.object({ currentModeId: value, availableModes: z.array(z.object({ id: value })) });
const models = z.object({ currentModelId: value, availableModels: z.array(z.object({ modelId: value })) });

/** Reads the settings out of a result or an update. Options are found by category, since their ids differ. */
export function readOffers(report: unknown): Offers {
  if (!isObject(report)) return {};
  const offers: Offers = {};
  const model = models.safeParse(report.models).data;
  if (model) {
    offers.model = {
      current: model.currentModelId,
      values: model.availableModels.map((m) => m.modelId),
    };
  }
  const mode = modes.safeParse(report.modes).data;
  if (mode) offers.mode = { current: mode.currentModeId, values: mode.availableModes.map((m) => m.id) };
  for (const setting of SETTINGS) {
    const found = objectsIn(report.configOptions).find(({ category }) => category === CATEGORY[setting]);
    const option = configOption.safeParse(found).data;
    if (!option) continue;
    const entries = objectsIn(option.options).flatMap((entry) =>
      entry.options ? objectsIn(entry.options) : [entry]
    );
    const values = entries.flatMap((entry) => value.safeParse(entry.value).data ?? []);
    offers[setting] = { current: option.currentValue, values, configId: option.id };
  }
  return offers;
}

/** What an agent says of its settings in an update. */
export interface SettingsReport {
  configOptions: unknown;
  /** The update is about its mode, which is then `mode` if it names one. */
  aboutMode: boolean;
  mode?: string;
}

/** The report in an update; undefined for an update about anything else. */
export function settingsReport(update: Record<string, unknown>): SettingsReport | undefined {
  const { sessionUpdate: kind, configOptions, currentModeId } = update;
  if (kind !== "current_mode_update" && kind !== "config_option_update") return undefined;
  const mode = typeof currentModeId === "string" ? currentModeId : undefined;
  return { configOptions, aboutMode: kind === "current_mode_update", mode };
}

/** The offers after a report of all config options. One that is no longer listed is gone. */
export function updateOffers(offers: Offers, report: unknown): Offers {
  if (!isObject(report) || objectsIn(report.configOptions).length === 0) return offers;
  const older = Object.entries(offers).filter(([, offer]) => offer.configId === undefined);
  return { ...Object.fromEntries(older), ...readOffers(report) };
}

/** The values on offer for each setting. */
export function choicesOf(offers: Offers): Choices {
  return {
    model: offers.model?.values ?? [],
    effort: offers.effort?.values ?? [],
    mode: offers.mode?.values ?? [],
  };
}

/** @throws {Failure} With the real choices, when the agent does not offer `wanted`. */
export function checkOffered(harness: string, offers: Offers, setting: Setting, wanted: string): void {
  const { values: choices = [], current } = offers[setting] ?? {};
  if (choices.includes(wanted) || wanted === current) return;
  const message = choices.length === 0
    ? `${harness} has no ${setting} to choose${setting === "effort" ? " with this model" : ""}`
    : `${harness} has no ${setting} "${wanted}" among ${choices.join(", ")}${didYouMean(wanted, choices)}`;
  throw new Failure("agent.value_unknown", message, { harness, setting, choices });
}

/** The request that sets one setting. */
export function setRequest(
  offers: Offers,
  sessionId: string,
  setting: Setting,
  value: string,
): [string, unknown] {
  const configId = offers[setting]?.configId;
  if (configId !== undefined) return ["session/set_config_option", { sessionId, configId, value }];
  return setting === "mode"
    ? ["session/set_mode", { sessionId, modeId: value }]
    : ["session/set_model", { sessionId, modelId: value }];
}

/** Sets one setting on the agent, and returns what it offers afterwards. */
export async function applySetting(
  agent: AgentCalls,
  sessionId: string,
  offers: Offers,
  setting: Setting,
  value: string,
): Promise<Offers> {
  const result = await agent.call(...setRequest(offers, sessionId, setting, value)).catch((error) => {
    if (setting !== "mode" || !failedWith(error, "agent.error")) throw error;
    throw new Failure(
      "agent.mode_failed",
      `cannot put ${agent.harness} into mode "${value}": ${error.message}`,
    );
  });
  const after = updateOffers(
    { ...offers, [setting]: { values: [], ...offers[setting], current: value } },
    result,
  );
  if (setting === "mode" && after.mode && after.mode.current !== value) {
    throw new Failure(
      "agent.mode_failed",
      `${agent.harness} stayed in mode "${after.mode.current}", not "${value}"`,
    );
  }
  return after;
}
