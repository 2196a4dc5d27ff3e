/** Durable sessions as an ordinary ACP v1 agent, built on the `_acpmux/` methods alone. */
import type * as acp from "@agentclientprotocol/sdk";
import * as z from "zod";
import { cancelPrompt } from "../client/cancel_prompt.ts";
import { failedWith, Failure } from "../protocol/failure.ts";
import { stableRef } from "../client/follow.ts";
import { callWithRetry, withRetry } from "../client/retry.ts";
import type { Api, Start } from "../protocol/methods.ts";
import type { Rpc } from "../protocol/rpc.ts";
import { content, jsonObject, parseParams, type Session } from "../protocol/shapes.ts";
import { VERSION } from "../protocol/version.ts";
import { SETTINGS } from "../protocol/vocabulary.ts";
import { inFolder } from "./folder_filter.ts";
import { describeSettings } from "./settings.ts";
import { Subscription } from "./subscription.ts";

/** The answer to `initialize`. An image reaches any agent, if need be as a file. Not every one takes remote MCP servers. */
export const ACP_INITIALIZE_RESULT = {
  protocolVersion: 1,
  agentInfo: { name: "acpmux", version: VERSION },
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true },
    sessionCapabilities: { list: {}, resume: {} },
  },
  authMethods: [],
} satisfies acp.InitializeResponse;

const initialize = z.object({
  clientCapabilities: z.object({ elicitation: z.object({ form: z.object({}) }) }),
});

/** Whether a client's `initialize` says that it can show questions. */
export function showsQuestions(params: unknown): boolean {
  return initialize.safeParse(params).success;
}

/** How the server behaves. */
export interface AcpServerOptions {
  /** Aborts when the client has left. */
  signal: AbortSignal;
  /** The client reads events by cursor, so a new session is not followed for it. */
  cursors?: boolean;
  /** Whether the client can show questions. */
  showsQuestions?(): boolean;
  /** Lists the sessions of this host alone. */
  host?: string;
  /** Fills in what an editor cannot say of a start. */
  adaptStart?(start: Start): Start;
  /** Fits a session in `_meta` to what the client understands. */
  adaptSession?(session: Session): unknown;
}

const meta = z.looseObject({ acpmux: jsonObject.optional() }).nullish();
const named = z.object({ sessionId: z.string() });
const newSession = z.looseObject({ _meta: meta });
const prompt = named.extend({ prompt: content, _meta: meta });
const setMode = named.extend({ modeId: z.string() });
const setOption = named.extend({ configId: z.enum(SETTINGS), value: z.string() });
const listing = z.object({ cwd: z.string().nullish(), cursor: z.string().regex(/^\d{1,9}$/).nullish() });

/** A prompt of this client that has not been answered. */
interface OwnPrompt {
  id: string;
  promptId: string;
  stored: Promise<void>;
  cancelled: boolean;
}

/** One client's view of the sessions. */
export class AcpServer {
  /** By the id that the client uses. */
  #subscriptions = new Map<string, Subscription>();
  #prompts = new Set<OwnPrompt>();

  constructor(
    private readonly rpc: Rpc,
    private readonly api: Api,
    private readonly options: AcpServerOptions,
  ) {}

  /** Answers an ACP method other than `initialize`. */
  async handle(method: string, params: unknown, signal: AbortSignal): Promise<unknown> {
    try {
      return await this.#route(method, params, signal);
    } catch (error) {
      if (!failedWith(error, "session.not_found")) throw error;
      // ACP's "resource not found" does not say which resource, so a client looks for the id that it sent.
      throw error.withFacts({ ...error.facts, ...named.safeParse(params).data });
    }
  }

