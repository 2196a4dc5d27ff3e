import { applySetting, checkOffered, type Offers, setRequest, updateOffers } from "../agents/settings.ts";
import { type Setting, SETTINGS } from "../protocol/vocabulary.ts";
import type { AgentLink } from "./agent_link.ts";
import type { Ledger } from "./ledger.ts";

/** A choice of some of the settings. */
export type Wanted = Partial<Record<Setting, string>>;

/** Keeps a session's agent on the model, effort and mode that its record names. */
export class Tuning {
  #applying = false;

  constructor(private readonly ledger: Ledger) {}

  /** Puts the agent on the record's settings, with `change` on top, and records the result. */
  async apply(link: AgentLink, change: Wanted = {}): Promise<void> {
    const { ledger } = this;
    const { harness, conversation, askingModes, run } = ledger.record;
    const wasUnsettled = run!.unsettled;
    let offers = ledger.offers;
    const applied: Partial<Record<Setting, string | null>> = {};
    // A daemon that dies now cannot tell how far this got.
    ledger.commit((record) => record.run!.unsettled = true);
    this.#applying = true;
    try {
      for (const setting of SETTINGS) {
        const value = change[setting] ?? this.#kept(setting, offers, change);
        const mustAsk = setting === "mode" && value !== null && askingModes?.includes(value);
        if (value !== null && !mustAsk) checkOffered(harness, offers, setting, value);
        // After an unfinished change nothing stored is believed. A fresh agent is, except about its mode.
        const believed = value === offers[setting]?.current &&
          (!wasUnsettled || setting !== "mode" && !run!.process);
        if (value !== null && !believed) {
          offers = await applySetting(link, conversation!.id, offers, setting, value);
        }
        applied[setting] = value ?? (setting === "effort" ? null : offers[setting]?.current ?? null);
      }
    } finally {
      this.#applying = false;
    }
    ledger.commit((record) => {
      Object.assign(record, applied);
      record.run!.unsettled = false;
      ledger.offers = offers;
    }, "synced");
  }

  /** Records a choice for an agent that is not running. Its next start applies it. */
  remember(change: Wanted): void {
    this.ledger.commit((record) => {
      const { offers } = this.ledger;
      if (change.model) record.effort = null;
      for (const setting of SETTINGS) {
        const value = change[setting];
        if (value === undefined) continue;
        // The efforts of another model are not known until it runs.
        if (setting !== "effort" || !change.model) checkOffered(record.harness, offers, setting, value);
        record[setting] = value;
      }
    }, "synced");
  }

  /** Inside a commit: follows a change that the agent announces, and undoes one that stops it asking. */
  observe(link: AgentLink, update: Record<string, unknown>): void {
    const { ledger } = this;
    const { record } = ledger;
    if (this.#applying || !record.run?.process) return;
    const offers = updateOffers(ledger.offers, update);
    const mode = typeof update.currentModeId === "string" ? update.currentModeId : offers.mode?.current;
    const announced = update.sessionUpdate === "current_mode_update" || offers.mode?.configId !== undefined;
    if (!record.run.unsettled) {
      record.model = offers.model?.current ?? record.model;
      if (record.effort !== null) record.effort = offers.effort?.current ?? null;
    }
    if (announced && mode !== undefined && mode !== record.mode) {
      const mayStay = !record.askingModes?.length || record.askingModes.includes(mode) ||
        record.turn?.maySwitchMode;
      if (mayStay) record.mode = mode.slice(0, 256);
      else if (!record.run.unsettled) {
        record.run.unsettled = true;
        link.request(...setRequest(offers, record.conversation!.id, "mode", record.mode!));
        const message =
          `${record.harness} switched itself to mode "${mode}"; it is being set back to "${record.mode}"`;
        ledger.append({ type: "notice", kind: "mode_restored", message });
      }
    }
    if (offers.mode && record.mode !== null) offers.mode.current = record.mode;
    ledger.offers = offers;
  }

  /** The value that a setting keeps when the change does not name it. */
  #kept(setting: Setting, offers: Offers, change: Wanted): string | null {
    const { record } = this.ledger;
    const value = record[setting];
    if (setting === "mode") return value ?? record.askingModes?.[0] ?? null;
    // A new model may not have the old effort.
    return setting === "effort" && change.model && !offers.effort?.values.includes(value ?? "")
      ? null
      : value;
  }
}
