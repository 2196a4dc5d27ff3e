import { type AgentMessage, isReplayed, permissionRequest } from "../agents/agent_messages.ts";
import { settingsReport } from "../agents/settings.ts";
import { Failure } from "../protocol/failure.ts";
import { describeIssue } from "../protocol/shapes.ts";
import { isObject } from "../protocol/vocabulary.ts";
import { updateKind } from "../transcript/updates.ts";
import type { AgentSettings } from "./agent_settings.ts";
import type { Change } from "./change.ts";
import type { SessionContext } from "./daemon_context.ts";
import { receiveRequest } from "./permissions.ts";
import { receiveForm } from "./questions.ts";
import { cancelRequests, denyForTurn } from "./waiting.ts";
import { settleSteer } from "./steering.ts";
import { settlePrompt } from "./turns.ts";

/** Records one message from the agent, and acts on it. */
export function receive(
  change: Change,
  daemon: SessionContext,
  settings: AgentSettings,
  message: AgentMessage,
): void {
  const { state, turn } = change;
  switch (message.kind) {
    case "update": {
      const { update, meta, chunkJson } = message;
      // While a conversation is being restored the agent replays it, and the log has that already.
      if (state.life.phase === "starting" && state.conversationId !== null && isReplayed(update)) return;
      // Between turns, what follows a steered prompt is its reply, though the agent has yet to say so.
      const promptId = turn?.promptId ?? Object.values(change.run.steers)[0] ?? null;
      if (chunkJson) return change.appendChunk(update, chunkJson, promptId);
      change.append({ type: "update", update, _meta: meta }, promptId);
      if (updateKind(update) === "commands") state.commandsSeq = state.lastSeq;
      const report = settingsReport(update);
      return report && settings.observe(change, report);
    }
    case "response":
      if (message.error) settings.refused(change, message.id);
      if (settleSteer(change, message.id, message.result)) denyForTurn(change);
      else if (turn?.call === message.id) settlePrompt(change, turn, message.result, message.error);
      return;
    case "request": {
      const refuse = (failure: Failure) => change.respond(message.id, { error: failure.toWire() });
      if (message.method === "elicitation/create" && change.spec.questions) {
        return receiveForm(change, daemon, message.id, message.params);
      }
      if (message.method !== "session/request_permission") {
        return refuse(
          new Failure("rpc.method_not_found", `acpmux offers no ${message.method.slice(0, 100)}`),
        );
      }
      const request = permissionRequest.safeParse(message.params);
      if (request.success) return receiveRequest(change, daemon, message.id, request.data);
      return refuse(new Failure("rpc.invalid_params", describeIssue(request.error)));
    }
    case "notification":
      if (message.method === "$/cancel_request" && isObject(message.params)) {
        cancelRequests(change, "agent", message.params.requestId ?? null);
      }
  }
}
