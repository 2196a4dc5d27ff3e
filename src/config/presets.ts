/** Presets, and how a start's own options are laid over any defaults. */
import { Failure } from "../protocol/failure.ts";
import type { Result, Start } from "../protocol/methods.ts";
import { didYouMean } from "../system/closest.ts";
import { toAcpServers } from "./mcp_servers.ts";
import type { Config } from "./schema.ts";

/** The start options of a preset, without its rules, which are a scope of their own, and its `copy`, which is for the sender. `elsewhere` names a host's presets, which the caller might have meant. */
export function presetNamed(name: string, { presets }: Config, elsewhere: string[] = []): Start {
  const preset = Object.hasOwn(presets, name) ? presets[name] : undefined;
  if (!preset) {
    const choices = [...new Set([...elsewhere, ...Object.keys(presets)])];
    const among = choices.length > 0 ? ` among ${choices.join(", ")}` : '; config.json has no "presets"';
    throw new Failure("preset.unknown", `there is no preset "${name}"${among}${didYouMean(name, choices)}`, {
      choices,
    });
  }
  const { description: _description, rules: _rules, copy: _copy, mcpServers, ...options } = preset;
  return { ...options, mcpServers: mcpServers && toAcpServers(mcpServers) };
}

/** The presets as callers may see them. */
export function describePresets({ presets }: Config): Result<"presets">["presets"] {
  return Object.entries(presets).map(([name, preset]) => ({
    name,
    description: preset.description ?? null,
    harness: preset.harness ?? null,
    model: preset.model ?? null,
    effort: preset.effort ?? null,
    policy: preset.policy ?? null,
    tags: preset.tags ?? {},
    env: Object.keys(preset.env ?? {}),
    mcpServers: Object.keys(preset.mcpServers ?? {}),
    additionalDirectories: preset.additionalDirectories ?? [],
    systemPrompt: preset.systemPrompt ?? null,
    questions: preset.questions ?? false,
    rules: preset.rules ?? {},
    copy: preset.copy,
    setup: preset.setup,
  }));
}

/** What was asked for, over some defaults: its values win, and its lists and tables are added to theirs. */
export function withDefaults(defaults: Start, asked: Start): Start {
  // A model and an effort are those of one agent.
  const otherAgent = (asked.harness ?? defaults.harness) !== (defaults.harness ?? asked.harness);
  const own = asked.mcpServers ?? [];
  const servers = [
    ...(defaults.mcpServers ?? []).filter(({ name }) => !own.some((it) => it.name === name)),
    ...own,
  ];
  const folders = [
    ...new Set([...defaults.additionalDirectories ?? [], ...asked.additionalDirectories ?? []]),
  ];
  const table = (key: "env" | "tags") => {
    const merged = { ...defaults[key], ...asked[key] };
    return Object.keys(merged).length > 0 ? merged : undefined;
  };
  return {
    ...defaults,
    ...otherAgent && { model: undefined, effort: undefined },
    ...Object.fromEntries(Object.entries(asked).filter(([, value]) => value !== undefined)),
    presetSetup: asked.setup === undefined ? defaults.setup !== undefined || undefined : asked.presetSetup,
    env: table("env"),
    tags: table("tags"),
    mcpServers: servers.length > 0 ? servers : undefined,
    additionalDirectories: folders.length > 0 ? folders : undefined,
  };
}
