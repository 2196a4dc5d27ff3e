import * as z from "zod";
import { failedWith, Failure } from "../protocol/failure.ts";
import { VERSION } from "../protocol/version.ts";
import { isObject } from "../protocol/vocabulary.ts";
import { clip } from "../system/inert_text.ts";
import { delay } from "../system/waiting.ts";
import { soundsLoggedOut } from "./agent_messages.ts";
import { type AgentCalls, type Offers, readOffers } from "./settings.ts";

/** What `session/new`, `session/load` and `session/resume` all take. */
export interface SessionSetupParams {
  cwd: string;
  mcpServers: unknown[];
  additionalDirectories?: string[];
  systemPrompt?: { mode: "append"; content: { type: "text"; text: string }[] };
  _meta?: Record<string, unknown>;
}

/** A conversation that is open on the agent. */
export interface Opened {
  sessionId: string;
  offers: Offers;
  /** Why the earlier conversation could not be restored, if it could not. */
  lost?: string;
}

const capabilities = z.record(z.string(), z.unknown()).catch({});
const initialized = z.object({
  protocolVersion: z.literal(1),
  agentCapabilities: z.object({
    loadSession: z.boolean().nullish(),
    sessionCapabilities: capabilities,
    promptCapabilities: capabilities,
    mcpCapabilities: capabilities,
  }).nullish(),
  authMethods: z.array(z.object({ name: z.string(), description: z.string().nullish() })).catch([]),
  _meta: z.object({ steering: z.unknown().optional() }).nullish(),
});
const created = z.object({ sessionId: z.string().max(1024) });

/** The pauses between attempts to restore a conversation. An agent that was just ended may still hold a lock on it. */
const RESTORE_PAUSES_MS = [500, 1000, 2000];

/** What an agent says of itself in `initialize`. */
export interface AgentAbilities {
  steering: boolean;
  /** The methods that restore a conversation, the best first. */
  restoreMethods: string[];
  /** The names of the session, prompt and MCP capabilities that it has, such as `fork`, `image` or `sse`. */
  capabilities: string[];
  /** Its ways to log in, in its own words. */
  loginHelp?: string;
}

/** Greets a fresh agent process. It asks questions only if it is offered them. */
export async function initializeAgent(agent: AgentCalls, questions = false): Promise<AgentAbilities> {
  // Exactly version 1: offered 2, some agents take it. No fs or terminal: they use their own tools.
  const hello = initialized.safeParse(
    await agent.call("initialize", {
      protocolVersion: 1,
      clientCapabilities: questions ? { elicitation: { form: {} } } : {},
      clientInfo: { name: "acpmux", version: VERSION },
    }),
  ).data;
  if (!hello) throw new Failure("agent.protocol", `${agent.harness} does not speak ACP version 1`);
  const { loadSession, sessionCapabilities, promptCapabilities, mcpCapabilities } = hello.agentCapabilities ??
    {};
  const ways = hello.authMethods.map(({ name, description }) =>
    description ? `${name} (${description})` : name
  );
  return {
    steering: isObject(hello._meta?.steering) && hello._meta.steering.supported === true,
    restoreMethods: [
      ...sessionCapabilities?.resume ? ["session/resume"] : [],
      ...loadSession ? ["session/load"] : [],
    ],
    capabilities: Object.entries({ ...sessionCapabilities, ...promptCapabilities, ...mcpCapabilities })
      .flatMap(([name, value]) => value ? [name] : []),
    loginHelp: clip(ways.join("; or "), 1000) || undefined,
  };
}

/** Restores the conversation `earlier`, or starts one where there is none or it cannot be restored. */
export async function openConversation(
  agent: AgentCalls,
  { restoreMethods }: AgentAbilities,
  place: SessionSetupParams,
  earlier: string | null,
  signal: AbortSignal,
): Promise<Opened> {
  const restored = earlier === null
    ? undefined
    : await restore(agent, restoreMethods, place, earlier, signal);
  if (typeof restored === "object") return restored;
  const result = await agent.call("session/new", place);
  const sessionId = created.safeParse(result).data?.sessionId;
  if (sessionId === undefined) throw new Failure("agent.protocol", `${agent.harness} gave its session no id`);
  return { sessionId, offers: readOffers(result), lost: restored };
}

/** The restored conversation, or why it has to be given up. @throws {Failure} When the agent is not logged in. */
async function restore(
  agent: AgentCalls,
  methods: string[],
  place: SessionSetupParams,
  sessionId: string,
  signal: AbortSignal,
): Promise<Opened | string> {
  let why = "it cannot load a conversation";
  for (const pause of methods.length > 0 ? [0, ...RESTORE_PAUSES_MS] : []) {
    if (pause > 0) await delay(pause, signal);
    signal.throwIfAborted();
    for (const method of methods) {
      try {
        return { sessionId, offers: readOffers(await agent.call(method, { sessionId, ...place })) };
      } catch (error) {
        if (!failedWith(error, "agent.error")) throw error;
        why = error.message;
      }
      // An agent may quote the folder, whose name is not its word on a login.
      if (soundsLoggedOut(why.slice(agent.harness.length).replace(/\S*\/\S*/g, ""))) {
        throw new Failure("agent.auth_required", `${why}. It is not logged in`, { harness: agent.harness });
      }
    }
  }
  return why;
}
