/** A small real ACP agent that needs no model or key. */
import type { Channel } from "../protocol/channel.ts";
import { blockText, objectsIn } from "../transcript/content.ts";
import { Failure, messageOf } from "../protocol/failure.ts";
import { Rpc } from "../protocol/rpc.ts";
import { VERSION } from "../protocol/version.ts";
import { isObject } from "../protocol/vocabulary.ts";
import { readIfPresent } from "../system/files.ts";
import { absolute } from "../system/paths.ts";
import { delay } from "../system/waiting.ts";

const OPTIONS = {
  mode: { category: "mode", values: ["ask", "auto"] },
  model: { category: "model", values: ["echo", "shout"] },
  effort: { category: "thought_level", values: ["low", "high"] },
};
type OptionId = keyof typeof OPTIONS;

const INTRODUCTION =
  'This is the acpmux demo agent; it has no model. Try "write FILE TEXT", "count N" or "sleep S".';
const COUNT_STEP_MS = 100;

class Conversation {
  settings = { mode: "ask", model: "echo", effort: "low" };
  turn?: AbortController;

  constructor(readonly rpc: Rpc, readonly sessionId: string, readonly cwd: string) {}

  describe() {
    const availableModes = OPTIONS.mode.values.map((id) => ({ id, name: id }));
    const configOptions = Object.entries(OPTIONS).map(([id, { category, values }]) => ({
      id,
      name: id,
      category,
      type: "select",
      currentValue: this.settings[id as OptionId],
      options: values.map((value) => ({ value, name: value })),
    }));
    return {
      sessionId: this.sessionId,
      modes: { currentModeId: this.settings.mode, availableModes },
      configOptions,
    };
  }

  choose(id: unknown, value: unknown) {
    const option = Object.entries(OPTIONS).find(([key]) => key === id)?.[1];
    if (!option?.values.includes(value as string)) throw new Failure("rpc.invalid_params", "no such value");
    this.settings[id as OptionId] = value as string;
    return { configOptions: this.describe().configOptions };
  }

  update(update: Record<string, unknown>): void {
    this.rpc.notify("session/update", { sessionId: this.sessionId, update });
  }

  say(text: string): void {
    const spoken = this.settings.model === "shout" ? text.toUpperCase() : text;
    this.update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: spoken } });
  }

  async prompt(text: string) {
    const { signal } = this.turn = new AbortController();
    const [, verb, first = "", rest] = /^(write|count|sleep)\s+(\S+)\s*(.*)$/s.exec(text.trim()) ?? [];
    if (verb === "write") await this.write(absolute(first, this.cwd), `${rest || "hello"}\n`);
    else if (verb === "count" && Number(first) > 0) {
      for (let n = 1; n <= Number(first) && !signal.aborted; n++) {
        this.say(`${n}\n`);
        await delay(COUNT_STEP_MS, signal);
      }
    } else if (verb === "sleep" && Number(first) > 0) {
      await delay(Math.min(Number(first), 86_400) * 1000, signal);
      if (!signal.aborted) this.say(`Slept for ${first} s.`);
    } else {
      this.say(`${INTRODUCTION}\n`);
      this.say(`You said: ${text}`);
    }
    this.turn = undefined;
    return { stopReason: signal.aborted ? "cancelled" : "end_turn" };
  }

  async write(path: string, newText: string): Promise<void> {
    const toolCallId = crypto.randomUUID();
    const finish = (status: string, text: string) => {
      this.update({ sessionUpdate: "tool_call_update", toolCallId, status });
      this.say(text);
    };
    try {
      const content = [{ type: "diff", path, oldText: readIfPresent(path), newText }];
      const toolCall = { toolCallId, title: `Write ${path}`, kind: "edit", locations: [{ path }], content };
      this.update({ sessionUpdate: "tool_call", status: "pending", ...toolCall });
      if (this.settings.mode === "ask" && !await this.ask(toolCall)) {
        return finish("failed", `Did not write ${path}.`);
      }
      await Deno.writeTextFile(path, newText);
      finish("completed", `Wrote ${path}.`);
    } catch (error) {
      finish("failed", `Could not write ${path}: ${messageOf(error)}`);
    }
  }

  async ask(toolCall: unknown): Promise<boolean> {
    const answer = await this.rpc.call("session/request_permission", {
      sessionId: this.sessionId,
      toolCall,
      options: [
        { optionId: "allow", name: "Allow", kind: "allow_once" },
        { optionId: "reject", name: "Reject", kind: "reject_once" },
      ],
    });
    return isObject(answer) && isObject(answer.outcome) && answer.outcome.optionId === "allow";
  }
}

/** Serves ACP on a channel until it closes. */
export function serveDemoAgent(channel: Channel): Promise<void> {
  const conversations = new Map<unknown, Conversation>();
  const rpc: Rpc = new Rpc(channel, {
    role: "server",
    lost: () => new Failure("daemon.disconnected", "the client left"),
    handle(method, raw) {
      const params = isObject(raw) ? raw : {};
      if (method === "initialize") {
        return {
          protocolVersion: 1,
          agentInfo: { name: "acpmux-demo", version: VERSION },
          agentCapabilities: { sessionCapabilities: { resume: {} } },
          _meta: { steering: { supported: true } },
        };
      }
      if (method === "session/new" || method === "session/resume") {
        const opened = new Conversation(
          rpc,
          String(params.sessionId ?? crypto.randomUUID()),
          String(params.cwd),
        );
        conversations.set(opened.sessionId, opened);
        return opened.describe();
      }
      const conversation = conversations.get(params.sessionId);
      if (!conversation) throw new Failure("session.not_found", "no such session");
      const text = objectsIn(params.prompt).map(blockText).join("\n");
      switch (method) {
        case "session/prompt":
          return conversation.prompt(text);
        case "session/cancel":
          return conversation.turn?.abort();
        case "session/set_mode":
          return void conversation.choose("mode", params.modeId);
        case "session/set_config_option":
          return conversation.choose(params.configId, params.value);
        case "_session/steering":
          if (conversation.turn) conversation.say(`Steered: ${text}\n`);
          return { outcome: conversation.turn ? "injected" : "failed" };
      }
      throw new Failure("rpc.method_not_found", `no method ${method}`);
    },
  });
  return rpc.closed;
}
