/** What a machine accepts in a start from here, so that a form offers nothing else. */
import { failedWith } from "../protocol/failure.ts";
import type { Api, HostSummary, Result } from "../protocol/methods.ts";
import { approves, isGiven, POLICIES, type Policy } from "../protocol/vocabulary.ts";

/** The agents that any holder of a token may start. Such a caller cannot ask a host which it has. */
const AGENTS_FOR_REMOTE = ["claude", "gemini", "opencode", "demo"];

type Preset = Result<"presets">["presets"][number];

export interface StartOffers {
  /** The installed agents, the default first, each with the models that it last offered. */
  agents: { name: string; models: string[] }[];
  presets: { name: string; description: string | null }[];
  policies: Policy[];
  /** Whether the work in hand can be sent there. */
  takesCode: boolean;
  /** The folders that a start may name on a host. Undefined where that is any folder, or is not known. */
  roots?: string[];
}

/** The offers of a host that is up, or without one those of this machine. `shellEnv` finds this machine's agents; a caller with no shell starts there as a peer does. */
export async function startOffers(
  api: Api,
  host: HostSummary | undefined,
  shellEnv?: Record<string, string>,
): Promise<StartOffers> {
  const narrow = POLICIES.filter((policy) => !approves(policy));
  if (host?.servedAs === "remote") {
    const agents = AGENTS_FOR_REMOTE.map((name) => ({ name, models: [] }));
    return { agents, presets: [], policies: narrow, takesCode: false };
  }
  const presetsOn = (host?: string) =>
    api("presets", { host }).then(({ presets }) => presets, (error) => {
      if (failedWith(error, "host.version_skew", "daemon.version_skew")) return [];
      throw error;
    });
  const [health, here, there]: [Partial<Result<"health">>, Preset[], Preset[]] = await Promise.all([
    host || !shellEnv ? api("health", { host: host?.name }) : api("harnesses", { shellEnv }),
    presetsOn(),
    host ? presetsOn(host.name) : [],
  ]);
  const installed = (health.harnesses ?? []).filter(({ path }) => path !== null).sort((a, b) =>
    Number(b.default) - Number(a.default)
  );
  return {
    agents: installed.map(({ name, choices }) => ({ name, models: choices.model })),
    presets: [...there, ...here.filter(({ name }) => !there.some((own) => own.name === name))]
      .filter((preset) => shellEnv || suitsDevice(preset, host !== undefined && here.includes(preset))),
    policies: POLICIES.filter((policy) =>
      narrow.includes(policy) || (health.peerPolicies?.includes(policy) ?? true)
    ),
    takesCode: !host?.route.firstRelease,
    roots: health.roots?.flatMap(({ root, path }) => path === null ? [] : [root]),
  };
}

/** Whether a device may start with a preset. One that `travels` to a host goes as if it were the device's own options. */
function suitsDevice(
  { setup, systemPrompt, env, mcpServers, additionalDirectories, rules }: Preset,
  travels: boolean,
): boolean {
  return !setup && !systemPrompt &&
    !(travels && [env, mcpServers, additionalDirectories, rules?.allow].some(isGiven));
}
