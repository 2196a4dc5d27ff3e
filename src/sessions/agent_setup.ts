/** What a session asks of its agent, fitted to what that agent can take. */
import type { AgentAbilities, SessionSetupParams } from "../agents/handshake.ts";
import type { Harness } from "../agents/harnesses.ts";
import { isObject } from "../protocol/vocabulary.ts";
import { type Secrets, withSecrets } from "../store/secrets.ts";
import { selfCommand, userEnvironment } from "../system/self.ts";
import type { SessionRecord, SessionSpec, SessionState } from "./record.ts";

/** The parameters that open the session's conversation. */
export function setupParams(
  { spec, state }: SessionRecord,
  { capabilities }: AgentAbilities,
  secrets: Secrets | null,
  _meta: Record<string, unknown>,
  home: string,
): SessionSetupParams {
  const { cwd, mcpServers, additionalDirectories, systemPrompt: text } = spec;
  return {
    cwd,
    mcpServers: [
      ...state.hasSecrets && !secrets ? [] : withSecrets(mcpServers, secrets),
      ...spec.orchestrate ? [ownServer(spec.id, home)] : [],
    ],
    ...additionalDirectories.length > 0 && { additionalDirectories },
    ...text && capabilities.includes("systemPrompt") &&
      { systemPrompt: { mode: "append", content: [{ type: "text", text }] } },
    ...Object.keys(_meta).length > 0 && { _meta },
  };
}

/** `acpmux mcp` as a session's server. An agent may pass its servers none of its own environment. */
function ownServer(id: string, home: string) {
  const [command, ...args] = selfCommand();
  const { HOME, XDG_CACHE_HOME } = userEnvironment();
  const env = Object.entries({ ACPMUX_HOME: home, ACPMUX_SESSION: id, HOME, XDG_CACHE_HOME });
  return {
    name: "acpmux",
    command,
    args: [...args, "mcp"],
    env: env.flatMap(([name, value]) => value ? { name, value } : []),
  };
}

/** What the agent does not say that it can do, and so may pass over without a word. */
export function warningsFor(spec: SessionSpec, harness: Harness, { capabilities }: AgentAbilities): string[] {
  const lacks = (capability: unknown) => !capabilities.includes(String(capability));
  const { name } = harness;
  const warnings: string[] = [];
  if (spec.systemPrompt && lacks("systemPrompt")) {
    warnings.push(`${name} takes no system prompt, so that text is put before its first prompt`);
  }
  if (spec.additionalDirectories.length > 0 && lacks("additionalDirectories") && !harness.folderArgs) {
    warnings.push(
      `${name} takes no additional folders, so it may ask before it uses ${
        spec.additionalDirectories.join(", ")
      }, or refuse`,
    );
  }
  if ((spec.mcpServers.length > 0 || spec.orchestrate) && harness.mcpCaveat) warnings.push(harness.mcpCaveat);
  for (const server of spec.mcpServers.filter(isObject)) {
    if ((server.type === "http" || server.type === "sse") && lacks(server.type)) {
      warnings.push(`${name} takes no ${server.type} MCP servers, so it may go without ${server.name}`);
    }
  }
  return warnings;
}

/** What a restarted agent has lost. `hasCallerEnv` says whether this daemon still has the starting shell's environment. */
export function lossNotices(
  { spec, state }: SessionRecord,
  secrets: Secrets | null,
  hasCallerEnv: boolean,
): SessionState["notices"] {
  const notices: SessionState["notices"] = [];
  if (state.environment?.fromCaller && !hasCallerEnv) {
    const message =
      `${spec.harness} was restarted in a login shell's environment, since that of the shell that ` +
      "started it is never stored; only its PATH and the places where the agent keeps its files carry over";
    notices.push({ kind: "environment_lost", message });
  }
  if (state.hasSecrets && !secrets) {
    const message =
      `${spec.harness} was restarted without its own variables and MCP servers, because their file is gone`;
    notices.push({ kind: "secrets_lost", message });
  }
  return notices;
}
