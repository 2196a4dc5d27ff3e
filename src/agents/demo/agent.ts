/** A small real ACP agent that needs no model or key. */
import type { Channel } from "../../protocol/channel.ts";
import { Failure } from "../../protocol/failure.ts";
import { Rpc } from "../../protocol/rpc.ts";
import { VERSION } from "../../protocol/version.ts";
import { isObject } from "../../protocol/vocabulary.ts";
import { inert } from "../../system/inert_text.ts";
import { blockText, objectsIn } from "../../transcript/content.ts";
import { updateKind } from "../../transcript/updates.ts";
import { type Client, Conversation } from "./conversation.ts";
import { listAll, recall, remember } from "./memory.ts";

const GREETING = {
  protocolVersion: 1,
  agentInfo: { name: "acpmux-demo", version: VERSION },
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true },
    mcpCapabilities: { http: true, sse: true },
    sessionCapabilities: { resume: {}, list: {}, fork: {}, systemPrompt: {}, additionalDirectories: {} },
  },
  _meta: { steering: { supported: true } },
};

/** Serves ACP on a channel until it closes. */
export function serveDemoAgent(channel: Channel): Promise<void> {
  const conversations = new Map<unknown, Conversation>();
  const client: Client = {
    update: (sessionId, update) => rpc.notify("session/update", { sessionId, update }),
    call: (method, params) => rpc.call(method, params),
    takesQuestions: false,
  };

  function open(method: string, params: Record<string, unknown>): Conversation {
    const named = String(params.sessionId);
    const id = method === "session/new" || method === "session/fork" ? crypto.randomUUID() : named;
    // A resume takes any id, because the first release's demo stored no conversation.
    if (method === "session/load" || method === "session/fork") {
      const updates = recall(named)?.updates;
      if (!updates) throw new Failure("session.not_found", "no such conversation");
      if (id !== named) remember(id, String(params.cwd), updates);
      else for (const update of updates) client.update(id, update);
    }
    const opened = new Conversation(client, id, params);
    conversations.set(id, opened);
    return opened;
  }

  const rpc: Rpc = new Rpc(channel, {
    role: "server",
    lost: () => new Failure("daemon.disconnected", "the client left"),
    handle(method, raw) {
      const params = isObject(raw) ? raw : {};
      if (method === "initialize") {
        client.takesQuestions = isObject(params.clientCapabilities) &&
          isObject(params.clientCapabilities.elicitation);
        return GREETING;
      }
      if (method === "session/list") return { sessions: listAll() };
      if (/^session\/(new|resume|load|fork)$/.test(method)) return open(method, params).describe();
      const conversation = conversations.get(params.sessionId);
      if (!conversation) throw new Failure("session.not_found", "no such session");
      const blocks = objectsIn(params.prompt);
      switch (method) {
        case "session/prompt":
          return conversation.prompt(blocks);
        case "session/cancel":
          return conversation.turn?.abort();
        case "session/set_mode":
          return void conversation.choose("mode", params.modeId);
        case "session/set_config_option":
          return conversation.choose(params.configId, params.value);
        case "_session/steering":
          if (conversation.turn) conversation.say(`Steered: ${blocks.map(blockText).join("\n")}\n`);
          return { outcome: conversation.turn ? "injected" : "failed" };
      }
      throw new Failure("rpc.method_not_found", `no method ${method}`);
    },
  });
  return rpc.closed;
}

/** The demo's own terminal program: a prompt on each line of the channel, until that ends. It uses no tool. */
export async function chatWithDemoAgent(
  channel: Channel,
  id: string,
  out: (text: string) => void,
): Promise<void> {
  const client: Client = {
    update: (_, update) => updateKind(update) === "message" && out(inert(blockText(update.content))),
    call: () => Promise.resolve(null),
    takesQuestions: false,
  };
  const conversation = new Conversation(client, id, { cwd: Deno.cwd() });
  out("The demo agent's own terminal. Ctrl-D leaves.\ndemo> ");
  for await (const lines of channel.messages) {
    for (const text of lines) {
      await conversation.prompt([{ type: "text", text }]);
      out("\ndemo> ");
    }
  }
  out("\n");
}
