/** One conversation of the demo agent. */
import { Failure } from "../../protocol/failure.ts";
import { isObject } from "../../protocol/vocabulary.ts";
import { blockText, objectsIn } from "../../transcript/content.ts";
import { describeMedia, mediaIn } from "../../transcript/media.ts";
import { type Update, updateKind } from "../../transcript/updates.ts";
import { recall, remember } from "./memory.ts";
import { type Turn, VERBS } from "./verbs.ts";

const OPTIONS = {
  mode: { category: "mode", values: ["ask", "auto"] },
  model: { category: "model", values: ["echo", "shout"] },
  effort: { category: "thought_level", values: ["low", "high"] },
};
type OptionId = keyof typeof OPTIONS;

const INTRODUCTION = `This is the acpmux demo agent; it has no model. Try ${
  Object.values(VERBS).map(([usage]) => `"${usage}"`).join(", ")
}.`;
const CONTEXT_TOKENS = 200_000;
const PERMISSION_OPTIONS = [
  { optionId: "allow", name: "Allow", kind: "allow_once" },
  { optionId: "reject", name: "Reject", kind: "reject_once" },
];

/** Who the agent talks to. */
export interface Client {
  update(sessionId: string, update: Update): void;
  call(method: string, params: Record<string, unknown>): Promise<unknown>;
  takesQuestions: boolean;
}

export class Conversation {
  settings = { mode: "ask", model: "echo", effort: "low" };
  turn?: AbortController;
  /** What has been said, as updates. */
  readonly history: Update[];
  readonly #cwd: string;
  readonly #given: Record<string, unknown>;

  /** `setup` has the parameters that opened it. */
  constructor(private readonly client: Client, readonly sessionId: string, setup: Record<string, unknown>) {
    const { cwd, systemPrompt, additionalDirectories, mcpServers } = setup;
    this.history = recall(sessionId)?.updates ?? [];
    this.#cwd = String(cwd);
    this.#given = {
      systemPrompt: isObject(systemPrompt)
        ? objectsIn(systemPrompt.content).map(blockText).join("")
        : undefined,
      additionalDirectories,
      mcpServers: objectsIn(mcpServers).map(({ name }) => name),
    };
  }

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

  say(text: string): void {
    const spoken = this.settings.model === "shout" ? text.toUpperCase() : text;
    this.#update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: spoken } });
  }

  async prompt(blocks: Record<string, unknown>[]) {
    const turn = this.#beginTurn();
    const began = this.history.length;
    const texts = blocks.filter(({ type }) => type === "text").map(blockText);
    const text = texts.join("\n");
    this.history.push({ sessionUpdate: "user_message_chunk", content: { type: "text", text } });
    for (const media of blocks.flatMap((block) => mediaIn(block) ?? [])) {
      this.say(`You attached ${describeMedia(media)}\n`);
    }
    const [, verb = "", rest = ""] = /^(\S+)\s*(.*)$/s.exec(texts.at(-1)?.trim() ?? "") ?? [];
    if (!Object.hasOwn(VERBS, verb) || await VERBS[verb]?.[1](turn, rest) === false) {
      this.say(`${INTRODUCTION}\n`);
      this.say(`You said: ${text}`);
    }
    const used = Math.ceil([...turn.earlier, text].join("").length / 4);
    this.#update({
      sessionUpdate: "usage_update",
      used,
      size: CONTEXT_TOKENS,
      cost: { amount: 0, currency: "USD" },
    });
    remember(this.sessionId, this.#cwd, this.history.slice(began));
    this.turn = undefined;
    return { stopReason: turn.signal.aborted ? "cancelled" : "end_turn" };
  }

  #beginTurn(): Turn {
    const { client, sessionId } = this;
    return {
      cwd: this.#cwd,
      signal: (this.turn = new AbortController()).signal,
      given: this.#given,
      earlier: this.history.filter((update) => updateKind(update) === "prompt").map(({ content }) =>
        blockText(content)
      ),
      update: (update) => this.#update(update),
      say: (text) => this.say(text),
      permitted: async (toolCall) => {
        if (this.settings.mode !== "ask") return true;
        const answer = await client.call("session/request_permission", {
          sessionId,
          toolCall,
          options: PERMISSION_OPTIONS,
        });
        return isObject(answer) && isObject(answer.outcome) && answer.outcome.optionId === "allow";
      },
      elicit: (form) =>
        client.takesQuestions ? client.call("elicitation/create", { sessionId, ...form }) : undefined,
    };
  }

  #update(update: Update): void {
    this.history.push(update);
    this.client.update(this.sessionId, update);
  }
}
