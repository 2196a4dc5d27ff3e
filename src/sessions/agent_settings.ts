import { applySetting, checkOffered, type Offers, setRequest, updateOffers } from "../agents/settings.ts";
import { Failure } from "../protocol/failure.ts";
import { type Setting, SETTINGS } from "../protocol/vocabulary.ts";
import type { AgentLink } from "./agent_link.ts";
import type { Ledger } from "./ledger.ts";

/** A choice of some of the settings. */
export type Wanted = Partial<Record<Setting, string>>;

/** How often an agent is set back between two prompts before it is taken not to stay. */
const MAX_SET_BACKS = 10;

const willNotStay = (harness: string, mode: string | null) =>
  new Failure(
    "agent.mode_failed",
    `${harness} will not stay in mode "${mode}", so it cannot be trusted to ask`,
  );

/** Keeps a session's agent on the model, effort and mode that its record names. */
export class AgentSettings {
  /** While settings are being applied: the last mode that the agent has announced meanwhile. */
  #applying: { heard?: string } | null = null;
  /** The requests that have set its mode back. */
  #setBacks: number[] = [];

  /** `giveUp` ends an agent that will not stay in its mode. */
  constructor(private readonly ledger: Ledger, private readonly giveUp: (why: Failure) => void) {}

  /** Puts the agent on the record's settings, with `change` on top, and records the result. */
  async apply(link: AgentLink, change: Wanted = {}): Promise<void> {
    const { ledger } = this;
    const { harness, conversation, askingModes, run } = ledger.record;
    const wasUnsettled = run!.unsettled;
    let offers = ledger.offers;
    const applied: Partial<Record<Setting, string | null>> = {};
    // A daemon that dies now cannot tell how far this got.
    ledger.commit((record) => record.run!.unsettled = true);
    const applying: { heard?: string } = this.#applying = {};
    this.#setBacks = [];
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
      if (applied.mode && (applying.heard ?? applied.mode) !== applied.mode) {
        applying.heard = undefined;
        offers = await applySetting(link, conversation!.id, offers, "mode", applied.mode);
        if ((applying.heard ?? applied.mode) !== applied.mode) throw willNotStay(harness, applied.mode);
      }
      ledger.commit((record) => {
        Object.assign(record, applied);
        record.run!.unsettled = false;
        ledger.offers = offers;
      }, "synced");
    } finally {
      this.#applying = null;
      const { heard } = applying;
      if (heard !== undefined && ledger.record.run) ledger.commit(() => this.#followMode(link, heard));
    }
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
    const offers = updateOffers(ledger.offers, update);
    const announced = update.sessionUpdate === "current_mode_update" || offers.mode?.configId !== undefined;
    const said = typeof update.currentModeId === "string" ? update.currentModeId : offers.mode?.current;
    const mode = announced ? said?.slice(0, 256) : undefined;
    if (this.#applying) return void (this.#applying.heard = mode ?? this.#applying.heard);
    if (!record.run?.process) return;
    if (!record.run.unsettled) {
      record.model = offers.model?.current ?? record.model;
      if (record.effort !== null) record.effort = offers.effort?.current ?? null;
    }
    if (mode !== undefined) this.#followMode(link, mode);
    if (offers.mode && record.mode !== null) offers.mode.current = record.mode;
    ledger.offers = offers;
  }

  /** Inside a commit: hears that the agent has refused the request with this id. */
  refused(id: number): void {
    if (this.#setBacks.includes(id)) this.#fail();
  }

  #followMode(link: AgentLink, mode: string): void {
    const { ledger } = this;
    const { record } = ledger;
    const { harness, askingModes, turn } = record;
    if (mode === record.mode) return;
    const asks = !askingModes?.length || askingModes.includes(mode);
    const allowed = turn?.maySwitchMode;
    if (turn) turn.maySwitchMode = false;
    if (asks || allowed) {
      record.mode = mode;
      const message = `${harness} is now in mode "${mode}", in which it may not ask`;
      if (!asks) ledger.append({ type: "notice", kind: "mode_widened", message });
      return;
    }
    if (this.#setBacks.length >= MAX_SET_BACKS) return this.#fail();
    record.run!.unsettled = true;
    this.#setBacks.push(
      link.request(...setRequest(ledger.offers, record.conversation!.id, "mode", record.mode!)),
    );
    const message = `${harness} switched itself to mode "${mode}"; it is being set back to "${record.mode}"`;
    ledger.append({ type: "notice", kind: "mode_restored", message });
  }

  #fail(): void {
    const { harness, mode } = this.ledger.record;
    this.ledger.afterCommit(() => this.giveUp(willNotStay(harness, mode)));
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
