/** An ACP agent that plays the scene of each prompt, so that pictures show the real program on the same work every time. @module */

import { denoStream, lineChannel } from "../../src/protocol/channel.ts";
import { Failure } from "../../src/protocol/failure.ts";
import { Rpc } from "../../src/protocol/rpc.ts";
import { isObject } from "../../src/protocol/vocabulary.ts";
import { delay } from "../../src/system/waiting.ts";
import { blockText, objectsIn } from "../../src/transcript/content.ts";
import { SCENES, type Step } from "./scenes.ts";

const sessionId = crypto.randomUUID();
const CONTEXT_SIZE = 200_000;
const OPTIONS = ["allow_once", "reject_once"].map((kind) => ({ optionId: kind, name: kind, kind }));
let turn = new AbortController();

const rpc: Rpc = new Rpc(lineChannel(denoStream(Deno.stdin, Deno.stdout, () => {}), 1 << 26), {
  role: "server",
  lost: () => new Failure("daemon.disconnected", "the client left"),
  async handle(method, params) {
    if (method === "initialize") return { protocolVersion: 1, agentCapabilities: {} };
    if (method === "session/new") {
      return {
        sessionId,
        modes: { currentModeId: "default", availableModes: [{ id: "default" }, { id: "plan" }] },
      };
    }
    if (method === "session/cancel") turn.abort();
    if (method !== "session/prompt") return {};
    const { signal } = turn = new AbortController();
    const prompt = objectsIn(isObject(params) && params.prompt).map(blockText).join("");
    for (
      const step of SCENES[prompt] ?? [{ say: "This is a stand-in agent, which only plays its scenes." }]
    ) {
      if (!signal.aborted && !await play(step)) break;
    }
    return { stopReason: signal.aborted ? "cancelled" : "end_turn" };
  },
});

function update(sessionUpdate: string, fields: object): void {
  rpc.notify("session/update", { sessionId, update: { sessionUpdate, ...fields } });
}

/** Does one step, and says whether the scene goes on. */
async function play(step: Step): Promise<boolean> {
  const toolCallId = crypto.randomUUID();
  const done = (call: object) => update("tool_call", { toolCallId, status: "completed", ...call });
  if ("say" in step) update("agent_message_chunk", { content: { type: "text", text: step.say } });
  else if ("think" in step) update("agent_thought_chunk", { content: { type: "text", text: step.think } });
  else if ("plan" in step) {
    const statusOf = (at: number) =>
      at < step.done ? "completed" : at === step.done ? "in_progress" : "pending";
    update("plan", { entries: step.plan.map((content, at) => ({ content, status: statusOf(at) })) });
  } else if ("read" in step) done({ title: `Read ${step.read}`, kind: "read" });
  else if ("edit" in step) {
    const diff = {
      type: "diff",
      path: step.edit,
      oldText: Deno.readTextFileSync(step.edit),
      newText: step.text,
    };
    Deno.writeTextFileSync(step.edit, step.text);
    done({ title: `Edit ${step.edit}`, kind: "edit", content: [diff] });
  } else if ("command" in step) {
    const toolCall = {
      toolCallId,
      title: step.command,
      kind: "execute",
      rawInput: { command: step.command },
    };
    const answer = step.asks &&
      await rpc.call("session/request_permission", { sessionId, toolCall, options: OPTIONS });
    if (step.asks && !JSON.stringify(answer).includes("allow_once")) return false;
    done({ ...toolCall, rawOutput: { output: step.output, exit_code: step.exit ?? 0 } });
  } else if ("question" in step) {
    const properties = { choice: { type: "string", title: "Choose one", enum: step.choices } };
    const requestedSchema = { type: "object", properties, required: ["choice"] };
    await rpc.call("elicitation/create", {
      sessionId,
      mode: "form",
      message: step.question,
      requestedSchema,
    });
  } else if ("context" in step) {
    update("usage_update", {
      used: step.context * CONTEXT_SIZE,
      size: CONTEXT_SIZE,
      cost: { amount: step.cost, currency: "USD" },
    });
  } else await delay(step.workFor, turn.signal);
  return true;
}
