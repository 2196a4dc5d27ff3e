import * as z from "zod";
import { failedWith, Failure } from "../protocol/failure.ts";
import { VERSION } from "../protocol/version.ts";
import { isObject } from "../protocol/vocabulary.ts";
import { type AgentCalls, type Offers, readOffers } from "./settings.ts";

/** What `session/new`, `session/load` and `session/resume` all take. */
export interface SessionPlace {
  cwd: string;
  mcpServers: unknown[];
  additionalDirectories?: string[];
  _meta?: Record<string, unknown>;
}

/** A conversation that is open on the agent. */
export interface Opened {
  sessionId: string;
  offers: Offers;
  steering: boolean;
  /** Why the earlier conversation could not be restored, if it could not. */
  lost?: string;
}

const initialized = z.object({
  protocolVersion: z.literal(1),
  agentCapabilities: z.object({
    loadSession: z.boolean().nullish(),
    sessionCapabilities: z.object({ resume: z.unknown().optional() }).nullish(),
  }).nullish(),
  _meta: z.object({ steering: z.unknown().optional() }).nullish(),
});
const created = z.object({ sessionId: z.string().max(1024) });

/** Greets a fresh agent process, and restores the conversation `earlier` or starts one. */
export async function openConversation(
  agent: AgentCalls,
  place: SessionPlace,
  earlier: string | null,
): Promise<Opened> {
  // Exactly version 1: offered 2, some agents take it. No fs or terminal: they use their own tools.
  const hello = initialized.safeParse(
    await agent.call("initialize", {
      protocolVersion: 1,
      clientCapabilities: {},
      clientInfo: { name: "acpmux", version: VERSION },
    }),
  ).data;
  if (!hello) throw new Failure("agent.protocol", `${agent.harness} does not speak ACP version 1`);
  const steering = isObject(hello._meta?.steering) && hello._meta.steering.supported === true;

  let lost: string | undefined;
  if (earlier !== null) {
    lost = "it cannot load a conversation";
    const { loadSession, sessionCapabilities } = hello.agentCapabilities ?? {};
    for (const method of [...sessionCapabilities?.resume ? ["resume"] : [], ...loadSession ? ["load"] : []]) {
      try {
        const result = await agent.call(`session/${method}`, { sessionId: earlier, ...place });
        return { sessionId: earlier, offers: readOffers(result), steering };
      } catch (error) {
        if (!failedWith(error, "agent.error")) throw error;
        lost = error.message;
      }
    }
  }
  const result = await agent.call("session/new", place);
  const sessionId = created.safeParse(result).data?.sessionId;
  if (sessionId === undefined) throw new Failure("agent.protocol", `${agent.harness} gave its session no id`);
  return { sessionId, offers: readOffers(result), steering, lost };
}