  async #route(method: string, params: unknown, signal: AbortSignal): Promise<unknown> {
    switch (method) {
      case "session/new":
        return await this.#new(parseParams(newSession, params));
      case "session/load":
      case "session/resume":
        return await this.#open(parseParams(named, params).sessionId, method === "session/load");
      case "session/list":
        return await this.#list(parseParams(listing, params));
      case "session/prompt":
        return await this.#prompt(parseParams(prompt, params), signal);
      case "session/cancel":
        return await this.#cancel(parseParams(named, params).sessionId);
      case "session/set_mode": {
        const { sessionId: session, modeId: mode } = parseParams(setMode, params);
        return void await this.api("set", { session, mode });
      }
      case "session/set_config_option": {
        const { sessionId: session, configId, value } = parseParams(setOption, params);
        await this.api("set", { session, [configId]: value });
        return { configOptions: describeSettings(await this.api("info", { session })).configOptions };
      }
    }
    throw new Failure("rpc.method_not_found", `there is no method ${method.slice(0, 100)}`);
  }

  async #new({ cwd, mcpServers, additionalDirectories, _meta, ...unknown }: z.infer<typeof newSession>) {
    const { acpmux: { peer, ...fields } = {}, ...meta } = _meta ?? {};
    const start = {
      ...fields,
      // Renamed, so that the guard sees them but none can stand in for a field of ours.
      ...Object.fromEntries(Object.entries(unknown).map(([key, value]) => [`params.${key}`, value])),
      ...Object.fromEntries(
        Object.entries({ host: peer, cwd, mcpServers, additionalDirectories }).filter(([, v]) => v != null),
      ),
      ...this.options.showsQuestions?.() && { showsQuestions: true },
      meta,
    } as Start; // The method's own schema checks it.
    const { session, created } = await this.api("start", this.options.adaptStart?.(start) ?? start);
    const answer = {
      sessionId: stableRef(session),
      _meta: { acpmux: { session: this.#shown(session), created } },
    };
    if (this.options.cursors) return answer;
    const info = await this.api("info", { session: answer.sessionId });
    this.#subscribe(answer.sessionId, info.session).follow(created ? 0 : session.lastSeq);
    return { ...answer, ...describeSettings(info) };
  }

  async #open(id: string, replay: boolean) {
    const info = await this.api("info", { session: id });
    const subscription = this.#subscribe(id, info.session);
    subscription.follow(replay ? await subscription.replay() : info.session.lastSeq);
    return describeSettings(info);
  }

  async #list({ cwd, cursor }: z.infer<typeof listing>): Promise<acp.ListSessionsResponse> {
    const { host } = this.options;
    const { sessions, next } = await this.api("list", { host, offset: Number(cursor ?? 0) });
    return {
      // A folder here says nothing about the folders on a host.
      sessions: (cwd && !host ? sessions.filter(inFolder(cwd)) : sessions).map((session) => ({
        sessionId: stableRef(session),
        cwd: session.cwd,
        title: session.ref,
        updatedAt: session.updatedAt,
        _meta: { acpmux: { session: this.#shown(session) } },
      })),
      nextCursor: next === null ? undefined : String(next),
    };
  }

  async #prompt({ sessionId: id, prompt: blocks, _meta }: z.infer<typeof prompt>, signal: AbortSignal) {
    const promptId = _meta?.acpmux?.promptId as string | undefined ?? crypto.randomUUID();
    const stored = Promise.withResolvers<void>();
    const own: OwnPrompt = { id, promptId, stored: stored.promise, cancelled: false };
    this.#prompts.add(own);
    try {
      using turn = (await this.#following(id)).expect(promptId, signal);
      const params = { session: id, prompt: blocks, promptId };
      const sent = await callWithRetry(this.api, "send", params, { signal, failIfUnsent: true });
      stored.resolve();
      const { stopReason, error, contextLost } = await turn.outcome(sent);
      // ACP wants a cancelled prompt to say so, whatever became of it.
      if (error && !own.cancelled) throw Failure.fromWire(error, "agent.error");
      return { stopReason: error ? "cancelled" : stopReason, _meta: { acpmux: { promptId, contextLost } } };
    } finally {
      stored.resolve();
      this.#prompts.delete(own);
    }
  }

  /** Cancels this client's prompts, and nobody else's. */
  async #cancel(session: string): Promise<void> {
    const mine = [...this.#prompts].filter(({ id }) => id === session);
    for (const own of mine) own.cancelled = true;
    // The last first, so that none begins because the one before it was cancelled.
    for (const own of mine.reverse()) {
      await own.stored;
      if (!this.#prompts.has(own)) continue;
      await withRetry(() => cancelPrompt(this.api, own.id, own.promptId), { signal: this.options.signal });
    }
  }

  #shown(session: Session): unknown {
    return this.options.adaptSession?.(session) ?? session;
  }

  /** The active subscription to a session, which is made if there is none. */
  async #following(id: string): Promise<Subscription> {
    const existing = this.#subscriptions.get(id);
    if (existing?.active) return existing;
    const { session } = await this.api("info", { session: id });
    // Another prompt may have subscribed meanwhile.
    const raced = this.#subscriptions.get(id);
    if (raced?.active) return raced;
    const subscription = this.#subscribe(id, session);
    subscription.follow(session.lastSeq);
    return subscription;
  }

  #subscribe(id: string, session: Session): Subscription {
    const earlier = this.#subscriptions.get(id);
    const subscription = new Subscription(this.rpc, this.api, id, session, this.options);
    earlier?.handOver(subscription);
    this.#subscriptions.set(id, subscription);
    return subscription;
  }
}
