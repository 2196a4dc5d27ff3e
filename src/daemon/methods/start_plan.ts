/** What a start asks for once its preset, or the session that it forks, has been filled in. */
import type { Environment, Launch } from "../../agents/environment.ts";
import { presetNamed, withDefaults } from "../../config/presets.ts";
import { mayGive } from "../../guard/start_check.ts";
import type { Host } from "../../hosts/host.ts";
import { failedWith } from "../../protocol/failure.ts";
import type { Start } from "../../protocol/methods.ts";
import { checkRules } from "../../protocol/rule_syntax.ts";
import { mergeRules, restraintsOf } from "../../rules/merge.ts";
import { isGiven } from "../../protocol/vocabulary.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import type { SessionSpec } from "../../sessions/record.ts";
import type { Origin } from "../../sessions/stored_session.ts";
import type { Request } from "../services.ts";
import { presetRules, rulesForHost } from "./start_rules.ts";

/** The options of this machine's own preset that apply whoever names it. */
const OWN_WORD = ["env", "mcpServers"] as const;

/** A copy that has been made for a session. `settle` removes it, unless the session has `claimed` it. */
export interface MadeCopy {
  spec: Pick<SessionSpec, "cwd" | "copy" | "untrustedFiles" | "warnings">;
  settle(claimed: boolean): Promise<void>;
}

/** A start, complete but not judged yet. */
export interface StartPlan {
  options: Start;
  /** The part of `env` that is kept among the session's secrets. */
  storedEnv: Environment;
  preset?: SessionSpec["preset"];
  /** The session that it forks, and the asking mode that it has from there. */
  source?: LiveSession;
  mode?: string;
  /** Makes its folder, where that is a copy. It comes after the judging. */
  makeCopy?(id: string, name: string): Promise<MadeCopy>;
  /** Fetches the conversation that it carries on. It runs the agent in the folder, so it comes after the judging. */
  begin?(launch: Launch): Promise<Origin>;
}

/** The start with this machine's preset, if it names one and may. */
export function planStart(asked: Start, { principal, config }: Request): StartPlan {
  const storedEnv = asked.storeEnv ? asked.env ?? {} : {};
  if (asked.preset === undefined || !mayGive(principal, "preset")) return { options: asked, storedEnv };
  const preset = ownPreset(asked.preset, config);
  const rules = config.current.presets[asked.preset]?.rules;
  return {
    options: withDefaults(preset, asked),
    storedEnv: { ...preset.env, ...storedEnv },
    preset: {
      name: asked.preset,
      gave: OWN_WORD.filter((name) => !isGiven(asked[name])),
      rules: rules && restraintsOf([rules]),
    },
  };
}

/** A preset may be missing only because the config that has it is not in force. */
function ownPreset(name: string, config: Request["config"], elsewhere?: string[]): Start {
  const { current, problem } = config;
  if (problem && !Object.hasOwn(current.presets, name)) throw problem;
  return presetNamed(name, current, elsewhere);
}

/** The options that are judged as the caller's. */
export function callersOptions({ options, preset }: Pick<StartPlan, "options" | "preset">): Start {
  return { ...options, ...Object.fromEntries((preset?.gave ?? []).map((name) => [name, undefined])) };
}

/** The start that a host is sent. Unless it has a preset of the name for this link, this machine's goes as if it were flags. */
export async function startForHost(asked: Start, host: Host, request: Request): Promise<Start> {
  checkRules(asked);
  const start = await withOwnPreset(asked, host, request);
  // The host's preset takes the place of this machine's, but not of its deny and ask rules.
  const own = presetRules(asked.preset, request);
  const given = mergeRules([asked, start.preset === undefined ? own : restraintsOf([own])]);
  // Only this machine's own preset may name files of this machine.
  const copy = asked.sync ? [...presetCopies(asked.preset, request), ...asked.copy ?? []] : asked.copy;
  return { ...start, copy, ...rulesForHost({ ...asked, ...given }, request) };
}

/** The patterns of `copy` in this machine's preset of that name. */
export function presetCopies(
  name: string | undefined,
  { config: { current: { presets } } }: Request,
): string[] {
  return name !== undefined && Object.hasOwn(presets, name) && presets[name]!.copy || [];
}

async function withOwnPreset(asked: Start, host: Host, { config, signal }: Request): Promise<Start> {
  if (asked.preset === undefined) return asked;
  const { presets } = await host.call("presets", {}, signal).catch((error) => {
    if (!failedWith(error, "access.denied", "host.version_skew")) throw error;
    return { presets: [] };
  });
  const names = presets.map(({ name }) => name);
  if (names.includes(asked.preset)) return asked;
  const preset = ownPreset(asked.preset, config, names);
  const start = withDefaults(preset, asked);
  const { env, mcpServers, additionalDirectories } = start;
  const storeEnv = [env, mcpServers, additionalDirectories].some(isGiven) || undefined;
  return { ...start, preset: undefined, storeEnv };
}
