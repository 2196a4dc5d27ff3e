/** The methods that describe this daemon and its machine. */
import { environmentFor, loginEnvironment, outsideAgents } from "../../agents/environment.ts";
import {
  allHarnesses,
  builtInHarness,
  defaultHarness,
  harnessNamed,
  programOf,
  terminalCommand,
} from "../../agents/harnesses.ts";
import { choicesOf } from "../../agents/settings.ts";
import { describePresets } from "../../config/presets.ts";
import { loadPart } from "../../sessions/daemon_context.ts";
import { Roots } from "../../guard/roots.ts";
import type { HarnessSummary, Result } from "../../protocol/methods.ts";
import type { HEALTH_METHODS } from "../../protocol/methods/machine.ts";
import { VERSION } from "../../protocol/version.ts";
import { endsAtLogout } from "../../system/logind.ts";
import { findProgram } from "../../system/paths.ts";
import { buildId } from "../../system/self.ts";
import type { Handlers, Services } from "../services.ts";
import { checkStore } from "../store_check.ts";

/** The daemon's status. */
export function statusOf({ home, listener, sessions, config, db, web }: Services): Result<"status"> {
  const [notifier, searchPath] = [config.current.notifyCommand?.[0], Deno.env.get("PATH") ?? ""];
  return {
    pid: Deno.pid,
    version: VERSION,
    build: buildId(),
    home: home.path,
    socket: home.socket,
    listen: listener.address,
    tls: listener.tls,
    agents: sessions.agentCount(),
    damage: db.damage?.message,
    problems: [
      ...[config.problem, listener.problem, web.problem].flatMap((problem) => problem?.message ?? []),
      ...notifier && !findProgram(notifier, searchPath)
        ? [`notifyCommand: ${notifier} is not on the PATH ${searchPath}`]
        : [],
    ],
  };
}

/** The roots in force. */
export function rootsOf({ config, home }: Services): Roots {
  return new Roots(config.current.webRoots, home);
}

function describeHarnesses(
  { config: { current: config }, sessions }: Services,
  searchPath: string,
): HarnessSummary[] {
  const chosen = defaultHarness(config, searchPath);
  return allHarnesses(config).map((harness) => ({
    name: harness.name,
    argv: harness.argv,
    builtIn: builtInHarness(harness.name) !== undefined,
    default: harness.name === chosen,
    path: programOf(harness, searchPath),
    install: harness.npmPackage ? ["npm", "install", "-g", harness.npmPackage] : null,
    askingModes: harness.askingModes ?? null,
    choices: choicesOf(sessions.latestOffers(harness.name)),
  }));
}

export const HEALTH_HANDLERS: Handlers<keyof typeof HEALTH_METHODS> = {
  status: (_, request) => statusOf(request),
  roots: (_, request) => ({ roots: rootsOf(request).entries }),
  folders: ({ prefix }, request) => ({ folders: rootsOf(request).complete(prefix) }),

  async harnesses({ shellEnv }, request) {
    return { harnesses: describeHarnesses(request, (await environmentFor(shellEnv)).PATH ?? "") };
  },

  presets: (_, { config }) => ({ presets: describePresets(config.current) }),

  conversations: async (params, request) =>
    await (await loadPart(() => import("./conversations.ts"))).conversations(params, request),

  async login({ harness: name, shellEnv }, { config: { current: config }, home }) {
    const base = await environmentFor(shellEnv);
    const harness = harnessNamed(name ?? defaultHarness(config, base.PATH ?? ""), config);
    const argv = terminalCommand(harness, "login", base.PATH ?? "");
    return {
      harness: harness.name,
      program: { argv, cwd: home.user, env: { ...outsideAgents(base), ...harness.env } },
    };
  },

  async health({ quick }, request) {
    const searchPath = quick ? "" : (await loginEnvironment()).PATH ?? "";
    if (!quick) await checkStore(request.db, request.home);
    return {
      ...statusOf(request),
      roots: rootsOf(request).entries,
      platform: `${Deno.build.os}-${Deno.build.arch}`,
      peerPolicies: request.config.current.peerPolicies,
      harnesses: describeHarnesses(request, searchPath),
      searchPath,
      endsAtLogout: await endsAtLogout(searchPath),
    };
  },
};
