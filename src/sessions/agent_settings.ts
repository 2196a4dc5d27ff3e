import {
  type AgentCalls,
  applySetting,
  checkOffered,
  type Offers,
  setRequest,
  type SettingsReport,
  updateOffers,
} from "../agents/settings.ts";
import { Failure } from "../protocol/failure.ts";
import { type Setting, SETTINGS } from "../protocol/vocabulary.ts";
import type { Change } from "./change.ts";
import { readyAgent, runOf } from "./life.ts";
import type { StoredSession } from "./stored_session.ts";

/** A choice of some of the settings. */
export type Wanted = Partial<Record<Setting, string>>;

/** How often an agent is set back between two prompts before it is taken not to stay. */
const MAX_SET_BACKS = 10;

const willNotStay = (harness: string, mode: string | null) =>
  new Failure(
    "agent.mode_failed",
    `${harness} will not stay in mode "${mode}", so it cannot be trusted to ask`,
  );

/** Keeps a session's agent on the model, effort and mode that its spec names. */
export class AgentSettings {
  /** While settings are being applied: the last mode that the agent has announced meanwhile. */
  #applying: { heard?: string } | null = null;
  /** The requests that have set its mode back. */
  #setBacks: number[] = [];

  /** `giveUp` ends an agent that will not stay in its mode. */
  constructor(private readonly session: StoredSession, private readonly giveUp: (why: Failure) => void) {}

  /** Puts the agent on the spec's settings, with `wanted` on top, and records the result. */
  async apply(agent: AgentCalls, conversationId: string, wanted: Wanted = {}): Promise<void> {
    const { session } = this;
    const { spec: { harness }, state: { askingModes } } = session;
    const fresh = session.life.phase === "starting";
    // A daemon that dies from now on cannot tell how far this got.
    const wasStale = session.commit("unsynced", ({ run }) => {
      const { settingsStale } = run;
      run.settingsStale = true;
      return settingsStale;
    });
    let { offers } = session;
    const applied: Partial<Record<Setting, string | null>> = {};
    const applying: { heard?: string } = this.#applying = {};
    this.#setBacks = [];
    try {
      for (const setting of SETTINGS) {
        const value = wanted[setting] ?? this.#kept(setting, offers, wanted);
        const mustAsk = setting === "mode" && value !== null && askingModes?.includes(value);
        if (value !== null && !mustAsk) checkOffered(harness, offers, setting, value);
        // After an unfinished change nothing stored is believed. A fresh agent is, except about its mode.
        const believed = value === offers[setting]?.current && (!wasStale || setting !== "mode" && fresh);
        if (value !== null && !believed) {
          offers = await applySetting(agent, conversationId, offers, setting, value);
        }
        applied[setting] = value ?? (setting === "effort" ? null : offers[setting]?.current ?? null);
      }
      if (applied.mode && (applying.heard ?? applied.mode) !== applied.mode) {
        applying.heard = undefined;
        offers = await applySetting(agent, conversationId, offers, "mode", applied.mode);
        if ((applying.heard ?? applied.mode) !== applied.mode) throw willNotStay(harness, applied.mode);
      }
      session.commit("synced", (change) => {
        change.updateSpec(applied);
        change.run.settingsStale = false;
        change.offers = offers;
      });
    } finally {
      this.#applying = null;
      const { heard } = applying;
      if (heard !== undefined && runOf(session.life)) {
        session.commit("unsynced", (change) => this.#followMode(change, conversationId, heard));
      }
    }
  }

  /** Records a choice for an agent that is not running. Its next start applies it. */
  remember(wanted: Wanted): void {
    this.session.commit("synced", (change) => {
      if (wanted.model) change.updateSpec({ effort: null });
      for (const setting of SETTINGS) {
        const value = wanted[setting];
        if (value === undefined) continue;
        // The efforts of another model are not known until it runs.
        if (setting !== "effort" || !wanted.model) {
          checkOffered(change.spec.harness, change.offers, setting, value);
        }
        change.updateSpec({ [setting]: value });
      }
    });
  }

  /** Follows a change that the agent announces, and undoes one that stops it asking. */
  observe(change: Change, report: SettingsReport): void {
    const offers = updateOffers(change.offers, report);
    const announced = report.aboutMode || offers.mode?.configId !== undefined;
    const mode = announced ? (report.mode ?? offers.mode?.current)?.slice(0, 256) : undefined;
    if (this.#applying) return void (this.#applying.heard = mode ?? this.#applying.heard);
    const agent = readyAgent(change.state.life);
    if (!agent) return;
    if (!agent.run.settingsStale) {
      const { model, effort } = change.spec;
      change.updateSpec({
        model: offers.model?.current ?? model,
        effort: effort === null ? null : offers.effort?.current ?? null,
      });
    }
    if (mode !== undefined) this.#followMode(change, agent.conversationId, mode);
    if (offers.mode && change.spec.mode !== null) offers.mode.current = change.spec.mode;
    change.offers = offers;
  }

  /** Hears that the agent has refused the request with this id. */
  refused(change: Change, id: number): void {
    if (this.#setBacks.includes(id)) this.#fail(change);
  }

  #followMode(change: Change, conversationId: string, mode: string): void {
    const { turn, spec: { harness, mode: held }, state: { askingModes } } = change;
    if (mode === held) return;
    const asks = !askingModes?.length || askingModes.includes(mode);
    const allowed = turn?.maySwitchMode;
    if (turn) turn.maySwitchMode = false;
    if (asks || allowed) {
      change.updateSpec({ mode });
      const message = `${harness} is now in mode "${mode}", in which it may not ask`;
      if (!asks) change.append({ type: "notice", kind: "mode_widened", message });
      return;
    }
    if (held === null || this.#setBacks.length >= MAX_SET_BACKS) return this.#fail(change);
    change.run.settingsStale = true;
    this.#setBacks.push(change.request(...setRequest(change.offers, conversationId, "mode", held)));
    const message = `${harness} switched itself to mode "${mode}"; it is being set back to "${held}"`;
    change.append({ type: "notice", kind: "mode_restored", message });
  }

  #fail(change: Change): void {
    change.afterCommit(() => this.giveUp(willNotStay(change.spec.harness, change.spec.mode)));
  }

  /** The value that a setting keeps when `wanted` does not name it. */
  #kept(setting: Setting, offers: Offers, wanted: Wanted): string | null {
    const value = this.session.spec[setting];
    if (setting === "mode") return value ?? this.session.state.askingModes?.[0] ?? null;
    // A new model may not have the old effort.
    return setting === "effort" && wanted.model && !offers.effort?.values.includes(value ?? "")
      ? null
      : value;
  }
}
