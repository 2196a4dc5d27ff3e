import { type AgentMessage, permissionRequest } from "../agents/agent_messages.ts";
import { Failure } from "../protocol/failure.ts";
import { describeIssue } from "../protocol/shapes.ts";
import { isObject } from "../protocol/vocabulary.ts";
import type { AgentLink } from "./agent_link.ts";
import type { Ledger } from "./ledger.ts";
import type { Permissions } from "./permissions.ts";
import type { AgentSettings } from "./agent_settings.ts";
import type { Turns } from "./turns.ts";

/** The parts of a session that an agent's messages reach. */
export interface SessionParts {
  ledger: Ledger;
  turns: Turns;
  permissions: Permissions;
  tuning: AgentSettings;
}

/** Inside a commit: records one message from the agent and acts on it. */
export function receive(
  { ledger, turns, permissions, tuning }: SessionParts,
  link: AgentLink,
  message: AgentMessage,
) {
  switch (message.kind) {
    case "update": {
      const { update, meta } = message;
      const kind = update.sessionUpdate;
      // While a conversation is being restored the agent replays it, and the log has that already.
      const { run, conversation } = ledger.record;
      if (!run!.process && conversation?.prompted && kind !== "available_commands_update") return;
      // Between turns, what follows a steered prompt is its reply, though the agent has yet to say so.
      const promptId = ledger.record.turn?.promptId ?? Object.values(run!.steers)[0] ?? null;
      ledger.append({ type: "update", update, _meta: meta }, promptId);
      if (kind === "current_mode_update" || kind === "config_option_update") tuning.observe(link, update);
      return;
    }
    case "response":
      if (message.error) tuning.refused(message.id);
      turns.settle(message.id, message.result, message.error);
      return permissions.denyForTurn();
    case "request": {
      if (message.method !== "session/request_permission") {
        const failure = new Failure(
          "rpc.method_not_found",
          `acpmux offers no ${message.method.slice(0, 100)}`,
        );
        return link.respond(message.id, { error: failure.toWire() });
      }
      const request = permissionRequest.safeParse(message.params);
      if (request.success) return permissions.receive(message.id, request.data);
      return link.respond(message.id, {
        error: new Failure("rpc.invalid_params", describeIssue(request.error)).toWire(),
      });
    }
    case "notification":
      if (message.method === "$/cancel_request" && isObject(message.params)) {
        permissions.cancel("agent", message.params.requestId ?? null);
      }
  }
}
